//! Boots a new command line once, and keeps it only if the host comes back healthy.

use std::time::{Duration, Instant};

use super::host_run::HostRun;
use super::pending::{Pending, Stop, trial_limit};
use super::reboot::{await_fall_back, await_new_boot, await_services};
use super::session::Session;
use super::undo_check::check_undone;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::boot::{RESCUE_GRACE, Trial, Update};
use crate::mechanism::HostState;
use crate::mechanism::shared::host::bootloader_refusal;
use crate::plan::outcome::{Aborted, Outcome};
use crate::plan::records::journal::{RunKind, Stamp};
use crate::plan::records::ledger::{Claims, Ledger};
use crate::plan::{Actions, HostPlan, Row, boot_steps};
use crate::script::probe::Snapshot;
use crate::script::step::run::{self, Lease, is_on_trial};
use crate::script::step::waiting::{TrialState, WaitingStep};
use crate::script::step::{Refresh, Step, TrialStep};
use crate::side_effects::Aim;

/// What a run that fails after `unstage` adds to its result.
pub const UNSTAGED: &str = "the command line that was staged earlier is withdrawn";
const FELL_BACK: &str = "the trial boot failed, and the host fell back to its old command line";

pub fn try_boot(session: &mut Session, host_run: &mut HostRun) -> Result<(), Aborted> {
    try_boot_then(session, host_run, keep)?;
    let left = &host_run.plan.actions.still_stored.reasons;
    if left.is_empty() { Ok(()) } else { Err(Aborted::new(Outcome::Failed, left.clone())) }
}

/// `finish` runs once the trial boot is verified and healthy. If it fails, the host goes back.
pub fn try_boot_then(
    session: &mut Session,
    host_run: &mut HostRun,
    finish: impl FnOnce(&mut Pending, &HostRun, &Trial) -> Result<(), Stop>,
) -> Result<(), Aborted> {
    let was_staged = host_run.plan.actions.before.has_unbooted_line();
    if was_staged {
        unstage(session, host_run)?;
    }
    // A trial is kept whole or not at all, so here even a rollback stops at a step that fails.
    let header = host_run.plan.journal_header(host_run.stamp.clone(), host_run.rollout);
    let mut pending = Pending::new(session, host_run.rollout, &header, &host_run.queries, false);
    let marker = pending.run.trial_marker();
    let mut has_rebooted = false;
    let Err(stop) = attempt(&mut pending, host_run, &mut has_rebooted, finish) else {
        return Ok(());
    };
    let undrained = host_run.drain_for_undo(&mut pending);
    let Err(mut aborted) = pending.undo(stop) else { return Ok(()) };
    if aborted.details.iter().any(|detail| detail == run::NOT_OFFERED) {
        aborted.details.retain(|detail| detail != FELL_BACK);
    }
    if has_rebooted
        && aborted.outcome != Outcome::Lost
        && let Err(why) = await_fall_back(session, &marker, host_run.rollout.reboot_timeout)
    {
        (aborted.outcome, aborted.is_untouched) = (Outcome::Lost, false);
        aborted.details.push(why);
    }
    aborted.details.extend(undrained.into_iter().chain(was_staged.then(|| UNSTAGED.into())));
    Err(check_undone(session, host_run, aborted))
}

fn update(snapshot: &Snapshot, claims: &Claims, ledger: &Ledger) -> Result<Update, Refusal> {
    HostState::new(snapshot).boot()?.update(&claims.edits(), &ledger.boot).map_err(bootloader_refusal)
}

/// Withdraws a command line that is staged or waits for a trial, so that the default entry is one that is known to
/// boot. This is a run of its own, so that undoing a failed trial does not bring the bad line back.
pub fn unstage(session: &mut Session, host_run: &mut HostRun) -> Result<(), Aborted> {
    let actions = &host_run.plan.actions;
    let claims = actions.before.claims.with_boot_of(&actions.before.booted_claims());
    let update = update(&host_run.snapshot, &claims, &actions.before)?;
    let after = Ledger { claims, ..actions.before.with_line_of(&update) };
    let state = TrialState::read(&host_run.snapshot);
    let has_trial = state.is_some() || actions.before.trial.is_some();
    let actions = Actions {
        changes: vec![],
        aim: Aim::default(),
        files: vec![],
        releases: vec![],
        boot: Some(update),
        retire: has_trial.then(|| WaitingStep::retire(state.as_ref())),
        after,
        undoes: vec![],
        ..actions.clone()
    };
    let plan = HostPlan { actions, ..HostPlan::default() };

    session.report("putting the booted command line back, to fall back on");
    let stamp = Stamp {
        id: format!("{}-unstage", host_run.stamp.id),
        kind: RunKind::Unstage,
        ..host_run.stamp.clone()
    };
    let header = plan.journal_header(stamp, host_run.rollout);
    let mut pending = Pending::new(session, host_run.rollout, &header, &host_run.queries, false);
    let snapshot = pending.advance_and_read(&plan.actions.stored_steps());
    host_run.snapshot = match snapshot.and_then(|snapshot| pending.commit(true).map(|()| snapshot)) {
        Ok(snapshot) => snapshot,
        Err(stop) => {
            return pending
                .undo(stop)
                .and(Err(Aborted::new(Outcome::Failed, vec!["the connection broke; apply again".into()])));
        }
    };
    let actions = &mut host_run.plan.actions;
    (actions.ledger_text, actions.before, actions.sequence) =
        (plan.actions.after.text(), plan.actions.after, actions.sequence + 1);
    actions.retire = None;
    Ok(())
}

