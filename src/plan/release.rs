//! Restores a knob to the value that it had before kerntune, once no playbook owns it any longer.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::{LAST, Owned, PlanBuilder, ownership};
use super::feature_originals;
use super::put_back;
use super::records::ledger::{Claim, Original};
use super::row::{Row, State, collapse};
use super::unrestored;
use crate::base::refusal::ReasonCode;
use crate::mechanism::shared::knob::{Resolutions, within_bounds};
use crate::mechanism::{Change, DesiredValue, HostState, Impact, Knob, Resolved, Value};
use crate::script::probe::Reading;
use crate::side_effects::forecast;

/// `covered` holds the identities of the knobs that the new claims select.
pub fn release(covered: &BTreeSet<Knob>, builder: &mut PlanBuilder) {
    let host = builder.host;
    feature_originals::prefer_oldest(&mut builder.originals);
    let (mut kept, mut released): (Vec<_>, Vec<_>) =
        std::mem::take(&mut builder.originals).into_iter().partition(|original| {
            // A device that is away may come back while its setting is still owned.
            let is_its_claim = |(_, claim): (_, &Claim)| {
                (&claim.section, &claim.label) == (&original.section, &original.label)
            };
            covered.contains(&original.knob.identity(host))
                || feature_originals::is_in_covered_group(&original.knob, covered, host)
                || (builder.claims.iter().any(is_its_claim) && original.knob.read(host).value().is_none())
        });
    put_back::rebase_originals(&mut kept, &mut released, &builder.before.side_effects, host);
    builder.originals = kept;

    let before = builder.before;
    let claimed: BTreeSet<_> = builder.claims.iter().map(|(_, claim)| &claim.setting).collect();
    let dropped: Vec<_> = before
        .claims
        .iter()
        .map(|(_, claim)| claim)
        .filter(|claim| !claimed.contains(&claim.setting))
        .collect();
    let mut rows = Rows::default();
    for claim in dropped.into_iter().filter(|claim| claim.edit().is_none()) {
        let resolved = claim.setting.resolve(host).unwrap_or_default();
        let is_freed = |it: &&Resolved| {
            !covered.contains(&it.id) && !feature_originals::is_in_covered_group(&it.knob, covered, host)
        };
        // An optional rule has passed over the devices that cannot have its value.
        let was_skipped = |it: &&Resolved| {
            !it.live_is_right && it.refusal.as_ref().is_some_and(|why| !why.code.is_unread())
        };
        let freed: Vec<_> = resolved.iter().filter(|it| is_freed(it) && !was_skipped(it)).collect();
        let unknown = guess_originals(claim, &freed, &mut released, host);
        if unknown || resolved.is_empty() {
            let may_be_live = |it: &&Resolved| it.live_text().is_none_or(|live| it.accepts(live));
            let lingers = unknown && freed.iter().any(may_be_live);
            let mut row = Row::new(&claim.section, &claim.label, State::ToRestore);
            row.notes.extend(
                lingers.then(|| "Its value stays until the next boot, or until its driver restarts.".into()),
            );
            row.impact = (lingers && builder.is_rollback).then_some(Impact::Reboot);
            rows.push(row);
        }
    }

    prefer_oldest_values(&mut released);
    feature_originals::spare_covered_members(&mut released, covered);
    let mut changes = vec![];
    for Original { section, label, knob, value } in released.iter().rev() {
        let is_untouched = builder.last_owner(knob).is_none_or(|holder| holder.resolved.live_is_right);
        rows.extend(restore(
            Row::new(section, label, State::ToRestore),
            knob,
            value,
            is_untouched,
            builder,
            &mut changes,
        ));
    }
    release_shared(&mut rows, &mut changes, builder);
    builder.changes.splice(..0, changes);
    rows.finish(builder);
}

