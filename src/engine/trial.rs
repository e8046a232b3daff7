//! Boots a new command line once, and keeps it only if the host comes back healthy.

use std::time::{Duration, Instant};

use super::converge::{Ended, HostRun, check_undone};
use super::pending::{Pending, Stop, trial_limit};
use super::reboot::{await_fall_back, await_new_boot, await_services, is_on_trial};
use super::session::Session;
use crate::boot::{RESCUE_GRACE, Trial, Update};
use crate::mechanism::HostState;
use crate::plan::records::journal::{RunKind, Stamp};
use crate::plan::records::ledger::{Claims, Ledger};
use crate::plan::{Actions, HostPlan, boot_steps};
use crate::report::run::Outcome;
use crate::script::probe::Snapshot;
use crate::script::step::run::{self, Lease};
use crate::script::step::{Refresh, Step, TrialStep};

pub fn try_boot(session: &mut Session, task: &mut HostRun, is_drained: &mut bool) -> Result<(), Ended> {
    try_boot_then(session, task, is_drained, keep)
}

/// `finish` runs once the trial boot is verified and healthy. If it fails, the host goes back.
pub fn try_boot_then(
    session: &mut Session,
    task: &mut HostRun,
    is_drained: &mut bool,
    finish: impl FnOnce(&mut Pending, &HostRun, &Trial) -> Result<(), Stop>,
) -> Result<(), Ended> {
    let was_staged = task.plan.actions.before.staged.is_some();
    if was_staged {
        unstage(session, task)?;
    }
    // A trial is kept whole or not at all, so here even a rollback stops at a step that fails.
    let header = task.plan.journal_header(task.stamp.clone(), task.rollout);
    let mut pending = Pending::new(session, task.rollout, &header, &task.queries, false);
    let marker = pending.run.trial_marker();
    let mut has_rebooted = false;
    let Err(stop) = attempt(&mut pending, task, is_drained, &mut has_rebooted, finish) else { return Ok(()) };
    let (mut outcome, mut details) = match pending.undo(stop) {
        Ok(()) => return Ok(()),
        Err(ended) => ended,
    };
    if has_rebooted
        && outcome != Outcome::Lost
        && let Err(why) = await_fall_back(session, &marker, task.rollout.reboot_timeout)
    {
        outcome = Outcome::Lost;
        details.push(why);
    }
    details.extend(was_staged.then(|| "the command line that was staged earlier is withdrawn".into()));
    Err(check_undone(session, task, (outcome, details)))
}

fn update(snapshot: &Snapshot, claims: &Claims, ledger: &Ledger) -> Result<Update, String> {
    HostState::new(snapshot).boot()?.update(&claims.edits(), &ledger.boot)
}

/// A fall-back needs the default entry to be the one that is known to boot. That is a run of its own, so that
/// undoing a failed trial does not stage the bad line again.
fn unstage(session: &mut Session, task: &mut HostRun) -> Result<(), Ended> {
    let actions = &task.plan.actions;
    let booted = actions.before.staged.as_ref().map(|staged| staged.booted.clone()).unwrap_or_default();
    let claims = actions.before.claims.with_boot_of(&booted);
    let update =
        update(&task.snapshot, &claims, &actions.before).map_err(|why| (Outcome::Blocked, vec![why]))?;
    let after = Ledger { claims, staged: None, boot: update.memory.clone(), ..actions.before.clone() };
    let actions = Actions {
        changes: vec![],
        files: vec![],
        boot: Some(update),
        after,
        undoes: vec![],
        ..actions.clone()
    };
    let plan = HostPlan { actions, ..HostPlan::default() };

    session.report("putting the booted command line back, to fall back on");
    let stamp =
        Stamp { id: format!("{}-unstage", task.stamp.id), kind: RunKind::Unstage, ..task.stamp.clone() };
    let header = plan.journal_header(stamp, task.rollout);
    let mut pending = Pending::new(session, task.rollout, &header, &task.queries, false);
    let snapshot = pending.advance_and_read(&plan.actions.stored_steps());
    task.snapshot = match snapshot.and_then(|snapshot| pending.commit(true).map(|()| snapshot)) {
        Ok(snapshot) => snapshot,
        Err(stop) => {
            return pending
                .undo(stop)
                .and(Err((Outcome::Failed, vec!["the connection broke; apply again".into()])));
        }
    };
    let actions = &mut task.plan.actions;
    (actions.ledger_text, actions.before, actions.sequence) =
        (plan.actions.after.text(), plan.actions.after, actions.sequence + 1);
    Ok(())
}

