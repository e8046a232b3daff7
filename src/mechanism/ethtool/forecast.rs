//! Works out which of a NIC's features will be on once some switches are set.

use super::dependencies::Dependency;
use super::group::NicGroup;
use super::knob::EthtoolKnob;
use super::output::{self, Field};
use super::{drivers, features};
use crate::mechanism::HostState;

/// A NIC's features and private flags, as they are or will be. A value other than `on` and `off` is not known.
#[derive(Clone)]
pub struct Switches<'h> {
    driver: &'h str,
    features: Vec<Field>,
    flags: Vec<Field>,
}

impl<'h> Switches<'h> {
    pub fn of(nic: &str, host: &'h HostState) -> Self {
        let read = |group| output::fields_of(nic, group, host).value().unwrap_or_default().to_vec();
        let driver = drivers::name_of(nic, host);
        Self { driver, features: read(NicGroup::Features), flags: read(NicGroup::PrivateFlags) }
    }

    /// The switches once each knob is given its value.
    pub fn after(&self, settings: &[(&EthtoolKnob, &str)]) -> Self {
        let mut next = self.clone();
        // The kernel remembers what was asked for, and grants it once nothing bars it.
        for field in next.features.iter_mut().filter(|field| self.barrier(&field.key).is_some()) {
            field.value = field.requested.take().unwrap_or_else(|| field.value.clone());
        }
        for (group, fields) in
            [(NicGroup::Features, &mut next.features), (NicGroup::PrivateFlags, &mut next.flags)]
        {
            let value_of = |key: &str| settings.iter().find(|(it, _)| it.group == group && it.key == key);
            for field in fields.iter_mut().filter(|field| !field.fixed) {
                let Some((_, value)) = value_of(&field.key).or_else(|| value_of(field.parent.as_deref()?))
                else {
                    continue;
                };
                // Asking again for what is held back for a reason that is not known changes nothing.
                if field.requested.as_deref() != Some(value) {
                    (field.value, field.requested) = ((*value).into(), None);
                }
            }
        }
        for dependency in Dependency::of_driver(self.driver) {
            if !next.bars(dependency) {
                continue;
            }
            // A feature that is on in spite of the table shows that this kernel has no such rule.
            let is_exempt = |key: &str| self.bars(dependency) && self.state(key) == Some("on");
            for field in next.features.iter_mut().filter(|it| !it.fixed && it.value == "on") {
                if dependency.covers(&field.key) && !is_exempt(&field.key) {
                    (field.value, field.requested) = ("off".into(), Some("on".into()));
                }
            }
        }
        next
    }

    pub fn state(&self, feature: &str) -> Option<&str> {
        self.feature(feature).map(|field| features::state(field, &self.features))
    }

    pub fn is_at_work(&self, group: &str) -> bool {
        features::is_at_work(group, &self.features)
    }

    pub fn feature(&self, key: &str) -> Option<&Field> {
        self.features.iter().find(|field| field.key == key)
    }

    /// The features that keep a feature or a group from being on.
    pub fn lacking(&self, key: &str) -> Vec<&Field> {
        match features::lacking(key, &self.features) {
            // With only lesser members to its name, a group is off if all of them are held back.
            none if none.is_empty() && self.state(key) == Some("off") => {
                let is_asked_for = |it: &&Field| it.parent.as_deref() == Some(key) && it.requested.is_some();
                self.features.iter().filter(is_asked_for).collect()
            }
            lacking => lacking,
        }
    }

    /// The first rule that keeps a feature off.
    pub fn barrier(&self, feature: &str) -> Option<&'static Dependency> {
        Dependency::of_driver(self.driver).find(|it| it.covers(feature) && self.bars(it))
    }

    /// The features, and not their groups, that have another value in `other`.
    pub fn moved_in<'s>(&'s self, other: &'s Self) -> impl Iterator<Item = &'s Field> {
        let pairs = self.features.iter().zip(&other.features);
        let moved = pairs.filter(|(old, new)| old.value != new.value).map(|(_, new)| new);
        moved.filter(|field| features::members(&field.key, &self.features).next().is_none())
    }

    fn bars(&self, dependency: &Dependency) -> bool {
        let fields = if dependency.group == NicGroup::Features { &self.features } else { &self.flags };
        let mut deciding =
            fields.iter().filter(|field| dependency.keys().contains(&field.key.as_str())).peekable();
        deciding.peek().is_some() && deciding.all(|field| field.value == dependency.bars_when)
    }
}
