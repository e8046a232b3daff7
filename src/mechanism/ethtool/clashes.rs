//! ethtool settings that are valid alone but not together.

use std::collections::BTreeMap;

use super::group::NicGroup;
use super::knob::EthtoolKnob;
use super::{drivers, output};
use crate::base::refusal::ReasonCode;
use crate::mechanism::shared::knob::Resolutions;
use crate::mechanism::{HostState, Knob, Resolved, Tunable};

type Targets = BTreeMap<EthtoolKnob, String>;

pub fn refuse(resolutions: &mut Resolutions, host: &HostState) {
    let target = |resolved: &&mut Resolved| match &resolved.knob {
        Knob::Nic(knob) => Some((knob.clone(), resolved.target.clone())),
        _ => None,
    };
    let targets: Targets = resolutions.wanted.iter().filter_map(target).collect();
    for resolved in &mut resolutions.wanted {
        let Knob::Nic(knob) = &resolved.knob else { continue };
        let overruled = (!resolved.live_is_right).then(|| overruled(knob, &targets, host)).flatten();
        let why = set_by_its_group(knob, &targets, host).or(overruled);
        resolved.refuse(why.map(|why| ReasonCode::Conflict.because(why)));
    }
}

/// Refuses a feature whose group is given another value, since setting a group sets all its members.
fn set_by_its_group(knob: &EthtoolKnob, targets: &Targets, host: &HostState) -> Option<String> {
    if knob.group != NicGroup::Features || targets.len() < 2 {
        return None;
    }
    let fields = output::fields_of(&knob.name, knob.group, host.snapshot).value()?;
    let group = fields.into_iter().find(|field| field.key == knob.key)?.parent?;
    let value = targets.get(&knob.sibling(&group)).filter(|value| Some(*value) != targets.get(knob))?;
    Some(format!("its group {group} is wanted {value}, which sets it too; name only members"))
}

/// Refuses a value that the driver chooses itself while a switch such as `adaptive-rx` stays on.
fn overruled(knob: &EthtoolKnob, targets: &Targets, host: &HostState) -> Option<String> {
    let key = drivers::overruled_by(knob.driver(host), knob.group, &knob.key)?;
    let switch = knob.sibling(key);
    let stays_on =
        switch.read(host).value()?.text == "on" && targets.get(&switch).is_none_or(|to| to != "off");
    stays_on.then(|| format!("its driver chooses the value while {key} is on; add `{key}: off`"))
}
