//! What a plan does to the running kernel, in a form that tells whether two plans do the same.

use std::collections::BTreeSet;

use crate::analysis::measure::switching::live_changes;
use crate::mechanism::{Impact, Knob};
use crate::plan::HostPlan;

#[derive(PartialEq, Eq)]
pub struct Footprint {
    /// Each changed knob with its new value. A `max` has none, since it moves with the other changes.
    pub values: BTreeSet<(Knob, String)>,
    /// The settings that take a reboot, with their new values.
    at_boot: BTreeSet<(String, Vec<String>)>,
    /// The changes' notes, which foretell their side effects.
    notes: BTreeSet<String>,
}

impl Footprint {
    pub fn of(plan: &HostPlan) -> Self {
        let changes = plan.actions.changes.iter().filter(|change| change.from != change.to);
        let values = changes
            .map(|it| (it.knob.clone(), if it.is_maximum { String::new() } else { it.to.text.clone() }));
        let at_boot = live_changes(plan).filter(|row| row.impact == Some(Impact::Reboot));
        Self {
            values: values.collect(),
            at_boot: at_boot.map(|row| (row.subject(), row.wanted.clone())).collect(),
            notes: live_changes(plan).flat_map(|row| row.notes.clone()).collect(),
        }
    }

    /// Whether both set the same, whatever their side effects.
    pub fn changes_the_same(&self, other: &Self) -> bool {
        (&self.values, &self.at_boot) == (&other.values, &other.at_boot)
    }
}
