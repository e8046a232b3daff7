//! Splits a host's CPUs into isolated and housekeeping ones, and checks the split against its cores and nodes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::base::cpu_set::CpuSet;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::script::probe::{Query, Snapshot};

const PRESENT: &str = "/sys/devices/system/cpu/present";
pub const ONLINE: &str = "/sys/devices/system/cpu/online";
const SIBLINGS: &str = "/sys/devices/system/cpu/cpu[0-9]*/topology/thread_siblings_list";
const NODES: &str = "/sys/devices/system/node/node[0-9]*/cpulist";

/// How a playbook gives the split. Lists are as a `CpuSet` prints.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PartitionBy {
    Isolated(String),
    Housekeeping(String),
    /// The first so many cores of each NUMA node do the housekeeping.
    CoresPerNode(u32),
}

/// Every CPU that is present is in one of the two sets.
#[derive(Debug, PartialEq, Eq)]
pub struct Partition {
    pub isolated: CpuSet,
    pub housekeeping: CpuSet,
}

pub fn queries() -> Vec<Query> {
    [PRESENT, ONLINE, SIBLINGS, NODES].map(Query::read).into()
}

/// The CPUs that a file lists.
pub fn cpus_in(path: &str, snapshot: &Snapshot) -> Result<CpuSet, Refusal> {
    let text = snapshot.file(path).known()?.unwrap_or_default().trim();
    let cpus = if text.is_empty() { Some(CpuSet::default()) } else { CpuSet::from_list(text) };
    cpus.ok_or_else(|| ReasonCode::Unreadable.because(format!("{path} is no list of CPUs: {text:.40}")))
}

pub fn require_present(cpus: &BTreeSet<u16>, snapshot: &Snapshot) -> Result<(), Refusal> {
    let present = cpus_in(PRESENT, snapshot)?;
    let why = || format!("it names CPUs that the host lacks: it has {present}");
    cpus.is_subset(&present.0).then_some(()).ok_or_else(|| ReasonCode::OutOfRange.because(why()))
}

/// The host's cores and nodes, with only the CPUs that will be online.
struct Topology {
    present: CpuSet,
    /// By their first CPU.
    cores: Vec<BTreeSet<u16>>,
    /// Each node that has CPUs, with its name.
    nodes: Vec<(String, BTreeSet<u16>)>,
}

impl Topology {
    fn read(snapshot: &Snapshot, turns_smt_off: bool) -> Result<Self, Refusal> {
        let threads = if turns_smt_off { 1 } else { usize::MAX };
        let core = |path| Ok(cpus_in(path, snapshot)?.0.into_iter().take(threads).collect());
        let cores: BTreeSet<BTreeSet<u16>> =
            snapshot.paths(SIBLINGS)?.into_iter().map(core).collect::<Result<_, Refusal>>()?;
        let online = BTreeSet::from_iter(cores.iter().flatten().copied());
        let mut nodes = vec![];
        for path in snapshot.paths(NODES)? {
            let name = path.rsplit('/').nth(1).unwrap_or_default().replace("node", "node ");
            nodes.push((name, &cpus_in(path, snapshot)?.0 & &online));
        }
        nodes.retain(|(_, cpus)| !cpus.is_empty());
        if online.is_empty() {
            return Err(ReasonCode::Unreadable.because("the host does not show which CPUs share a core"));
        } else if nodes.is_empty() {
            nodes.push(("the host".into(), online));
        }
        Ok(Self { present: cpus_in(PRESENT, snapshot)?, cores: cores.into_iter().collect(), nodes })
    }

    fn first_cores(&self, count: u32) -> BTreeSet<u16> {
        let of_node = |(_, cpus): &(String, BTreeSet<u16>)| {
            Vec::from_iter(self.cores.iter().filter(|core| core.is_subset(cpus)).take(count as usize))
        };
        self.nodes.iter().flat_map(of_node).flatten().copied().collect()
    }
}

