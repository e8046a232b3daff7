//! Plans what a run does about the neighbours of its changes: it takes back the side effects of the changes that go
//! back, and keeps what playbooks want as it is.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::builder::{LAST, PlanBuilder};
use super::feature_originals;
use super::goal::Goal;
use super::records::ledger::{Ledger, Original};
use super::row::{Row, RowKind, State, collapse};
use crate::base::refusal::ReasonCode;
use crate::mechanism::{HostState, Knob};
use crate::side_effects::{Aim, Moved, Neighbour, SideEffects, interface_of, is_known_effect};

/// More neighbours than this of one kind share a row.
const MOST_ROWS_ALIKE: usize = 4;

fn identities<'o>(originals: impl IntoIterator<Item = &'o Original>, host: &HostState) -> BTreeSet<Knob> {
    originals.into_iter().map(|original| original.knob.identity(host)).collect()
}

/// A knob that came to be owned after a side effect had moved it has that effect as its original. Once the cause is
/// released, the value from before the effect counts.
pub fn rebase_originals(
    kept: &mut [Original],
    released: &mut [Original],
    effects: &SideEffects,
    host: &HostState,
) {
    if effects.moved.is_empty() {
        return;
    }
    let staying = identities(&*kept, host);
    let freed = effects.moved.iter().filter(|moved| moved.causes.is_disjoint(&staying));
    let changes = freed.filter_map(|it| it.neighbour.change(it.after.as_deref()?, it.before.as_deref()?));
    let changes = BTreeMap::from_iter(changes.map(|change| (change.knob.clone(), change)));
    for original in kept.iter_mut().chain(released) {
        let change = changes.get(&original.knob.identity(host));
        if let Some(change) = change.filter(|it| it.knob.same(&it.from.text, &original.value.text)) {
            original.value = change.to.clone();
        }
    }
}

/// Adds the rows of the side effects that go back, and takes them out of the new ledger.
pub fn plan(builder: &mut PlanBuilder, after: &mut Ledger) -> Aim {
    let (host, recorded) = (builder.host, &builder.before.side_effects);
    let undone = std::mem::take(&mut builder.undone_effects);
    if recorded.is_empty() && undone.is_empty() {
        return Aim::default();
    }
    let (was_owned, staying) =
        (identities(&builder.before.originals, host), identities(&after.originals, host));
    let mut aim = Aim::default();
    let mut freed = IndexMap::<_, _>::from_iter(undone.moved.iter().map(|moved| (&moved.neighbour, moved)));
    after.side_effects =
        SideEffects { moved: vec![], surveys: recorded.surveys_of(|cause| staying.contains(cause)) };
    for moved in &recorded.moved {
        let mut causes = BTreeSet::from_iter(moved.causes.intersection(&staying).cloned());
        if causes.is_empty() {
            causes = other_causes(moved, &staying, host);
        } else if causes != moved.causes {
            aim.uncertain.insert(moved.neighbour.clone());
        }
        // An earlier rollback failed to put it back. An apply does not try again.
        let is_left_over = !builder.is_rollback && moved.causes.is_disjoint(&was_owned);
        if is_left_over {
            after.side_effects.moved.push(moved.clone());
        } else if causes.is_empty() {
            freed.entry(&moved.neighbour).or_insert(moved);
        } else {
            after.side_effects.moved.push(Moved { causes, ..moved.clone() });
        }
    }

    // If someone else has set a knob since, the records no longer say what that knob has moved.
    let is_untouched =
        |cause: &Knob| builder.last_owner(cause).is_none_or(|holder| holder.resolved.live_is_right);
    aim.restores = undone.surveys_of(is_untouched);
    aim.restores.extend(recorded.surveys_of(|cause| !staying.contains(cause) && is_untouched(cause)));

    let has_own_value = |knob: &Knob| {
        was_owned.contains(knob)
            || staying.contains(knob)
            || feature_originals::is_in_covered_group(knob, &staying, host)
    };
    let mut rows = IndexMap::<_, Vec<_>>::new();
    for moved in freed.into_values().filter(|moved| !moved.neighbour.knob().is_some_and(has_own_value)) {
        let Some(row) = row(moved, host) else { continue };
        aim.put_backs.extend(row.impact.map(|_| moved.reversed()));
        rows.entry(moved.neighbour.general_name()).or_default().push((row, moved.neighbour.interface()));
    }
    for (name, alike) in rows {
        let is_crowd = alike.len() > MOST_ROWS_ALIKE;
        let general = |(row, device): (Row, Option<&str>)| Row {
            name: name.clone(),
            devices: Vec::from_iter(device.map(Into::into)),
            ..row
        };
        let alike = alike.into_iter();
        builder.add(
            LAST,
            if is_crowd { collapse(alike.map(general).collect()) } else { alike.map(|it| it.0).collect() },
        );
    }
    aim
}

