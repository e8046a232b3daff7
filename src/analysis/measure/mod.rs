//! The pure half of `measure`: the two variants of a host, the order of the runs, and the statistics.

mod estimate;
pub mod pool;
#[cfg(test)]
pub mod simulation;
pub mod switching;
pub mod variants;

use fastrand::Rng;
use schemars::JsonSchema;
use serde::Serialize;

pub use estimate::{BenchmarkVerdict, Estimate, RISK, centred, dot};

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

/// The fewest rounds whose order can tell an effect from chance: 3 rounds have 20 orders, and any noise matches two
/// of them.
pub const LEAST_ROUNDS: usize = 4;

/// `rounds` runs of each variant, with every order equally likely. `Estimate` relies on that.
pub fn random_order(rounds: usize, rng: &mut Rng) -> Vec<Variant> {
    let mut order = [Variant::Without, Variant::With].repeat(rounds);
    rng.shuffle(&mut order);
    order
}
