//! Restores a knob to the value that it had before kerntune, once no playbook owns it any longer.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::{LAST, PlanBuilder};
use super::records::ledger::{Claim, Original};
use super::row::{Row, State, collapse};
use crate::base::refusal::ReasonCode;
use crate::mechanism::{Change, HostState, Impact, Knob, Resolved, Value};
use crate::script::probe::Reading;

/// `covered` holds the identities of the knobs that the new claims select.
pub fn release(covered: &BTreeSet<Knob>, builder: &mut PlanBuilder) {
    let host = builder.host;
    let (kept, mut released): (Vec<_>, Vec<_>) =
        std::mem::take(&mut builder.originals).into_iter().partition(|original| {
            // A device that is away may come back while its setting is still owned.
            let is_its_claim = |(_, claim): (_, &Claim)| {
                (&claim.section, &claim.label) == (&original.section, &original.label)
            };
            covered.contains(&original.knob.identity(host))
                || (builder.claims.iter().any(is_its_claim) && original.knob.read(host).value().is_none())
        });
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
        let freed: Vec<_> = resolved.iter().filter(|resolved| !covered.contains(&resolved.id)).collect();
        let unknown = guess_originals(claim, &freed, &mut released, host);
        if unknown || resolved.is_empty() {
            let mut row = Row::new(&claim.section, &claim.label, State::ToRestore);
            row.notes.extend(
                unknown.then(|| "Its value stays until the next boot, or until its driver restarts.".into()),
            );
            rows.push(row);
        }
    }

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
    builder.changes.splice(..0, changes);
    rows.finish(builder);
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

/// Fills in the row for taking a knob back to `value`, and adds the change. Returns no row if the device is gone.
pub fn restore(
    mut row: Row,
    knob: &Knob,
    value: &Value,
    is_untouched: bool,
    builder: &PlanBuilder,
    changes: &mut Vec<Change>,
) -> Option<Row> {
    row.devices.extend(knob.device(builder.host));
    row.wanted.push(knob.shown(&value.text).into());
    row.next_boot.extend(builder.last_owner(knob).map(|holder| knob.shown(&holder.resolved.target).into()));
    let live = match knob.read(builder.host) {
        Reading::Value(live) => live,
        Reading::Unset | Reading::Unsupported => return None,
        Reading::Unreadable(why) => {
            row.refuse(why);
            return Some(row);
        }
    };
    row.live.push(knob.shown(&live.text).into());
    if knob.same(&value.text, &live.text) {
        return Some(row);
    }
    match knob.impact(&live.text, &value.text, builder.host) {
        _ if builder.is_rollback && !is_untouched => {
            let why = "someone else has changed it since, so it is left as it is";
            row.refuse_as(State::Skipped, ReasonCode::ChangedSince.because(why));
        }
        Impact::Reboot => {
            row.notes.push("The change was one-way: the running kernel keeps it until a reboot.".into())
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
