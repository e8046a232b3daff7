//! Plans a rollback from a host's own records. It is then carried out like any other run.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::{Owned, PlanBuilder, ownership};
use super::drain_of_runs::DrainOfRuns;
use super::failed_undo::{self, FailedUndo};
use super::goal::RollbackScope;
use super::records::history::{History, RecordedRun};
use super::records::journal::Header;
use super::records::ledger::{Claim, Claims, Original};
use super::release::{Rows, nearest_to_original, release, restore};
use super::row::{Row, State};
use super::{superseded, unrestored};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::conflict::disagree;
use crate::mechanism::{Change, Knob, Value};
use crate::script::shell::quote;

impl RollbackScope {
    /// The runs in force that it takes back, wholly or in part, oldest first.
    pub fn runs<'h>(&self, history: &'h History) -> impl Iterator<Item = &'h RecordedRun> {
        history.in_force().filter(move |run| match self {
            Self::Run(id) => run.stamp.id == *id,
            Self::Playbook(name) => {
                history.standing_playbooks(run).any(|it| history.name_since(run, it) == name)
            }
            Self::All => true,
        })
    }
}

pub fn plan(scope: &RollbackScope, history: &History, builder: &mut PlanBuilder) -> Result<(), Refusal> {
    let runs = Vec::from_iter(scope.runs(history));
    let is_whole = |run: &&&RecordedRun| {
        !matches!(scope, RollbackScope::Playbook(_)) || history.standing_playbooks(run).count() == 1
    };
    builder.undoes = runs.iter().filter(is_whole).map(|run| run.stamp.id.clone()).collect();
    builder.drain_of_runs = DrainOfRuns::of(scope, &runs, history);
    builder.refused.retain(|write| match scope {
        RollbackScope::Run(_) => {
            !runs.iter().any(|run| run.stamp.playbooks().any(|name| name == write.owner))
        }
        RollbackScope::Playbook(name) => write.owner != *name,
        RollbackScope::All => false,
    });
    pass_over_damaged(scope, history, builder)?;
    let failed_undos = FailedUndo::among(&runs, history, builder);
    failed_undos.iter().for_each(|run| run.mark_values(builder));
    match scope {
        RollbackScope::Run(_) => return runs.into_iter().try_for_each(|run| plan_run(run, history, builder)),
        RollbackScope::Playbook(name) => {
            refuse_former_name(name, history, builder)?;
            builder.claims.set(name, vec![]);
        }
        RollbackScope::All => builder.claims = Claims::default(),
    }
    let covered = ownership(&builder.claims, builder.host).into_keys().collect();
    release(&covered, builder);
    failed_undo::name_what_is_left(scope, &failed_undos, builder);
    Ok(())
}

/// Only the rollback of that very run needs a journal. The others work from the ledger.
fn pass_over_damaged(
    scope: &RollbackScope,
    history: &History,
    builder: &mut PlanBuilder,
) -> Result<(), Refusal> {
    for run in history.damaged_in_force() {
        let playbook = run.stamp.as_ref().and_then(|stamp| stamp.playbook.as_deref());
        match scope {
            RollbackScope::Run(id) if *id == run.id => {
                return Err(without_journal(&run.describe(), playbook));
            }
            RollbackScope::Playbook(name) if playbook == Some(name) => {}
            RollbackScope::All => {}
            _ => continue,
        }
        builder.undoes.push(run.id.clone());
        let unknown = || format!("the undo of run {} failed, and what it has left is not known", run.id);
        builder.left_by_undos.extend(run.ending.is_failed_undo().then(unknown));
    }
    builder
        .notes
        .extend(history.damaged.iter().map(|run| format!("{}, and is passed over.", run.describe())));
    Ok(())
}

fn without_journal(why: &str, playbook: Option<&str>) -> Refusal {
    let name = playbook.filter(|name| !name.contains(',')).map_or("NAME".into(), quote);
    ReasonCode::BadRecord.because(format!(
        "{why}, so this run cannot be taken back alone. `--playbook {name}` takes back all that a playbook owns, \
         and `--run ID` another run"
    ))
}

fn refuse_former_name(name: &str, history: &History, builder: &PlanBuilder) -> Result<(), Refusal> {
    let heir =
        history.in_force().rev().find_map(|run| Some(history.name_since(run, run.stamp.renamed.get(name)?)));
    match heir.filter(|heir| builder.claims.of(name).is_empty() && !builder.claims.of(heir).is_empty()) {
        Some(heir) => Err(ReasonCode::Owned.because(format!(
            "{name} has handed its settings over to {heir}: give `--playbook {}`",
            quote(heir)
        ))),
        None => Ok(()),
    }
}

