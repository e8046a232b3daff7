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
    /// Counted runs on each side.
    pub rounds: usize,
    /// Runs that are not counted: at the start, and after each reboot.
    pub warmup: usize,
    /// For one run.
    pub timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Better {
    Higher,
    Lower,
}
