//! Judges ethtool settings together: refuses those that cannot hold, and notes what each change takes with it.

use super::outlook::{Outlook, PlannedValue};
use super::{knock_on, obstacles, ring_forecast};
use crate::base::refusal::ReasonCode;
use crate::mechanism::shared::knob::Resolutions;
use crate::mechanism::{HostState, Knob, Resolved};

pub fn refuse(resolutions: &mut Resolutions, host: &HostState) {
    if !resolutions.all().any(|resolved| matches!(resolved.knob, Knob::Nic(_))) {
        return;
    }
    let entry = |resolved: &Resolved| (resolved.id.clone(), PlannedValue::of(resolved));
    // Another playbook's knob is left as it is, even if it has drifted.
    let staying = |(_, it): &(&str, &Resolved)| {
        (it.id.clone(), PlannedValue { is_change: false, ..PlannedValue::of(it) })
    };
    let standing = Outlook { host, targets: resolutions.owned_by_others.iter().map(staying).collect() };
    let mut outlook = standing.clone();
    for resolved in &resolutions.owned {
        outlook.targets.entry(resolved.id.clone()).or_insert_with(PlannedValue::released);
    }
    outlook.targets.extend(resolutions.wanted.iter().map(|resolved| entry(resolved)));

    let asks_in_vain = obstacles::only_asks_again(&outlook);
    for resolved in &mut resolutions.wanted {
        ring_forecast::reassess(resolved, &outlook);
        knock_on::keep_off(resolved, &outlook);
        let Knob::Nic(knob) = resolved.knob.clone() else { continue };
        let target = PlannedValue::of(resolved);
        let is_due = target.is_change && target.is_asked_for;
        let in_vain =
            "it has been asked for already, and the kernel holds it back; see its log for the reason";
        let why = obstacles::obstacle(&knob, &target, &outlook)
            .or((is_due && asks_in_vain).then(|| in_vain.into()));
        resolved.refuse(why.map(|why| ReasonCode::Conflict.because(why)));
        if is_due {
            resolved.notes.extend(knock_on::notes(&knob, &target.value, &outlook));
        }
    }

    for &(owner, theirs) in &resolutions.owned_by_others {
        let Knob::Nic(knob) = &theirs.knob else { continue };
        let target = PlannedValue { is_change: false, ..PlannedValue::of(theirs) };
        let is_barred = |outlook: &Outlook| obstacles::obstacle(knob, &target, outlook).is_some();
        if !is_barred(&outlook) || is_barred(&standing) {
            continue;
        }
        for resolved in &mut resolutions.wanted {
            let mut with_it = standing.clone();
            with_it.targets.extend([entry(resolved)]);
            let why =
                || format!("it would undo `{knob}: {}`, which the playbook {owner} owns", theirs.target);
            resolved.refuse(is_barred(&with_it).then(|| ReasonCode::Conflict.because(why())));
        }
    }
}
