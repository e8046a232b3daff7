//! One host's run: changing its running kernel stage by stage, and verifying the result by planning again.

use std::collections::{BTreeMap, BTreeSet};

use super::drain::{self, DrainState};
use super::findings::Findings;
use super::hooks::{self, Hooks};
use super::live_stage;
use super::pending::{Pending, Stop};
use super::session::Session;
use super::soak::Participant;
use super::soaked::{CommittedSoak, PendingSoak};
use crate::mechanism::shared::schedule::{self, Stage};
use crate::mechanism::{Change, HostState, Impact, Knob, LiveStep};
use crate::plan::outcome::{HostResult, Outcome};
use crate::plan::records::journal::{Replanned, Stamp};
use crate::plan::records::ledger::Ledger;
use crate::plan::{
    self, Actions, Goal, HostPlan, Operation, Row, RowKind, State, Verdict, for_report, or_unset, put_back,
};
use crate::playbook::desired::Rollout;
use crate::script::probe::{Query, Snapshot};

/// The most times that a run plans again for knobs that its own changes made appear. Each takes one journal phase.
const MOST_REPLANS: usize = 5;

/// The inputs of one host's run.
pub struct HostRun<'a> {
    pub goal: &'a Goal,
    pub stamp: &'a Stamp,
    pub rollout: &'a Rollout,
    pub hooks: &'a Hooks,
    pub drain: DrainState,
    pub soak: Option<&'a Participant<'a>>,
    pub plan: HostPlan,
    /// What the plan was made from.
    pub snapshot: Snapshot,
    pub queries: Vec<Query>,
    pub findings: Findings,
}

impl<'a> HostRun<'a> {
    pub fn reboots(&self) -> bool {
        self.goal.may_reboot && self.plan.actions.needs_reboot
    }

    /// The host's result if all goes well.
    pub fn success(&self, name: &str) -> HostResult {
        let rebooted = self.reboots();
        let takes_back = self.is_rollback() && !self.plan.actions.is_empty();
        let changed = rebooted || takes_back || self.plan.verdict() == Verdict::ToChange;
        let outcome = if self.plan.actions.needs_reboot && !rebooted {
            Outcome::AwaitingReboot
        } else if changed {
            Outcome::Changed
        } else {
            Outcome::InSync
        };
        let settings =
            if self.findings.refused.is_empty() { vec![] } else { for_report(self.plan.rows.clone()) };
        let side_effects = self.findings.unplanned(&self.plan.actions);
        let details = Vec::from_iter(self.findings.immovable.iter().cloned());
        HostResult { changed, rebooted, settings, side_effects, ..HostResult::new(name, outcome, details) }
    }

    pub fn is_rollback(&self) -> bool {
        matches!(self.goal.operation, Operation::Rollback(_))
    }

    pub fn boot_id(&self) -> &str {
        HostState::new(&self.snapshot).boot_id().unwrap_or_default()
    }

    pub fn pending<'p, 'e>(&self, session: &'p mut Session<'e>) -> Pending<'p, 'e>
    where
        'a: 'p,
    {
        let header = self.plan.journal_header(self.stamp.clone(), self.rollout);
        Pending::new(session, self.rollout, &header, &self.queries, self.is_rollback())
    }

    fn drain(&mut self, pending: &mut Pending) -> Result<(), Stop> {
        if self.hooks.drain.is_empty() && self.hooks.undrain.is_empty() {
            return Ok(());
        }
        pending.under_lock(|session| {
            if self.drain != DrainState::LeftDrained {
                self.drain = DrainState::Drained;
            }
            drain::drain(self.hooks, &self.stamp.id, &self.goal.hooks_of, session)
        })
    }

    /// Takes a soaking host out of service again, if its undo disrupts it. The undo follows even if that fails, and
    /// then the result says so.
    pub fn drain_for_undo(&mut self, pending: &mut Pending) -> Option<String> {
        let is_due = self.drain == DrainState::Soaking && (self.reboots() || self.plan.disrupts());
        let failure = is_due.then(|| self.drain(pending))?.err()?;
        Some(format!("it could not be drained for the undo: {failure}"))
    }

    /// Waits out the rollout's soak, if it has one, with the run pending.
    pub fn soak(&mut self, pending: &mut Pending) -> Result<(), Stop> {
        let Some(participant) = self.soak else { return Ok(()) };
        pending.under_lock(|session| self.undrain_to_soak(session))?;
        participant.soak(&mut PendingSoak { pending, health: &self.hooks.health, held: None })?;
        pending.renew(pending.confirmed())
    }

    /// The soak of a host that has rebooted with no trial, and so has no pending run.
    pub fn soak_committed(&mut self, session: &mut Session) -> Result<(), Stop> {
        let Some(participant) = self.soak else { return Ok(()) };
        self.undrain_to_soak(session)?;
        participant.soak(&mut CommittedSoak { session, health: &self.hooks.health, rollout: self.rollout })
    }

    /// A soak shows little of a host that has no load.
    fn undrain_to_soak(&mut self, session: &mut Session) -> Result<(), hooks::Failure> {
        if self.drain != DrainState::InService {
            drain::undrain(self.hooks, &self.stamp.id, session)?;
            self.drain = DrainState::Soaking;
        }
        session.report("soaking");
        Ok(())
    }

