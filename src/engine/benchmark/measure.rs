//! Benchmarks one host with a playbook and without it.

use super::detours::Detours;
use super::runner::Runner;
use super::{
    Method, Subject, as_found, changed_meanwhile, failed, read_host, refuse_own_reboot, stop_if_interrupted,
    while_drained,
};
use crate::analysis::measure::variants::{Contrast, Variants};
use crate::analysis::measure::{Estimate, Sample, Variant, random_order};
use crate::engine::converge::converge;
use crate::engine::host_run::HostRun;
use crate::engine::pending::{Pending, Stop};
use crate::engine::planning::{Approval, QueuedHost};
use crate::engine::session::Session;
use crate::engine::undo_check::check_undone;
use crate::engine::{Engine, HostReader, live_stage, pruning};
use crate::mechanism::HostState;
use crate::mechanism::shared::schedule;
use crate::plan::outcome::{Aborted, HostResult, Outcome};
use crate::plan::records::journal::{RunKind, Stamp};
use crate::plan::records::ledger::RefusedWrite;
use crate::plan::records::retention;
use crate::plan::{self, Goal, put_back};
use crate::playbook::desired::Desired;
use crate::script::probe::Snapshot;
use crate::side_effects::Aim;

/// What measuring one host gave.
pub struct Measured {
    /// The settings that were compared.
    pub settings: Vec<Contrast>,
    /// The optional settings whose value the kernel refused, and which neither side therefore had.
    pub refused: Vec<String>,
    pub samples: Vec<Sample>,
    pub result: Result<Estimate, Aborted>,
    /// The benchmark failed, which says nothing against the settings.
    pub benchmark_failed: bool,
}

/// Reads a host and works out its two variants, or why it cannot be measured.
pub fn read_variants(
    reader: &mut HostReader,
    desired: &Desired,
    may_reboot: bool,
) -> Result<Variants, Aborted> {
    read_host(reader, desired, may_reboot)?;
    let variants = Variants::of(desired, may_reboot, &reader.snapshot, &[])
        .map_err(|why| Aborted::new(Outcome::Blocked, why))?;
    refuse_own_reboot(reader, variants.needs_reboot())?;
    Ok(variants)
}

/// `approved` are the settings that the user was shown.
pub fn measure(
    engine: &Engine,
    (subject, approved): (&Subject, &[Contrast]),
    method: &Method,
    stamp: &Stamp,
) -> Measured {
    let runner = Runner::new(subject, method);
    let order = random_order(method.benchmark.rounds, &mut fastrand::Rng::new());
    let mut runs = Runs {
        runner: &runner,
        subject,
        stamp,
        order: &order,
        settings: approved.into(),
        refused: vec![],
        samples: vec![],
    };
    let ended = runs.run_all(engine);
    let too_few = || failed("the runs were too few for an interval");
    let result = ended.and_then(|()| Estimate::of(&runs.samples).ok_or_else(too_few));
    let Runs { settings, refused, samples, .. } = runs;
    let refused = refused.iter().map(|write| write.knob.to_string()).collect();
    Measured { settings, refused, samples, result, benchmark_failed: runner.has_failed.get() }
}

/// Keeps the playbook by an ordinary apply, which has its own checks and its own line in the history.
pub fn keep<'e>(engine: &'e Engine, subject: Subject<'e>, method: &Method, stamp: &Stamp) -> HostResult {
    let Subject { machine, desired, hooks, .. } = subject;
    let goal = Goal { can_undrain: !hooks.undrain.is_empty(), ..Goal::to_have(desired, method.may_reboot) };
    match HostReader::open(engine, machine).and_then(|mut reader| reader.plan_to_apply(&goal)) {
        Ok(plan) => {
            let stamp = Stamp { kind: RunKind::Apply, ..stamp.clone() };
            let queued = QueuedHost { machine, hooks, cached: None };
            converge(engine, queued, &Approval::of(goal, &plan), (&stamp, method.rollout), None)
        }
        Err(refusal) => HostResult::aborted(&machine.host.name, refusal.into()),
    }
}

/// The benchmark's runs on one host.
struct Runs<'a> {
    runner: &'a Runner<'a>,
    subject: &'a Subject<'a>,
    stamp: &'a Stamp,
    order: &'a [Variant],
    settings: Vec<Contrast>,
    refused: Vec<RefusedWrite>,
    samples: Vec<Sample>,
}

