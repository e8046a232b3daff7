//! Files for which a write does something and stores nothing. They cannot be in sync or undone, and every boot would
//! repeat the action. Sources are paths in Linux 6.12.

use super::paths::file_name;
use crate::base::glob;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::HostState;

/// The directories, in which `*` also spans slashes, and the names of their actions.
const ACTIONS: &[(&str, &[&str])] = &[
    // Documentation/admin-guide/sysctl/vm.rst and xfs.rst, net/ipv4/route.c, net/ipv6/route.c
    ("/proc/sys/*", &["compact_memory", "drop_caches", "flush", "stat_refresh", "stats_clear"]),
    // drivers/base/bus.c and core.c, Documentation/ABI/testing/sysfs-bus-pci
    ("/sys/*", &["bind", "drivers_probe", "new_id", "remove", "remove_id", "rescan", "uevent", "unbind"]),
    ("/sys/[bcd]*", &["bus_rescan", "reset", "reset_subordinate"]),
    // drivers/scsi/scsi_sysfs.c and scsi_transport_fc.c, drivers/nvme/host/sysfs.c
    ("/sys/[bcd]*", &["delete", "host_reset", "issue_lip", "scan"]),
    ("/sys/*/nvme*", &["delete_controller", "rescan_controller", "reset_controller"]),
    // Documentation/admin-guide/md.rst and blockdev/zram.rst
    ("/sys/*/md/*", &["array_state", "new_dev", "sync_action"]),
    ("/sys/*/zram*", &["compact", "hot_add", "hot_remove", "idle", "recompress", "writeback"]),
    // Documentation/networking/bonding.rst, net/bridge/br_sysfs_br.c
    ("/sys/*/net/*", &["arp_ip_target", "bonding_masters", "flush", "ns_ip6_target", "slaves"]),
    // Documentation/ABI/testing/sysfs-devices-system-cpu and sysfs-memory-page-offline, mm/compaction.c,
    // kernel/time/clocksource.c
    (
        "/sys/devices/system/*",
        &["compact", "hard_offline_page", "probe", "release", "reload", "soft_offline_page"],
    ),
    ("/sys/*/clocksource*", &["unbind_clocksource"]),
    // Documentation/admin-guide/mm/hugetlbpage.rst, Documentation/ABI/testing/sysfs-kernel-slab
    ("/sys/*/hugepages/*", &["demote"]),
    ("/sys/kernel/slab/*", &["shrink", "validate"]),
    // Documentation/admin-guide/cgroup-v2.rst
    (
        "/sys/fs/cgroup/*",
        &["cgroup.kill", "cgroup.procs", "cgroup.subtree_control", "cgroup.threads", "memory.reclaim"],
    ),
    // Documentation/ABI/testing/sysfs-power
    ("/sys/power/*", &["resume", "state", "wake_lock", "wake_unlock"]),
    // kernel/rcu/tree.c
    ("/sys/module/rcutree/*", &["do_rcu_barrier"]),
];

/// Refuses a known action. A pattern is refused even if it matches nothing today, since a later device would get it.
pub fn known(pattern: &str) -> Option<Refusal> {
    let name = file_name(pattern);
    let is_action =
        ACTIONS.iter().any(|(place, names)| names.contains(&name) && glob::matches(place, pattern));
    let why = || ReasonCode::NotWritable.because(format!("a write to {pattern} is an action, not a setting"));
    is_action.then(|| why().caused_by("is an action"))
}

/// Refuses a known action, and any file that not even root may read, as the kernel then has no value to show.
pub fn at(path: &str, host: &HostState) -> Option<Refusal> {
    known(path).or_else(|| {
        let is_denied = host.snapshot.unreadable.get(path)? == "Permission denied";
        let why = format!("cannot read {path}, even as root: a file that only takes writes is no setting");
        (is_denied && host.was_read_as_root())
            .then(|| ReasonCode::Unreadable.because(why).caused_by("write-only"))
    })
}
