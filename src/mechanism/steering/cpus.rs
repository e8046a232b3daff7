//! Distributes CPUs over a NIC's interrupts or queues, as `kt_steer` does on a host.

use serde::{Deserialize, Serialize};

use crate::base::cpu_set::CpuSet;

/// Stands for the CPUs of the NUMA node that a NIC is attached to.
pub const NUMA_LOCAL: &str = "numa-local";
/// Shares the CPUs out, rather than giving all of them to every interrupt or queue.
pub const SPREAD: &str = "spread";

/// The value of a NIC's interrupts while irqbalance may move them. Their CPUs then change by themselves.
pub const BALANCED: &str = "irqbalance";
/// Separates the CPUs of each queue from those of each file.
pub const ALL_FILES: &str = " of ";
/// Stands for a queue with no interrupt to steer, and for a file that `kt_steer` is to leave alone.
pub const NO_FILE: &str = "-";

/// Which of a NIC's work is steered: its interrupts, its receive queues or its transmit queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SteeringKind {
    Irqs,
    Rps,
    Xps,
}

impl SteeringKind {
    pub const ALL: [Self; 3] = [Self::Irqs, Self::Rps, Self::Xps];

    pub fn key(self) -> &'static str {
        match self {
            Self::Irqs => "irqs",
            Self::Rps => "rps",
            Self::Xps => "xps",
        }
    }

    /// The CPUs that `value` gives to each of `count` files.
    pub fn deal(self, value: &str, count: usize) -> Option<Vec<CpuSet>> {
        let lists = value.split(' ').filter(|word| ![SPREAD, NUMA_LOCAL].contains(word));
        let mut shares: Vec<_> = lists.map(CpuSet::from_list).collect::<Option<_>>()?;
        if value.starts_with(SPREAD) {
            let cpus = shares.pop()?.0;
            let size = if self == Self::Irqs { cpus.len() } else { count.min(cpus.len()) };
            shares = (0..size)
                .map(|first| CpuSet(cpus.iter().copied().skip(first).step_by(size).collect()))
                .collect();
        }
        Some(shares.into_iter().cycle().take(count).collect())
    }

    /// Whether the files, which read as `value`, are as `wanted` would make them.
    pub fn accepts(self, wanted: &str, value: &str) -> bool {
        let holds = |list: &str, cpus: &CpuSet| CpuSet::from_list(list).as_ref() == Some(cpus);
        let lists = |text| arguments(text).filter(|word| *word != NUMA_LOCAL);
        if wanted == BALANCED || value == BALANCED {
            wanted == value
        } else if wanted == value || value.starts_with(SPREAD) || value.starts_with(NUMA_LOCAL) {
            lists(wanted).eq(lists(value))
        } else if wanted.starts_with(SPREAD) {
            let queues = Vec::from_iter(by_queue(value).split(' '));
            let is_right = |(lists, share): (&&str, CpuSet)| *lists == NO_FILE || holds(lists, &share);
            self.deal(wanted, queues.len()).is_some_and(|shares| queues.iter().zip(shares).all(is_right))
        } else {
            let is_right = |(now, list): (&str, &str)| {
                list == NO_FILE
                    || CpuSet::from_list(list).is_some_and(|cpus| holds(now.trim_matches(['(', ')']), &cpus))
            };
            wanted != NUMA_LOCAL && by_file(value).split(' ').zip(lists(wanted).cycle()).all(is_right)
        }
    }
}

/// The part of a value that has a word for each queue.
pub fn by_queue(value: &str) -> &str {
    value.split_once(ALL_FILES).map_or(value, |(queues, _)| queues)
}

fn by_file(value: &str) -> &str {
    value.split_once(ALL_FILES).map_or(value, |(_, files)| files)
}

/// The arguments with which `kt_steer` gives the files a value.
pub fn arguments(value: &str) -> impl Iterator<Item = &str> + Clone {
    by_file(value).split(' ').map(|word| if word.starts_with('(') { NO_FILE } else { word })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpus_are_dealt_to_interrupts_and_queues() {
        for (kind, wanted, live, right) in [
            (SteeringKind::Irqs, "spread 2-3", "2 3 2", true),
            (SteeringKind::Irqs, "spread numa-local 0-7", "0 1 2", true),
            (SteeringKind::Irqs, "spread 2-3", "2-3 2-3", false),
            (SteeringKind::Xps, "spread 0-4", "0,2,4 1,3", true),
            (SteeringKind::Xps, "spread 4-5", "4 5 4", true),
            (SteeringKind::Xps, "none", "none 1", false),
            (SteeringKind::Rps, "0-3", "0-3 0-3", true),
            (SteeringKind::Irqs, "0-7 0-7", "0-7 0-7 0-7", true),
            (SteeringKind::Irqs, "spread 0-1", "0 1 of (0-3) 0 0 1 1", true),
            (SteeringKind::Irqs, "spread 0-1", "1/0 1/0 of (0) 1 0 1 0", false),
            (SteeringKind::Irqs, "spread 4-6", "4 - 6 of 4 (0) 6", true),
            (SteeringKind::Irqs, "0-3 0-3 0-3", "0-3 of (0) 0-3 0-3", false),
            (SteeringKind::Irqs, "0-3 of (0-3) 0-3 0-3", "0-3 of (0) 0-3 0-3", true),
            (SteeringKind::Rps, "numa-local 2-3", "2-3 2-3", true),
            (SteeringKind::Xps, "spread 2-3", "spread numa-local 2-3", true),
            (SteeringKind::Xps, "spread 0-3", "spread 0-7", false),
        ] {
            assert_eq!(kind.accepts(wanted, live), right, "{wanted} against {live}");
        }
    }
}
