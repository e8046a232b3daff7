//! The steps that change links, and that prove a new MTU.

use std::cmp::Reverse;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::attribute::LinkAttribute;
use super::details::READ_DETAIL;
use crate::mechanism::shared::knob::Pair;
use crate::mechanism::shared::nic::{RESET, reset_time};
use crate::mechanism::shared::schedule::Scheduled;
use crate::mechanism::{Change, HostState, KernelAction, Knob, LiveStep, Value};
use crate::script::shell::{Call, Library};

/// `kt_write_link`, which the replay script uses too.
pub static WRITE_LINK: Library = Library { source: include_str!("write.sh"), needs: &[&READ_DETAIL] };
static STEP: Library = Library { source: include_str!("step.sh"), needs: &[&WRITE_LINK, &RESET] };

/// How long a peer may take to answer at all. After a reset, a switch port may block for 30 s.
const PEER_SECONDS: u64 = 45;

/// Sets one attribute on several interfaces. Both lists go from lower interfaces to upper ones, since no interface
/// can have a larger MTU than the one below it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetLinks {
    attribute: LinkAttribute,
    set: Vec<Pair>,
    undo: Vec<Pair>,
}

impl SetLinks {
    fn call(&self, values: &[Pair]) -> Call {
        let words = values.iter().flat_map(|(nic, value)| [nic.as_str(), value]);
        STEP.call("kt_set_links", [self.attribute.file(), self.attribute.key()].into_iter().chain(words))
    }
}

impl KernelAction for SetLinks {
    fn command(&self) -> Call {
        self.call(&self.set)
    }

    fn undo(&self) -> Option<Call> {
        Some(self.call(&self.undo))
    }

    fn time_limit(&self, host: &HostState) -> Duration {
        self.set
            .iter()
            .filter(|_| self.attribute == LinkAttribute::Mtu)
            .map(|(nic, _)| reset_time(nic, host))
            .sum()
    }
}

/// Fails unless a peer answers an unfragmented ping of the full MTU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PingPeer {
    peer: String,
    mtu: u32,
    /// The changed interface, and then those above it.
    over: Vec<String>,
}

impl KernelAction for PingPeer {
    fn command(&self) -> Call {
        const LARGEST_PACKET: u32 = 65_535;
        let headers = if self.peer.contains(':') { 40 + 8 } else { 20 + 8 };
        let data = self.mtu.min(LARGEST_PACKET).saturating_sub(headers);
        let arguments = [self.peer.clone(), self.mtu.to_string(), data.to_string(), PEER_SECONDS.to_string()];
        STEP.call("kt_ping_peer", arguments.into_iter().chain(self.over.clone()))
    }

    fn undo(&self) -> Option<Call> {
        None
    }

    /// Over each interface, the last small ping and three large ones may each wait for a second.
    fn time_limit(&self, _: &HostState) -> Duration {
        Duration::from_secs(PEER_SECONDS + 4 * self.over.len() as u64)
    }
}

pub fn steps(scheduled: &[Scheduled]) -> Vec<LiveStep> {
    let mut steps = vec![];
    for attribute in LinkAttribute::ALL {
        let mut changes: Vec<(&String, &Change)> = vec![];
        for Scheduled { change, .. } in scheduled {
            if let Knob::Link(knob) = &change.knob
                && knob.attribute == attribute
            {
                changes.push((&knob.name, change));
            }
        }
        if let Some(ipv4) = attribute.for_ipv4() {
            steps.extend(size_steps(attribute, ipv4, &changes));
            continue;
        }
        // An interface has more interfaces above it than any of those has.
        changes.sort_by_key(|(_, change)| Reverse(change.from.parts.len()));
        if !changes.is_empty() {
            let undo =
                lower_first(&changes, |change| (&change.from.text, change.from.parts.iter().collect()));
            let set = lower_first(&changes, |change| (&change.to.text, uppers_to_raise(change)));
            steps.push(LiveStep::SetLinks(SetLinks { attribute, set, undo }));
        }
        steps.extend(changes.into_iter().filter_map(|(nic, change)| ping(nic, change)));
    }
    steps
}

/// A size may overwrite its IPv4 size. So that one is restored after it, both by a rollback and by the undo, which
/// runs backwards.
fn size_steps(
    attribute: LinkAttribute,
    ipv4: LinkAttribute,
    changes: &[(&String, &Change)],
) -> Vec<LiveStep> {
    let values = |side: fn(&Change) -> &Value| -> (Vec<Pair>, Vec<Pair>) {
        let sizes = changes.iter().map(|&(nic, change)| (nic.clone(), side(change).text.clone()));
        let of_ipv4 = changes
            .iter()
            .filter_map(|&(nic, change)| Some((nic.clone(), side(change).parts.first()?.1.clone())));
        (sizes.collect(), of_ipv4.collect())
    };
    let ((set, set_ipv4), (undo, undo_ipv4)) = (values(|change| &change.to), values(|change| &change.from));
    let steps = [
        SetLinks { attribute: ipv4, set: vec![], undo: undo_ipv4 },
        SetLinks { attribute, set, undo },
        SetLinks { attribute: ipv4, set: set_ipv4, undo: vec![] },
    ];
    steps.into_iter().filter(|it| !it.set.is_empty() || !it.undo.is_empty()).map(LiveStep::SetLinks).collect()
}

/// When a rollback raises an MTU again, the upper interfaces that had to go down with it, with their old values.
fn uppers_to_raise(change: &Change) -> Vec<&Pair> {
    let number = |text: &str| text.parse::<u32>().ok();
    let is_there = |upper: &String| change.from.parts.iter().any(|(name, _)| name == upper);
    change
        .to
        .parts
        .iter()
        .filter(|(upper, mtu)| is_there(upper) && number(mtu) > number(&change.from.text))
        .collect()
}

/// Each change's own value and then those of its upper interfaces. An interface that comes twice takes the later
/// place and value, which are those of its own change if it has one.
fn lower_first<'c>(
    changes: &[(&'c String, &'c Change)],
    values: impl Fn(&'c Change) -> (&'c String, Vec<&'c Pair>),
) -> Vec<Pair> {
    let mut ordered = IndexMap::new();
    for &(nic, change) in changes {
        let (own, uppers) = values(change);
        for (nic, value) in
            [(nic, own)].into_iter().chain(uppers.into_iter().map(|(upper, value)| (upper, value)))
        {
            ordered.shift_remove(nic);
            ordered.insert(nic.clone(), value.clone());
        }
    }
    ordered.into_iter().collect()
}

fn ping(nic: &str, change: &Change) -> Option<LiveStep> {
    let over =
        [nic.into()].into_iter().chain(change.from.parts.iter().map(|(upper, _)| upper.clone())).collect();
    Some(LiveStep::PingPeer(PingPeer { peer: change.peer.clone()?, mtu: change.to.text.parse().ok()?, over }))
}
