//! One host's run: changing its running kernel stage by stage, and verifying the result by planning again.

use std::collections::{BTreeMap, BTreeSet};

use super::hooks::Hooks;
use super::pending::{Pending, Stop};
use super::session::Session;
use crate::mechanism::shared::schedule;
use crate::mechanism::{Change, HostState, Impact, Knob};
use crate::plan::outcome::{Aborted, HostResult, Outcome};
use crate::plan::records::journal::{Replanned, Stamp};
use crate::plan::{self, Actions, Goal, HostPlan, Operation, Row, RowKind, State, Verdict};
use crate::playbook::desired::Rollout;
use crate::script::probe::{Query, Snapshot};

/// The most times that a run plans again for knobs that its own changes made appear. Each takes one journal phase.
const MOST_REPLANS: usize = 2;

/// The inputs of one host's run.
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

impl HostRun<'_> {
    pub fn reboots(&self) -> bool {
        self.goal.may_reboot && self.plan.actions.needs_reboot
    }

    /// The host's result if all goes well.
    pub fn success(&self, name: &str) -> HostResult {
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
        let changes = &self.plan.actions.changes;
        if changes.is_empty() {
            return Ok(vec![]);
        }
        let before = HostState::new(&self.snapshot);
        let [first, rest] = schedule::batches(changes);
        // A rollback runs in one batch. If it planned again half way, it would mistake its own side effects for
        // someone else's changes.
        let (mut steps, mut waiting) = match first.changes.is_empty() || self.is_rollback() {
            true => ([first.steps, rest.steps].concat(), vec![]),
            false => (first.steps, rest.changes),
        };
        let mut planned: BTreeSet<_> = changes.iter().map(|change| change.knob.clone()).collect();
        let mut replans = 0;
        loop {
            let plan = plan::plan(self.goal, &pending.change_live(&steps, &before)?);
            let next = self.next_changes(&plan, std::mem::take(&mut waiting), &mut planned, &before);
            if next.is_empty() || replans == MOST_REPLANS {
                let is_left = |row: &Row| row.impact.is_some_and(|impact| impact != Impact::Reboot);
                return self.judge(plan, is_left, &pending.complaints);
            }
            let known = self.plan.actions.after.originals.iter().chain(&pending.new_originals);
            let known: BTreeSet<_> = known.map(|original| original.knob.clone()).collect();
            let originals =
                plan.actions.after.originals.iter().filter(|original| !known.contains(&original.knob));
            pending.new_originals.extend(originals.cloned());
            self.judge(plan, |_| false, &pending.complaints)?;
            (steps, replans) = (schedule::steps(&next), replans + 1);
            pending.replanned = Some(Replanned { replanned: next });
        }
    }

    /// The changes to make after a stage, from `plan`, which is of the host as that stage left it. They are the
    /// `waiting` ones with their values as read now, and those for knobs that have appeared.
    fn next_changes(
        &self,
        plan: &HostPlan,
        waiting: Vec<Change>,
        planned: &mut BTreeSet<Knob>,
        before: &HostState,
    ) -> Vec<Change> {
        let fresh: BTreeMap<_, _> =
            plan.actions.changes.iter().map(|change| (&change.knob, change)).collect();
        let refreshed = |change: Change| fresh.get(&change.knob).map_or(change, |&fresh| fresh.clone());
        let has_appeared = |Change { knob, from, to, .. }: &&Change| {
            // The host is drained only if the approved plan resets a link.
            let is_approved = match knob.impact(&from.text, &to.text, before) {
                Impact::Live => true,
                Impact::LinkReset => self.plan.resets_links(),
                Impact::OneWay | Impact::Reboot => false,
            };
            is_approved
                && !self.is_rollback()
                && knob.read(before).value().is_none()
                && planned.insert(knob.clone())
        };
        waiting
            .into_iter()
            .map(refreshed)
            .chain(plan.actions.changes.iter().filter(has_appeared).cloned())
            .collect()
    }

    /// The plan's actions, with the originals that the run has found since.
    pub fn actions(&self, pending: &Pending) -> Actions {
        let mut actions = self.plan.actions.clone();
        actions.after.originals.extend_from_slice(&pending.new_originals);
        actions
    }

    /// Plans again, and fails on any row that is blocked or that `is_left` picks. A rollback does not
    /// fail, and gets those rows as its result.
    pub fn verify(
        &self,
        snapshot: &Snapshot,
        is_left: fn(&Row) -> bool,
        complaints: &[String],
    ) -> Result<Vec<Row>, Stop> {
        self.judge(plan::plan(self.goal, snapshot), is_left, complaints)
    }

    fn judge(
        &self,
        mut plan: HostPlan,
        is_left: fn(&Row) -> bool,
        complaints: &[String],
    ) -> Result<Vec<Row>, Stop> {
        plan.rows.retain(|row| row.kind != RowKind::Lock && (row.state == State::Blocked || is_left(row)));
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

/// Says how a row differs from what the run was to leave.
pub fn describe_left(row: &Row) -> String {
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

/// Reads the values again after an undo, and reports `Failed` if one did not return.
pub fn check_undone(session: &mut Session, run: &HostRun, mut aborted: Aborted) -> Aborted {
    let mut snapshot = Snapshot::default();
    let limit = session.engine.timeout;
    if aborted.outcome != Outcome::RolledBack
        || session.probe(run.queries.clone(), &mut snapshot, limit).is_err()
    {
        return aborted;
    }
    let host = HostState::new(&snapshot);
    if host.boot_id() != Some(run.boot_id()) {
        return aborted;
    }
    let stuck = run.plan.actions.changes.iter().filter_map(|change| {
        let now = change.knob.read(&host).value().filter(|now| !change.knob.is_back_at(&change.from, now))?;
        Some(format!("{} stays at {}, and was {}", change.knob, now.text, change.from.text))
    });
    for detail in stuck.take(10) {
        aborted.outcome = Outcome::Failed;
        aborted.details.push(detail);
    }
    aborted
}