fn plan_run(run: &RecordedRun, history: &History, builder: &mut PlanBuilder) -> Result<(), Refusal> {
    let header = History::journal(&run.stamp.id, builder.host.snapshot);
    let header = header.map_err(|why| without_journal(&why, run.stamp.playbook.as_deref()))?;
    if run.ending.is_failed_undo() {
        superseded::refuse(&header, history, builder)?;
        let remaining = failed_undo::remaining_part(header, history.is_last_apply(run), builder);
        take_back(&remaining, &BTreeSet::new(), builder);
        return Ok(());
    }
    let less_owned = knobs_with_fewer_owners(&header, builder);
    let header = standing_part(header, run, history, builder);
    superseded::refuse(&header, history, builder)?;
    let is_lacking = |(owner, claim): (&str, &Claim)| {
        header.claims_after.of(owner).contains(claim) && !builder.before.claims.has(&claim.setting)
    };
    builder.lacks_claims_of_run = header.changed_claims().any(is_lacking);
    take_back(&header, &less_owned, builder);
    Ok(())
}

/// The knobs that one of their owners has given up since `run`. The journal's values for them were that owner's too.
fn knobs_with_fewer_owners(run: &Header, builder: &PlanBuilder) -> BTreeSet<Knob> {
    let mut then = ownership(&run.claims_after, builder.host);
    then.retain(|id, holders| {
        let is_gone =
            |now: &Vec<Owned>| holders.iter().any(|it| now.iter().all(|other| other.owner != it.owner));
        builder.owned.get(id).is_none_or(is_gone)
    });
    then.into_keys().collect()
}

/// A run of several playbooks, less those that `rollback --playbook` has taken back since.
fn standing_part(mut header: Header, run: &RecordedRun, history: &History, builder: &PlanBuilder) -> Header {
    let standing = Vec::from_iter(history.standing_playbooks(run));
    if standing.len() == run.stamp.playbooks().count() {
        return header;
    }
    let former = run.stamp.renamed.iter().map(|(former, name)| (former.as_str(), name.as_str()));
    for (owner, playbook) in run.stamp.playbooks().map(|name| (name, name)).chain(former) {
        if !standing.contains(&playbook) {
            header.claims_before.set(owner, vec![]);
            header.claims_after.set(owner, vec![]);
        }
    }
    let claims = [header.claims_before.clone(), header.claims_after.clone()];
    let knobs =
        BTreeSet::from_iter(claims.iter().flat_map(|claims| ownership(claims, builder.host).into_keys()));
    header.changes.retain(|change| knobs.contains(&change.knob.identity(builder.host)));
    header
}

/// Rolls one run back. Knobs return to the values that the run found, which may be drift rather than originals.
fn take_back(run: &Header, less_owned: &BTreeSet<Knob>, builder: &mut PlanBuilder) {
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
    let is_regained =
        |id: &Knob| less_owned.contains(id) && !builder.owned.contains_key(id) && owned.contains_key(id);
    let regained = BTreeSet::from_iter(less_owned.iter().filter(|id| is_regained(id)));
    for holder in regained.iter().filter_map(|id| owned.get(id)?.last()) {
        rows.extend(set_again(holder, builder, &mut changes));
    }
    for change @ Change { knob, to, .. } in run.changes.iter().rev() {
        let (id, from) = (knob.identity(host), unrestored::earlier_value(run, change, host));
        if regained.contains(&id) {
            continue;
        }
        let mut row = match names.get(&id) {
            Some(named) => Row::new(&named.section, &named.label, State::ToRestore),
            // The kernel refused it, so the run left no original.
            None if knob.read(host).value().is_some_and(|live| knob.is_back_at(from, &live)) => continue,
            None => Row::new("kernel", &knob.name_on_device(host), State::ToRestore),
        };
        let rebased = names.get(&id).filter(|_| less_owned.contains(&id)).and_then(|original| {
            let staying = owned.get(&id).map_or(&[][..], Vec::as_slice);
            nearest_to_original(&original.value, staying)
        });
        let from = rebased.as_ref().unwrap_or(from);
        let mut others = owned
            .get(&id)
            .into_iter()
            .flatten()
            .filter(|holder| run.run.playbooks().all(|name| name != holder.owner));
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
            || (less_owned.contains(&id)
                && builder.last_owner(knob).is_some_and(|it| it.resolved.live_is_right))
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

/// Sets a knob whose claim comes back. The run had left it to another owner, and it has gone back to its original since.
fn set_again(holder: &Owned, builder: &mut PlanBuilder, changes: &mut Vec<Change>) -> Option<Row> {
    let Owned { claim: Claim { section, label, pinned, .. }, resolved, .. } = holder;
    let (knob, value) = (resolved.knob.clone(), resolved.knob.read(builder.host).value()?);
    builder.originals.push(Original { section: section.clone(), label: label.clone(), knob, value });
    let wanted = Value::plain(pinned.clone().unwrap_or_else(|| resolved.target.clone()));
    restore(Row::new(section, label, State::ToRestore), &resolved.knob, &wanted, true, builder, changes)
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
