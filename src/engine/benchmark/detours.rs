//! Runs of the benchmark that each start from the host as it was found, and end there.

use std::collections::{BTreeMap, BTreeSet};

use super::runner::Runner;
use super::{as_found, failed, stop_if_interrupted};
use crate::analysis::measure::switching::changed_values;
use crate::engine::host_run::HostRun;
use crate::engine::pending::{Pending, Stop};
use crate::engine::session::Session;
use crate::engine::undo_check::check_undone;
use crate::engine::{hooks, reboot, trial};
use crate::mechanism::HostState;
use crate::plan::outcome::{Aborted, Outcome};
use crate::plan::records::journal::Stamp;
use crate::plan::records::ledger::RefusedWrite;
use crate::plan::{self, Goal, HostPlan, Verdict};
use crate::script::probe::{Query, Snapshot};

/// A host between two runs.
pub struct Detours<'a> {
    runner: &'a Runner<'a>,
    stamp: &'a Stamp,
    /// With all the settings in question, and with none. Planning both shows each one's live value.
    extremes: [&'a Goal; 2],
    found: BTreeMap<String, Vec<String>>,
    queries: Vec<Query>,
    pub snapshot: Snapshot,
    runs: usize,
    has_changed: bool,
    /// The writes for optional settings that the kernel has refused.
    pub refused: Vec<RefusedWrite>,
}

impl<'a> Detours<'a> {
    pub fn new(runner: &'a Runner, stamp: &'a Stamp, extremes: [&'a Goal; 2], snapshot: Snapshot) -> Self {
        let found = live_values(extremes, &snapshot);
        let [mut queries, more] = extremes.map(|goal| plan::needs::to_verify(goal, &snapshot));
        queries.extend(Vec::from_iter(more.into_iter().filter(|query| !queries.contains(query))));
        Self {
            runner,
            stamp,
            extremes,
            found,
            queries,
            snapshot,
            runs: 0,
            has_changed: false,
            refused: vec![],
        }
    }

    /// The benchmark's result with the host at `goal`. With `own_boot`, no other run shares the boot: runs on one
    /// boot are alike, which would pass for an effect of what it was booted with.
    pub fn run(
        &mut self,
        session: &mut Session,
        goal: &Goal,
        own_boot: bool,
        activity: &str,
    ) -> Result<f64, Aborted> {
        let result = self.try_run(session, goal, own_boot, activity);
        result.map_err(|mut aborted| match aborted.is_untouched && aborted.outcome == Outcome::Failed {
            true if self.has_changed => {
                aborted.details.retain(|detail| detail != Aborted::UNTOUCHED);
                Aborted::new(Outcome::RolledBack, aborted.details)
            }
            _ => aborted,
        })
    }

    fn try_run(
        &mut self,
        session: &mut Session,
        goal: &Goal,
        own_boot: bool,
        activity: &str,
    ) -> Result<f64, Aborted> {
        stop_if_interrupted(session).map_err(|stop| Aborted::before_any_change(vec![stop.to_string()]))?;
        let mut plan = plan::plan(goal, &self.snapshot);
        if own_boot && self.runner.is_warm.get() && !plan.actions.needs_reboot {
            self.reboot(session)?;
            plan = plan::plan(goal, &self.snapshot);
        }
        if plan.verdict() == Verdict::Blocked {
            return Err(Aborted::before_any_change(plan.reasons()));
        }
        self.runs += 1;
        let stamp = Stamp { id: format!("{}-{:03}", self.stamp.id, self.runs), ..self.stamp.clone() };
        let (reboots, is_live) = (plan.actions.needs_reboot, plan.actions.is_live());
        let value = self.go_and_return(session, (goal, plan), &stamp, activity)?;
        self.has_changed |= reboots || is_live;
        self.read_again(session, reboots)?;
        Ok(value)
    }

    fn go_and_return(
        &mut self,
        session: &mut Session,
        (goal, plan): (&Goal, HostPlan),
        stamp: &Stamp,
        activity: &str,
    ) -> Result<f64, Aborted> {
        let (runner, reboots, mut value) = (self.runner, plan.actions.needs_reboot, None);
        let mut host_run = runner.host_run((goal, plan), stamp, self.snapshot.clone(), self.queries.clone());
        let mut sample = |pending: &mut Pending, host_run: &HostRun| {
            let result = runner.sample(pending, activity)?;
            // A daemon, or the benchmark itself, may have changed a setting meanwhile.
            host_run.verify(&pending.advance_and_read(&[])?, |row| row.impact.is_some(), &[])?;
            value = Some(result);
            Err(Stop::Measured)
        };
        session.is_routine = !reboots;
        let undone = if reboots {
            runner.is_warm.set(false);
            trial::try_boot_then(session, &mut host_run, |pending, host_run, _| sample(pending, host_run))
        } else {
            let mut pending = host_run.pending(session);
            let switched =
                host_run.change_live(&mut pending).and_then(|_| pending.hook(&runner.hooks.health));
            let stop =
                switched.and_then(|()| sample(&mut pending, &host_run)).err().unwrap_or(Stop::Measured);
            pending.undo(stop).map_err(|ended| check_undone(session, &host_run, ended))
        };
        session.is_routine = false;
        host_run.findings.refused.retain(|write| !self.refused.contains(write));
        self.refused.append(&mut host_run.findings.refused);
        as_found(value.is_some(), undone)?;
        value.ok_or_else(|| failed("the benchmark did not run"))
    }

    /// Boots what the host has stored, as every fall-back from a trial does.
    fn reboot(&mut self, session: &mut Session) -> Result<(), Aborted> {
        let limit = self.runner.method.rollout.reboot_timeout;
        let boot_id = HostState::new(&self.snapshot).boot_id().unwrap_or_default();
        reboot::reboot(session, boot_id, limit).map_err(|why| Aborted::new(Outcome::Lost, vec![why]))?;
        let (script, limit) = reboot::await_services(limit);
        session.run(&script, limit).map_err(failed)?;
        self.read_again(session, true)
    }

    /// Fails unless the host is as it was found.
    fn read_again(&mut self, session: &mut Session, has_rebooted: bool) -> Result<(), Aborted> {
        self.snapshot = Snapshot::default();
        session.probe(self.queries.clone(), &mut self.snapshot, session.engine.timeout).map_err(failed)?;
        let now = live_values(self.extremes, &self.snapshot);
        let moved = BTreeSet::from_iter(self.found.keys().chain(now.keys()));
        let moved = moved.into_iter().filter(|name| self.found.get(*name) != now.get(*name));
        let describe = |name: &String| match self.found.get(name).filter(|was| !was.is_empty()) {
            Some(was) => format!("{name} is no longer {}", was.join(", ")),
            None => format!("{name} has changed"),
        };
        let mut details = Vec::from_iter(moved.take(10).map(describe));
        if !details.is_empty() {
            let why = if has_rebooted { "it has booted with" } else { "it now has" };
            details.insert(0, format!("{why} other settings than it was found with"));
            return Err(Aborted::new(Outcome::Failed, details));
        }
        if has_rebooted {
            self.runner.is_warm.set(false);
            hooks::run_all(&self.runner.hooks.health, session)
                .map_err(|failure| failed(Stop::from(failure)))?;
        }
        Ok(())
    }
}

/// The live value of each setting that one of `goals` would change.
fn live_values(goals: [&Goal; 2], snapshot: &Snapshot) -> BTreeMap<String, Vec<String>> {
    goals.into_iter().flat_map(|goal| changed_values(&plan::plan(goal, snapshot))).collect()
}
