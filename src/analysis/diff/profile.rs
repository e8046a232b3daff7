//! A host's profile, and the differences between two.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::memory;
use crate::facts::{Facts, FactsUsed};
use crate::mechanism::shared::observation::{
    Area, Observation, Observations, Observed, Observer, Place, SettingKey, devices,
};
use crate::mechanism::{HostState, MECHANISMS};
use crate::script::probe::Snapshot;

/// A host's settings, in the terms that hosts are compared in.
pub struct Profile {
    pub(super) areas: BTreeMap<Area, Arc<Observations>>,
    pub(super) memory_bytes: Option<u64>,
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
    pub a: Observed,
    pub b: Observed,
}

impl Difference {
    /// True if either host could not be read here, so that the two may not differ after all.
    pub fn is_unread(&self) -> bool {
        matches!(self.a, Observed::Unreadable(_)) || matches!(self.b, Observed::Unreadable(_))
    }
}

impl Profile {
    pub fn of(snapshot: &Snapshot) -> Self {
        let (host, facts) = (HostState::new(snapshot), Facts::of(snapshot, &FactsUsed::everything()));
        let nics = devices::nics(&host);
        let mut observer = Observer { host: &host, facts: &facts, nics: &nics, areas: BTreeMap::new() };
        for (name, value) in
            [("release", facts.kernel.clone()), ("arch", facts.arch.clone()), ("distro", distro(&facts))]
        {
            let state =
                value.map_or_else(|| Observed::Unreadable("the host did not tell".into()), Observed::Value);
            observer.add(Area::Kernel, SettingKey::new("", name), state, Place::Fixed);
        }
        observer.add_devices(Area::Nic, &nics);
        MECHANISMS.iter().for_each(|mechanism| (mechanism.observe)(&mut observer));

        let model = facts.cpu_model.map(|model| format!("model {}/{model}", facts.cpu_family.unwrap_or(0)));
        let processor = facts.machine.clone().or_else(|| words([facts.cpu_vendor.clone(), model], " "));
        let cpus = facts.cpus.map(|cpus| format!("{cpus} CPU{}", if cpus == 1 { "" } else { "s" }));
        let hardware = words([facts.arch.clone(), processor, facts.virt.clone(), cpus], ", ");
        let memory = facts.memory_bytes.map(|bytes| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)));
        Self {
            areas: observer.areas.into_iter().map(|(area, table)| (area, Arc::new(table))).collect(),
            memory_bytes: facts.memory_bytes,
            description: words([distro(&facts), hardware.clone(), memory], ", ").unwrap_or_default(),
            hardware: hardware.unwrap_or_else(|| "unknown hardware".into()),
        }
    }

    /// Replaces each area by an equal one from `pool`, so that a fleet holds one copy of a kernel's config.
    pub fn share(&mut self, pool: &mut BTreeSet<Arc<Observations>>) {
        for table in self.areas.values_mut() {
            match pool.get(table) {
                Some(shared) => *table = shared.clone(),
                None => drop(pool.insert(table.clone())),
            }
        }
    }

    pub(super) fn entry(&self, area: Area, key: &SettingKey) -> Option<&Observation> {
        self.areas.get(&area)?.entries.get(key)
    }

    /// `None` for a setting of a device that the host does not have.
    pub(super) fn state(&self, area: Area, key: &SettingKey) -> Option<Observed> {
        if let Some(entry) = self.entry(area, key) {
            return Some(entry.state.clone());
        }
        let is_of_device = !key.device.is_empty() && !key.name.is_empty();
        if is_of_device && self.entry(area, &SettingKey::new(&key.device, "")).is_none() {
            return None;
        }
        let covers = |scope: &SettingKey| {
            (scope.device.is_empty() || scope.device == key.device) && key.name.starts_with(&scope.name)
        };
        let mut unknown = self.areas.get(&area).into_iter().flat_map(|table| &table.unknown);
        Some(
            unknown
                .find(|(scope, _)| covers(scope))
                .map_or(Observed::Absent, |(_, why)| Observed::Unreadable(why.clone())),
        )
    }

    pub(super) fn device_name(&self, area: Area, role: &str) -> Option<&str> {
        match &self.entry(area, &SettingKey::new(role, ""))?.place {
            Place::Device(name) => Some(name),
            _ => None,
        }
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = (Area, &SettingKey)> {
        self.areas.iter().flat_map(|(&area, table)| table.entries.keys().map(move |key| (area, key)))
    }
}

fn words<const N: usize>(words: [Option<String>; N], gap: &str) -> Option<String> {
    Some(words.into_iter().flatten().collect::<Vec<_>>().join(gap)).filter(|text| !text.is_empty())
}

fn distro(facts: &Facts) -> Option<String> {
    words([facts.distro.clone(), facts.distro_version.clone()], " ")
}

/// Every setting that differs or could not be read, sorted by area.
pub fn differences(a: &Profile, b: &Profile) -> Vec<Difference> {
    let keys: BTreeSet<_> = a.keys().chain(b.keys()).collect();
    let mut found: Vec<_> = keys.into_iter().filter_map(|(area, key)| difference(a, b, area, key)).collect();
    found.extend(unlisted(a, b));
    found.sort_by_key(|difference| difference.area);
    found
}

/// One line for all that a host could not list, however many settings the other has there.
pub(super) fn unlisted(a: &Profile, b: &Profile) -> Vec<Difference> {
    let mut scopes = BTreeSet::new();
    for (&area, table) in a.areas.iter().chain(&b.areas) {
        scopes.extend(table.unknown.keys().map(|scope| (area, scope)));
    }
    let state = |profile: &Profile, area, scope| match profile
        .areas
        .get(&area)
        .and_then(|it| it.unknown.get(scope))
    {
        Some(why) => Observed::Unreadable(why.clone()),
        None => Observed::Value("read".into()),
    };
    let line = |(area, scope)| describe(a, b, area, scope, [state(a, area, scope), state(b, area, scope)]);
    scopes.into_iter().map(line).collect()
}

pub(super) fn difference(a: &Profile, b: &Profile, area: Area, key: &SettingKey) -> Option<Difference> {
    let states = [a.state(area, key)?, b.state(area, key)?];
    let entries = [a.entry(area, key), b.entry(area, key)];
    let is_unreadable = states.each_ref().map(|state| matches!(state, Observed::Unreadable(_)));
    let is_unlisted =
        entries.iter().zip(is_unreadable).any(|(entry, is_unreadable)| entry.is_none() && is_unreadable);
    let is_same = match &states {
        [Observed::Value(one), Observed::Value(other)]
            if entries.iter().flatten().all(|entry| entry.follows_memory) =>
        {
            memory::memory_explains([one, other], [a.memory_bytes, b.memory_bytes])
        }
        [one, other] => one == other && !is_unreadable[0],
    };
    (!is_same && !is_unlisted).then(|| describe(a, b, area, key, states))
}

fn describe(
    a: &Profile,
    b: &Profile,
    area: Area,
    key: &SettingKey,
    [one, other]: [Observed; 2],
) -> Difference {
    let mut device_names: Vec<_> =
        [a, b].iter().filter_map(|it| it.device_name(area, &key.device)).map(String::from).collect();
    device_names.dedup();
    let device = Some(key.device.clone()).filter(|device| !device.is_empty());
    Difference { area, device, device_names, name: key.name.clone(), a: one, b: other }
}
