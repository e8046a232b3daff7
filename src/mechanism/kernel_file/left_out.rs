//! Kernel files that say nothing about how a host is tuned, or that may hold a secret. In these patterns `*` also
//! spans slashes.

use std::sync::LazyLock;

use crate::base::glob::{matches, matches_any};
use crate::base::secret::is_secret_key;

/// Each reason, with the files that it leaves out.
const FILES: &[(&str, &str)] = &[
    (
        "counts something, or moves by itself",
        "/proc/sys/kernel/ns_last_pid /proc/sys/kernel/*_next_id /proc/sys/kernel/tainted \
         /proc/sys/kernel/hung_task_detect_count /proc/sys/kernel/hung_task_warnings \
         /proc/sys/kernel/perf_event_max_sample_rate /proc/sys/kernel/sched_domain/* \
         /proc/sys/fs/nfs/nsm_local_state /proc/sys/net/ipv4/tcp_allowed_congestion_control \
         /sys/module/dm_bufio/*allocated* /sys/module/rng_core/*/current_quality \
         /sys/module/page_reporting/*/passes /sys/module/page_reporting/*/reported_kib \
         /sys/module/page_reporting/*/walked",
    ),
    (
        "is a name, an id or an address",
        "/proc/sys/kernel/hostname /proc/sys/kernel/domainname /proc/sys/kernel/cad_pid \
         /proc/sys/kernel/real-root-dev /proc/sys/*/ioam6_id* /proc/sys/*_seed /proc/sys/fs/binfmt_misc/* \
         /proc/sys/dev/parport/* */hostid *_hostid *_unique_id /sys/module/netconsole/* /sys/module/*_addr",
    ),
    (
        "is another name for a setting that is compared",
        "*/nr_hugepages_mempolicy /proc/sys/net/nf_conntrack_max /proc/sys/*/base_reachable_time \
         /proc/sys/*/retrans_time /proc/sys/*/gc_min_interval /proc/sys/net/ipv6/conf/*/mtu \
         /sys/module/nf_conntrack/*/hashsize /sys/module/nf_conntrack/*/expect_hashsize /sys/module/kernel/*/panic*",
    ),
    ("says how the host boots", "/sys/firmware/reipl/* /sys/firmware/shutdown_actions/*"),
    (
        "is an action",
        "/proc/sys/vm/drop_caches /proc/sys/vm/compact_memory /proc/sys/vm/stat_refresh /proc/sys/*/route/flush \
         /proc/sys/sunrpc/*_debug /proc/sys/fs/xfs/stats_clear /sys/kernel/mm/*/demote",
    ),
];

/// Files that a line under another name stands for: that of a NIC's role, of all CPUs, of an IOMMU's mode, or
/// of the NFS mounts.
const COMPARED_ELSEWHERE: &str = "\
    /sys/class/bdi/0:* */../* /sys/class/net/*/mtu /sys/class/net/*/tx_queue_len /sys/class/net/*/flags /sys/class/net/*/queues/*/?ps_cpus \
    /sys/class/net/*/queues/*/rps_flow_cnt */iommu_group/type */sriov_numvfs /sys/devices/system/cpu/cpu*/online \
    /sys/devices/system/cpu/cpufreq/policy*/scaling_governor /sys/devices/system/cpu/cpufreq/policy*/boost \
    /sys/devices/system/cpu/cpufreq/policy*/energy_performance_*";

/// Files whose default the kernel works out at boot from the size of the memory.
const SIZED_BY_MEMORY: &str = "\
    /proc/sys/kernel/threads-max /proc/sys/user/max_* /proc/sys/fs/file-max /proc/sys/fs/*/max_user_watches \
    /proc/sys/fs/fanotify/max_user_marks /proc/sys/vm/min_free_kbytes /proc/sys/vm/*_reserve_kbytes \
    /proc/sys/net/*/tcp_mem /proc/sys/net/*/udp_mem /proc/sys/net/*/sctp_mem /proc/sys/net/*/tcp_max_orphans \
    /proc/sys/net/*/tcp_max_tw_buckets /proc/sys/net/*/tcp_max_syn_backlog /proc/sys/net/*/inet_peer_threshold \
    /proc/sys/net/*/nf_conntrack_max /proc/sys/net/*/nf_conntrack_buckets /proc/sys/net/*/nf_conntrack_expect_max \
    /sys/module/fuse/*/max_user_* /sys/module/ttm/*/page* /sys/module/dm_bufio/*/max_cache_size_bytes";

pub fn is_left_out(path: &str) -> bool {
    static PATTERNS: LazyLock<Vec<&str>> =
        LazyLock::new(|| FILES.iter().flat_map(|(_, all)| all.split(' ')).collect());
    is_secret_key(path) || PATTERNS.iter().any(|pattern| matches(pattern, path))
}

pub fn is_compared_elsewhere(path: &str) -> bool {
    matches_any(COMPARED_ELSEWHERE, path)
}

/// A read-only file is a counter or describes the hardware, except for these. In a network namespace,
/// net.core is read-only and holds all the same.
pub fn counts_though_read_only(path: &str) -> bool {
    matches_any("/sys/module/* /proc/sys/net/core/* *_driver */rotational", path)
}

pub fn is_sized_by_memory(path: &str) -> bool {
    static PATTERNS: LazyLock<Vec<&str>> = LazyLock::new(|| SIZED_BY_MEMORY.split(' ').collect());
    PATTERNS.iter().any(|pattern| matches(pattern, path))
}
