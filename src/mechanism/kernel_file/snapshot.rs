//! The kernel files that a full snapshot holds.

use super::{at_boot, loadable, modprobe_d, qdisc};
use crate::script::probe::Query;

/// The tunable parts of /proc and /sys. Reading all of /sys would block on some files and upset some devices.
pub const TUNABLES: &[&str] = &[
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
    "/proc/loadavg",
    "/sys/block/*/device/model",
    "/sys/block/*/queue/*",
    "/sys/block/*/queue/../device",
    "/sys/block/*/queue/../device/model",
    "/sys/block/*/queue/../mq/0/nr_tags",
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
    "/sys/devices/system/cpu/cpu*/cpufreq/cpuinfo_m*_freq",
    "/sys/devices/system/cpu/cpu*/cpufreq/energy_performance_*",
    "/sys/devices/system/cpu/cpu*/cpufreq/scaling_available_governors",
    "/sys/devices/system/cpu/cpu*/cpufreq/scaling_driver",
    "/sys/devices/system/cpu/cpu*/cpufreq/scaling_governor",
    "/sys/devices/system/cpu/cpu*/cpufreq/scaling_m??_freq",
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
    "/sys/firmware/acpi/platform_profile*",
    "/sys/fs/selinux/avc/cache_threshold",
    "/sys/kernel/debug/sched/*_ns",
    "/sys/kernel/debug/sched/fair_server/cpu*/*",
    "/sys/kernel/debug/sched/features",
    "/sys/kernel/debug/sched/nr_migrate",
    "/sys/kernel/debug/sched/numa_balancing/*",
    "/sys/kernel/debug/sched/preempt",
    "/sys/kernel/debug/sched/tunable_scaling",
    "/sys/kernel/debug/sched_features",
    "/sys/kernel/iommu_groups/*/type",
    // Not page_idle: reading its bitmap walks all of memory.
    "/sys/kernel/mm/[!p]*/*",
    "/sys/kernel/mm/[!p]*/*/*",
    "/sys/module/*/parameters/*",
];

pub fn queries() -> Vec<Query> {
    let modules = ["/sys/module/*", "/sys/module/*/initstate"].map(Query::list);
    TUNABLES
        .iter()
        .copied()
        .map(Query::read)
        .chain(modules)
        .chain([loadable::query(), modprobe_d::times_query()])
        .chain(qdisc::queries())
        .chain(at_boot::all_queries())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::glob;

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
