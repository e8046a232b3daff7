//! The calls of ethtool that change a NIC, in an order that drivers accept both forwards and backwards.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::drivers::is_coalescing_mode;
use super::group::NicGroup;
use super::maximum::{MAX, SET_NIC};
use crate::mechanism::shared::knob::Pair;
use crate::mechanism::shared::nic::{RESET, reset_time};
use crate::mechanism::shared::schedule::Scheduled;
use crate::mechanism::{Change, HostState, KernelAction, Knob, LiveStep};
use crate::script::shell::{Call, Library};

static SET: Library = Library { source: include_str!("set.sh"), needs: &[&RESET, &SET_NIC] };

/// One call of ethtool, with the keys and values that undo it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunEthtool {
    nic: String,
    flag: String,
    set: Vec<Pair>,
    undo: Vec<Pair>,
}

impl RunEthtool {
    fn call(&self, pairs: &[Pair]) -> Call {
        let words = pairs.iter().flat_map(|(key, value)| [key, value]);
        SET.call("kt_ethtool", [&self.flag, &self.nic].into_iter().chain(words))
    }
}

impl KernelAction for RunEthtool {
    fn command(&self) -> Call {
        self.call(&self.set)
    }

    fn undo(&self) -> Option<Call> {
        Some(self.call(&self.undo))
    }

    fn time_limit(&self, host: &HostState) -> Duration {
        reset_time(&self.nic, host)
    }
}

/// A setting's place in the order of one NIC's calls. Settings of one rank may share a call.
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

/// Every call keeps its undo, even for a key that an earlier step restores: a call may hold other keys too.
pub fn steps(scheduled: &[Scheduled]) -> Vec<LiveStep> {
    let mut calls = BTreeMap::<_, (Vec<Pair>, Vec<Pair>)>::new();
    for (index, Change { knob, from, to, is_maximum, .. }) in scheduled.iter().map(|it| it.change).enumerate()
    {
        let Knob::Nic(knob) = knob else { continue };
        let alone = (!is_set_together(knob.group)).then_some(index);
        let (set, undo) =
            calls.entry((&knob.name, rank(knob.group, &knob.key, &to.text), alone)).or_default();
        add_new_keys(set, if *is_maximum { vec![(knob.key.clone(), MAX.into())] } else { knob.requests(to) });
        add_new_keys(undo, knob.requests(from));
    }
    let step = |((nic, rank, _), (set, undo)): ((&String, Rank, Option<usize>), _)| {
        LiveStep::Ethtool(RunEthtool { nic: nic.clone(), flag: rank.group.flags()[1].into(), set, undo })
    };
    calls.into_iter().map(step).collect()
}

/// ethtool refuses a key twice, and a group may come with one of its own members.
fn add_new_keys(call: &mut Vec<Pair>, mut pairs: Vec<Pair>) {
    pairs.retain(|(key, _)| !call.iter().any(|(known, _)| known == key));
    call.extend(pairs);
}