    /// Fails unless the running line has what a rollback has stored. Planning again cannot tell, as the claims are gone.
    pub fn verify_rolled_back_line(&self, snapshot: &Snapshot) -> Result<(), Stop> {
        let Actions { boot: Some(update), before, after, .. } = &self.plan.actions else { return Ok(()) };
        let host = HostState::new(snapshot);
        let running = host.running_cmdline().map_err(|why| Stop::Failed(why.into()))?;
        let mut edits =
            before.claims.edits().into_iter().chain(after.claims.edits()).filter(|_| self.is_rollback());
        match edits.find(|edit| edit.shown_in(running) != edit.shown_in(&update.result)) {
            Some(edit) => {
                Err(Stop::Failed(format!("the running command line does not have {} as stored", edit.key())))
            }
            None => Ok(()),
        }
    }

    /// Drains the host if the run disrupts it, then changes and confirms its running kernel. Returns the rows that a
    /// rollback could not take back.
    pub fn change_live(&mut self, pending: &mut Pending) -> Result<Vec<Row>, Stop> {
        if self.reboots() || self.plan.disrupts() {
            self.drain(pending)?;
        }
        if !self.plan.actions.is_live() {
            return Ok(vec![]);
        }
        let (mut steps, mut changes, mut waiting) = self.next_batch(&self.plan.actions.changes);
        let mut planned =
            BTreeSet::from_iter(self.plan.actions.changes.iter().map(|change| change.knob.clone()));
        let mut replans = 0;
        loop {
            let snapshot = self.run_stage(pending, &steps, &changes, waiting.is_empty())?;
            waiting.extend(self.skip_refused(&changes, &snapshot));
            let plan = self.plan_again(&snapshot);
            let is_groundwork = !self.is_rollback() && changes.iter().any(is_groundwork);
            changes = match is_groundwork {
                true => self.build_on(&plan, snapshot, &mut planned),
                false => self.next_changes(&plan, std::mem::take(&mut waiting), &mut planned),
            };
            let claims = is_groundwork.then(|| plan.actions.after.claims.clone());
            if claims.is_some() || !changes.is_empty() {
                pending.replanned = Some(Replanned { replanned: changes.clone(), claims });
            }
            if changes.is_empty() || replans == MOST_REPLANS {
                let is_left = |row: &Row| row.impact.is_some_and(|impact| impact != Impact::Reboot);
                return self.judge(plan, is_left, &pending.complaints);
            }
            self.findings.add_originals(&plan.actions, &self.plan.actions);
            self.judge(plan, |_| false, &pending.complaints)?;
            ((steps, changes, waiting), replans) = (self.next_batch(&changes), replans + 1);
        }
    }

    /// Goes on from the host as it is with its daemons stopped or its modules loaded. Nothing else has been changed
    /// yet, so `plan` is the rest of the run, with the values that are really to be replaced. Returns its changes.
    fn build_on(&mut self, plan: &HostPlan, snapshot: Snapshot, planned: &mut BTreeSet<Knob>) -> Vec<Change> {
        self.snapshot = snapshot;
        let host = HostState::new(&self.snapshot);
        let is_new = |change: &&Change| !self.findings.has_changed(&change.knob);
        let is_due = |change: &&Change| planned.contains(&change.knob) || self.is_approved(change, &host);
        let changes = Vec::from_iter(plan.actions.changes.iter().filter(is_new).filter(is_due).cloned());
        planned.extend(changes.iter().map(|change| change.knob.clone()));
        self.findings.keep_groundwork(&self.plan.actions);
        let actions = &mut self.plan.actions;
        (actions.after.claims, actions.after.originals, actions.after.written, actions.files) = {
            let Actions { after, files, .. } = plan.actions.clone();
            (after.claims, after.originals, after.written, files)
        };
        changes
    }

    /// Whether a change that the approved plan lacks costs no more than that plan. Only then has the host been drained.
    fn is_approved(&self, Change { knob, from, to, .. }: &Change, host: &HostState) -> bool {
        match knob.impact(&from.text, &to.text, host) {
            Impact::Live => true,
            Impact::Disruptive | Impact::LinkReset => self.plan.disrupts(),
            Impact::OneWay | Impact::Reboot => false,
        }
    }

    /// The steps to send now, the changes that they make, and those that wait until the host has been read again.
    fn next_batch(&self, changes: &[Change]) -> (Vec<LiveStep>, Vec<Change>, Vec<Change>) {
        let [first, rest] = schedule::batches(changes);
        // A rollback runs in one batch. If it planned again half way, it would mistake its own side effects for
        // someone else's changes.
        match first.changes.is_empty() || self.is_rollback() {
            true => ([first.steps, rest.steps].concat(), [first.changes, rest.changes].concat(), vec![]),
            false => (first.steps, first.changes, rest.changes),
        }
    }

