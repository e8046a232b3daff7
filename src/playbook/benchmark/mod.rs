//! The benchmark that `measure` runs, and how its result is read from its output.

mod parse;

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

pub use parse::Parser;

use crate::playbook::desired::Hook;

/// A playbook's `measure` key.
#[derive(Clone, Debug)]
pub struct Benchmark {
    pub command: Hook,
    pub parser: Parser,
    pub better: Better,
    /// How many runs count, with the playbook and again without it.
    pub rounds: usize,
    /// Runs that are not counted: at the start, and after each reboot.
    pub warmup: usize,
    /// The time limit for one run.
    pub timeout: Duration,
}

/// Which results of a benchmark are the good ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Better {
    Higher,
    Lower,
}
