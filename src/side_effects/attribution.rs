//! Tells which of a stage's changes moved a neighbour. One look follows them all, so it takes the nearest.

use std::collections::{BTreeMap, BTreeSet};

use super::neighbour::{Neighbour, interface_of};
use super::neighbourhood::{Neighbourhood, turns_lro_off};
use crate::base::glob;
use crate::mechanism::kernel_file::FileKnob;
use crate::mechanism::kernel_file::resets::{self, InterfaceKey};
use crate::mechanism::{HostState, Knob};

/// The changed knobs of one stage, by their identities.
#[derive(Default)]
pub struct Causes {
    /// Those whose known effects reach beyond their own place, with their new values.
    far_reaching: Vec<(Knob, String)>,
    by_place: BTreeMap<String, BTreeSet<Knob>>,
    by_neighbourhood: BTreeMap<Neighbourhood, BTreeSet<Knob>>,
}

impl Causes {
    pub fn add(&mut self, knob: &Knob, value: &str, host: &HostState) {
        let around = Neighbourhood::of(knob, host);
        if around.is_empty() {
            return;
        }
        if FileKnob::path_of(knob).is_some_and(|path| path.starts_with("/proc/sys/")) {
            self.far_reaching.push((knob.clone(), value.into()));
        }
        self.by_place.entry(place(knob)).or_default().insert(knob.clone());
        self.by_neighbourhood.entry(around).or_default().insert(knob.clone());
    }

    pub fn neighbourhoods(&self) -> impl Iterator<Item = &Neighbourhood> {
        self.by_neighbourhood.keys()
    }

    pub fn all(&self) -> BTreeSet<Knob> {
        self.by_place.values().flatten().cloned().collect()
    }

    /// Whether another change could have moved this knob.
    pub fn could_move(&self, knob: &Knob) -> bool {
        let neighbour = Neighbour::Knob(knob.clone());
        let has_other = |knobs: &BTreeSet<Knob>| knobs.iter().any(|other| other != knob);
        self.by_neighbourhood.iter().any(|(around, knobs)| has_other(knobs) && around.contains(&neighbour))
    }

    pub fn is_known_to_move(&self, knob: &Knob) -> bool {
        let neighbour = Neighbour::Knob(knob.clone());
        self.far_reaching
            .iter()
            .any(|(cause, value)| cause != knob && is_known_effect(cause, value, &neighbour))
    }

    pub fn of(&self, neighbour: &Neighbour) -> BTreeSet<Knob> {
        let known = self.far_reaching.iter().filter(|(knob, value)| is_known_effect(knob, value, neighbour));
        let known = BTreeSet::from_iter(known.map(|(knob, _)| knob.clone()));
        let nearby = || {
            let place = neighbour.knob().map(place).or_else(|| neighbour.interface().map(Into::into))?;
            self.by_place.get(&place).cloned()
        };
        let around = || {
            let holding = self.by_neighbourhood.iter().filter(|(around, _)| around.contains(neighbour));
            holding.flat_map(|(_, knobs)| knobs).cloned().collect()
        };
        Some(known).filter(|known| !known.is_empty()).or_else(nearby).unwrap_or_else(around)
    }
}

/// Whether setting `cause` to `value` is known to move the neighbour.
pub fn is_known_effect(cause: &Knob, value: &str, neighbour: &Neighbour) -> bool {
    let Some(path) = FileKnob::path_of(cause) else { return false };
    let key = InterfaceKey::of(path);
    let is_in_scope =
        key.is_none_or(|key| key.scope == "all" || neighbour.interface().is_none_or(|it| it == key.scope));
    match neighbour {
        Neighbour::Knob(Knob::File(file)) => {
            resets::of(path, value).iter().any(|reset| glob::matches_path(&reset.pattern, &file.0))
        }
        Neighbour::Knob(Knob::Nic(knob)) => {
            knob.key == "lro" && value != "0" && turns_lro_off(path) && is_in_scope
        }
        Neighbour::Knob(_) => false,
        Neighbour::Ip(object) => {
            object.is_ipv6 && is_in_scope && key.is_some_and(|key| key.key == "disable_ipv6")
        }
    }
}

/// What a knob shares with its closest neighbours: a NIC, a disk's queue or a directory.
fn place(knob: &Knob) -> String {
    match (FileKnob::path_of(knob), interface_of(knob)) {
        (Some(path), None) => {
            path.rsplit_once('/').map_or(path, |(it, _)| it.trim_end_matches("/iosched")).into()
        }
        (_, interface) => interface.unwrap_or_default().into(),
    }
}
