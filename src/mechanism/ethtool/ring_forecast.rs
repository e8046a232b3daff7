//! The largest ring that a driver will give once the plan's other changes are made.

use super::drivers::BNXT;
use super::group::NicGroup;
use super::knob::EthtoolKnob;
use super::maximum::MAX;
use super::outlook::Outlook;
use crate::mechanism::link::{LinkAttribute, LinkKnob};
use crate::mechanism::{Knob, Resolved};

/// bnxt_get_ringparam's largest receive ring on 4 KiB pages, with aggregation rings and without.
const BNXT_RINGS: [u64; 2] = [2047, 8191];
/// An MTU at which bnxt needs no aggregation rings for the frames' size.
const PLAIN_MTU: u64 = 1500;

/// Judges a ring again where the plan's other changes are known to move its maximum.
pub fn reassess(resolved: &mut Resolved, outlook: &Outlook) {
    let Knob::Nic(knob) = resolved.knob.clone() else { return };
    if let Some(maximum) = bnxt_ring(&knob, outlook).filter(|_| resolved.shows_target) {
        let written = if resolved.is_maximum { MAX } else { &resolved.target };
        *resolved = knob.assess_up_to(written, Some(maximum), outlook.host);
    }
}

/// bnxt_set_ring_params: LRO, hardware GRO and jumbo frames each take aggregation rings.
fn bnxt_ring(knob: &EthtoolKnob, outlook: &Outlook) -> Option<u64> {
    let host = outlook.host;
    if (knob.driver(host), knob.group, knob.key.as_str()) != (BNXT, NicGroup::Rings, "rx") {
        return None;
    }
    knob.field(host)?.maximum.filter(|reported| BNXT_RINGS.contains(reported))?;
    let after = outlook.switches(&knob.name);
    let merging = ["lro", "rx-gro-hw"].map(|feature| after.feature(feature).map(|it| it.value.as_str()));
    let link = Knob::Link(LinkKnob { name: knob.name.clone(), attribute: LinkAttribute::Mtu });
    let mtu = outlook.targets.get(&link).map(|it| it.value.as_str());
    let mtu = mtu.or_else(|| host.snapshot.value(&LinkAttribute::Mtu.path(&knob.name)));
    let is_plain = mtu.and_then(|mtu| mtu.parse::<u64>().ok()).is_some_and(|mtu| mtu <= PLAIN_MTU);
    let [shared, whole] = BNXT_RINGS;
    match merging {
        _ if merging.contains(&Some("on")) => Some(shared),
        [Some("off"), Some("off")] if is_plain => Some(whole),
        _ => None,
    }
}
