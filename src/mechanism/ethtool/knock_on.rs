//! What a change does to a NIC's other settings.

use indexmap::IndexSet;

use super::forecast::Switches;
use super::group::NicGroup;
use super::knob::EthtoolKnob;
use super::outlook::Outlook;
use crate::mechanism::{Knob, Resolved, Value};

pub fn notes(knob: &EthtoolKnob, value: &str, outlook: &Outlook) -> Vec<String> {
    match knob.group {
        NicGroup::Features | NicGroup::PrivateFlags => moved_features(knob, value, outlook),
        NicGroup::Channels if outlook.forgets_coalescing(&knob.name) => {
            vec!["It also resets coalescing. The values that a playbook names are set again.".into()]
        }
        _ => vec![],
    }
}

fn moved_features(knob: &EthtoolKnob, value: &str, outlook: &Outlook) -> Vec<String> {
    let now = Switches::of(&knob.name, outlook.host);
    let mut settings = outlook.settings_of(&knob.name);
    let (after, alone) = (now.after(&settings), now.after(&[(knob, value)]));
    settings.retain(|(other, _)| *other != knob);
    let without = now.after(&settings);

    let is_named =
        |key: &str| outlook.target(&EthtoolKnob { group: NicGroup::Features, ..knob.sibling(key) }).is_some();
    let note = |direction: &str| {
        let mut names = IndexSet::new();
        for field in now.moved_in(&after).filter(|field| field.value == direction) {
            let (key, group) = (field.key.as_str(), field.parent.as_deref());
            let is_its_doing = alone.state(key) == Some(direction) || without.state(key) != Some(direction);
            if is_its_doing && !is_named(key) && !group.is_some_and(is_named) {
                // A group stands for its members if it starts or stops working with them.
                let is_whole = |group: &&str| after.is_at_work(group) != now.is_at_work(group);
                names.insert(group.filter(is_whole).unwrap_or(key));
            }
        }
        (!names.is_empty())
            .then(|| format!("It also turns {direction} {}.", Vec::from_iter(names).join(", ")))
    };
    ["off", "on"].into_iter().filter_map(note).collect()
}

/// Makes a change of a feature that is wanted off and is only held back, if the plan's other changes would let it go.
pub fn keep_off(resolved: &mut Resolved, outlook: &Outlook) {
    let Knob::Nic(knob) = &resolved.knob else { return };
    let is_held_back = |live: Value| live.parts.iter().any(|(_, asked)| asked == "on");
    if resolved.target != "off"
        || !resolved.live_is_right
        || !resolved.live.clone().value().is_some_and(is_held_back)
    {
        return;
    }
    let mut others = outlook.settings_of(&knob.name);
    others.retain(|(other, _)| *other != knob);
    if Switches::of(&knob.name, outlook.host).after(&others).state(&knob.key) != Some("off") {
        resolved.live_is_right = false;
        resolved.notes.push("It is only held back, and would come on with the other changes.".into());
    }
}
