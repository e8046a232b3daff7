//! Which online CPUs share a NUMA node, a socket or a core. Documentation/admin-guide/cputopology.rst

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::cpu_set::CpuSet;
use crate::script::probe::Snapshot;

pub const NODES: &str = "/sys/devices/system/node/node*/cpulist";
pub const SOCKETS: &str = "/sys/devices/system/cpu/cpu*/topology/physical_package_id";
pub const SIBLINGS: &str = "/sys/devices/system/cpu/cpu*/topology/thread_siblings_list";

/// A NUMA node or a socket.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct CpuGroup {
    /// The kernel's number for it. A socket's is -1 where the firmware gives none.
    pub id: i32,
    /// Its online CPUs, in rising order. A node that has only memory has none.
    pub cpus: Vec<u16>,
}

pub fn nodes(snapshot: &Snapshot) -> Option<Vec<CpuGroup>> {
    let node = |(path, list): (&str, &str)| Some((numbered(path, "node/node")?, cpus_in(list)?));
    Some(groups(files(snapshot, NODES)?.into_iter().map(node).collect::<Option<_>>()?))
}

pub fn sockets(snapshot: &Snapshot) -> Option<Vec<CpuGroup>> {
    let mut sockets = BTreeMap::<_, BTreeSet<_>>::new();
    for (path, id) in files(snapshot, SOCKETS)? {
        sockets.entry(id.parse().ok()?).or_default().insert(numbered(path, "cpu/cpu")?);
    }
    Some(groups(sockets))
}

pub fn cores(snapshot: &Snapshot) -> Option<Vec<Vec<u16>>> {
    let threads = files(snapshot, SIBLINGS)?.into_iter().map(|(_, list)| cpus_in(list));
    let cores = threads.collect::<Option<BTreeSet<_>>>()?;
    Some(cores.into_iter().filter(|core| !core.is_empty()).map(Vec::from_iter).collect())
}

/// Each file's path and text. `None` unless all were read, as part of a topology would pass for a smaller host.
fn files<'s>(snapshot: &'s Snapshot, pattern: &str) -> Option<Vec<(&'s str, &'s str)>> {
    let paths = snapshot.paths(pattern).ok().filter(|paths| !paths.is_empty())?;
    paths.into_iter().map(|path| Some((path, snapshot.value(path)?))).collect()
}

fn numbered<N: std::str::FromStr>(path: &str, prefix: &str) -> Option<N> {
    path.split_once(prefix)?.1.split('/').next()?.parse().ok()
}

fn cpus_in(list: &str) -> Option<BTreeSet<u16>> {
    if list.is_empty() { Some(BTreeSet::new()) } else { CpuSet::from_list(list).map(|cpus| cpus.0) }
}

fn groups(by_id: BTreeMap<i32, BTreeSet<u16>>) -> Vec<CpuGroup> {
    by_id.into_iter().map(|(id, cpus)| CpuGroup { id, cpus: Vec::from_iter(cpus) }).collect()
}
