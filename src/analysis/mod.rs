//! Finds the setting that costs throughput: `audit`, `diff`, `capture` and `measure`.

pub mod audit;
pub mod diff;
pub mod fixes;
pub mod measure;
pub mod status;
pub mod symptoms;
