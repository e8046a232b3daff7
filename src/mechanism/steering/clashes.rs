//! `sysfs` can name the file of a single queue, which is a part of what a NIC's steering sets.

use std::collections::{BTreeMap, BTreeSet};

use super::cpus::SteeringKind;
use super::knob::SteeringKnob;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::knob::Resolutions;
use crate::mechanism::{HostState, Knob, Resolved};

pub fn refuse(resolutions: &mut Resolutions, _: &HostState) {
    let mut refusals = BTreeMap::new();
    for (id, refusal) in other_cpus(resolutions).into_iter().chain(handovers(resolutions)) {
        refusals.entry(id).or_insert(refusal);
    }
    for resolved in &mut resolutions.wanted {
        resolved.refuse(refusals.get(&resolved.id).cloned());
    }
}

/// The steering that a queue's file is a part of, and the queue's number.
fn steering_of(file: &Resolved) -> Option<(SteeringKnob, usize)> {
    let Knob::File(path) = &file.id else { return None };
    let (name, queue) = path.0.strip_prefix("/sys/class/net/")?.split_once("/queues/")?;
    let (kind, number) = match queue.split_once('/')? {
        (queue, "rps_cpus") => (SteeringKind::Rps, queue.strip_prefix("rx-")?),
        (queue, "xps_cpus") => (SteeringKind::Xps, queue.strip_prefix("tx-")?),
        _ => return None,
    };
    Some((SteeringKnob { name: name.into(), kind }, number.parse().ok()?))
}

/// Refuses both a queue's file and the steering, where they give the queue different CPUs.
fn other_cpus(resolutions: &Resolutions) -> Vec<(Knob, Refusal)> {
    let steered = resolutions.all().filter(|resolved| matches!(resolved.id, Knob::Steering(_)));
    let steered: BTreeMap<_, _> = steered.map(|resolved| (&resolved.id, resolved)).collect();
    let clash = |file: &Resolved| {
        let (knob, queue) = steering_of(file)?;
        let whole = *steered.get(&Knob::Steering(knob.clone()))?;
        let share =
            knob.kind.deal(&whole.target, whole.live_text()?.split(' ').count())?.into_iter().nth(queue)?;
        if file.accepts(&share.mask()) {
            return None;
        }
        let why =
            format!("`steering` gives {} the CPUs {share}, and `sysfs` the mask {}", file.id, file.target);
        let mut owners = resolutions.owned_by_others.iter();
        let refusal =
            match owners.find(|(_, owned)| std::ptr::eq(*owned, file) || std::ptr::eq(*owned, whole)) {
                Some((owner, _)) => ReasonCode::Owned.because(format!("the playbook {owner} owns it: {why}")),
                None => ReasonCode::Conflict.because(why),
            };
        Some([&file.id, &whole.id].map(|id| (id.clone(), refusal.clone().caused_by(knob.to_string()))))
    };
    resolutions.all().filter_map(clash).flatten().collect()
}

/// Refuses a playbook that drops one of the two and keeps or adds the other. The original value of the dropped one
/// could be neither restored nor handed over.
fn handovers(resolutions: &Resolutions) -> Vec<(Knob, Refusal)> {
    // The steering that a knob is or belongs to, and whether it is the whole.
    let part = |resolved: &Resolved| match &resolved.id {
        Knob::Steering(knob) => Some((knob.clone(), true)),
        _ => steering_of(resolved).map(|(knob, _)| (knob, false)),
    };
    let wanted: BTreeSet<_> = resolutions.wanted.iter().map(|resolved| &resolved.id).collect();
    let dropped = resolutions.owned.iter().filter(|owned| !wanted.contains(&owned.id));
    let dropped: BTreeSet<_> = dropped.filter_map(|owned| part(owned)).collect();
    let refusal = |resolved: &&mut Resolved| {
        let (knob, is_whole) = part(resolved)?;
        let earlier = if is_whole { "sysfs" } else { "steering" };
        let why = format!(
            "this playbook sets {knob} under `{earlier}` so far; apply it once with neither, then add this one"
        );
        dropped.contains(&(knob, !is_whole)).then(|| (resolved.id.clone(), ReasonCode::Conflict.because(why)))
    };
    resolutions.wanted.iter().filter_map(refusal).collect()
}
