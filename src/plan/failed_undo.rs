//! What a rollback does about a run whose undo failed in part. Such a run wrote no ledger, so only its own journal can
//! take it back: `--all` and `--playbook` name what it has left, and keep it in force.

use std::collections::BTreeMap;

use super::builder::{Owned, PlanBuilder, ownership};
use super::goal::RollbackScope;
use super::records::history::{History, RecordedRun};
use super::records::journal::Header;
use super::unrestored::earlier_value;
use crate::base::secret::MASK;
use crate::mechanism::{Change, Knob, Value};
use crate::side_effects::Moved;

type Owners<'a> = BTreeMap<Knob, Vec<Owned<'a>>>;

/// A run whose undo failed, with its journal.
pub struct FailedUndo {
    header: Header,
    /// No apply has come since, so a value that is neither the old nor the new one is taken for the undo's.
    is_last_apply: bool,
}

fn has_same_claims(id: &Knob, one: &Owners, other: &Owners) -> bool {
    let [one, other] =
        [one, other].map(|owners| owners.get(id).into_iter().flatten().map(|it| &it.claim.setting));
    one.eq(other)
}

impl FailedUndo {
    /// Those among `runs` whose journals can be read.
    pub fn among(runs: &[&RecordedRun], history: &History, builder: &PlanBuilder) -> Vec<Self> {
        let read = |run: &&RecordedRun| {
            let header = History::journal(&run.stamp.id, builder.host.snapshot).ok()?;
            Some(Self { header, is_last_apply: history.is_last_apply(run) })
        };
        runs.iter().filter(|run| run.ending.is_failed_undo()).filter_map(read).collect()
    }

    fn has_left(&self, change: &Change, value: &Value, builder: &PlanBuilder) -> bool {
        let Change { knob, to, .. } = change;
        !knob.is_back_at(earlier_value(&self.header, change, builder.host), value)
            && (self.is_last_apply || knob.same(&to.text, &value.text))
    }

    /// Marks the values that it has left, so that they are not taken for someone else's.
    pub fn mark_values(&self, builder: &mut PlanBuilder) {
        let (host, owners_then) = (builder.host, ownership(&self.header.claims_before, builder.host));
        for change @ Change { knob, .. } in &self.header.changes {
            let live = knob.read(host).value().filter(|live| self.has_left(change, live, builder));
            if let Some(live) =
                live.filter(|_| has_same_claims(&knob.identity(host), &owners_then, &builder.owned))
            {
                let earlier = earlier_value(&self.header, change, host).clone();
                builder.unrestored.push(Change::new(knob.clone(), live, earlier));
            }
        }
    }

    /// The first neighbour that it has not put back, and that the ledger does not know of.
    fn first_side_effect(&self, builder: &PlanBuilder) -> Option<String> {
        let recorded = &builder.before.side_effects.moved;
        self.header.side_effects.moved.iter().find_map(|Moved { neighbour, before, .. }| {
            let live = neighbour.read(builder.host).ok().filter(|live| live != before)?;
            let is_known = recorded.iter().any(|it| it.neighbour == *neighbour);
            let [live, was] = [&live, before].map(|value| neighbour.shown(value.as_deref()));
            (self.is_last_apply && !is_known && !neighbour.is_orphaned(builder.host))
                .then(|| format!("{neighbour} at {live}, which was {was}"))
        })
    }

    /// The first value that it has left, and that the planned rollback leaves too.
    fn first_left(&self, builder: &PlanBuilder) -> Option<String> {
        let host = builder.host;
        let [owners_then, staying] =
            [&self.header.claims_before, &builder.claims].map(|it| ownership(it, host));
        self.header.changes.iter().find_map(|change @ Change { knob, .. }| {
            let id = knob.identity(host);
            let has_new_owner = staying.contains_key(&id) && !has_same_claims(&id, &owners_then, &staying);
            let value = match builder.changes.iter().find(|it| it.knob.identity(host) == id) {
                // Its original is older than the failed run.
                Some(_) if owners_then.contains_key(&id) => return None,
                Some(restore) => restore.to.clone(),
                None => knob.read(host).value()?,
            };
            let [shown, was] = [&value, earlier_value(&self.header, change, host)]
                .map(|it| if knob.is_secret() { MASK } else { knob.shown(&it.text) });
            (!has_new_owner && self.has_left(change, &value, builder))
                .then(|| format!("{knob} at {shown}, which was {was}"))
        })
    }
}

/// Follows the planning of `--all` or `--playbook`. A playbook's rollback never ends such a run, whose value another
/// playbook may have taken for its original.
pub fn name_what_is_left(scope: &RollbackScope, failed: &[FailedUndo], builder: &mut PlanBuilder) {
    let describe = |run: &FailedUndo| {
        let (id, left) =
            (&run.header.run.id, run.first_left(builder).or_else(|| run.first_side_effect(builder))?);
        Some(format!(
            "the undo of run {id} failed, and has left {left}. `kerntune rollback --run {id}` restores that"
        ))
    };
    let reasons = Vec::from_iter(failed.iter().rev().filter_map(describe));
    if !reasons.is_empty() || *scope != RollbackScope::All {
        builder.undoes.retain(|id| failed.iter().all(|run| run.header.run.id != *id));
    }
    builder.left_by_undos.extend(reasons);
}

/// The part of such a run that is left to take back: no claim, and no knob that a rollback has dealt with since.
pub fn remaining_part(mut header: Header, is_last_apply: bool, builder: &PlanBuilder) -> Header {
    let host = builder.host;
    let owners_then = ownership(&header.claims_before, host);
    let remains = |Change { knob, to, .. }: &Change| {
        has_same_claims(&knob.identity(host), &owners_then, &builder.owned)
            || knob.read(host).value().is_some_and(|live| knob.same(&to.text, &live.text))
    };
    header.changes = header.changes.iter().filter(|change| remains(change)).cloned().collect();
    // The undo of a change may have moved its neighbours once more.
    for moved in header.side_effects.moved.iter_mut().filter(|_| is_last_apply) {
        if let Ok(live) = moved.neighbour.read(host) {
            moved.after = live;
        }
    }
    // The ledger is the one that the run wrote only if its undo failed at that very file.
    if builder.before.claims != header.claims_after {
        (header.claims_before, header.claims_after) = (builder.claims.clone(), builder.claims.clone());
        header.released.clear();
    }
    header
}
