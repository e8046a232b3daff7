//! How setting one of a NIC's keys bears on another: a group of features and its members, and the features that the
//! kernel turns off with another.

use indexmap::IndexMap;

use super::dependencies::Dependency;
use super::group::NicGroup;
use super::{features, output};
use crate::facts::Nic;
use crate::mechanism::HostState;
use crate::mechanism::shared::boot_setters::applies::Applies;
use crate::mechanism::shared::boot_setters::{BootSetters, Setter};
use crate::mechanism::shared::nic::Driver;

/// What another key is to the one in question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    /// The key itself, or its group.
    Whole,
    Member,
    /// A switch that turns the key off while it has this value.
    Switch(&'static str),
}

/// One key of one NIC, and then the keys that bear on it.
pub struct Overlaps(Vec<(String, Overlap)>);

impl Overlaps {
    pub fn of(nic: &Nic, group: NicGroup, key: &str, host: &HostState) -> Self {
        let mut keys = vec![(key.to_owned(), Overlap::Whole)];
        if group != NicGroup::Features {
            return Self(keys);
        }
        let fields = output::fields_of(&nic.name, group, host).value().unwrap_or_default();
        let settable = || fields.iter().filter(|field| !field.fixed);
        let parent = settable().find(|field| field.key == key).and_then(|field| field.parent.as_deref());
        keys.extend(parent.map(|parent| (parent.into(), Overlap::Whole)));
        let members: Vec<_> = features::members(key, &fields)
            .filter(|field| !field.fixed)
            .map(|field| field.key.as_str())
            .collect();
        keys.extend(members.iter().map(|member| ((*member).into(), Overlap::Member)));
        let bears_on_it = |it: &&Dependency| it.covers(key) || members.iter().any(|member| it.covers(member));
        let driver = Driver::of(nic, host.snapshot).name().unwrap_or_default();
        for dependency in Dependency::of_driver(driver).filter(bears_on_it) {
            let sole_member = dependency.keys().first().filter(|_| dependency.keys().len() == 1);
            let switches =
                settable().filter(|it| it.key == dependency.switch || sole_member == Some(&&*it.key));
            keys.extend(switches.map(|it| (it.key.clone(), Overlap::Switch(dependency.bars_when))));
        }
        Self(keys)
    }

    /// `other` is a canonical name.
    pub fn with(&self, other: &str) -> Option<Overlap> {
        self.0.iter().find(|(key, _)| key == other).map(|(_, overlap)| *overlap)
    }

    /// Takes what others set after kerntune does, by canonical key and in the order in which they run.
    pub fn add_later<'k>(
        &self,
        setters: &mut BootSetters,
        all: impl Iterator<Item = (&'k str, (Applies, Setter))>,
    ) {
        // The last sure value of each member and switch.
        let mut partial = IndexMap::new();
        for (key, (applies, mut setter)) in all {
            let Some(overlap) = self.with(key) else { continue };
            if self.0.first().is_some_and(|(own, _)| own != key) {
                setter.by += &format!(" (by {key})");
            }
            let has_effect = match overlap {
                Overlap::Switch(bars_when) => std::mem::replace(&mut setter.value, "off".into()) == bars_when,
                Overlap::Whole | Overlap::Member => true,
            };
            match (overlap, applies) {
                (Overlap::Whole, Applies::Surely) => {
                    partial.retain(|key: &&str, _| self.with(key) != Some(Overlap::Member));
                    setters.add_later(applies, setter);
                }
                (_, Applies::Surely) => partial.extend([(key, has_effect.then_some(setter))]),
                (_, Applies::Perhaps) => setters.possible.extend(has_effect.then_some(setter)),
            }
        }
        setters.contenders.extend(partial.into_values().flatten());
    }
}
