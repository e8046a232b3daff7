//! Keys that much-copied files still set, and that today's kernels lack.

use crate::base::glob::matches_any;

/// Why a host may lack a key.
pub enum Fate {
    /// No kernel in use has it.
    Dropped(&'static str),
    /// Some kernels in use have it.
    Uncommon(&'static str),
}

const LONG_GONE: &str = "Linux has dropped it";

/// Paths below /proc/sys. The releases are those in tcp(7), ip(7) and proc(5).
const FATES: &[(&str, Fate)] = &[
    ("net/ipv4/tcp_tw_recycle", Fate::Dropped("Linux dropped it in 4.12")),
    ("net/ipv4/tcp_abc", Fate::Dropped("Linux dropped it in 3.9")),
    (
        "net/ipv4/tcp_bic net/ipv4/tcp_bic_* net/ipv4/tcp_westwood net/ipv4/tcp_vegas_cong_avoid",
        Fate::Dropped("Linux has dropped it; `net.ipv4.tcp_congestion_control` chooses the algorithm"),
    ),
    (
        "net/ipv4/tcp_frto_response net/ipv4/tcp_max_ssthresh net/ipv4/tcp_cookie_size net/ipv4/tcp_thin_dupack \
         net/ipv4/tcp_dma_copybreak net/ipv4/ip_autoconfig net/ipv4/rt_cache_rebuild_count \
         net/ipv4/route/secret_interval",
        Fate::Dropped(LONG_GONE),
    ),
    (
        "vm/hugepages_treat_as_movable vm/nr_pdflush_threads vm/scan_unevictable_pages fs/inode-max \
         kernel/cap-bound kernel/maps_protect kernel/sched_compat_yield",
        Fate::Dropped(LONG_GONE),
    ),
    ("kernel/exec-shield", Fate::Dropped("only Red Hat's old kernels had it")),
    (
        "vm/block_dump kernel/sched_child_runs_first kernel/random/read_wakeup_threshold \
         kernel/sched_time_avg_ms kernel/sched_shares_window_ns",
        Fate::Uncommon("newer kernels have dropped it"),
    ),
    (
        "fs/may_detach_mounts kernel/unprivileged_userns_clone kernel/apparmor_restrict_unprivileged_*",
        Fate::Uncommon("only some distributions' kernels have it"),
    ),
];

pub fn fate(path: &str) -> Option<&'static Fate> {
    FATES.iter().find(|(patterns, _)| matches_any(patterns, path)).map(|(_, fate)| fate)
}

/// Today's path of a key of ip_conntrack, which nf_conntrack replaced.
pub fn new_path(path: &str) -> Option<String> {
    let old = ["net/ipv4/netfilter/ip_conntrack_", "net/ipv4/ip_conntrack_", "net/netfilter/ip_conntrack_"];
    old.iter().find_map(|old| path.strip_prefix(old)).map(|name| format!("net/netfilter/nf_conntrack_{name}"))
}
