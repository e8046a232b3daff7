//! The algorithms that a file takes although it does not list them, because writing one loads its module. Sources
//! are paths in Linux 6.12.

use std::collections::BTreeSet;

use super::paths::file_name;
use crate::base::glob;
use crate::mechanism::HostState;
use crate::script::probe::{PROBE, Query};
use crate::script::shell::Library;

static ALGORITHMS: Library = Library { source: include_str!("loadable.sh"), needs: &[&PROBE] };

/// The algorithms of one kind.
pub struct Family {
    /// The file that chooses among them.
    pattern: &'static str,
    /// What the names of their modules start with, and those of their build options.
    prefixes: [&'static str; 2],
    /// An algorithm, its module and its option, where those do not follow from the prefixes.
    irregular: &'static [[&'static str; 3]],
    /// Names that have a prefix, and that the file does not take.
    strangers: &'static [&'static str],
    /// For a file that lists nothing, the algorithms that every kernel has.
    pub in_every_kernel: &'static [&'static str],
}

const FAMILIES: &[Family] = &[
    // net/ipv4/tcp_cong.c, tcp_ca_find_autoload
    Family {
        pattern: "/proc/sys/net/ipv4/tcp_congestion_control",
        prefixes: ["tcp_", "TCP_CONG_"],
        irregular: &[["highspeed", "tcp_highspeed", "TCP_CONG_HSTCP"]],
        strangers: &["advanced", "diag", "hstcp", "probe"],
        in_every_kernel: &[],
    },
    // net/sched/sch_api.c, qdisc_set_default and pktsched_init
    Family {
        pattern: "/proc/sys/net/core/default_qdisc",
        prefixes: ["sch_", "NET_SCH_"],
        irregular: &[],
        strangers: &["default", "fifo", "frag", "ingress", "mqprio_lib", "teql"],
        in_every_kernel: &["bfifo", "noqueue", "pfifo", "pfifo_fast", "pfifo_head_drop"],
    },
    // drivers/cpufreq/cpufreq.c, cpufreq_parse_governor
    Family {
        pattern: "/sys/devices/system/cpu/*/scaling_governor",
        prefixes: ["cpufreq_", "CPU_FREQ_GOV_"],
        irregular: &[],
        strangers: &["attr_set", "common", "dt", "governor", "governor_attr_set", "stats"],
        in_every_kernel: &[],
    },
    // block/elevator.c, elv_iosched_load_module
    Family {
        pattern: "/sys/*/queue/scheduler",
        prefixes: ["", ""],
        irregular: &[
            ["bfq", "bfq", "IOSCHED_BFQ"],
            ["kyber", "kyber-iosched", "MQ_IOSCHED_KYBER"],
            ["mq-deadline", "mq-deadline", "MQ_IOSCHED_DEADLINE"],
        ],
        strangers: &[],
        in_every_kernel: &[],
    },
];

pub fn family(path: &str) -> Option<&'static Family> {
    let name = file_name(path);
    FAMILIES.iter().find(|it| it.pattern.ends_with(name) && glob::matches(it.pattern, path))
}

pub fn query() -> Query {
    Query::Call(ALGORITHMS.call_bare("kt_probe_algorithms"))
}

impl Family {
    /// The members that this kernel has. `None` if that is not known.
    pub fn on(&self, host: &HostState) -> Option<BTreeSet<String>> {
        match host.snapshot.output("algorithms in modules") {
            Some(list) if list.status == 0 => {
                let modules = list.text.lines().filter_map(|line| file_name(line).strip_suffix(".ko"));
                Some(self.members(modules, 0))
            }
            // With no list of modules none can be loaded, and the file itself shows what is built in.
            Some(_) if self.in_every_kernel.is_empty() => Some(BTreeSet::new()),
            _ => {
                let options = host.facts().kconfig.as_ref()?.iter().filter(|(_, value)| *value != "n");
                Some(self.members(options.map(|(option, _)| option.as_str()), 1))
            }
        }
    }

    /// `kind` is 0 for the names of modules, and 1 for those of options.
    fn members<'n>(&self, names: impl Iterator<Item = &'n str>, kind: usize) -> BTreeSet<String> {
        let prefix = Some(self.prefixes[kind]).filter(|prefix| !prefix.is_empty());
        let member = |name: &str| match self.irregular.iter().find(|names| names[kind + 1] == name) {
            Some([member, ..]) => Some((*member).to_owned()),
            None => Some(name.strip_prefix(prefix?)?.to_ascii_lowercase()),
        };
        names.filter_map(member).filter(|name| !self.strangers.contains(&name.as_str())).collect()
    }
}
