//! TuneD, which applies its active profile late in the boot.

use std::collections::BTreeSet;

use super::tuned_conf::{Conf, net_words};
use super::{Order, Source, sysctl};
use crate::base::glob;
use crate::mechanism::kernel_file::hardware::NO_TURBO;
use crate::mechanism::nic::ethtool;
use crate::mechanism::want::NicGroup;
use crate::mechanism::{HostState, Knob, kernel_file};
use crate::script::probe::{PROBE, Query, Snapshot};
use crate::script::shell::Library;

static TUNED: Library = Library { source: include_str!("tuned.sh"), needs: &[&PROBE] };

/// In order of priority. The `profiles` level came with TuneD 2.23.
pub const DIRECTORIES: [&str; 4] =
    ["/etc/tuned/profiles", "/etc/tuned", "/usr/lib/tuned/profiles", "/usr/lib/tuned"];

/// A plugin's option, and the files that it writes. tuned/plugins/plugin_{vm,cpu,disk}.py
const OPTIONS: &[(&str, &str, &str)] = &[
    ("vm", "transparent_hugepages", "/sys/kernel/mm/transparent_hugepage/enabled"),
    ("vm", "transparent_hugepage", "/sys/kernel/mm/transparent_hugepage/enabled"),
    ("vm", "transparent_hugepage.defrag", "/sys/kernel/mm/transparent_hugepage/defrag"),
    ("vm", "dirty_ratio", "/proc/sys/vm/dirty_ratio"),
    ("vm", "dirty_background_ratio", "/proc/sys/vm/dirty_background_ratio"),
    ("vm", "dirty_bytes", "/proc/sys/vm/dirty_bytes"),
    ("vm", "dirty_background_bytes", "/proc/sys/vm/dirty_background_bytes"),
    ("cpu", "governor", "/sys/devices/system/cpu/*/scaling_governor"),
    ("cpu", "energy_performance_preference", "/sys/devices/system/cpu/*/energy_performance_preference"),
    ("cpu", "no_turbo", NO_TURBO),
    ("cpu", "boost", NO_TURBO),
    ("disk", "elevator", "/sys/block/*/queue/scheduler"),
    ("disk", "readahead", "/sys/block/*/queue/read_ahead_kb"),
];

const NET_OPTIONS: &[(&str, NicGroup)] = &[
    ("features", NicGroup::Features),
    ("coalesce", NicGroup::Coalesce),
    ("pause", NicGroup::Pause),
    ("ring", NicGroup::Rings),
    ("channels", NicGroup::Channels),
];

struct Assignment {
    plugin: String,
    key: String,
    value: String,
    /// Its section picks devices or machines, so it may not apply.
    is_conditional: bool,
}

pub struct Active {
    name: String,
    /// Later ones win.
    assignments: Vec<Assignment>,
    /// TuneD applies sysctl.d again after its own sysctls, which lets ours win.
    reapplies_sysctl: bool,
    /// Patterns of the keys that it does not apply again.
    not_reapplied: Vec<String>,
}

fn is_on(value: &str) -> bool {
    ["1", "true", "yes", "y", "t"].contains(&value.to_ascii_lowercase().as_str())
}

pub fn query() -> Query {
    Query::Call(TUNED.call_bare("kt_probe_tuned"))
}

impl Active {
    fn read(snapshot: &Snapshot) -> Option<Self> {
        let name = snapshot.value("/etc/tuned/active_profile")?;
        let main = Conf::parse(snapshot.value("/etc/tuned/tuned-main.conf").unwrap_or_default());
        let excluded = main.get("", "reapply_sysctl_exclude").unwrap_or_default().split([',', ';']);
        let mut active = Self {
            name: name.into(),
            assignments: vec![],
            reapplies_sysctl: main.get("", "reapply_sysctl").is_none_or(is_on),
            not_reapplied: excluded.map(|key| sysctl::path_of(key.trim())).collect(),
        };
        let mut loaded = BTreeSet::new();
        name.split_whitespace().for_each(|profile| active.load(profile, snapshot, &mut loaded));
        Some(active)
    }

