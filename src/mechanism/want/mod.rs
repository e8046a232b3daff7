//! What a playbook asks of one host, with templates rendered and sections lowered.
//!
//! A setting holds its selector, never today's matches: it is stored on the host and replayed at hot-plug.

pub mod conflict;
pub mod steering;

use serde::{Deserialize, Serialize};

use crate::boot::Edit;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    /// `path` is relative to /proc/sys, with slashes, and may be a pattern.
    Sysctl {
        path: String,
        value: DesiredValue,
    },
    File(FileRule),
    /// `module` has `_` for `-`.
    Module {
        module: String,
        parameter: String,
        value: String,
    },
    Nic(NicRule),
    Steering(steering::SteeringRule),
    Boot(Edit),
    /// `option` has no `CONFIG_` prefix. `value` is as in a .config, less quotes, with `n` for "is not set".
    Kconfig {
        option: String,
        value: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DesiredValue {
    /// As it was typed.
    Exactly(String),
    /// Bounds on each of a value's numbers. An empty list is no bound.
    Between { at_least: Vec<i64>, at_most: Vec<i64> },
    /// The first of these that the file offers.
    FirstOf(Vec<String>),
}

/// A value for every file under /sys that matches a pattern and passes the guards.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileRule {
    pub pattern: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guards: Vec<Guard>,
    pub value: DesiredValue,
    /// Matching nothing blocks the host. Otherwise the rule waits for a device that appears later.
    #[serde(default)]
    pub must_match: bool,
}

/// A test of a file near the one that a rule sets: an idle state's `name`, a disk's `../device/model`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Guard {
    pub sibling: String,
    pub test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    /// Matches this pattern in any letter case.
    Matches(String),
    Above(u64),
    Exists,
    /// The path itself does not match this pattern.
    PathIsNot(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NicRule {
    pub selector: NicSelector,
    pub group: NicGroup,
    /// As `ethtool` takes it on its command line. A feature may go by any of its names.
    pub key: String,
    /// `on`, `off`, a decimal number, or `max` for rings and channels.
    pub value: String,
}

/// Each list holds patterns, any of which may match; an empty one matches all. All but names and drivers are
/// in lower case.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct NicSelector {
    pub name: Vec<String>,
    pub driver: Vec<String>,
    pub pci_id: Vec<String>,
    pub pci_address: Vec<String>,
    pub mac: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NicGroup {
    PrivateFlags,
    Features,
    Channels,
    Rings,
    Coalesce,
    Pause,
}
