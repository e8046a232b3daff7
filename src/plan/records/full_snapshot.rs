//! A snapshot for keeping: what to read when no playbook is known, and the file that it goes in.

use serde::{Deserialize, Serialize};

use super::versioned;
use crate::base::glob;
use crate::facts::{self, FactsUsed};
use crate::mechanism::{HostState, next_boot, nic, steering};
use crate::plan::basics;
use crate::script::probe::{Query, Snapshot};

const FORMAT: u32 = 1;

/// The tunable parts of /proc and /sys. Reading all of /sys would block on some files and upset some devices.
const TUNABLES: &[&str] = &[
    "/proc/sys/[!fv]*/*",
    "/proc/sys/[!fv]*/*/*",
    "/proc/sys/[!fv]*/*/*/*",
    "/proc/sys/net/*/*/*/*",
    // Not binfmt_misc: opening it mounts it, and loads its module.
    "/proc/sys/fs/[!b]*",
    "/proc/sys/fs/[!b]*/*",
    // Not stat_refresh: reading it runs work on every CPU, isolated ones too.
    "/proc/sys/vm/[!s]*",
    "/proc/sys/vm/s[!t]*",
    "/proc/sys/vm/stat_interval",
    "/proc/meminfo",
    "/proc/net/ipv6_route",
    "/sys/block/*/device/model",
    "/sys/block/*/queue/*",
    "/sys/block/*/queue/../device",
    "/sys/block/*/queue/../device/model",
    "/sys/bus/pci/devices/*/class",
    "/sys/bus/pci/devices/*/iommu_group/type",
    "/sys/bus/pci/drivers/*/*/iommu_group/type",
    "/sys/class/net/*/device/iommu_group/type",
    "/sys/class/net/*/gro_flush_timeout",
    "/sys/class/net/*/mtu",
    "/sys/class/net/*/napi_defer_hard_irqs",
    "/sys/class/net/*/queues/*/rps_cpus",
    "/sys/class/net/*/queues/*/rps_flow_cnt",
    "/sys/class/net/*/queues/*/xps_cpus",
    "/sys/class/net/*/threaded",
    "/sys/class/net/*/tx_queue_len",
    "/sys/devices/system/clocksource/*/*_clocksource",
    "/sys/devices/system/cpu/*_pstate/*",
    "/sys/devices/system/cpu/cpu*/cpufreq/energy_performance_*",
    "/sys/devices/system/cpu/cpu*/cpufreq/scaling_available_governors",
    "/sys/devices/system/cpu/cpu*/cpufreq/scaling_governor",
    "/sys/devices/system/cpu/cpu*/cpuidle/state*/disable",
    "/sys/devices/system/cpu/cpu*/cpuidle/state*/latency",
    "/sys/devices/system/cpu/cpu*/cpuidle/state*/name",
    "/sys/devices/system/cpu/cpu*/online",
    "/sys/devices/system/cpu/cpu*/power/energy_perf_bias",
    "/sys/devices/system/cpu/cpu*/power/pm_qos_resume_latency_us",
    "/sys/devices/system/cpu/cpufreq/boost",
    "/sys/devices/system/cpu/cpufreq/policy*/energy_performance_*",
    "/sys/devices/system/cpu/cpufreq/policy*/scaling_available_governors",
    "/sys/devices/system/cpu/cpufreq/policy*/scaling_driver",
    "/sys/devices/system/cpu/cpufreq/policy*/scaling_governor",
    "/sys/devices/system/cpu/cpuidle/*",
    "/sys/devices/system/cpu/intel_pstate/*",
    "/sys/devices/system/cpu/smt/*",
    "/sys/devices/system/memory/auto_online_blocks",
    "/sys/devices/system/node/node*/hugepages/*/nr_hugepages",
    "/sys/devices/system/node/node*/meminfo",
    "/sys/devices/virtual/workqueue/cpumask",
    "/sys/fs/selinux/avc/cache_threshold",
    "/sys/kernel/debug/sched/*_ns",
    "/sys/kernel/debug/sched/nr_migrate",
    "/sys/kernel/iommu_groups/*/type",
    // Not page_idle: reading its bitmap walks all of memory.
    "/sys/kernel/mm/[!p]*/*",
    "/sys/kernel/mm/[!p]*/*/*",
    "/sys/module/*/parameters/*",
];

