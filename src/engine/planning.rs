//! Plans a fleet, and keeps what an apply then needs.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::{Engine, Hooks, HostReader, Machine};
use crate::base::diagnostic::Diagnostics;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::boot::Boot;
use crate::facts::{Facts, FactsUsed};
use crate::mechanism::{HostState, Impact};
use crate::plan::host_report::{HostReport, platform};
use crate::plan::waves::{Candidate, change_names};
use crate::plan::{Goal, HostPlan, RowKind, Verdict};

/// What a fleet is planned for, which decides how much of each plan is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The plan is shown without the settings that are in sync and have no note.
    ShowBrief,
    Show,
    /// The plan goes into a file.
    Save,
    Apply,
}

/// What is wanted of one host.
pub struct HostRequest {
    pub goal: Goal,
    pub hooks: Hooks,
    /// From a saved plan: the host is refused if its plan is now another.
    pub fingerprint: Option<String>,
}

/// A host that has something to do.
pub struct QueuedHost<'e> {
    pub machine: &'e Machine,
    pub hooks: Hooks,
    /// The connection and plan from just now, where there was room to keep them.
    pub(super) cached: Option<Box<CachedPlan<'e>>>,
}

/// A host's plan with its open connection, kept between planning and applying.
pub(super) struct CachedPlan<'e> {
    pub reader: HostReader<'e>,
    pub plan: HostPlan,
    pub made: Instant,
}

/// A goal, and what its plan was when it was shown.
pub struct Approval {
    pub goal: Goal,
    pub fingerprint: String,
    /// The number that the run would have had on the host.
    pub sequence: u64,
}

impl Approval {
    pub fn of(goal: Goal, plan: &HostPlan) -> Self {
        Self { goal, fingerprint: plan.fingerprint(), sequence: plan.actions.sequence }
    }
}

/// One host after planning.
pub struct Planned<'e> {
    pub report: HostReport,
    pub diagnostics: Diagnostics,
    /// Left out where the plan is only shown.
    pub approved: Option<Approval>,
    /// Another run holds it, or has it as its canary, with a playbook of this one.
    pub is_held_by_rival: bool,
    /// For the schedule, with its places still to be filled in.
    pub candidate: Option<Candidate>,
    pub queued: Option<QueuedHost<'e>>,
}

/// `request` gives each host's goal, and may read its facts. If it reports an error, that host is not planned.
pub fn plan_fleet<'e>(
    engine: &'e Engine,
    machines: &'e [Machine],
    purpose: Purpose,
    request: impl Fn(&Machine, &mut HostReader, &mut Diagnostics) -> Result<HostRequest, Refusal> + Sync,
) -> Vec<Planned<'e>> {
    let cached = AtomicUsize::new(0);
    engine.read_all(machines, |machine| {
        let name = &machine.host.name;
        let (mut diagnostics, mut is_held_by_rival) = (Diagnostics::default(), false);
        let planned = HostReader::open(engine, machine).and_then(|mut reader| {
            let HostRequest { goal, hooks, fingerprint } = request(machine, &mut reader, &mut diagnostics)?;
            if diagnostics.has_errors() {
                return Err(ReasonCode::BadPlaybook.because("the playbook has errors"));
            }
            let plan =
                if purpose == Purpose::Apply { reader.plan_to_apply(&goal) } else { reader.plan(&goal) };
            is_held_by_rival = purpose == Purpose::Apply && reader.is_held_by_rival(&goal);
            let mut plan = plan?;
            diagnostics.0.append(&mut plan.conflicts);
            // A host that has all of a saved plan already is not refused, so that the same command resumes.
            let is_done = plan.verdict() != Verdict::Blocked && candidate(&plan, &goal).is_none();
            if fingerprint.is_some_and(|saved| !plan.has_fingerprint(&saved)) && !is_done {
                return Err(
                    ReasonCode::ChangedSince.because("it has changed since the plan was saved; plan again")
                );
            }
            if purpose == Purpose::Apply {
                plan.blockers.extend(obstacle(&plan, &goal, &reader));
            }
            plan.notes.extend(reader.is_local().then(|| "This is the machine that kerntune runs on.".into()));
            let candidate = candidate(&plan, &goal);
            let platform = describe(&reader, &plan);
            let queued = (purpose == Purpose::Apply && candidate.is_some()).then(|| {
                let has_room = cached.fetch_add(1, Ordering::Relaxed) < engine.forks;
                QueuedHost {
                    machine,
                    hooks,
                    cached: has_room
                        .then(|| Box::new(CachedPlan { reader, plan: plan.clone(), made: Instant::now() })),
                }
            });
            let approved =
                matches!(purpose, Purpose::Save | Purpose::Apply).then(|| Approval::of(goal, &plan));
            if purpose == Purpose::ShowBrief {
                plan.rows.retain(|row| !row.is_quiet());
            }
            Ok((HostReport::of(name, platform, plan), approved, candidate, queued))
        });
        let (report, approved, candidate, queued) =
            planned.unwrap_or_else(|error| (HostReport::refused(name, error), None, None, None));
        Planned { report, diagnostics, approved, is_held_by_rival, candidate, queued }
    })
}

fn describe(reader: &HostReader, plan: &HostPlan) -> String {
    let bootloader =
        (plan.actions.boot.is_some() || plan.boot.is_some()).then(|| Boot::name_of(&reader.snapshot));
    platform(&Facts::of(&reader.snapshot, &FactsUsed::default()), bootloader.flatten())
}

/// Why this login cannot carry out a plan that the host itself could take.
fn obstacle(plan: &HostPlan, goal: &Goal, reader: &HostReader) -> Option<Refusal> {
    candidate(plan, goal)?;
    if let Err(refusal) = HostState::new(&reader.snapshot).require_root() {
        return Some(refusal);
    }
    (reader.is_local() && goal.may_reboot && plan.actions.needs_reboot).then(|| {
        ReasonCode::NeedsReboot
            .because("kerntune cannot watch the reboot of the machine that it runs on: leave out --reboot")
    })
}

/// None if an apply would leave the host alone.
fn candidate(plan: &HostPlan, goal: &Goal) -> Option<Candidate> {
    let reboots = goal.may_reboot && plan.actions.needs_reboot;
    let verdict = plan.verdict();
    if verdict == Verdict::Blocked || (verdict != Verdict::ToChange && plan.actions.is_empty() && !reboots) {
        return None;
    }
    let rows = plan
        .rows
        .iter()
        .filter(|row| row.state.is_change() || (reboots && row.impact == Some(Impact::Reboot)));
    // A host that only stores a value it already runs with proves nothing about setting it.
    let (mut changes, mut values) = (vec![], vec![]);
    for row in rows.filter(|row| !matches!(row.kind, RowKind::Drain | RowKind::Lock)) {
        for act in ["stores"].into_iter().chain(row.impact.map(|_| "sets")) {
            let change = format!("{act} {} {}", row.section, row.name);
            values.extend(row.wanted.iter().map(|value| format!("{change} {value}")));
            changes.push(change);
        }
    }
    Some(Candidate {
        disrupts: reboots || plan.disrupts(),
        is_drained: plan.actions.undrains,
        places: vec![],
        changes: change_names(changes),
        values: change_names(values),
    })
}
