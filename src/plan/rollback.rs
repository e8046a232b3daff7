//! Plans a rollback from a host's own records. It is then carried out like any other run.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::{Owned, PlanBuilder, ownership};
use super::goal::RollbackScope;
use super::records::journal::{Header, History};
use super::records::ledger::Claims;
use super::release::{Rows, release, restore};
use super::row::{Row, State};
use crate::base::refusal::ReasonCode;
use crate::mechanism::Change;
use crate::mechanism::shared::conflict::disagree;

pub fn plan(scope: &RollbackScope, history: &History, builder: &mut PlanBuilder) {
    builder.is_rollback = true;
    let runs: Vec<_> = history.in_force().filter(|run| scope.includes(run)).collect();
    builder.undoes = runs.iter().map(|header| header.run.id.clone()).collect();
    let is_undone = |owner: &str| runs.iter().any(|header| header.run.playbook.as_deref() == Some(owner));
    builder.refused.retain(|write| *scope != RollbackScope::All && !is_undone(&write.owner));
    match scope {
        RollbackScope::Run(_) => return runs.into_iter().for_each(|header| take_back(header, builder)),
        RollbackScope::Playbook(name) => builder.claims.set(name, vec![]),
        RollbackScope::All => builder.claims = Claims::default(),
    }
    let covered = ownership(&builder.claims, builder.host).into_keys().collect();
    release(&covered, builder);
}

/// Rolls one run back. Knobs return to the values that the run found, which may be drift rather than originals.
fn take_back(run: &Header, builder: &mut PlanBuilder) {
    revert_claims(run, builder);
    builder.undone_effects = run.side_effects.clone();
    let claims = builder.claims.clone();
    let owned = ownership(&claims, builder.host);
    let host = builder.host;
    let has_original: BTreeSet<_> =
        builder.originals.iter().map(|original| original.knob.identity(host)).collect();
    let is_owned_again = |id| owned.contains_key(&id) && !has_original.contains(&id);
    builder
        .originals
        .extend(run.released.iter().filter(|it| is_owned_again(it.knob.identity(host))).cloned());

    let originals = builder.before.originals.iter().chain(&run.released);
    let names: BTreeMap<_, _> = originals.map(|original| (original.knob.identity(host), original)).collect();
    let (mut rows, mut changes) = (Rows::default(), vec![]);
    for Change { knob, from, to, .. } in run.changes.iter().rev() {
        let id = knob.identity(host);
        let mut row = match names.get(&id) {
            Some(named) => Row::new(&named.section, &named.label, State::ToRestore),
            // The kernel refused it, so the run left no original.
            None if knob.read(host).value().is_some_and(|live| knob.is_back_at(from, &live)) => continue,
            None => Row::new("kernel", &knob.to_string(), State::ToRestore),
        };
        let mut others = owned
            .get(&id)
            .into_iter()
            .flatten()
            .filter(|holder| Some(holder.owner) != run.run.playbook.as_deref());
        let is_new = |holder: &Owned| !run.claims_before.of(holder.owner).contains(holder.claim);
        if let Some(other) = others.find(|holder| is_new(holder) && !holder.resolved.accepts(&from.text)) {
            let why = format!("the playbook {} has come to own it too, so it stays", other.owner);
            row.refuse_as(State::Skipped, ReasonCode::Owned.because(why));
            rows.push(row);
            builder.undone_effects.moved.retain(|moved| !moved.causes.contains(&id));
            continue;
        }
        // The journal holds what `max` was expected to be, and the run's other changes may have moved it.
        let is_at_maximum = builder.last_owner(knob).is_some_and(|Owned { owner, claim, resolved }| {
            resolved.is_maximum && resolved.live_is_right && run.claims_after.of(owner).contains(claim)
        });
        let is_untouched = is_at_maximum
            || knob
                .read(host)
                .value()
                .is_some_and(|live| knob.same(&to.text, &live.text) || knob.is_back_at(to, &live));
        rows.extend(restore(row, knob, from, is_untouched, builder, &mut changes));
    }
    rows.finish(builder);

    // The knobs that the run changed are dealt with above. Those that it only came to own are released as usual.
    let changed: BTreeSet<_> = run.changes.iter().map(|change| change.knob.identity(host)).collect();
    builder.originals.retain(|original| {
        let id = original.knob.identity(host);
        owned.contains_key(&id) || !changed.contains(&id)
    });
    let covered = owned.into_keys().chain(changed).collect();
    release(&covered, builder);
    builder.changes.extend(changes);
}

/// Takes out the claims that the run added and puts back those that it removed, unless a later run has since
/// decided otherwise.
fn revert_claims(run: &Header, builder: &mut PlanBuilder) {
    for owner in run.claims_before.owners().chain(run.claims_after.owners()).collect::<BTreeSet<_>>() {
        let (was, became) = (run.claims_before.of(owner), run.claims_after.of(owner));
        let mut claims = builder.claims.of(owner).to_vec();
        if claims == became && builder.claims.owners().all(|other| other == owner) {
            claims = was.to_vec();
        } else {
            claims.retain(|claim| was.contains(claim) || !became.contains(claim));
            builder.claims.set(owner, claims.clone());
            for (position, claim) in was.iter().enumerate().filter(|(_, claim)| !became.contains(claim)) {
                let is_contested =
                    builder.claims.iter().any(|(_, other)| disagree(&other.setting, &claim.setting));
                if !is_contested && !claims.contains(claim) {
                    claims.insert(position.min(claims.len()), claim.clone());
                }
            }
        }
        builder.claims.set(owner, claims);
    }
}
