//! The pure half of `measure`: the two variants of a host, the order of the runs, and the statistics.

mod estimate;
pub mod variants;

use schemars::JsonSchema;
use serde::Serialize;

pub use estimate::{BenchmarkVerdict, Estimate};

/// Whether a run was made with the playbook or without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Side")]
pub enum Variant {
    Without,
    With,
}

impl Variant {
    pub fn other(self) -> Self {
        if self == Self::With { Self::Without } else { Self::With }
    }

    pub fn word(self) -> &'static str {
        if self == Self::With { "with" } else { "without" }
    }
}

/// The result of one run of the benchmark.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Sample {
    pub side: Variant,
    pub value: f64,
}

/// The order of runs that need no reboot: A B B A A B ... A steady drift then favours each variant in turn,
/// and half of the runs need no switch.
pub fn live_order(first: Variant, rounds: usize) -> Vec<Variant> {
    (0..2 * rounds).map(|run| if matches!(run % 4, 0 | 3) { first } else { first.other() }).collect()
}

/// The order of runs that need a reboot: A B A ... B A. Each run has a boot of its own, because runs on one
/// boot are correlated and would make the interval too narrow.
pub fn reboot_order(first: Variant, rounds: usize) -> Vec<Variant> {
    (0..=2 * rounds).map(|run| if run % 2 == 0 { first } else { first.other() }).collect()
}