/// Deals with the knobs that one of several owners gives up. If the others have only bounds, the knob goes as near to
/// its original as those allow. Otherwise it stays.
fn release_shared(rows: &mut Rows, changes: &mut Vec<Change>, builder: &PlanBuilder) {
    if builder.owned.values().all(|holders| holders.len() < 2) || builder.takes_back_one_run() {
        return;
    }
    let owned = ownership(&builder.claims, builder.host);
    for (id, earlier) in &builder.owned {
        let staying = owned.get(id).filter(|all| all.iter().all(|holder| !builder.applies(holder.owner)));
        let Some(staying) = staying else { continue };
        let is_gone = |holder: &&Owned| staying.iter().all(|other| other.owner != holder.owner);
        let Some(Owned { claim, resolved, .. }) = earlier.iter().find(is_gone) else { continue };
        let original = builder.originals.iter().find(|original| original.knob.identity(builder.host) == *id);
        let value = original
            .and_then(|original| nearest_to_original(&original.value, staying))
            .filter(|value| resolved.live_text() != Some(&value.text));
        let mut row = Row::new(&claim.section, &claim.label, State::ToRestore);
        if let Some(value) = value {
            rows.extend(restore(row, &resolved.knob, &value, resolved.live_is_right, builder, changes));
        } else if builder.is_rollback {
            let why = format!("the playbook {} owns it too, so it stays", staying[0].owner);
            row.live.extend(resolved.live_text().map(Into::into));
            row.is_secret = id.is_secret();
            row.refuse_as(State::Skipped, ReasonCode::Owned.because(why));
            rows.push(row);
        }
    }
}

/// The value nearest to `original` that the `staying` owners allow. `None` if one of them asks for a value.
pub fn nearest_to_original(original: &Value, staying: &[Owned]) -> Option<Value> {
    let demands = Vec::from_iter(staying.iter().map(|holder| &holder.resolved));
    if demands.is_empty() {
        return Some(original.clone());
    }
    let are_bounds = demands.iter().all(|it| matches!(it.wanted, DesiredValue::Between { .. }));
    are_bounds.then(|| within_bounds(&demands, &original.text))?.map(Value::plain)
}

/// A knob's original may be the side effect of an earlier change to another knob, as a VLAN's MTU is of lowering its
/// parent's. Where both go back, the value from before that earlier change counts.
fn prefer_oldest_values(released: &mut [Original]) {
    let mut oldest = BTreeMap::<Knob, String>::new();
    for original in released {
        let moved_along = original.knob.knobs_moved_along(&original.value);
        if let Some(text) = oldest.get(&original.knob) {
            original.value.text.clone_from(text);
        }
        for (knob, text) in moved_along {
            oldest.entry(knob).or_insert(text);
        }
    }
}

/// A device added after the apply has no recorded original. If all other devices of this rule had the same original,
/// restore that. Returns whether a device is left with none.
fn guess_originals(
    claim: &Claim,
    freed: &[&Resolved],
    released: &mut Vec<Original>,
    host: &HostState,
) -> bool {
    let known: BTreeMap<_, _> = released.iter().map(|it| (it.knob.identity(host), &it.value)).collect();
    let mut values: Vec<Value> = freed.iter().filter_map(|it| known.get(&it.id).copied().cloned()).collect();
    let missing: Vec<_> = freed.iter().filter(|resolved| !known.contains_key(&resolved.id)).collect();
    values.dedup();
    let [value] = values.as_slice() else { return !missing.is_empty() };
    released.extend(missing.into_iter().map(|resolved| Original {
        section: claim.section.clone(),
        label: claim.label.clone(),
        knob: resolved.knob.clone(),
        value: value.clone(),
    }));
    false
}