impl PartitionBy {
    /// A split that is unsound is a conflict, which `optional` does not pass over: the host would silently go without.
    pub fn on(&self, snapshot: &Snapshot, turns_smt_off: bool) -> Result<Partition, Refusal> {
        let topology = Topology::read(snapshot, turns_smt_off)?;
        let listed = |list: &str| {
            let cpus = CpuSet::from_list(list).unwrap_or_default().0;
            require_present(&cpus, snapshot).map(|()| cpus)
        };
        let housekeeping = match self {
            Self::Isolated(list) => &topology.present.0 - &listed(list)?,
            Self::Housekeeping(list) => listed(list)?,
            Self::CoresPerNode(count) => topology.first_cores(*count),
        };
        let isolated = &topology.present.0 - &housekeeping;
        let unsound = |why: String| Err(ReasonCode::Conflict.because(why));
        if topology.cores.iter().all(|core| core.is_disjoint(&isolated)) {
            return Err(ReasonCode::OutOfRange.because("it leaves no online CPU to isolate"));
        }
        if isolated.contains(&0) {
            return unsound("CPU 0 boots the host and keeps its time, so it cannot be isolated".into());
        }
        let is_split = |core: &&BTreeSet<u16>| !core.is_disjoint(&isolated) && !core.is_subset(&isolated);
        if let Some(core) = topology.cores.iter().find(is_split) {
            let core = CpuSet(core.clone());
            return unsound(format!(
                "CPUs {core} are threads of one core, and only some of them would be isolated"
            ));
        }
        if let Some((node, cpus)) = topology.nodes.iter().find(|(_, cpus)| cpus.is_subset(&isolated)) {
            let cpus = CpuSet(cpus.clone());
            return unsound(format!(
                "{node}, with CPUs {cpus}, would have none for housekeeping: leave it one core"
            ));
        }
        Ok(Partition { isolated: CpuSet(isolated), housekeeping: CpuSet(housekeeping) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two nodes of four cores. CPU N + 8 is the second thread of CPU N.
    fn split(by: PartitionBy, turns_smt_off: bool) -> Result<String, String> {
        let siblings = (0..16).map(|cpu| {
            (SIBLINGS.replace("[0-9]*", &cpu.to_string()), format!("{},{}", cpu % 8, cpu % 8 + 8))
        });
        let nodes = [("0", "0-3,8-11"), ("1", "4-7,12-15"), ("2", "\n")];
        let nodes = nodes.map(|(node, cpus)| (NODES.replace("[0-9]*", node), cpus.into()));
        let snapshot = Snapshot::of_files(siblings.chain(nodes).chain([(PRESENT.into(), "0-15".into())]));
        by.on(&snapshot, turns_smt_off)
            .map(|it| format!("{} / {}", it.housekeeping, it.isolated))
            .map_err(String::from)
    }

    #[test]
    fn all_three_forms_give_the_same_split() {
        let forms = [
            PartitionBy::CoresPerNode(1),
            PartitionBy::Housekeeping("0,4,8,12".into()),
            PartitionBy::Isolated("1-3,5-7,9-11,13-15".into()),
        ];
        for by in forms {
            assert_eq!(split(by, false).unwrap(), "0,4,8,12 / 1-3,5-7,9-11,13-15");
        }
        assert_eq!(split(PartitionBy::CoresPerNode(2), true).unwrap(), "0-1,4-5 / 2-3,6-15");
    }

    #[test]
    fn refuses_a_split_that_does_not_fit_the_host() {
        let cases = [
            ("2-16", "it has 0-15"),
            ("0,8", "CPU 0 boots"),
            ("2-3", "CPUs 2,10 are threads of one core"),
            ("4-7,12-15", "node 1, with CPUs 4-7,12-15, would have none"),
        ];
        for (list, words) in cases {
            let why = split(PartitionBy::Isolated(list.into()), false).unwrap_err();
            assert!(why.contains(words), "{list}: {why}");
        }
        assert!(split(PartitionBy::CoresPerNode(4), false).unwrap_err().contains("no online CPU"));
        assert!(split(PartitionBy::Isolated("2-3".into()), true).is_ok());
    }
}