const SECRETS: &[&str] = &[
    "/proc/sys/net/*/tcp_fastopen_key",
    "/proc/sys/net/*/stable_secret",
    "/proc/sys/net/core/netdev_rss_key",
    "/sys/module/*/parameters/*passw*",
    "/sys/module/*/parameters/*secret*",
    "/sys/module/*/parameters/*key",
];

/// Together they match every sysctl that is safe to read.
pub fn sysctl_patterns() -> impl Iterator<Item = &'static str> {
    TUNABLES.iter().copied().filter(|pattern| pattern.starts_with("/proc/sys/"))
}

pub fn is_secret(path: &str) -> bool {
    SECRETS.iter().any(|pattern| glob::matches(pattern, path))
}

pub fn queries() -> Vec<Query> {
    let tunables = TUNABLES.iter().copied().map(Query::read).collect();
    let modules = vec![Query::list("/sys/module/*"), Query::list("/sys/module/*/initstate")];
    let facts = facts::queries(&FactsUsed::everything());
    let nics = [nic::all_queries(), steering::all_queries()].concat();
    [basics(), facts, HostState::boot_queries(), next_boot::all_queries(), nics, modules, tunables].concat()
}

/// Who a snapshot is of.
#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    pub host: String,
    pub groups: Vec<String>,
    /// Every group of the inventory, so that a pattern can name one that has no snapshot.
    #[serde(default)]
    pub known_groups: Vec<String>,
    /// RFC 3339
    #[serde(default)]
    pub taken: String,
    /// Says how, if the snapshot was edited after it was taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited: Option<String>,
}

#[derive(Serialize)]
struct Whole<'a> {
    #[serde(flatten)]
    label: &'a Label,
    state: &'a Snapshot,
}

#[derive(Deserialize)]
struct State {
    state: Snapshot,
}

pub fn text(label: &Label, mut state: Snapshot) -> String {
    for path in state.files.keys().filter(|path| is_secret(path)).cloned().collect::<Vec<_>>() {
        state.files.remove(&path);
        state.unreadable.insert(path, "it may be a secret, so snapshots leave it out".into());
    }
    versioned::pretty(&Whole { label, state: &state }, FORMAT)
}

pub fn parse(file: &str, text: &str) -> Result<Snapshot, String> {
    versioned::parse(file, text, FORMAT).map(|State { state }| state)
}

impl Label {
    pub fn parse(file: &str, text: &str) -> Result<Self, String> {
        versioned::parse(file, text, FORMAT)
    }

    /// From the start of a file alone, which is all that choosing among thousands of hosts needs.
    pub fn parse_start(file: &str, start: &str) -> Option<Self> {
        let (label, _) = start.split_once(",\n  \"state\": {")?;
        Self::parse(file, &format!("{label}}}")).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_read(path: &str) -> bool {
        TUNABLES.iter().any(|pattern| glob::matches_path(pattern, path))
    }

    #[test]
    fn files_that_act_when_read_are_left_out_and_their_neighbours_are_not() {
        for (harmful, neighbour) in [
            ("/proc/sys/vm/stat_refresh", "/proc/sys/vm/stat_interval"),
            ("/proc/sys/fs/binfmt_misc", "/proc/sys/fs/file-max"),
            ("/proc/sys/fs/binfmt_misc/status", "/proc/sys/fs/inotify/max_user_watches"),
            ("/sys/kernel/mm/page_idle/bitmap", "/sys/kernel/mm/ksm/run"),
        ] {
            assert!(!is_read(harmful), "{harmful}");
            assert!(is_read(neighbour), "{neighbour}");
        }
    }
}