impl Runs<'_> {
    fn run_all(&mut self, engine: &Engine) -> Result<(), Aborted> {
        let subject = self.subject;
        let mut reader = HostReader::open(engine, subject.machine)?;
        let variants = read_variants(&mut reader, &subject.desired, self.runner.method.may_reboot)?;
        let (Some(mut session), true) = (reader.session, variants.contrasts() == self.settings) else {
            return Err(changed_meanwhile());
        };
        let is_pruned = retention::is_due(variants.plan(Variant::With).actions.sequence, &reader.snapshot);
        let disrupts = variants.needs_reboot() || variants.disrupts();
        while_drained(&mut session, (subject, self.stamp), disrupts, |session| {
            match variants.needs_reboot() {
                true => self.across_boots(session, &variants, reader.snapshot)?,
                false => self.within_one_run(session, &variants, reader.snapshot)?,
            }
            if is_pruned {
                pruning::prune(session);
            }
            Ok(())
        })
    }

    fn activity(&self, variant: Variant) -> String {
        format!("run {} of {}, {} the playbook", self.samples.len() + 1, self.order.len(), variant.word())
    }

    /// The variants of the host in `snapshot`, less the optional writes that its kernel has now `refused`.
    fn skip_refused(&mut self, refused: &[RefusedWrite], snapshot: &Snapshot) -> Result<Variants, Stop> {
        self.refused = refused.into();
        let variants = Variants::of(&self.subject.desired, self.runner.method.may_reboot, snapshot, refused)
            .map_err(|why| Stop::Failed(why.join("; ")))?;
        self.settings = variants.contrasts();
        Ok(variants)
    }

    fn within_one_run(
        &mut self,
        session: &mut Session,
        variants: &Variants,
        snapshot: Snapshot,
    ) -> Result<(), Aborted> {
        let (goal, plan) = (variants.goal(Variant::With), variants.plan(Variant::With).clone());
        let queries = plan::needs::to_verify(goal, &snapshot);
        let mut host_run = self.runner.host_run((goal, plan), self.stamp, snapshot, queries);
        host_run.plan.actions.changes.extend(variants.changes(None, Variant::Without));
        let mut pending = host_run.pending(session);
        let ran = self.switch_and_run(&mut pending, &mut host_run, variants);
        let is_complete = ran.is_ok();
        let undone = pending.undo(ran.err().unwrap_or(Stop::Measured));
        as_found(is_complete, undone.map_err(|ended| check_undone(session, &host_run, ended)))
    }

    fn switch_and_run(
        &mut self,
        pending: &mut Pending,
        host_run: &mut HostRun,
        as_planned: &Variants,
    ) -> Result<(), Stop> {
        let host = HostState::new(&host_run.snapshot);
        let first = as_planned.found.unwrap_or(Variant::Without);
        let (mut now, mut less_refused) = (as_planned.found, None);
        // A switch back takes the last one's side effects back too, so that each variant is always the same host.
        let mut way_back = None;
        let counted = self.order.iter().map(|&side| (side, true));
        for (side, is_sampled) in [(first, false)].into_iter().chain(counted) {
            if now != Some(side) {
                stop_if_interrupted(pending.session)?;
                let variants = less_refused.as_ref().unwrap_or(as_planned);
                let (changes, actions) = (variants.changes(now, side), &variants.plan(side).actions);
                let held = put_back::held(variants.goal(side), &actions.after, &host);
                let aim = way_back.take().unwrap_or_else(|| actions.aim.clone()).holding(held);
                let (snapshot, settled) =
                    live_stage::change_live(pending, &schedule::steps(&changes), &changes, &aim, &host)?;
                live_stage::require_settled(&settled, &pending.complaints)?;
                way_back = now.map(|_| Aim::reversing(&settled.side_effects));
                // Both variants have been reached, so the journal can restore every knob from either.
                pending.is_journalled |= side != first;
                now = Some(side);
                // A value that the kernel has taken before is in earlier samples, so it cannot be left out now.
                let is_new = self.samples.iter().all(|sample| sample.side != side);
                if is_new && !host_run.findings.add_refusals(&changes, &HostState::new(&snapshot)).is_empty()
                {
                    less_refused = Some(self.skip_refused(&host_run.findings.refused, &host_run.snapshot)?);
                }
                check_variant(
                    less_refused.as_ref().unwrap_or(as_planned),
                    side,
                    &snapshot,
                    &pending.complaints,
                )?;
                if side == Variant::With {
                    host_run.verify(&snapshot, |row| row.impact.is_some(), &pending.complaints)?;
                }
                pending.hook(&host_run.hooks.health)?;
            }
            if is_sampled {
                let value = self.runner.sample(pending, &self.activity(side))?;
                self.samples.push(Sample { side, value });
                // A daemon, or the benchmark itself, may have changed a setting meanwhile.
                let variants = less_refused.as_ref().unwrap_or(as_planned);
                check_variant(variants, side, &pending.advance_and_read(&[])?, &[])?;
            }
        }
        Ok(())
    }

    fn across_boots(
        &mut self,
        session: &mut Session,
        variants: &Variants,
        snapshot: Snapshot,
    ) -> Result<(), Aborted> {
        let extremes = [Variant::With, Variant::Without].map(|variant| variants.goal(variant));
        let mut detours = Detours::new(self.runner, self.stamp, extremes, snapshot.clone());
        for &side in self.order {
            let value = detours.run(session, variants.goal(side), true, &self.activity(side))?;
            self.samples.push(Sample { side, value });
        }
        if !detours.refused.is_empty() {
            self.skip_refused(&detours.refused, &snapshot).map_err(failed)?;
        }
        Ok(())
    }
}

fn check_variant(
    variants: &Variants,
    variant: Variant,
    snapshot: &Snapshot,
    complaints: &[String],
) -> Result<(), Stop> {
    let mut mismatches = variants.mismatches(variant, snapshot);
    if mismatches.is_empty() {
        return Ok(());
    }
    mismatches.truncate(10);
    mismatches.extend_from_slice(complaints);
    Err(Stop::Failed(mismatches.join("; ")))
}