    /// tuned/plugins/plugin_sysctl.py, _apply_system_sysctl
    fn reapplies(&self, knob: &Knob) -> bool {
        let is_excluded = |path| self.not_reapplied.iter().any(|pattern| glob::matches(pattern, path));
        self.reapplies_sysctl
            && matches!(knob, Knob::File(path) if !is_excluded(path))
            && self.assignments.iter().any(|assignment| assignment.plugin == "sysctl")
    }

    /// A profile may include the one of its own name that it masks, so each file counts once.
    fn load(&mut self, profile: &str, snapshot: &Snapshot, loaded: &mut BTreeSet<String>) {
        let mut paths = DIRECTORIES.iter().map(|directory| format!("{directory}/{profile}/tuned.conf"));
        let path = paths.find(|path| snapshot.exists(path) && loaded.insert(path.clone()));
        let Some(text) = path.and_then(|path| snapshot.value(&path)) else { return };
        let conf = Conf::parse(text);
        let option = |section: &str, key: &str| conf.get(section, key);
        for included in option("main", "include").unwrap_or_default().split([',', ';']) {
            self.load(included.trim().trim_start_matches('-'), snapshot, loaded);
        }
        for (section, key, value) in conf.options() {
            let conditions = ["devices", "devices_udev_regex", "cpuinfo_regex", "uname_regex"];
            self.assignments.push(Assignment {
                plugin: option(section, "type").unwrap_or(section).into(),
                key: key.into(),
                value: value.trim_matches(['"', '\'']).into(),
                is_conditional: conditions.iter().any(|condition| option(section, condition).is_some()),
            });
        }
    }
}

impl Assignment {
    fn value_for(&self, knob: &Knob) -> Option<&str> {
        let Self { plugin, key, value, .. } = self;
        match knob {
            Knob::File(path) => {
                let pattern = match plugin.as_str() {
                    "sysctl" => sysctl::path_of(key),
                    "sysfs" => key.clone(),
                    _ => OPTIONS.iter().find(|known| (known.0, known.1) == (plugin, key))?.2.into(),
                };
                let inverse = if is_on(value) { "0" } else { "1" };
                glob::matches(&pattern, path).then_some(if key == "boost" { inverse } else { value })
            }
            Knob::Nic { group, key: wanted, .. }
                if plugin == "net" && NET_OPTIONS.contains(&(key, *group)) =>
            {
                net_words(value)
                    .chunks_exact(2)
                    .find(|pair| ethtool::canonical(*group, pair[0]) == wanted)
                    .map(|pair| pair[1])
            }
            Knob::Nic { .. } | Knob::Steering { .. } => None,
        }
    }
}

pub fn fill(order: &mut Order, knob: &Knob, host: &HostState) {
    let Some(active) = host.boot_files.tuned.get_or_init(|| Active::read(host.snapshot)) else { return };
    let by = format!("TuneD's profile {}", active.name);
    if matches!(knob, Knob::File(path) if kernel_file::is_idle_switch(path))
        && let Some(limit) = active.assignments.iter().rfind(|assignment| assignment.key == "force_latency")
    {
        order.warnings.push(format!("{by} also limits idle states, with force_latency={}.", limit.value));
    }
    let reapplies = active.reapplies(knob);
    if let Some(last) = order.on_reload.take_if(|_| reapplies) {
        order.after = Some(Source::new(&last.value, &format!("{}, which TuneD applies,", last.by)));
    }
    let found = active
        .assignments
        .iter()
        .rev()
        .find_map(|assignment| Some((assignment, assignment.value_for(knob)?)));
    let Some((assignment, value)) = found else { return };
    let source = Source::new(&kernel_file::current(value), &by);
    if assignment.is_conditional || value.contains(['$', '|', '>', '<', '%']) {
        order.warnings.push(format!("{by} may set it too, to {value}."));
    } else if assignment.plugin == "sysctl" && reapplies {
        order.warnings.push(format!("{by} sets it to {value}, then applies sysctl.d again, which wins."));
        order.before.get_or_insert(source);
    } else {
        order.after = Some(source);
    }
}