    /// Side effects go back in the last stage, since their causes may not go back before.
    fn run_stage(
        &mut self,
        pending: &mut Pending,
        steps: &[LiveStep],
        changes: &[Change],
        is_last: bool,
    ) -> Result<Snapshot, Stop> {
        let host = HostState::new(&self.snapshot);
        let held = put_back::held(self.goal, &self.plan.actions.after, &host);
        let mut aim = self.plan.actions.aim.clone().holding(held);
        aim.put_backs.retain(|_| is_last);
        let (snapshot, settled) = live_stage::change_live(pending, steps, changes, &aim, &host)?;
        if self.is_rollback() {
            self.findings.read_back_restores(changes, &HostState::new(&snapshot));
        } else {
            live_stage::require_settled(&settled, &pending.complaints)?;
        }
        self.findings.add_stage(changes, settled);
        self.findings.add_immovable(changes, &host, &HostState::new(&snapshot));
        Ok(snapshot)
    }

    /// Plans the run anew without the optional changes that the kernel has refused. Returns the changes that this adds:
    /// a knob that was owned with another value goes back to its original.
    fn skip_refused(&mut self, changes: &[Change], snapshot: &Snapshot) -> Vec<Change> {
        let refused = self.findings.add_refusals(changes, &HostState::new(snapshot));
        if refused.is_empty() {
            return vec![];
        }
        let mut plan = self.plan_again(&self.snapshot);
        plan.actions.before = self.plan.actions.before.clone();
        self.plan = plan;
        let is_new = |change: &&Change| change.is_restore && refused.iter().any(|it| it.knob == change.knob);
        self.plan.actions.changes.iter().filter(is_new).cloned().collect()
    }

    /// The host's plan, given the failed writes that its ledger does not hold yet.
    fn plan_again(&self, snapshot: &Snapshot) -> HostPlan {
        let host = HostState::new(snapshot);
        let ledger = Ledger::read(&host).map(|ledger| self.findings.with_failed_writes(ledger));
        plan::plan_from(ledger, self.goal, &host)
    }

    /// The changes to make after a stage, from `plan`, which is of the host as that stage left it. They are the
    /// `waiting` ones with their values as read now, and those for knobs that have appeared.
    fn next_changes(
        &self,
        plan: &HostPlan,
        waiting: Vec<Change>,
        planned: &mut BTreeSet<Knob>,
    ) -> Vec<Change> {
        let before = &HostState::new(&self.snapshot);
        let fresh: BTreeMap<_, _> =
            plan.actions.changes.iter().map(|change| (&change.knob, change)).collect();
        let refreshed = |change: Change| fresh.get(&change.knob).map_or(change, |&fresh| fresh.clone());
        let has_appeared = |change: &&Change| {
            self.is_approved(change, before)
                && (change.is_restore || !self.is_rollback())
                && change.knob.read(before).value().is_none()
                && planned.insert(change.knob.clone())
        };
        waiting
            .into_iter()
            .map(refreshed)
            .chain(plan.actions.changes.iter().filter(has_appeared).cloned())
            .collect()
    }

    /// The plan's actions, with what the run has found since.
    pub fn actions(&self) -> Actions {
        let actions = &self.plan.actions;
        Actions { after: self.findings.ledger(actions, &HostState::new(&self.snapshot)), ..actions.clone() }
    }

    /// Plans again, and fails on any row that is blocked or that `is_left` picks. A rollback does not
    /// fail, and gets those rows as its result.
    pub fn verify(
        &self,
        snapshot: &Snapshot,
        is_left: fn(&Row) -> bool,
        complaints: &[String],
    ) -> Result<Vec<Row>, Stop> {
        self.judge(self.plan_again(snapshot), is_left, complaints)
    }

    fn judge(
        &self,
        mut plan: HostPlan,
        is_left: fn(&Row) -> bool,
        complaints: &[String],
    ) -> Result<Vec<Row>, Stop> {
        // The looks around each stage have judged the side effects, and a daemon's start checks itself.
        let is_judged = |row: &Row| {
            matches!(row.kind, RowKind::Lock | RowKind::Drain | RowKind::SideEffect | RowKind::DaemonStart)
        };
        plan.rows.retain(|row| !is_judged(row) && (row.state == State::Blocked || is_left(row)));
        if self.is_rollback() || (plan.rows.is_empty() && plan.blockers.is_empty()) {
            return Ok(plan.rows);
        }
        let all = plan
            .blockers
            .into_iter()
            .map(String::from)
            .chain(plan.rows.iter().map(describe_left))
            .chain(complaints.iter().cloned());
        Err(Stop::Failed(all.collect::<Vec<_>>().join("; ")))
    }
}

fn is_groundwork(change: &Change) -> bool {
    change.knob.stage(change) <= Stage::Modules
}

/// Says how a row differs from what the run was to leave.
pub fn describe_left(row: &Row) -> String {
    let (subject, row) = (row.subject(), &row.clone().masked());
    match row.impact {
        _ if row.reason.is_some() => row.summary(),
        Some(_) => format!("{subject} reads back as {}, not {}", or_unset(&row.live), or_unset(&row.wanted)),
        None => format!(
            "{subject} would be {} at the next boot, not {}",
            or_unset(&row.next_boot),
            or_unset(&row.wanted)
        ),
    }
}
