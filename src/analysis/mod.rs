//! Finds the setting that costs throughput: `audit`, `diff`, `capture`, `measure` and `bisect`.

pub mod audit;
pub mod bisect;
pub mod diff;
pub mod fixes;
pub mod measure;
pub mod status;
pub mod symptoms;
