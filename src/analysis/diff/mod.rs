//! Comparing hosts. A snapshot becomes a profile, which holds only what two hosts can be expected to share.

pub mod capture;
mod devices;
mod left_out;
pub mod outliers;
mod read;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::mechanism::want::NicGroup;

/// In the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Area {
    Kernel,
    Iommu,
    Cmdline,
    Idle,
    Cpu,
    Memory,
    Nic,
    Disk,
    Sysctl,
    Modules,
    Kconfig,
}

impl Area {
    pub fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    /// A module, or the role of a NIC or a disk. Empty for a setting of the whole host.
    device: String,
    /// Empty for the device's being there at all.
    name: String,
}

impl Key {
    fn new(device: &str, name: &str) -> Self {
        Self { device: device.into(), name: name.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Value(String),
    /// The host does not have it, or does not set it.
    Absent,
    /// Why it could not be read.
    Unreadable(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    state: State,
    place: Place,
    /// Nothing on the host sets it, and the kernel sizes it by the memory.
    follows_memory: bool,
}

/// Where a value was read, which tells how a playbook would set it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    /// No playbook can.
    Fixed,
    /// The device's name on this host.
    Device(String),
    /// Each file with its value, and a pattern for all if they are one setting of many CPUs or queues.
    Files {
        pattern: Option<String>,
        each: Vec<(String, String)>,
    },
    Ethtool {
        group: NicGroup,
        key: String,
    },
    Tokens(Vec<String>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Table {
    entries: BTreeMap<Key, Entry>,
    /// What could not be listed, and why. An empty device is the whole area, and the name is a prefix.
    unknown: BTreeMap<Key, String>,
}

pub struct Profile {
    areas: BTreeMap<Area, Arc<Table>>,
    memory_bytes: Option<u64>,
    /// Its architecture, machine and CPUs. Hosts for which this is equal should run alike.
    pub hardware: String,
    /// Its distribution and memory too.
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Difference {
    pub area: Area,
    /// The module, or the role by which NICs or disks were paired: `mlx5_core 15b3:1013 #2`.
    pub device: Option<String>,
    /// What each side calls that NIC or disk, once if they agree.
    pub device_names: Vec<String>,
    /// Empty if it is about a whole device, or a whole area.
    pub name: String,
    pub a: State,
    pub b: State,
}

impl Difference {
    /// Then nobody knows whether it is one.
    pub fn is_unread(&self) -> bool {
        matches!(self.a, State::Unreadable(_)) || matches!(self.b, State::Unreadable(_))
    }
}

impl Profile {
    /// Holds one copy of what many hosts have in common, a kernel's config above all.
    pub fn share(&mut self, pool: &mut BTreeSet<Arc<Table>>) {
        for table in self.areas.values_mut() {
            match pool.get(table) {
                Some(shared) => *table = shared.clone(),
                None => drop(pool.insert(table.clone())),
            }
        }
    }

    fn entry(&self, area: Area, key: &Key) -> Option<&Entry> {
        self.areas.get(&area)?.entries.get(key)
    }

    /// `None` for a setting of a device that the host does not have.
    fn state(&self, area: Area, key: &Key) -> Option<State> {
        if let Some(entry) = self.entry(area, key) {
            return Some(entry.state.clone());
        }
        let is_of_device = !key.device.is_empty() && !key.name.is_empty();
        if is_of_device && self.entry(area, &Key::new(&key.device, "")).is_none() {
            return None;
        }
        let covers = |scope: &Key| {
            (scope.device.is_empty() || scope.device == key.device) && key.name.starts_with(&scope.name)
        };
        let mut unknown = self.areas.get(&area).into_iter().flat_map(|table| &table.unknown);
        Some(
            unknown
                .find(|(scope, _)| covers(scope))
                .map_or(State::Absent, |(_, why)| State::Unreadable(why.clone())),
        )
    }

    fn device_name(&self, area: Area, role: &str) -> Option<&str> {
        match &self.entry(area, &Key::new(role, ""))?.place {
            Place::Device(name) => Some(name),
            _ => None,
        }
    }

    fn keys(&self) -> impl Iterator<Item = (Area, &Key)> {
        self.areas.iter().flat_map(|(&area, table)| table.entries.keys().map(move |key| (area, key)))
    }
}

/// All that is not known to be the same, by area.
pub fn differences(a: &Profile, b: &Profile) -> Vec<Difference> {
    let keys: BTreeSet<_> = a.keys().chain(b.keys()).collect();
    let mut found: Vec<_> = keys.into_iter().filter_map(|(area, key)| difference(a, b, area, key)).collect();
    found.extend(unlisted(a, b));
    found.sort_by_key(|difference| difference.area);
    found
}

/// One line for all that a host could not list, however many settings the other has there.
fn unlisted(a: &Profile, b: &Profile) -> Vec<Difference> {
    let mut scopes = BTreeSet::new();
    for (&area, table) in a.areas.iter().chain(&b.areas) {
        scopes.extend(table.unknown.keys().map(|scope| (area, scope)));
    }
    let state = |profile: &Profile, area, scope| match profile
        .areas
        .get(&area)
        .and_then(|it| it.unknown.get(scope))
    {
        Some(why) => State::Unreadable(why.clone()),
        None => State::Value("read".into()),
    };
    let line = |(area, scope)| describe(a, b, area, scope, [state(a, area, scope), state(b, area, scope)]);
    scopes.into_iter().map(line).collect()
}

fn difference(a: &Profile, b: &Profile, area: Area, key: &Key) -> Option<Difference> {
    let states = [a.state(area, key)?, b.state(area, key)?];
    let entries = [a.entry(area, key), b.entry(area, key)];
    let is_unreadable = states.each_ref().map(|state| matches!(state, State::Unreadable(_)));
    let is_unlisted =
        entries.iter().zip(is_unreadable).any(|(entry, is_unreadable)| entry.is_none() && is_unreadable);
    let is_same = match &states {
        [State::Value(one), State::Value(other)]
            if entries.iter().flatten().all(|entry| entry.follows_memory) =>
        {
            left_out::memory_explains([one, other], [a.memory_bytes, b.memory_bytes])
        }
        [one, other] => one == other && !is_unreadable[0],
    };
    (!is_same && !is_unlisted).then(|| describe(a, b, area, key, states))
}

fn describe(a: &Profile, b: &Profile, area: Area, key: &Key, [one, other]: [State; 2]) -> Difference {
    let mut device_names: Vec<_> =
        [a, b].iter().filter_map(|it| it.device_name(area, &key.device)).map(String::from).collect();
    device_names.dedup();
    let device = Some(key.device.clone()).filter(|device| !device.is_empty());
    Difference { area, device, device_names, name: key.name.clone(), a: one, b: other }
}