/// `has_rebooted` is set once the host may have been told to reboot.
fn attempt(
    pending: &mut Pending,
    host_run: &mut HostRun,
    has_rebooted: &mut bool,
    finish: impl FnOnce(&mut Pending, &HostRun, &Trial) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let (actions, marker) = (&host_run.plan.actions, pending.run.trial_marker());
    if let (true, [why, ..]) = (actions.still_stored.keeps_claims, &actions.still_stored.reasons[..]) {
        return Err(Stop::Refused(ReasonCode::BadRecord.because(why)));
    }
    let trial = update(&host_run.snapshot, &actions.after.claims, &actions.before)
        .and_then(|update| {
            HostState::new(&host_run.snapshot)
                .boot()?
                .trial(&update.result, &marker, trial_limit(host_run.rollout))
                .map_err(bootloader_refusal)
        })
        .map_err(Stop::Refused)?;
    let left = host_run.change_live(pending)?.first().map(Row::subject);
    if let Some(subject) =
        left.or_else(|| host_run.findings.unmet.first().map(|(neighbour, _)| neighbour.to_string()))
    {
        return Err(Stop::Failed(format!("{subject} did not go back; without --reboot the rest would")));
    }

    pending.session.report("rebooting on trial");
    let files = Step::refreshing(
        trial.all_files().cloned().map(Step::File),
        trial.refresh.clone().map(Refresh::Boot),
    );
    let steps: Vec<_> = host_run
        .plan
        .actions
        .files
        .iter()
        .cloned()
        .chain(trial.after_undo.clone().map(Step::Arm))
        .chain(files)
        .chain(trial.steps.iter().cloned().map(Step::Arm))
        .collect();
    let lease = Lease { plain: host_run.rollout.reboot_timeout, while_connected: Duration::ZERO };
    let armed = pending.advance(&steps, lease, trial.start(), pending.limit_for(&steps));
    *has_rebooted = matches!(armed, Ok(_) | Err(Stop::Cut(_)));
    armed?;
    // A stuck initramfs is reset only once the grace has passed, however short the timeout is.
    let deadline = Instant::now() + host_run.rollout.reboot_timeout + RESCUE_GRACE;
    let booted = await_new_boot(pending.session, host_run.boot_id(), deadline).map_err(Stop::Cut)?;
    if !is_on_trial(&booted, &marker) {
        return Err(Stop::Failed(FELL_BACK.into()));
    }

    pending.session.report("checking the trial boot");
    // From here the lease guards the host. The initramfs's timer would cut a slow health check short.
    let timers = trial.steps.iter().filter(|step| matches!(step, TrialStep::RescueImage { .. }));
    let stop_timer: Vec<_> = timers.cloned().map(Step::Disarm).collect();
    let (script, limit) = await_services(host_run.rollout.reboot_timeout);
    pending.advance(&stop_timer, pending.confirmed(), script, limit)?;
    host_run.verify(&pending.advance_and_read(&[])?, |row| row.impact.is_some(), &[])?;
    pending.hook(&host_run.hooks.health)?;
    host_run.soak(pending)?;
    finish(pending, host_run, &trial)
}

fn keep(pending: &mut Pending, host_run: &HostRun, trial: &Trial) -> Result<(), Stop> {
    pending.session.report("making it the default");
    let actions = host_run.actions();
    let disarm = trial.steps.iter().rev().cloned().map(Step::Disarm);
    // The trial's refresh is only marked as pending, so that one run of it serves this change and the next.
    let mark = trial.refresh.clone().map(|refresh| Step::MarkRefreshPending(Refresh::Boot(refresh)));
    let files = trial.all_files().rev().map(|edit| Step::File(edit.reversed()));
    let snapshot = pending.advance_and_read(&disarm.chain(mark).chain(files).collect::<Vec<_>>())?;

    let mut update =
        update(&snapshot, &actions.after.claims, &actions.before).map_err(|why| Stop::Failed(why.into()))?;
    update.refresh = update.refresh.or_else(|| trial.refresh.clone());
    let ledger = actions.after.with_line_of(&update);
    let retire = Vec::from_iter(actions.retire.clone().map(Step::Waiting));
    let steps = [retire, boot_steps(&update), vec![ledger.step(actions.ledger_text.as_deref())]].concat();
    host_run.verify(
        &pending.advance_and_read(&steps)?,
        |row| row.state.is_change() || row.impact.is_some(),
        &[],
    )?;
    pending.commit(true)
}
