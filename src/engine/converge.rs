//! Takes one host from its plan to the new settings, or back to the old.

use std::time::Duration;

use super::drain::{self, DrainState};
use super::findings::Findings;
use super::hooks::{self, Hooks};
use super::host_run::{HostRun, describe_left};
use super::pending::{Pending, Stop, trial_limit};
use super::planning::{Approval, CachedPlan, QueuedHost};
use super::reader::HostReader;
use super::session::Session;
use super::soak::Participant;
use super::undo_check::check_undone;
use super::{Engine, Machine, pruning, reboot, trial, unattended};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::HostState;
use crate::plan::outcome::{Aborted, HostResult, Outcome};
use crate::plan::records::journal::Stamp;
use crate::plan::records::retention;
use crate::plan::{self, Actions, BootPlan, Goal, HostPlan, Operation, Row, Verdict};
use crate::playbook::desired::Rollout;
use crate::script::probe::Snapshot;

/// A plan older than this is made again before it is carried out.
const FRESH: Duration = Duration::from_secs(2);

pub fn converge<'e>(
    engine: &'e Engine,
    queued: QueuedHost<'e>,
    approval: &Approval,
    (stamp, rollout): (&Stamp, &Rollout),
    soak: Option<&Participant>,
) -> HostResult {
    let QueuedHost { machine, hooks, cached } = queued;
    let (name, goal) = (&machine.host.name, &approval.goal);
    let (reader, plan) = match current_plan(engine, machine, cached, goal) {
        Ok(current) => current,
        Err(error) => return HostResult::aborted(name, error.into()),
    };
    if plan.verdict() == Verdict::InSync && plan.actions.is_empty() {
        return HostResult::new(name, Outcome::InSync, vec![]);
    }
    let is_as_approved = plan.fingerprint() == approval.fingerprint && plan.verdict() != Verdict::Blocked;
    let Some(mut session) = reader.session.filter(|_| is_as_approved) else {
        let why = match plan.actions.sequence == approval.sequence {
            true => ReasonCode::ChangedSince.because("it has changed since the plan was made; plan again"),
            false => ReasonCode::Overtaken
                .because("another run has changed it since the plan was made; plan again"),
        };
        return HostResult::aborted(name, why.into());
    };

    let is_pruned = retention::is_due(plan.actions.sequence, &reader.snapshot);
    let mut host_run = HostRun {
        goal,
        stamp: &stamp_on_host(stamp, goal, &hooks),
        rollout,
        hooks: &hooks,
        drain: if plan.actions.undrains { DrainState::LeftDrained } else { DrainState::InService },
        soak,
        plan,
        queries: plan::needs::to_verify(goal, &reader.snapshot),
        snapshot: reader.snapshot,
        findings: Findings::default(),
    };
    let ended = if host_run.plan.boot.as_ref().is_some_and(BootPlan::is_attended_trial) {
        trial::try_boot(&mut session, &mut host_run)
    } else {
        apply(&mut session, &mut host_run)
    };
    let undrained = drain::finish(host_run.drain, (&hooks, &stamp.id), &mut session, &ended);
    let mut result =
        ended.map_or_else(|aborted| HostResult::aborted(name, aborted), |()| host_run.success(name));
    if let Err(why) = undrained {
        result.outcome = result.outcome.max(Outcome::Failed);
        result.details.push(why);
    }
    if is_pruned && result.outcome != Outcome::Lost {
        pruning::prune(&mut session);
    }
    result
}

/// An apply's record names only the playbooks that select the host.
fn stamp_on_host(stamp: &Stamp, goal: &Goal, hooks: &Hooks) -> Stamp {
    let Operation::Converge(playbooks) = &goal.operation else { return stamp.clone() };
    let names = Vec::from_iter(playbooks.iter().map(|desired| desired.owner.as_str()));
    let renamed =
        playbooks.iter().flat_map(|it| it.formerly.iter().map(|former| (former.clone(), it.owner.clone())));
    Stamp {
        playbook: Some(names.join(Stamp::BETWEEN_NAMES)),
        renamed: renamed.collect(),
        drains: Some(!hooks.drain.is_empty()),
        ..stamp.clone()
    }
}

/// The host's plan as of now, over the connection from planning if that still works.
fn current_plan<'e>(
    engine: &'e Engine,
    machine: &'e Machine,
    cached: Option<Box<CachedPlan<'e>>>,
    goal: &Goal,
) -> Result<(HostReader<'e>, HostPlan), Refusal> {
    if let Some(cached) = cached {
        let CachedPlan { mut reader, plan, made } = *cached;
        if made.elapsed() < FRESH {
            return Ok((reader, plan));
        }
        reader.snapshot = plan::needs::without_suspects();
        if let Ok(plan) = reader.plan_to_apply(goal) {
            return Ok((reader, plan));
        }
    }
    let mut reader = HostReader::open(engine, machine)?;
    if reader.session.is_some() {
        reader.snapshot = plan::needs::without_suspects();
    }
    let plan = reader.plan_to_apply(goal)?;
    Ok((reader, plan))
}

