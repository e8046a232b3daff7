//! Takes one host from its plan to the new settings, or back to the old.

use std::time::{Duration, Instant};

use super::pending::{NOTHING_CHANGED, Pending, Stop};
use super::planning::{CachedPlan, QueuedHost};
use super::session::Session;
use super::{Engine, Hooks, HostReader, Machine, ReadError, hooks, reboot, trial};
use crate::mechanism::{HostState, Impact};
use crate::plan::records::journal::Stamp;
use crate::plan::{self, Actions, Goal, HostPlan, Operation, Row, State, Verdict};
use crate::playbook::desired::Rollout;
use crate::report::run::{HostResult, Outcome};
use crate::script::probe::{Query, Snapshot};
use crate::script::step::run;

/// A plan older than this is made again before it is carried out.
const FRESH: Duration = Duration::from_secs(2);

pub type Ended = (Outcome, Vec<String>);

/// All that is fixed about one host's run.
pub struct HostRun<'a> {
    pub goal: &'a Goal,
    pub stamp: &'a Stamp,
    pub rollout: &'a Rollout,
    pub hooks: &'a Hooks,
    pub plan: HostPlan,
    /// What the plan was made from.
    pub snapshot: Snapshot,
    pub queries: Vec<Query>,
}

pub fn converge<'e>(
    engine: &'e Engine,
    job: QueuedHost<'e>,
    approved: &(Goal, String),
    stamp: &Stamp,
    rollout: &Rollout,
) -> HostResult {
    let QueuedHost { machine, hooks, cached } = job;
    let (name, (goal, fingerprint)) = (&machine.host.name, approved);
    let (reader, plan) = match current_plan(engine, machine, cached, goal) {
        Ok(current) => current,
        Err(error) => return HostResult::new(name, error.outcome(), vec![error.reason().into()]),
    };
    if plan.verdict() == Verdict::InSync && plan.actions.is_empty() {
        return HostResult::new(name, Outcome::InSync, vec![]);
    }
    let is_as_approved = plan.fingerprint() == *fingerprint && plan.verdict() != Verdict::Blocked;
    let Some(mut session) = reader.session.filter(|_| is_as_approved) else {
        let why = "it has changed since the plan was made; plan again";
        return HostResult::new(name, Outcome::Blocked, vec![why.into()]);
    };

    let queries = plan::needs(goal, &reader.snapshot);
    let mut task = HostRun { goal, stamp, rollout, hooks: &hooks, plan, snapshot: reader.snapshot, queries };
    let success = task.success(name);
    let mut is_drained = false;
    let ended = if task.plan.boot.as_ref().is_some_and(|boot| boot.trial) {
        trial::try_boot(&mut session, &mut task, &mut is_drained)
    } else {
        apply(&mut session, &task, &mut is_drained)
    };
    let mut result = match ended {
        Ok(()) => success,
        Err((outcome, details)) => HostResult::new(name, outcome, details),
    };
    if is_drained
        && let Some(hook) = &hooks.undrain
        && let Err(why) = undrain(hook, &mut session, result.outcome, &result.details)
    {
        result.outcome = result.outcome.max(Outcome::Failed);
        result.details.push(why);
    }
    result
}

/// The host's plan as of now, over the connection from planning if that still works.
fn current_plan<'e>(
    engine: &'e Engine,
    machine: &'e Machine,
    cached: Option<Box<CachedPlan<'e>>>,
    goal: &Goal,
) -> Result<(HostReader<'e>, HostPlan), ReadError> {
    if let Some(cached) = cached {
        let CachedPlan { mut reader, plan, made } = *cached;
        if made.elapsed() < FRESH {
            return Ok((reader, plan));
        }
        reader.snapshot = Snapshot::default();
        if let Ok(plan) = reader.plan_to_apply(goal) {
            return Ok((reader, plan));
        }
    }
    let mut reader = HostReader::open(engine, machine)?;
    let plan = reader.plan_to_apply(goal)?;
    Ok((reader, plan))
}

