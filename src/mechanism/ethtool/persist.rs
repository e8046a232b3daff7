//! The calls of ethtool in the replay script, in the order that an apply makes them.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::group::NicGroup;
use super::maximum::SET_NIC;
use super::order;
use super::rule::EthtoolRule;
use crate::mechanism::Setting;
use crate::mechanism::shared::nic::{Precedence, SELECTION_REPLAY};
use crate::mechanism::shared::persist::{BootFiles, OwnedRule};
use crate::script::shell::Library;

static TUNE: Library = Library { source: include_str!("replay.sh"), needs: &[&SELECTION_REPLAY, &SET_NIC] };

pub fn persist(owned: &[OwnedRule], files: &mut BootFiles) {
    for owned in owned {
        if let Setting::Nic(rule) = owned.setting {
            files.name_subject(owned, &format!("{} {}", rule.group.flags()[1], rule.canonical_key()));
        }
    }
    let rules = owned
        .iter()
        .filter_map(|owned| if let Setting::Nic(rule) = owned.setting { Some(rule) } else { None });
    let rules: Vec<&EthtoolRule> = rules.collect();
    files.remakes_queues |= rules.iter().any(|rule| rule.group == NicGroup::Channels);
    let mut by_key = IndexMap::<_, Vec<usize>>::new();
    for (index, rule) in rules.iter().enumerate() {
        by_key.entry((rule.group, rule.canonical_key())).or_default().push(index);
    }
    let (mut precedence, mut selections) = (Precedence::new("ethtool"), BTreeMap::new());
    for rivals in by_key.into_values() {
        let selectors = Vec::from_iter(rivals.iter().map(|&index| &rules[index].selector));
        selections.extend(rivals.into_iter().zip(precedence.selections(&selectors, files)));
    }
    let mut calls = IndexMap::<_, Vec<&str>>::new();
    for (index, selection) in selections {
        let rule = rules[index];
        let key = rule.canonical_key();
        let alone = (!order::is_set_together(rule.group)).then_some(index);
        let rank = order::rank(rule.group, &rule.key, &rule.value);
        calls.entry((rank, alone, selection)).or_default().extend([key, &rule.value]);
    }
    calls.sort_by(|(left, ..), _, (right, ..), _| left.cmp(right));
    for ((rank, _, selection), words) in calls {
        let [show, set, _] = rank.group.flags();
        files.replay("net", selection);
        files.replay("net", [TUNE.call("kt_tune", [show, set].into_iter().chain(words))]);
    }
}
