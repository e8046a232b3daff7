//! What a plan will leave on a host, as far as NIC settings depend on it.

use std::collections::BTreeMap;

use super::drivers;
use super::forecast::Switches;
use super::group::NicGroup;
use super::knob::EthtoolKnob;
use crate::mechanism::{HostState, Knob, Resolved, Tunable};

/// The value of a knob that goes back to its original, which only the ledger holds.
const NOT_KNOWN: &str = "?";

/// The value that a knob is given.
#[derive(Clone)]
pub struct PlannedValue {
    pub value: String,
    pub is_change: bool,
    /// False for a knob that goes back to an earlier value.
    pub is_asked_for: bool,
}

/// A host with the knobs that are to be set on it, by their identities.
#[derive(Clone)]
pub struct Outlook<'o, 's> {
    pub host: &'o HostState<'s>,
    pub targets: BTreeMap<Knob, PlannedValue>,
}

impl PlannedValue {
    pub fn of(resolved: &Resolved) -> Self {
        // Only `assess`, which rules go through, has a plan show an ethtool knob's target.
        let is_asked_for = resolved.shows_target;
        Self { value: resolved.target.clone(), is_change: !resolved.live_is_right, is_asked_for }
    }

    pub fn released() -> Self {
        Self { value: NOT_KNOWN.into(), is_change: true, is_asked_for: false }
    }
}

impl<'o> Outlook<'o, '_> {
    pub fn target(&self, knob: &EthtoolKnob) -> Option<&PlannedValue> {
        self.targets.get(&Knob::Nic(knob.clone()))
    }

    /// A knob's target, or else its live value.
    pub fn value(&self, knob: &EthtoolKnob) -> Option<String> {
        self.target(knob).map(|it| it.value.clone()).or_else(|| Some(knob.read(self.host).value()?.text))
    }

    /// The targets of one NIC.
    pub fn on<'t>(&'t self, nic: &'t str) -> impl Iterator<Item = (&'t EthtoolKnob, &'t PlannedValue)> {
        let first = EthtoolKnob { name: nic.into(), group: NicGroup::ALL[0], key: String::new() };
        self.targets.range(Knob::Nic(first)..).map_while(move |(knob, target)| match knob {
            Knob::Nic(knob) if knob.name == nic => Some((knob, target)),
            _ => None,
        })
    }

    pub fn settings_of<'t>(&'t self, nic: &'t str) -> Vec<(&'t EthtoolKnob, &'t str)> {
        self.on(nic).map(|(knob, target)| (knob, target.value.as_str())).collect()
    }

    /// A NIC's switches once its targets are set.
    pub fn switches(&self, nic: &str) -> Switches<'o> {
        Switches::of(nic, self.host).after(&self.settings_of(nic))
    }

    /// Whether a change of channels will return a NIC's coalescing to its defaults.
    pub fn forgets_coalescing(&self, nic: &str) -> bool {
        drivers::channels_reset_coalescing(drivers::name_of(nic, self.host))
            && self.on(nic).any(|(knob, target)| knob.group == NicGroup::Channels && target.is_change)
    }
}
