//! Benchmarks one host with a playbook and without it.
//!
//! No switch is ever committed. Live settings are switched inside one pending run, and a command line only boots
//! on trial, so the host goes back by itself if the controller disappears.

use std::time::{Duration, Instant};

use super::converge::converge;
use super::drain::{self, DrainState};
use super::findings::Findings;
use super::hooks::{self, Command};
use super::host_run::{HostRun, check_undone};
use super::pending::{Pending, Stop};
use super::planning::{Approval, QueuedHost};
use super::session::Session;
use super::{Engine, Event, Hooks, HostReader, Machine, live_stage, pruning, trial};
use crate::analysis::measure::variants::{Contrast, Variants};
use crate::analysis::measure::{Estimate, Sample, Variant, live_order, reboot_order};
use crate::base::refusal::ReasonCode;
use crate::mechanism::HostState;
use crate::mechanism::shared::schedule;
use crate::plan::outcome::{Aborted, HostResult, Outcome};
use crate::plan::records::journal::{RunKind, Stamp};
use crate::plan::records::retention;
use crate::plan::{self, Goal, put_back};
use crate::playbook::benchmark::Benchmark;
use crate::playbook::desired::{Desired, Rollout};
use crate::script::probe::Snapshot;
use crate::script::shell::{Library, Script};
use crate::script::step::run::Lease;
use crate::side_effects::Aim;

static MEASURE: Library = Library { source: include_str!("measure.sh"), needs: &[] };

/// How every host is measured.
pub struct Method<'a> {
    pub benchmark: &'a Benchmark,
    pub rollout: &'a Rollout,
    pub may_reboot: bool,
}

/// One host, and what was approved for it.
pub struct Subject<'e> {
    pub machine: &'e Machine,
    pub desired: Desired,
    pub command: Command,
    pub hooks: Hooks,
    pub contrasts: Vec<Contrast>,
    pub reboots: bool,
}

/// What measuring one host gave.
pub struct Measured {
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
    reader.plan_to_apply(&Goal::to_have(desired.clone(), may_reboot))?;
    let without = Desired { tunings: vec![], ..desired.clone() };
    reader.read_for(&Goal::to_have(without, may_reboot))?;
    HostState::new(&reader.snapshot).require_root()?;
    let variants = Variants::of(desired, may_reboot, &reader.snapshot)
        .map_err(|why| Aborted::new(Outcome::Blocked, why))?;
    if variants.needs_reboot() && reader.is_local() {
        let why = "kerntune cannot watch the reboot of the machine that it runs on";
        return Err(ReasonCode::NeedsReboot.because(why).into());
    }
    Ok(variants)
}

pub fn measure(engine: &Engine, subject: &mut Subject, method: &Method, stamp: &Stamp) -> Measured {
    // Take these hooks out: the host is drained once for the whole measurement, not at each switch.
    let (drain, undrain) =
        (std::mem::take(&mut subject.hooks.drain), std::mem::take(&mut subject.hooks.undrain));
    let draining = Hooks { drain, undrain, health: vec![] };
    let mut runs = Runs { subject, method, stamp, samples: vec![], benchmark_failed: false };
    let ended = runs.run_all(engine, &draining);
    let Runs { samples, benchmark_failed, .. } = runs;
    (subject.hooks.drain, subject.hooks.undrain) = (draining.drain, draining.undrain);
    let too_few = || failed("the runs were too few for an interval");
    let result = ended.and_then(|()| Estimate::of(&samples).ok_or_else(too_few));
    Measured { samples, result, benchmark_failed }
}

/// Keeps the playbook by an ordinary apply, which has its own checks and its own line in the history.
pub fn keep<'e>(engine: &'e Engine, subject: Subject<'e>, method: &Method, stamp: &Stamp) -> HostResult {
    let Subject { machine, desired, hooks, .. } = subject;
    let goal = Goal { can_undrain: !hooks.undrain.is_empty(), ..Goal::to_have(desired, method.may_reboot) };
    match HostReader::open(engine, machine).and_then(|mut reader| reader.plan_to_apply(&goal)) {
        Ok(plan) => {
            let stamp = Stamp { kind: RunKind::Apply, ..stamp.clone() };
            converge(
                engine,
                QueuedHost { machine, hooks, cached: None },
                &Approval::of(goal, &plan),
                (&stamp, method.rollout),
                None,
            )
        }
        Err(refusal) => HostResult::aborted(&machine.host.name, refusal.into()),
    }
}

/// The benchmark's runs on one host.
struct Runs<'a> {
    subject: &'a Subject<'a>,
    method: &'a Method<'a>,
    stamp: &'a Stamp,
    samples: Vec<Sample>,
    benchmark_failed: bool,
}