fn apply(session: &mut Session, host_run: &mut HostRun) -> Result<(), Aborted> {
    let unstages = host_run.plan.actions.waits && host_run.plan.actions.before.staged.is_some();
    if unstages {
        trial::unstage(session, host_run)?;
    }
    let mut pending = host_run.pending(session);
    match apply_pending(&mut pending, host_run) {
        Ok(missed) if missed.is_empty() => {}
        Ok(missed) => return Err(Aborted::new(Outcome::Failed, missed)),
        Err(stop) => {
            let undrained = host_run.drain_for_undo(&mut pending);
            return pending.undo(stop).map_err(|mut ended| {
                ended.details.extend(undrained.into_iter().chain(unstages.then(|| trial::UNSTAGED.into())));
                check_undone(session, host_run, ended)
            });
        }
    }
    if host_run.reboots() { reboot_into_stored(session, host_run) } else { Ok(()) }
}

/// Returns what a rollback could not take back.
fn apply_pending(pending: &mut Pending, host_run: &mut HostRun) -> Result<Vec<String>, Stop> {
    let left = host_run.change_live(pending)?;
    if host_run.plan.verdict() == Verdict::ToChange && !host_run.reboots() {
        pending.hook(&host_run.hooks.health)?;
        host_run.soak(pending)?;
    }
    pending.session.report("storing it for the next boot");
    let mut actions = host_run.actions();
    if actions.waits {
        let (host, limit) = (HostState::new(&host_run.snapshot), trial_limit(host_run.rollout));
        actions = unattended::on_trial(actions, &host_run.stamp.id, limit, &host).map_err(Stop::Failed)?;
    }
    if host_run.is_rollback() {
        return store_rollback(pending, host_run, &actions, &left);
    }
    let snapshot = pending.advance_and_read(&actions.stored_steps())?;
    host_run.verify(&snapshot, |row| row.state.is_change(), &[])?;
    pending.commit(true)?;
    Ok(vec![])
}

/// Writes a rollback's files and ledger. `left` holds the values that were not restored; the ledger keeps their
/// originals, so that the next rollback tries them again.
fn store_rollback(
    pending: &mut Pending,
    host_run: &HostRun,
    actions: &Actions,
    left: &[Row],
) -> Result<Vec<String>, Stop> {
    let missed_live = std::mem::take(&mut pending.has_missed);
    pending.store(&[actions.files.clone(), actions.boot_steps()].concat())?;

    let mut ledger = actions.after.clone();
    for original in &actions.before.originals {
        let is_left = left.iter().any(|row| row.section == original.section && row.name == original.label);
        if is_left && !ledger.originals.contains(original) {
            ledger.originals.push(original.clone());
        }
    }
    let still_stored = &actions.still_stored;
    if !pending.has_missed && !still_stored.keeps_claims && actions.must_write(&ledger) {
        pending.store(&[ledger.step(actions.ledger_text.as_deref())])?;
    }

    let mut missed: Vec<_> = left.iter().map(describe_left).collect();
    missed.extend(host_run.findings.unmet.iter().map(|(_, why)| why.clone()));
    if missed_live || pending.has_missed || !missed.is_empty() {
        missed.append(&mut pending.complaints);
        missed.push("the rest was rolled back, and the same command tries these again".into());
    }
    pending.commit(missed.is_empty() && !still_stored.keeps_claims)?;
    Ok([still_stored.reasons.clone(), missed].concat())
}

/// Reboots a host that cannot try a boot first. Its run is already committed.
fn reboot_into_stored(session: &mut Session, host_run: &mut HostRun) -> Result<(), Aborted> {
    reboot::reboot(session, host_run.boot_id(), host_run.rollout.reboot_timeout)
        .map_err(|why| Aborted::new(Outcome::Lost, vec![why]))?;
    let mut check = || -> Result<(), Stop> {
        let (script, limit) = reboot::await_services(host_run.rollout.reboot_timeout);
        session.run(&script, limit)?;
        let mut snapshot = Snapshot::default();
        session.probe(host_run.queries.clone(), &mut snapshot, limit)?;
        host_run.verify(&snapshot, |row| row.impact.is_some(), &[])?;
        host_run.verify_rolled_back_line(&snapshot)?;
        hooks::run_all(&host_run.hooks.health, session)?;
        host_run.soak_committed(session)
    };
    let kept = "it booted with the new settings, and keeps them until a rollback";
    check().map_err(|stop| Aborted::new(Outcome::Failed, vec![stop.to_string(), kept.into()]))
}
