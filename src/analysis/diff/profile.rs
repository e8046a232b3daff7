//! A host's profile, and the differences between two.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{facts, memory};
use crate::base::glob;
use crate::facts::{Facts, FactsUsed};
use crate::mechanism::shared::observation::{
    Area, Observation, Observations, Observed, Observer, Place, SettingKey, devices,
};
use crate::mechanism::{HostState, MECHANISMS};
use crate::script::probe::{Snapshot, not_in_snapshot};

/// A host's settings, in the terms that hosts are compared in.
pub struct Profile {
    pub(super) areas: BTreeMap<Area, Arc<Observations>>,
    pub(super) memory_bytes: Option<u64>,
    pub(super) cpus: Option<u32>,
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
    /// It is in what the hosts or their devices are, and not in how they are set.
    #[serde(skip)]
    pub is_of_facts: bool,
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
        let mut observer = Observer {
            host: &host,
            facts: &facts,
            nics: &nics,
            areas: BTreeMap::new(),
            shared_areas: BTreeMap::new(),
        };
        for (name, value) in
            [("release", facts.kernel.clone()), ("arch", facts.arch.clone()), ("distro", distro(&facts))]
        {
            let state =
                value.map_or_else(|| Observed::Unreadable("the host did not tell".into()), Observed::Value);
            observer.add(Area::Kernel, SettingKey::new("", name), state, Place::Fixed);
        }
        facts::observe(&mut observer);
        observer.add_devices(Area::Nic, &nics);
        MECHANISMS.iter().for_each(|mechanism| (mechanism.observe)(&mut observer));

        let hardware = Some(facts.hardware()).filter(|words| !words.is_empty());
        let memory = facts.memory_bytes.map(|bytes| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)));
        Self {
            areas: observer
                .areas
                .into_iter()
                .map(|(area, table)| (area, Arc::new(table)))
                .chain(observer.shared_areas)
                .collect(),
            memory_bytes: facts.memory_bytes,
            cpus: facts.cpus,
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
        let device = self.entry(area, &SettingKey::new(&key.device, ""));
        if is_of_device && device.is_none_or(|device| device.state == Observed::Absent) {
            return None;
        }
        let asked = self.areas.get(&area).and_then(|table| table.asked.as_ref());
        if asked.is_some_and(|asked| !asked.iter().any(|pattern| glob::matches_path(pattern, &key.name))) {
            return Some(Observed::Unreadable(not_in_snapshot(&key.name).into()));
        }
        Some(self.why_unknown(area, key).map_or(Observed::Absent, |why| Observed::Unreadable(why.clone())))
    }

    fn why_unknown(&self, area: Area, key: &SettingKey) -> Option<&String> {
        let covers = |scope: &SettingKey| {
            (scope.device.is_empty() || scope.device == key.device) && key.name.starts_with(&scope.name)
        };
        self.areas.get(&area)?.unknown.iter().find(|(scope, _)| covers(scope)).map(|(_, why)| why)
    }

    /// The kernel files that were read from this host besides the usual ones, as a playbook names them.
    pub fn other_files(&self) -> impl Iterator<Item = &str> {
        self.keys().filter(|(area, _)| *area == Area::Sysfs).map(|(_, key)| key.name.as_str())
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
    let state = |profile: &Profile, area, scope| match profile.why_unknown(area, scope) {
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
    // `unlisted` has a line for these, but for a file that goes by its path.
    let is_unlisted = area != Area::Sysfs
        && entries.iter().zip(is_unreadable).any(|(entry, is_unreadable)| entry.is_none() && is_unreadable);
    let is_same = match &states {
        // Firmware keeps a little more or less on hosts of one size.
        [Observed::Value(one), Observed::Value(other)]
            if area == Area::Facts && key.name == facts::MEMORY =>
        {
            memory::memory_explains([one, other], [Some(1); 2])
        }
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
    let is_of_facts = area == Area::Facts
        || [a, b].iter().filter_map(|it| it.entry(area, key)).any(|it| it.place == Place::Fact);
    Difference { area, device, device_names, name: key.name.clone(), a: one, b: other, is_of_facts }
}