/// Only a host that is wholly on its old settings or its new ones goes back into service.
pub fn undrain(
    hook: &hooks::Command,
    session: &mut Session,
    outcome: Outcome,
    details: &[String],
) -> Result<(), String> {
    let is_untouched = details.iter().any(|detail| detail == NOTHING_CHANGED);
    if outcome >= Outcome::Failed && !is_untouched {
        return Err("it is left drained".into());
    }
    hook.run(session).map_err(|failure| match failure {
        hooks::Failure::Refused(why) => why,
        hooks::Failure::Cut(error) => format!("the undrain hook did not finish: {error}"),
    })
}

impl HostRun<'_> {
    fn reboots(&self) -> bool {
        self.goal.may_reboot && self.plan.actions.needs_reboot
    }

    /// The host's result if all goes well.
    fn success(&self, name: &str) -> HostResult {
        let rebooted = self.reboots();
        let changed = rebooted || self.plan.verdict() == Verdict::ToChange;
        let outcome = if self.plan.actions.needs_reboot && !rebooted {
            Outcome::AwaitingReboot
        } else if changed {
            Outcome::Changed
        } else {
            Outcome::InSync
        };
        HostResult { changed, rebooted, ..HostResult::new(name, outcome, vec![]) }
    }

    pub fn is_rollback(&self) -> bool {
        matches!(self.goal.operation, Operation::Rollback(_))
    }

    pub fn boot_id(&self) -> &str {
        HostState::new(&self.snapshot).boot_id().unwrap_or_default()
    }

    pub fn pending<'p, 'e>(&'p self, session: &'p mut Session<'e>) -> Pending<'p, 'e> {
        let header = self.plan.journal_header(self.stamp.clone(), self.rollout);
        Pending::new(session, self.rollout, &header, &self.queries, self.is_rollback())
    }

    /// Drains the host if the run disrupts it, then changes and confirms its running kernel.
    pub fn change_live(&self, pending: &mut Pending, is_drained: &mut bool) -> Result<Vec<Row>, Stop> {
        if self.reboots() || self.plan.resets_links() {
            let drained = pending.hook(self.hooks.drain.as_ref());
            *is_drained = !matches!(drained, Err(Stop::Refused(_)));
            drained?;
        }
        let steps = self.plan.actions.live_steps();
        if steps.is_empty() {
            return Ok(vec![]);
        }
        let has_bond = HostState::new(&self.snapshot).nics().iter().any(|nic| nic.master.is_some());
        let snapshot = pending.change_live(&steps, has_bond)?;
        self.verify(
            &snapshot,
            |row| row.impact.is_some_and(|impact| impact != Impact::Reboot),
            &pending.complaints,
        )
    }

    /// Plans again, and fails on any row that is blocked or that `is_left` picks. A rollback goes on past
    /// those, and gets them back.
    pub fn verify(
        &self,
        snapshot: &Snapshot,
        is_left: fn(&Row) -> bool,
        complaints: &[String],
    ) -> Result<Vec<Row>, Stop> {
        let mut plan = plan::plan(self.goal, snapshot);
        plan.rows.retain(|row| row.section != "lock" && (row.state == State::Blocked || is_left(row)));
        if self.is_rollback() || (plan.rows.is_empty() && plan.blockers.is_empty()) {
            return Ok(plan.rows);
        }
        let all = plan
            .blockers
            .into_iter()
            .chain(plan.rows.iter().map(describe_left))
            .chain(complaints.iter().cloned());
        Err(Stop::Failed(all.collect::<Vec<_>>().join("; ")))
    }
}

fn describe_left(row: &Row) -> String {
    let values = |values: &[String]| if values.is_empty() { "unset".into() } else { values.join(", ") };
    let subject = row.subject();
    match row.impact {
        _ if row.reason.is_some() => row.summary(),
        Some(_) => format!("{subject} reads back as {}, not {}", values(&row.live), values(&row.wanted)),
        None => format!(
            "{subject} would be {} at the next boot, not {}",
            values(&row.next_boot),
            values(&row.wanted)
        ),
    }
}

fn apply(session: &mut Session, task: &HostRun, is_drained: &mut bool) -> Result<(), Ended> {
    let mut pending = task.pending(session);
    match apply_pending(&mut pending, task, is_drained) {
        Ok(missed) if missed.is_empty() => {}
        Ok(missed) => return Err((Outcome::Failed, missed)),
        Err(stop) => return pending.undo(stop).map_err(|ended| check_undone(session, task, ended)),
    }
    if task.reboots() { reboot_into_stored(session, task) } else { Ok(()) }
}