/// `has_rebooted` is set once the host may have been told to reboot.
fn attempt(
    pending: &mut Pending,
    task: &HostRun,
    is_drained: &mut bool,
    has_rebooted: &mut bool,
    finish: impl FnOnce(&mut Pending, &HostRun, &Trial) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let (actions, marker) = (&task.plan.actions, pending.run.trial_marker());
    let trial = update(&task.snapshot, &actions.after.claims, &actions.before)
        .and_then(|update| {
            HostState::new(&task.snapshot).boot()?.trial(&update.result, &marker, trial_limit(task.rollout))
        })
        .map_err(Stop::Refused)?;
    if let Some(row) = task.change_live(pending, is_drained)?.first() {
        let subject = row.subject();
        return Err(Stop::Failed(format!("{subject} did not go back; without --reboot the rest would")));
    }

    pending.session.report("rebooting on trial");
    let files = Step::refreshing(
        trial.files.iter().cloned().map(Step::File),
        trial.refresh.clone().map(Refresh::Boot),
    );
    let steps: Vec<_> = actions
        .files
        .iter()
        .cloned()
        .chain(files)
        .chain(trial.steps.iter().cloned().map(Step::Arm))
        .collect();
    let lease = Lease { plain: task.rollout.reboot_timeout, while_connected: Duration::ZERO };
    let armed = pending.advance(&steps, lease, run::reboot(), pending.limit_for(&steps));
    *has_rebooted = matches!(armed, Ok(_) | Err(Stop::Cut(_)));
    armed?;
    // A stuck initramfs is reset only once the grace has passed, however short the timeout is.
    let deadline = Instant::now() + task.rollout.reboot_timeout + RESCUE_GRACE;
    let booted = await_new_boot(pending.session, task.boot_id(), deadline).map_err(Stop::Cut)?;
    if !is_on_trial(&booted, &marker) {
        return Err(Stop::Failed(
            "the trial boot failed, and the host fell back to its old command line".into(),
        ));
    }

    pending.session.report("checking the trial boot");
    // From here the lease guards the host. The initramfs's timer would cut a slow health check short.
    let timers = trial.steps.iter().filter(|step| matches!(step, TrialStep::RescueImage { .. }));
    let stop_timer: Vec<_> = timers.cloned().map(Step::Disarm).collect();
    let (script, limit) = await_services(task.rollout.reboot_timeout);
    pending.advance(&stop_timer, pending.confirmed(), script, limit)?;
    task.verify(&pending.advance_and_read(&[])?, |row| row.impact.is_some(), &[])?;
    pending.hook(task.hooks.health.as_ref())?;
    finish(pending, task, &trial)
}

fn keep(pending: &mut Pending, task: &HostRun, trial: &Trial) -> Result<(), Stop> {
    pending.session.report("making it the default");
    let actions = &task.plan.actions;
    let disarm = trial.steps.iter().rev().cloned().map(Step::Disarm);
    // The trial's refresh stays owed for a moment, so that one run of it serves both changes.
    let owe = trial.refresh.clone().map(|refresh| Step::MarkRefreshPending(Refresh::Boot(refresh)));
    let files = trial.files.iter().rev().map(|edit| Step::File(edit.reversed()));
    let snapshot = pending.advance_and_read(&disarm.chain(owe).chain(files).collect::<Vec<_>>())?;

    let mut update = update(&snapshot, &actions.after.claims, &actions.before).map_err(Stop::Failed)?;
    update.refresh = update.refresh.or_else(|| trial.refresh.clone());
    let ledger = Ledger { staged: None, boot: update.memory.clone(), ..actions.after.clone() };
    let steps = [boot_steps(&update), vec![ledger.step(actions.ledger_text.as_deref())]].concat();
    task.verify(
        &pending.advance_and_read(&steps)?,
        |row| row.state.is_change() || row.impact.is_some(),
        &[],
    )?;
    pending.commit(true)
}
