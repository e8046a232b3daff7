//! Why a NIC will not hold a value, given the other settings that it has or gets.

use super::dependencies::Dependency;
use super::forecast::Switches;
use super::group::NicGroup;
use super::knob::EthtoolKnob;
use super::outlook::{Outlook, PlannedValue};
use super::{drivers, lro};
use crate::mechanism::{Knob, Tunable};

pub fn obstacle(knob: &EthtoolKnob, target: &PlannedValue, outlook: &Outlook) -> Option<String> {
    match knob.group {
        // A feature that goes back is only asked for again, whatever the kernel makes of that.
        NicGroup::Features if !target.is_asked_for => None,
        NicGroup::Features if target.value == "on" => set_by_its_group(knob, target, outlook)
            .or_else(|| barred(knob, outlook))
            .or_else(|| (knob.key == "lro").then(|| lro::obstacle(&knob.name, outlook)).flatten()),
        NicGroup::Features => set_by_its_group(knob, target, outlook),
        NicGroup::PrivateFlags => refused_flag(knob, outlook),
        NicGroup::Channels => leaves_no_queue(knob, target, outlook),
        NicGroup::Coalesce | NicGroup::Pause => overruled(knob, target, outlook),
        NicGroup::Rings => None,
    }
}

/// A feature whose group is given another value, since setting a group sets all its members.
fn set_by_its_group(knob: &EthtoolKnob, target: &PlannedValue, outlook: &Outlook) -> Option<String> {
    outlook.on(&knob.name).nth(1)?;
    let group = knob.its_group(outlook.host)?;
    let PlannedValue { value, .. } =
        outlook.target(&group).filter(|it| it.is_asked_for && it.value != target.value)?;
    Some(format!("its group {} is wanted {value}, which sets it too; name only members", group.key))
}

/// A feature that the kernel keeps off because of another switch.
fn barred(knob: &EthtoolKnob, outlook: &Outlook) -> Option<String> {
    let after = outlook.switches(&knob.name);
    let barrier = after.lacking(&knob.key).into_iter().find_map(|field| after.barrier(&field.key))?;
    let Dependency { group, switch, bars_when, .. } = *barrier;
    let is_set = |key: &&str| outlook.target(&EthtoolKnob { group, ..knob.sibling(key) }).is_some();
    let other = if bars_when == "on" { "off" } else { "on" };
    Some(match [switch].iter().chain(barrier.keys()).copied().find(is_set) {
        Some(key) => format!("it cannot be on while {key} is {bars_when}, which is wanted too"),
        None => format!("it cannot be on while {switch} is {bars_when}; add `{switch}: {other}`"),
    })
}

/// A private flag that the driver does not change while a feature that depends on it is on.
fn refused_flag(knob: &EthtoolKnob, outlook: &Outlook) -> Option<String> {
    let mut others = outlook.settings_of(&knob.name);
    others.retain(|(other, _)| *other != knob);
    let (before, after) =
        (Switches::of(&knob.name, outlook.host).after(&others), outlook.switches(&knob.name));
    let is_refused = |key: &str| after.barrier(key).is_some_and(|it| it.is_refused && it.switch == knob.key);
    let feature = &before.moved_in(&after).find(|it| it.value == "off" && is_refused(&it.key))?.key;
    Some(format!("its driver refuses that while {feature} is on; add `{feature}: off`"))
}

/// ethnl_set_channels
fn leaves_no_queue(knob: &EthtoolKnob, target: &PlannedValue, outlook: &Outlook) -> Option<String> {
    let is_none = |key| outlook.value(&knob.sibling(key)).is_none_or(|count| count == "0");
    let is_emptied = target.is_change && target.value == "0" && knob.key != "other";
    (is_emptied && is_none("combined") && (is_none("rx") || is_none("tx")))
        .then(|| "it would leave no channel to receive or to send on; ask for at least 1".into())
}

/// A value that the driver chooses itself while a switch such as `adaptive-rx` is on.
fn overruled(knob: &EthtoolKnob, target: &PlannedValue, outlook: &Outlook) -> Option<String> {
    let is_reset = knob.group == NicGroup::Coalesce && outlook.forgets_coalescing(&knob.name);
    drivers::overruled_by(knob.driver(outlook.host), knob.group, &knob.key).iter().find_map(|key| {
        let switch = knob.sibling(key);
        let is_on = switch.read(outlook.host).value()?.text == "on";
        match outlook.target(&switch).map(|it| it.value.as_str()) {
            Some("off") => None,
            _ if is_on && target.is_change => {
                Some(format!("its driver chooses the value while {key} is on; add `{key}: off`"))
            }
            None if is_reset && target.is_asked_for => Some(format!(
                "a change of channels turns {key} on, and the driver then chooses the value; add `{key}: off`"
            )),
            _ => None,
        }
    })
}

/// Whether the plan changes nothing but features that were asked for already, and are held back all the same.
pub fn only_asks_again(outlook: &Outlook) -> bool {
    let is_held_back = |knob: &EthtoolKnob| {
        let now = Switches::of(&knob.name, outlook.host);
        let lacking = now.lacking(&knob.key);
        !lacking.is_empty() && lacking.iter().all(|field| field.requested.is_some())
    };
    outlook.targets.iter().filter(|(_, target)| target.is_change).all(|(knob, target)| {
        matches!(knob, Knob::Nic(knob) if knob.group == NicGroup::Features && target.value == "on" && is_held_back(knob))
    })
}