/// Returns what a rollback could not take back.
fn apply_pending(pending: &mut Pending, task: &HostRun, is_drained: &mut bool) -> Result<Vec<String>, Stop> {
    let left = task.change_live(pending, is_drained)?;
    if task.plan.verdict() == Verdict::ToChange && !task.reboots() {
        pending.hook(task.hooks.health.as_ref())?;
    }
    pending.session.report("storing it for the next boot");
    if task.is_rollback() {
        return store_rollback(pending, &task.plan.actions, &left);
    }
    let snapshot = pending.advance_and_read(&task.plan.actions.stored_steps())?;
    task.verify(&snapshot, |row| row.state.is_change(), &[])?;
    pending.commit(true)?;
    Ok(vec![])
}

/// The ledger keeps what a rollback could not take back, so that the next one tries it again. `left` holds the
/// values that did not return.
fn store_rollback(pending: &mut Pending, actions: &Actions, left: &[Row]) -> Result<Vec<String>, Stop> {
    let missed_live = std::mem::take(&mut pending.has_missed);
    pending.store(&[actions.files.clone(), actions.boot_steps()].concat())?;

    let mut ledger = actions.after.clone();
    for original in &actions.before.originals {
        let is_left = left.iter().any(|row| row.section == original.section && row.name == original.label);
        if is_left && !ledger.originals.contains(original) {
            ledger.originals.push(original.clone());
        }
    }
    if !pending.has_missed && ledger != actions.before {
        pending.store(&[ledger.step(actions.ledger_text.as_deref())])?;
    }

    let mut missed: Vec<_> = left.iter().map(describe_left).collect();
    if missed_live || pending.has_missed || !missed.is_empty() {
        missed.append(&mut pending.complaints);
        missed.push("the rest was rolled back, and the same command tries these again".into());
    }
    pending.commit(missed.is_empty())?;
    Ok(missed)
}

/// An undo is believed no more than a change is.
pub fn check_undone(session: &mut Session, task: &HostRun, (outcome, mut details): Ended) -> Ended {
    let mut snapshot = Snapshot::default();
    let limit = session.engine.timeout;
    if outcome != Outcome::RolledBack || session.probe(task.queries.clone(), &mut snapshot, limit).is_err() {
        return (outcome, details);
    }
    let host = HostState::new(&snapshot);
    if host.boot_id() != Some(task.boot_id()) {
        return (outcome, details);
    }
    let stuck = task.plan.actions.changes.iter().filter_map(|change| {
        let now =
            change.knob.read(&host).value().filter(|now| !change.knob.same(&change.from.text, &now.text))?;
        Some(format!("{} stays at {}, and was {}", change.knob, now.text, change.from.text))
    });
    let count = details.len();
    details.extend(stuck.take(10));
    (if details.len() > count { Outcome::Failed } else { outcome }, details)
}

/// For a host that cannot try a boot first. The run is committed by now.
fn reboot_into_stored(session: &mut Session, task: &HostRun) -> Result<(), Ended> {
    session.report("rebooting");
    let deadline = Instant::now() + task.rollout.reboot_timeout;
    // The answer may not get out before the host goes down.
    let _ = session.run(&run::reboot(), session.engine.timeout);
    reboot::await_new_boot(session, task.boot_id(), deadline).map_err(|why| (Outcome::Lost, vec![why]))?;
    let mut check = || -> Result<(), Stop> {
        let (script, limit) = reboot::await_services(task.rollout.reboot_timeout);
        session.run(&script, limit)?;
        let mut snapshot = Snapshot::default();
        session.probe(task.queries.clone(), &mut snapshot, limit)?;
        task.verify(&snapshot, |row| row.impact.is_some(), &[])?;
        Ok(task.hooks.health.iter().try_for_each(|health| health.run(session))?)
    };
    check().map_err(|(Stop::Refused(why) | Stop::Failed(why) | Stop::Cut(why))| {
        (
            Outcome::Failed,
            vec![why, "it booted with the new settings, and keeps them until a rollback".into()],
        )
    })
}