/// The switches that stay on, and that would have removed this address or turned this NIC's LRO off just the same.
fn other_causes(
    Moved { neighbour, before, .. }: &Moved,
    staying: &BTreeSet<Knob>,
    host: &HostState,
) -> BTreeSet<Knob> {
    let is_cause = |knob: &&Knob| {
        !matches!(neighbour, Neighbour::Knob(Knob::File(_)))
            && is_known_effect(knob, "1", neighbour)
            && interface_of(knob)
                .is_none_or(|own| neighbour.interfaces(before.as_deref()).any(|it| it == own))
            && knob.read(host).value().is_some_and(|value| value.text != "0")
    };
    staying.iter().filter(is_cause).cloned().collect()
}

/// No row if the neighbour is back already, or its interface is gone.
fn row(Moved { neighbour, before, after, .. }: &Moved, host: &HostState) -> Option<Row> {
    if neighbour.is_orphaned(host) {
        return None;
    }
    let mut row = Row::of_kind(RowKind::SideEffect, &neighbour.to_string(), State::ToRestore);
    row.wanted.push(neighbour.shown(before.as_deref()));
    match neighbour.read(host) {
        Err(why) => row.refuse(why),
        Ok(live) if live == *before => return None,
        Ok(live) => {
            row.live.push(neighbour.shown(live.as_deref()));
            row.impact = Some(neighbour.impact(after.as_deref(), before.as_deref(), host));
            if live != *after {
                let why = "someone else has changed it since, so it is left as it is";
                row.refuse_as(State::Skipped, ReasonCode::ChangedSince.because(why));
            }
        }
    }
    Some(row)
}

/// The knobs that are right, and that the goal or a claim in `ledger` wants to stay so, each with its playbook.
pub fn held(goal: &Goal, ledger: &Ledger, host: &HostState) -> BTreeMap<Knob, String> {
    let mut settings = Vec::from_iter(ledger.claims.iter().map(|(owner, claim)| (owner, &claim.setting)));
    for desired in goal.operation.playbooks() {
        settings.extend(desired.requirements().map(|it| (desired.owner.as_str(), &it.setting)));
    }
    let resolved = settings.into_iter().flat_map(|(owner, setting)| {
        setting.resolve(host).unwrap_or_default().into_iter().map(move |resolved| (owner, resolved))
    });
    resolved.filter(|(_, it)| it.live_is_right).map(|(owner, it)| (it.id, owner.into())).collect()
}

/// Adds a run's side effects to the ledger that it is about to write. The ledger keeps only those of the knobs whose
/// every change was looked at, which are the ones first moved off their originals by a run that looked.
pub fn record(effects: &SideEffects, left_original: &BTreeSet<Knob>, ledger: &mut Ledger) {
    let known = ledger.side_effects.surveyed();
    let surveys = effects.surveys_of(|cause| left_original.contains(cause) && !known.contains(cause));
    let is_surveyed = |cause: &&Knob| known.contains(cause) || left_original.contains(cause);
    let moved = effects
        .moved
        .iter()
        .map(|it| Moved { causes: it.causes.iter().filter(is_surveyed).cloned().collect(), ..it.clone() });
    let moved = moved.collect();
    ledger.side_effects.append(SideEffects { moved, surveys });
}