impl<'a> Runs<'a> {
    fn run_all(&mut self, engine: &'a Engine, draining: &Hooks) -> Result<(), Aborted> {
        let Subject { machine, desired, contrasts, .. } = self.subject;
        let mut reader = HostReader::open(engine, machine)?;
        let variants = read_variants(&mut reader, desired, self.method.may_reboot)?;
        let (Some(mut session), true) = (reader.session, variants.contrasts() == *contrasts) else {
            return Err(changed_meanwhile());
        };
        let disrupts = variants.needs_reboot() || variants.disrupts();
        let (state, drained) = match disrupts {
            true => {
                let playbooks = std::slice::from_ref(&desired.owner);
                (DrainState::Drained, drain::drain(draining, &self.stamp.id, playbooks, &mut session))
            }
            false => (DrainState::InService, Ok(())),
        };
        let is_pruned = retention::is_due(variants.plan(Variant::With).actions.sequence, &reader.snapshot);
        let ended =
            drained.map_err(|failure| self.stopped(failure.into())).and_then(|()| match variants.found {
                Some(found) if variants.needs_reboot() => {
                    self.across_boots(&mut session, found, reader.snapshot)
                }
                _ => self.within_one_run(&mut session, &variants, reader.snapshot),
            });
        if is_pruned && ended.is_ok() {
            pruning::prune(&mut session);
        }
        let Err(failure) = drain::finish(state, (draining, &self.stamp.id), &mut session, &ended) else {
            return ended;
        };
        let mut aborted = ended.err().unwrap_or(Aborted::new(Outcome::Failed, vec![]));
        aborted.outcome = aborted.outcome.max(Outcome::Failed);
        aborted.details.push(failure);
        Err(aborted)
    }

    /// The result of stopping between two switches, when the host has the settings that it was found with.
    fn stopped(&self, stop: Stop) -> Aborted {
        match stop {
            _ if self.samples.len() < 2 => Aborted::before_any_change(vec![stop.to_string()]),
            Stop::Cut(_) => failed(stop),
            _ => Aborted::new(Outcome::RolledBack, vec![stop.to_string()]),
        }
    }

