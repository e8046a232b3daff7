//! The originals of a NIC's feature groups and of their members, which overlap. A playbook may name a group in one
//! run and a member in the next, and each member must still end as it was before either.

use std::collections::{BTreeMap, BTreeSet};

use super::records::ledger::Original;
use crate::mechanism::ethtool::NicGroup;
use crate::mechanism::{HostState, Knob};

/// Gives each member the oldest value that any original holds for it.
pub fn prefer_oldest(originals: &mut [Original]) {
    let mut oldest = BTreeMap::new();
    for Original { knob, value, .. } in originals {
        let Knob::Nic(knob) = knob else { continue };
        if knob.group != NicGroup::Features {
            continue;
        }
        let recorded = knob.requests(value);
        let mut requests = recorded.clone();
        for (key, asked) in &mut requests {
            *asked = oldest.entry(knob.sibling(key)).or_insert_with(|| asked.clone()).clone();
        }
        if requests != recorded {
            *value = knob.value_of(requests);
        }
    }
}

/// Whether a knob is a member of a group that stays owned, and so keeps its original until the group goes.
pub fn is_in_covered_group(knob: &Knob, covered: &BTreeSet<Knob>, host: &HostState) -> bool {
    matches!(knob, Knob::Nic(knob) if knob.its_group(host).is_some_and(|group| covered.contains(&Knob::Nic(group))))
}

/// Takes the members that stay owned out of the groups that go back.
pub fn spare_covered_members(released: &mut Vec<Original>, covered: &BTreeSet<Knob>) {
    released.retain_mut(|Original { knob, value, .. }| {
        let Knob::Nic(knob) = knob else { return true };
        let mut free = value.parts.clone();
        free.retain(|(key, _)| !covered.contains(&Knob::Nic(knob.sibling(key))));
        if free.len() == value.parts.len() {
            return true;
        }
        value.parts = free;
        !value.parts.is_empty()
    });
}
