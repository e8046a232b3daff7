//! The parameters that a module is known to read while it runs. Many others can be written too, and then read back
//! right, although the driver copied the old value when it set its devices up.

use super::paths::module_parameter;
use crate::base::glob::matches_any;

/// A module, patterns for those of its parameters, and their source in Linux 6.12.
#[rustfmt::skip]
const READ_AT_RUN_TIME: &[(&str, &str, &str)] = &[
    ("block", "events_dfl_poll_msecs", "block/disk-events.c"),
    ("damon_lru_sort", "enabled", "mm/damon/lru_sort.c"),
    ("damon_reclaim", "enabled", "mm/damon/reclaim.c"),
    ("dm_bufio", "max_age_seconds max_cache_size_bytes retain_bytes", "drivers/md/dm-bufio.c"),
    ("e1000e", "copybreak", "drivers/net/ethernet/intel/e1000e/netdev.c"),
    ("haltpoll", "guest_halt_poll_*", "drivers/cpuidle/governors/haltpoll.c"),
    ("kernel", "crash_kexec_post_notifiers panic panic_on_warn panic_print pause_on_oops", "kernel/panic.c"),
    ("kernel", "ignore_rlimit_data", "mm/mmap.c"),
    ("kvm", "halt_poll_ns halt_poll_ns_*", "virt/kvm/kvm_main.c"),
    ("kvm", "eager_page_split ignore_msrs min_timer_period_us report_ignored_msrs", "arch/x86/kvm/x86.c"),
    ("kvm", "nx_huge_pages nx_huge_pages_recovery_*", "arch/x86/kvm/mmu/mmu.c"),
    ("memory_hotplug", "auto_movable_* online_policy", "mm/memory_hotplug.c"),
    ("nf_conntrack", "hashsize", "net/netfilter/nf_conntrack_core.c"),
    ("nfs", "delegation_watermark nfs_access_max_cachesize", "fs/nfs/delegation.c and dir.c"),
    // Unlike today's nvme_core.io_timeout, it was read for each request.
    ("nvme", "io_timeout", "drivers/block/nvme-core.c in Linux 3.18"),
    ("nvme_core", "max_retries", "drivers/nvme/host/core.c"),
    ("page_reporting", "page_reporting_order", "mm/page_reporting.c"),
    ("pcie_aspm", "policy", "drivers/pci/pcie/aspm.c"),
    ("printk", "always_kmsg_dump console_no_auto_verbose console_suspend ignore_loglevel time", "kernel/printk/printk.c"),
    ("rcupdate", "rcu_cpu_stall_* rcu_exp_cpu_stall_timeout", "kernel/rcu/update.c"),
    ("rcutree", "jiffies_till_*_fqs rcu_divisor rcu_kick_kthreads rcu_normal_wake_from_gp rcu_resched_ns", "kernel/rcu/tree.c"),
    ("snd_hda_intel", "power_save", "sound/pci/hda/hda_intel.c"),
    ("tcp_cubic", "fast_convergence hystart hystart_* initial_ssthresh tcp_friendliness", "net/ipv4/tcp_cubic.c"),
    ("workqueue", "cpu_intensive_* debug_force_rr_cpu default_affinity_scope watchdog_thresh", "kernel/workqueue.c"),
    ("zfs", "l2arc_* zfs_arc_max zfs_arc_min zfs_dirty_data_max zfs_prefetch_disable zfs_txg_timeout zfs_vdev_*_active", "OpenZFS, man/man4/zfs.4"),
    ("zswap", "*", "mm/zswap.c"),
];

/// Whether the table names the parameter in full. modinfo omits one that has a setter of its own and no description,
/// such as nf_conntrack's hashsize.
pub fn is_listed(module: &str, parameter: &str) -> bool {
    READ_AT_RUN_TIME
        .iter()
        .any(|(own, names, _)| *own == module && names.split(' ').any(|it| it == parameter))
}

/// Whether a write to this file has its effect at once. That is taken of any file but a module's parameter.
pub fn is_read_at_run_time(path: &str) -> bool {
    module_parameter(path).is_none_or(|(module, parameter)| {
        READ_AT_RUN_TIME.iter().any(|(own, names, _)| *own == module && matches_any(names, parameter))
    })
}
