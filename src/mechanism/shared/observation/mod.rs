//! What mechanisms report of a host for `diff` and `capture`: only what two hosts can be expected to share.

pub mod devices;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::host::HostState;
use crate::facts::Facts;
use devices::Roles;

/// In the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Area {
    Facts,
    Kernel,
    Daemons,
    Iommu,
    Cmdline,
    Idle,
    Cpu,
    Scheduler,
    Memory,
    Nic,
    Pci,
    Disk,
    Sysctl,
    Sysfs,
    Modules,
    Kconfig,
}

impl Area {
    pub fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// The state of a CPU's least or greatest frequency while nothing narrows it.
pub const HARDWARE_LIMIT: &str = "the hardware's";

/// Names a setting within its area, in the same way on every host.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SettingKey {
    /// A module, or the role of a NIC or a disk. Empty for a setting of the whole host.
    pub device: String,
    /// Empty for the entry which says that the device is there.
    pub name: String,
}

impl SettingKey {
    pub fn new(device: &str, name: &str) -> Self {
        Self { device: device.into(), name: name.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "State")]
pub enum Observed {
    Value(String),
    /// The host does not have it, or does not set it.
    Absent,
    /// Why it could not be read.
    Unreadable(String),
}

/// One setting of a host.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Observation {
    pub state: Observed,
    pub place: Place,
    /// Nothing on the host sets it, and the kernel sizes it by the memory.
    pub follows_memory: bool,
}

/// Where a value was read, which tells `capture` how a playbook would set it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// No playbook can set it.
    Fixed,
    /// It says what the host or a device is, and is no setting.
    Fact,
    /// No playbook gives this very state, and the inner place comes nearest.
    Nearest(Box<Place>),
    /// The entry stands for a device, which has this name on this host.
    Device(String),
    /// Each file with its value, and a pattern for all if they are one setting of many CPUs or queues.
    Files { pattern: Option<String>, each: Vec<(String, String)> },
    /// A value under these keys, in a section's rule that matches the device by name.
    DeviceRule { section: &'static str, keys: Vec<String>, value: String },
    /// A value under these keys, from its section on.
    Keys { keys: &'static [&'static str], value: String },
    /// An item of a section that is a list of names.
    Item { section: &'static str, item: String },
    /// One of the words that a file under /sys holds.
    Word { path: &'static str, word: String },
    /// Words on the kernel command line.
    Tokens(Vec<String>),
}

/// A host's settings in one area.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Observations {
    pub entries: BTreeMap<SettingKey, Observation>,
    /// What could not be listed, and why. An empty device is the whole area, and the name is a prefix.
    pub unknown: BTreeMap<SettingKey, String>,
    /// Where the names are paths: the patterns that were read. Any other path is unknown.
    pub asked: Option<BTreeSet<String>>,
}

/// Collects a host's settings from each mechanism in turn.
pub struct Observer<'o, 's> {
    pub host: &'o HostState<'s>,
    /// All of the host's facts.
    pub facts: &'o Facts,
    /// The NICs that are worth comparing.
    pub nics: &'o Roles,
    pub areas: BTreeMap<Area, Observations>,
    /// Whole areas that other hosts have too.
    pub shared_areas: BTreeMap<Area, Arc<Observations>>,
}

impl Observer<'_, '_> {
    pub fn add(&mut self, area: Area, key: SettingKey, state: Observed, place: Place) {
        self.insert(area, key, Observation { state, place, follows_memory: false });
    }

    pub fn add_fact(&mut self, area: Area, key: SettingKey, value: impl Into<String>) {
        self.add(area, key, Observed::Value(value.into()), Place::Fact);
    }

    pub fn insert(&mut self, area: Area, key: SettingKey, observation: Observation) {
        self.areas.entry(area).or_default().entries.insert(key, observation);
    }

    /// Gives `capture` a better way to write a setting that an earlier mechanism has reported.
    pub fn capture_as(&mut self, area: Area, key: &SettingKey, place: Place) {
        if let Some(observation) = self.areas.get_mut(&area).and_then(|area| area.entries.get_mut(key)) {
            observation.place = place;
        }
    }

    pub fn add_unknown(&mut self, area: Area, scope: SettingKey, why: impl Into<String>) {
        self.areas.entry(area).or_default().unknown.entry(scope).or_insert(why.into());
    }

    pub fn add_devices(&mut self, area: Area, roles: &Roles) {
        for (name, role) in roles {
            let present = Observed::Value("present".into());
            self.add(area, SettingKey::new(role, ""), present, Place::Device(name.clone()));
        }
    }
}