    fn host_run<'t>(
        &self,
        variants: &'t Variants,
        variant: Variant,
        stamp: &'t Stamp,
        snapshot: Snapshot,
    ) -> HostRun<'t>
    where
        'a: 't,
    {
        HostRun {
            goal: variants.goal(variant),
            stamp,
            rollout: self.method.rollout,
            hooks: &self.subject.hooks,
            drain: DrainState::InService,
            soak: None,
            plan: variants.plan(variant).clone(),
            queries: plan::needs::to_verify(variants.goal(Variant::With), &snapshot),
            snapshot,
            findings: Findings::default(),
        }
    }

    fn within_one_run(
        &mut self,
        session: &mut Session,
        variants: &Variants,
        snapshot: Snapshot,
    ) -> Result<(), Aborted> {
        let mut host_run = self.host_run(variants, Variant::With, self.stamp, snapshot);
        host_run.plan.actions.changes.extend(variants.changes(None, Variant::Without));
        let mut pending = host_run.pending(session);
        let ran = self.switch_and_run(&mut pending, &host_run, variants);
        let is_complete = ran.is_ok();
        let undone = pending.undo(ran.err().unwrap_or(Stop::Measured));
        as_found(is_complete, undone.map_err(|ended| check_undone(session, &host_run, ended)))
    }

    fn switch_and_run(
        &mut self,
        pending: &mut Pending,
        host_run: &HostRun,
        variants: &Variants,
    ) -> Result<(), Stop> {
        let host = HostState::new(&host_run.snapshot);
        let first = variants.found.unwrap_or(Variant::Without);
        let mut now = variants.found;
        // A switch back takes the last one's side effects back too, so that each variant is always the same host.
        let mut way_back = None;
        for variant in live_order(first, self.method.benchmark.rounds) {
            if now != Some(variant) {
                stop_if_interrupted(pending.session)?;
                let (changes, actions) = (variants.changes(now, variant), &variants.plan(variant).actions);
                let held = put_back::held(variants.goal(variant), &actions.after, &host);
                let aim = way_back.take().unwrap_or_else(|| actions.aim.clone()).holding(held);
                let (snapshot, settled) =
                    live_stage::change_live(pending, &schedule::steps(&changes), &changes, &aim, &host)?;
                live_stage::require_settled(&settled, &pending.complaints)?;
                way_back = now.map(|_| Aim::reversing(&settled.side_effects));
                // Both variants have been reached, so the journal can restore every knob from either.
                pending.is_journalled |= variant != first;
                now = Some(variant);
                check_variant(variants, variant, &snapshot, &pending.complaints)?;
                if variant == Variant::With {
                    host_run.verify(&snapshot, |row| row.impact.is_some(), &pending.complaints)?;
                }
                pending.hook(&host_run.hooks.health)?;
            }
            let warmup = if self.samples.is_empty() { self.method.benchmark.warmup } else { 0 };
            self.hold(pending, warmup)?;
            self.sample(pending.session, variant, warmup)?;
            // A daemon, or the benchmark itself, may have changed a setting meanwhile.
            check_variant(variants, variant, &pending.advance_and_read(&[])?, &[])?;
        }
        Ok(())
    }

    fn across_boots(
        &mut self,
        session: &mut Session,
        found: Variant,
        mut snapshot: Snapshot,
    ) -> Result<(), Aborted> {
        let Method { benchmark, may_reboot, .. } = *self.method;
        for (run, variant) in reboot_order(found, benchmark.rounds).into_iter().enumerate() {
            let variants = Variants::of(&self.subject.desired, may_reboot, &snapshot)
                .map_err(|why| Aborted::new(Outcome::Failed, why))?;
            if variants.found != Some(found) || variants.contrasts() != self.subject.contrasts {
                return Err(failed("it has booted with other settings than it was found with"));
            }
            if variant == found {
                self.sample(session, variant, benchmark.warmup).map_err(|stop| self.stopped(stop))?;
                continue;
            }
            stop_if_interrupted(session).map_err(|stop| self.stopped(stop))?;
            let stamp = Stamp { id: format!("{}-{}", self.stamp.id, run.div_ceil(2)), ..self.stamp.clone() };
            let mut host_run = self.host_run(&variants, variant, &stamp, std::mem::take(&mut snapshot));
            let undone = trial::try_boot_then(session, &mut host_run, |pending, _, _| {
                self.hold(pending, benchmark.warmup)?;
                self.sample(pending.session, variant, benchmark.warmup)?;
                Err(Stop::Measured)
            });
            as_found(self.samples.len() > run, undone)?;

            let back = session.probe(host_run.queries, &mut snapshot, session.engine.timeout);
            back.map_err(failed)?;
            hooks::run_all(&self.subject.hooks.health, session)
                .map_err(|failure| failed(Stop::from(failure)))?;
        }
        Ok(())
    }

    /// Extends the run's lease to cover one sample and its warm-up.
    fn hold(&self, pending: &mut Pending, warmup: usize) -> Result<(), Stop> {
        let runs = u32::try_from(warmup + 1).unwrap_or(1);
        let short = self.method.rollout.confirm_within;
        let long = self.limit(pending.session) * runs + short;
        // Without a lasting shell, nothing on the host shows that we are connected.
        let lease = Lease {
            plain: if pending.session.keeps_a_shell() { short } else { long },
            while_connected: long,
        };
        pending.renew(lease)
    }

    fn limit(&self, session: &Session) -> Duration {
        self.method.benchmark.timeout + session.engine.timeout
    }

    fn sample(&mut self, session: &mut Session, variant: Variant, warmup: usize) -> Result<(), Stop> {
        for _ in 0..warmup {
            self.run_benchmark(session, "warming up")?;
        }
        let total = 2 * self.method.benchmark.rounds + usize::from(self.subject.reboots);
        let activity = format!("run {} of {total}, {} the playbook", self.samples.len() + 1, variant.word());
        let value = self.run_benchmark(session, &activity)?;
        session.engine.tell(Event::Detail(format!("{}: the result is {value}", session.name)));
        self.samples.push(Sample { side: variant, value });
        Ok(())
    }

    fn run_benchmark(&mut self, session: &mut Session, activity: &str) -> Result<f64, Stop> {
        stop_if_interrupted(session)?;
        session.report(activity);
        let Benchmark { parser, timeout, .. } = self.method.benchmark;
        let call = MEASURE.call("kt_benchmark", [&timeout.as_secs().to_string(), &self.subject.command.text]);
        let started = Instant::now();
        let finished = session.run(&Script::from_iter([call]), self.limit(session))?;
        let output = String::from_utf8_lossy(&finished.stdout);
        let result = match finished.status {
            0 => parser.read(&output),
            _ if started.elapsed().as_secs() >= timeout.as_secs() => {
                Err(format!("it took longer than its timeout of {}", humantime::format_duration(*timeout)))
            }
            status => Err(format!("it exited with {status}")),
        };
        result.map_err(|why| {
            self.benchmark_failed = true;
            let [why, output] = [why, output.into()].map(|text| self.subject.command.hide_values(text));
            let last = output.lines().rfind(|line| line.contains(char::is_alphanumeric));
            let said = last.map(|line| format!("; its last line was `{:.200}`", line.trim()));
            Stop::Failed(format!("the benchmark failed: {why}{}", said.unwrap_or_default()))
        })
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

/// A measurement that went well ends by being undone, so then `RolledBack` is success.
fn as_found(is_complete: bool, undone: Result<(), Aborted>) -> Result<(), Aborted> {
    match undone {
        Err(aborted) if is_complete && aborted.outcome == Outcome::RolledBack => Ok(()),
        Err(aborted) => Err(aborted),
        Ok(()) => Err(failed("the host has the run as applied; see `kerntune history`")),
    }
}

fn stop_if_interrupted(session: &Session) -> Result<(), Stop> {
    if session.engine.is_interrupted() { Err(Stop::Failed("it was interrupted".into())) } else { Ok(()) }
}

fn changed_meanwhile() -> Aborted {
    ReasonCode::ChangedSince.because("it has changed since it was read; measure again").into()
}

fn failed(why: impl ToString) -> Aborted {
    Aborted::new(Outcome::Failed, vec![why.to_string()])
}
