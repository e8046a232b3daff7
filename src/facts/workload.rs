//! Signs of what a host is used for. Some known losses touch only databases, NFS clients or one kind of program.

use super::{FACTS, field, system};
use crate::script::probe::{Query, Snapshot};

pub const THP: &str = "/sys/kernel/mm/transparent_hugepage/enabled";
const ENABLED_SERVICES: &str = "/etc/systemd/system/multi-user.target.wants";
/// The starts of their services' names, which go on in `postgresql-16.service` and `mysqld.service`.
const DATABASES: [&str; 3] = ["mariadb", "mysql", "postgresql"];
const NFS_VOLUMES: &str = "/proc/fs/nfsfs/volumes";
const SPLIT_LOCKS: &str = "split locks";

fn services_of(database: &str) -> String {
    format!("{ENABLED_SERVICES}/{database}*.service")
}

pub fn database_queries() -> Vec<Query> {
    DATABASES.map(|name| Query::list(services_of(name))).into()
}

pub fn databases(snapshot: &Snapshot) -> Option<Vec<String>> {
    let mut enabled = vec![];
    for name in DATABASES {
        if !snapshot.paths(&services_of(name)).ok()?.is_empty() {
            enabled.push(name.into());
        }
    }
    Some(enabled)
}

pub fn thp(snapshot: &Snapshot) -> Option<String> {
    Some(snapshot.value(THP)?.split_once('[')?.1.split_once(']')?.0.into())
}

pub fn hugetlb_bytes(snapshot: &Snapshot) -> Option<u64> {
    system::bytes(field(snapshot.value(system::MEMORY)?, "Hugetlb")?)
}

fn read_ahead_of(device: &str) -> String {
    format!("/sys/class/bdi/{device}/read_ahead_kb")
}

pub fn nfs_queries() -> Vec<Query> {
    // A file system with no block device has the major number 0.
    vec![Query::read(NFS_VOLUMES), Query::read(read_ahead_of("0:*"))]
}

/// The least read-ahead of any NFS mount. The fourth column of the volumes is each one's device: fs/nfs/client.c.
pub fn nfs_read_ahead_kb(snapshot: &Snapshot) -> Option<u32> {
    let devices =
        snapshot.value(NFS_VOLUMES)?.lines().skip(1).filter_map(|line| line.split_whitespace().nth(3));
    devices.filter_map(|device| snapshot.value(&read_ahead_of(device))?.parse().ok()).min()
}

pub fn split_lock_query() -> Query {
    Query::Call(FACTS.call_bare("kt_facts_split_locks"))
}

pub fn split_locks(snapshot: &Snapshot) -> Option<u32> {
    snapshot.success(SPLIT_LOCKS)?.parse().ok()
}

/// Why the kernel's log could not be searched for split locks.
pub fn split_lock_problem(snapshot: &Snapshot) -> Option<String> {
    let failed = snapshot.output(SPLIT_LOCKS).filter(|output| output.status != 0)?;
    Some(format!("cannot read the kernel's log: {}", failed.text.trim()))
}