/// Fills in the row for taking a knob back to `value`, and adds the change. Only a rollback has a row for a
/// device that is gone.
pub fn restore(
    mut row: Row,
    knob: &Knob,
    value: &Value,
    is_untouched: bool,
    builder: &PlanBuilder,
    changes: &mut Vec<Change>,
) -> Option<Row> {
    row.devices.extend(knob.device(builder.host));
    row.is_secret = knob.is_secret();
    row.wanted.push(knob.shown(&value.text).into());
    row.next_boot.extend(builder.last_owner(knob).map(|holder| knob.shown(&holder.resolved.target).into()));
    let live = match knob.read(builder.host) {
        Reading::Value(live) => live,
        Reading::Unset | Reading::Unsupported => {
            let device = knob.device(builder.host).filter(|_| builder.is_rollback)?;
            row.notes
                .push(format!("{device} is gone. If it was renamed, it keeps its value until a reboot."));
            return Some(row);
        }
        Reading::Unreadable(why) => {
            row.refuse(why);
            return Some(row);
        }
    };
    row.live.push(knob.shown(&live.text).into());
    if knob.is_back_at(value, &live) {
        return Some(row);
    }
    let is_ours = is_untouched || unrestored::find(&builder.unrestored, knob, &live, builder.host).is_some();
    match knob.impact(&live.text, &value.text, builder.host) {
        _ if builder.is_rollback && !is_ours => {
            let why = "someone else has changed it since, so it is left as it is";
            row.refuse_as(State::Skipped, ReasonCode::ChangedSince.because(why));
        }
        Impact::Reboot => {
            row.notes.push("It cannot be taken back now: the running kernel keeps it until a reboot.".into());
            row.impact = builder.is_rollback.then_some(Impact::Reboot);
        }
        impact => {
            row.impact = Some(impact);
            changes.push(Change { is_restore: true, ..Change::new(knob.clone(), live, value.clone()) });
        }
    }
    Some(row)
}

/// Rows for single knobs, gathered into one for each setting.
#[derive(Default)]
pub struct Rows(indexmap::IndexMap<(String, String), Vec<Row>>);

impl Rows {
    pub fn push(&mut self, row: Row) {
        self.0.entry((row.section.clone(), row.name.clone())).or_default().push(row);
    }

    pub fn extend(&mut self, row: Option<Row>) {
        row.into_iter().for_each(|row| self.push(row));
    }

    pub fn finish(self, builder: &mut PlanBuilder) {
        builder.add(LAST, self.0.into_values().flat_map(collapse));
    }
}

/// Blocks the restoring of a knob where that would cut SSH off, or break a setting which stays owned, as lowering an
/// MTU under another playbook's VLAN would.
pub fn refuse_harmful_restores(builder: &mut PlanBuilder) {
    let host = builder.host;
    let restores = builder.changes.iter().filter(|change| change.is_restore);
    let resolve =
        |it: &Change| Resolved::new(it.knob.clone(), DesiredValue::Exactly(it.to.text.clone()), host);
    let restores: Vec<_> = restores.map(resolve).collect();
    if restores.is_empty() {
        return;
    }
    let claims = builder.claims.clone();
    let owned = ownership(&claims, host);
    let refusals = |staying: &[&Owned]| {
        let mut restores = restores.clone();
        let owned_by_others = staying.iter().map(|holder| (holder.owner, &holder.resolved)).collect();
        let mut together =
            Resolutions { wanted: restores.iter_mut().collect(), owned_by_others, owned: vec![] };
        together.refuse_clashes(host);
        restores.into_iter().map(|resolved| resolved.refusal)
    };
    // A rollback of one run may put back a value that differs from an older claim on the same knob.
    let restored: BTreeSet<_> = restores.iter().map(|resolved| &resolved.id).collect();
    let staying: Vec<_> =
        owned.iter().filter(|(id, _)| !restored.contains(id)).flat_map(|(_, all)| all).collect();
    let mut rows = vec![];
    // A clash that is there without the settings which stay is one that the host had before kerntune.
    for ((resolved, alone), beside) in restores.iter().zip(refusals(&[])).zip(refusals(&staying)) {
        if let (None, Some(why)) = (alone, beside) {
            let mut row = Row::new("kernel", &resolved.knob.to_string(), State::Blocked);
            let why = format!(
                "it cannot go back while another setting is owned: {why}. Take that one back first, or drop both in \
                 one apply; `kerntune status` names the owners"
            );
            row.refuse(ReasonCode::Conflict.because(why));
            rows.push(row);
        }
    }
    let values = Vec::from_iter(restores.into_iter().map(|resolved| (resolved.id, resolved.target)));
    let staying = staying.iter().map(|holder| (&holder.resolved.id, holder.resolved.target.as_str()));
    for (knob, why) in forecast::refusals_of_restores(&values, staying, host) {
        let mut row = Row::new("kernel", &knob.to_string(), State::Blocked);
        row.refuse(why.code.because(format!("it cannot go back: {why}")));
        rows.push(row);
    }
    builder.add(LAST, rows);
}
