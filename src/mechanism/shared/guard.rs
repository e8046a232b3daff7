//! Guards narrow a pattern of files to the devices that a rule is for.

use serde::{Deserialize, Serialize};

/// A test of a file near the one that a rule sets: an idle state's `name`, a disk's `../device/model`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Guard {
    pub sibling: String,
    pub test: Test,
}

/// What a guard asks of its file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    /// Its text matches this pattern, in any letter case.
    Matches(String),
    Above(u64),
    Exists,
    /// Its path does not match this pattern.
    PathIsNot(String),
}
