//! Plans a rollback from a host's own records. It is then carried out like any other run.

use std::collections::BTreeSet;

use super::builder::{PlanBuilder, ownership};
use super::records::journal::{Header, History};
use super::records::ledger::Claims;
use super::release::{Rows, release, restore};
use super::row::{Row, State};
use crate::mechanism::Change;
use crate::mechanism::want::conflict::disagree;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RollbackScope {
    Run(String),
    Playbook(String),
    All,
}

impl RollbackScope {
    pub fn includes(&self, header: &Header) -> bool {
        match self {
            Self::Run(id) => header.run.id == *id,
            Self::Playbook(name) => header.run.playbook.as_ref() == Some(name),
            Self::All => true,
        }
    }
}

pub fn plan(scope: &RollbackScope, history: &History, builder: &mut PlanBuilder) {
    builder.is_rollback = true;
    let runs: Vec<_> = history.in_force().filter(|run| scope.includes(run)).collect();
    builder.undoes = runs.iter().map(|header| header.run.id.clone()).collect();
    match scope {
        RollbackScope::Run(_) => return runs.into_iter().for_each(|header| take_back(header, builder)),
        RollbackScope::Playbook(name) => builder.claims.set(name, vec![]),
        RollbackScope::All => builder.claims = Claims::default(),
    }
    let covered = ownership(&builder.claims, builder.host).into_keys().collect();
    release(&covered, builder);
}

/// Returns knobs to the values that the run found, which may have been drift rather than originals.
fn take_back(run: &Header, builder: &mut PlanBuilder) {
    revert_claims(run, builder);
    let claims = builder.claims.clone();
    let owned = ownership(&claims, builder.host);
    let has_original: BTreeSet<_> = builder.originals.iter().map(|original| original.knob.clone()).collect();
    let is_owned_again = |knob| owned.contains_key(knob) && !has_original.contains(knob);
    builder.originals.extend(run.released.iter().filter(|original| is_owned_again(&original.knob)).cloned());

    let names: std::collections::BTreeMap<_, _> = builder
        .before
        .originals
        .iter()
        .chain(&run.released)
        .map(|original| (&original.knob, original))
        .collect();
    let (mut rows, mut changes) = (Rows::default(), vec![]);
    for Change { knob, from, to } in run.changes.iter().rev() {
        let (section, label) =
            names.get(knob).map_or(("kernel", "a value"), |named| (&named.section, &named.label));
        let mut row = Row::new(section, label, State::ToRestore);
        let mut others = owned
            .get(knob)
            .into_iter()
            .flatten()
            .filter(|holder| Some(holder.owner) != run.run.playbook.as_deref());
        let is_new =
            |holder: &super::builder::Owned| !run.claims_before.of(holder.owner).contains(holder.claim);
        if let Some(other) = others.find(|holder| is_new(holder) && !holder.instance.accepts(&from.text)) {
            row.state = State::Skipped;
            row.reason = Some(format!("the playbook {} has come to own it too, so it stays", other.owner));
            rows.push(row);
            continue;
        }
        let is_untouched =
            knob.read(builder.host).value().is_some_and(|live| knob.same(&to.text, &live.text));
        rows.extend(restore(row, knob, from, is_untouched, builder, &mut changes));
    }
    rows.finish(builder);

    // What the run moved is settled. What it only came to own is released as usual.
    let moved: BTreeSet<_> = run.changes.iter().map(|change| change.knob.clone()).collect();
    builder
        .originals
        .retain(|original| owned.contains_key(&original.knob) || !moved.contains(&original.knob));
    let covered = owned.into_keys().chain(moved).collect();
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
