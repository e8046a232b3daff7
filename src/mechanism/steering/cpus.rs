//! Distributes CPUs over a NIC's interrupts or queues, as `kt_steer` does on a host.

use serde::{Deserialize, Serialize};

use crate::base::cpu_set::CpuSet;

/// Stands for the CPUs of the NUMA node that a NIC is attached to.
pub const NUMA_LOCAL: &str = "numa-local";
/// Shares the CPUs out, rather than giving all of them to every interrupt or queue.
pub const SPREAD: &str = "spread";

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
        let count = value.split(' ').count();
        wanted == value
            || self.deal(wanted, count).is_some_and(|shares| Some(shares) == self.deal(value, count))
    }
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
        ] {
            assert_eq!(kind.accepts(wanted, live), right, "{wanted} against {live}");
        }
    }
}
