//! The calls of ethtool that change a NIC, in an order that drivers accept both forwards and backwards.

use std::collections::BTreeMap;

use super::drivers::is_coalescing_mode;
use super::ethtool;
use crate::mechanism::want::NicGroup;
use crate::mechanism::{Change, Knob, Value};
use crate::script::step::{Pair, Step};

/// Where a setting stands among those of one NIC. Those of one rank may share a call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rank {
    is_late: bool,
    pub group: NicGroup,
    within: Within,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Within {
    First,
    Middle,
    Last,
}

pub fn rank(group: NicGroup, key: &str, value: &str) -> Rank {
    let within = match group {
        // i40e and ice take no new number while they adapt.
        NicGroup::Coalesce if key.starts_with("adaptive-") && value == "on" => Within::Last,
        // mlx5 drops the numbers that come with a new mode.
        NicGroup::Coalesce if is_coalescing_mode(key) => Within::First,
        // Intel's drivers ignore `rx` and `tx` while they negotiate.
        NicGroup::Pause if key == "autoneg" && value == "on" => Within::Last,
        NicGroup::Pause if key == "autoneg" => Within::First,
        _ => Within::Middle,
    };
    // Features go off before private flags change and on after: mlx5's LRO needs striding RQ, and its CQE
    // compression refuses hardware GRO.
    Rank { is_late: group != NicGroup::Features || value != "off", group, within }
}

/// Whether a group's keys are set in one call. Channels, for one, are valid only together. Private flags are
/// not: a driver stops at the first that fails.
pub fn is_set_together(group: NicGroup) -> bool {
    group != NicGroup::PrivateFlags
}

/// The group in which a driver may go back to its defaults when this key changes.
pub fn resets(group: NicGroup, key: &str) -> Option<NicGroup> {
    match group {
        NicGroup::Coalesce if is_coalescing_mode(key) => Some(group),
        NicGroup::PrivateFlags if key.ends_with("_cqe_moder") => Some(NicGroup::Coalesce),
        NicGroup::Pause if key == "autoneg" => Some(group),
        _ => None,
    }
}

pub fn steps(changes: &[Change]) -> Vec<Step> {
    let mut calls = BTreeMap::<_, (Vec<Pair>, Vec<Pair>)>::new();
    for (index, Change { knob, from, to }) in changes.iter().enumerate() {
        let Knob::Nic { name, group, key } = knob else { continue };
        let pairs = |value: &Value| match value.parts.as_slice() {
            [] => vec![(key.clone(), value.text.clone())],
            parts => parts.to_vec(),
        };
        let alone = (!is_set_together(*group)).then_some(index);
        let (set, undo) = calls.entry((name, rank(*group, key, &to.text), alone)).or_default();
        set.extend(pairs(to));
        // ethtool refuses a key twice, and a group may come with one of its own members.
        let fresh: Vec<_> =
            pairs(from).into_iter().filter(|pair| !undo.iter().any(|old| old.0 == pair.0)).collect();
        undo.extend(fresh);
    }
    let step = |((nic, rank, _), (set, undo)): ((&String, Rank, Option<usize>), _)| Step::Ethtool {
        nic: nic.clone(),
        flag: ethtool::flags(rank.group)[1].into(),
        set,
        undo,
    };
    calls.into_iter().map(step).collect()
}
