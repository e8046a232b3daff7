//! Benchmarks one host with a playbook and without it.
//!
//! No switch is ever committed. Live settings are switched inside one pending run, and a command line only boots
//! on trial, so the host goes back by itself if the controller disappears.

use std::time::{Duration, Instant};

use super::converge::{self, Ended, HostRun, check_undone, converge};
use super::hooks::Command;
use super::pending::{NOTHING_CHANGED, Pending, Stop};
use super::planning::QueuedHost;
use super::session::Session;
use super::{Engine, Event, Hooks, HostReader, Machine, ReadError, trial};
use crate::analysis::measure::variants::{Contrast, Variants};
use crate::analysis::measure::{Estimate, Sample, Variant, live_order, reboot_order};
use crate::mechanism::{self, HostState};
use crate::plan::records::journal::{RunKind, Stamp};
use crate::plan::{self, Goal, Operation};
use crate::playbook::benchmark::Benchmark;
use crate::playbook::desired::{Desired, Rollout};
use crate::report::run::{HostResult, Outcome};
use crate::script::probe::Snapshot;
use crate::script::shell::{Library, Script};
use crate::script::step::run::Lease;

static MEASURE: Library = Library { source: include_str!("measure.sh"), needs: &[] };

/// Why a run that went well is undone, in the host's history.
const OVER: &str = "it was only being measured";

/// What is fixed for every host.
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

pub struct Measured {
    pub samples: Vec<Sample>,
    pub result: Result<Estimate, Ended>,
    /// The benchmark failed, which says nothing against the settings.
    pub benchmark_failed: bool,
}

/// Reads a host and works out its two sides, or why it cannot be measured.
pub fn read_variants(
    reader: &mut HostReader,
    desired: &Desired,
    may_reboot: bool,
) -> Result<Variants, Ended> {
    reader
        .plan_to_apply(&Goal { operation: Operation::Converge(desired.clone()), may_reboot })
        .map_err(untouched)?;
    let blocked = |why: &str| Err((Outcome::Blocked, vec![why.into()]));
    if !HostState::new(&reader.snapshot).was_read_as_root() {
        return blocked(HostState::TAKES_ROOT);
    }
    let variants =
        Variants::of(desired, may_reboot, &reader.snapshot).map_err(|why| (Outcome::Blocked, why))?;
    if variants.needs_reboot() && reader.session.as_ref().is_some_and(|session| session.target.is_local()) {
        return blocked("kerntune cannot watch the reboot of the machine that it runs on");
    }
    Ok(variants)
}

pub fn untouched(error: ReadError) -> Ended {
    (error.outcome(), vec![error.reason().into()])
}

pub fn measure(engine: &Engine, subject: &mut Subject, method: &Method, stamp: &Stamp) -> Measured {
    // The host is drained once for all its switches, so they must not see the hook.
    let drain = subject.hooks.drain.take();
    let mut runs = Runs { subject, method, stamp, samples: vec![], benchmark_failed: false };
    let ended = runs.reader(engine, drain.as_ref());
    let Runs { samples, benchmark_failed, .. } = runs;
    subject.hooks.drain = drain;
    let too_few = || (Outcome::Failed, vec!["the runs were too few for an interval".into()]);
    let result = ended.and_then(|()| Estimate::of(&samples).ok_or_else(too_few));
    Measured { samples, result, benchmark_failed }
}

/// An ordinary apply, with its own checks and its own line in the history.
pub fn keep<'e>(engine: &'e Engine, subject: Subject<'e>, method: &Method, stamp: &Stamp) -> HostResult {
    let Subject { machine, desired, hooks, .. } = subject;
    let goal = Goal { operation: Operation::Converge(desired), may_reboot: method.may_reboot };
    match HostReader::open(engine, machine)
        .and_then(|mut reader| reader.plan_to_apply(&goal))
        .map_err(untouched)
    {
        Ok(plan) => {
            let stamp = Stamp { kind: RunKind::Apply, ..stamp.clone() };
            converge(
                engine,
                QueuedHost { machine, hooks, cached: None },
                &(goal, plan.fingerprint()),
                &stamp,
                method.rollout,
            )
        }
        Err((outcome, details)) => HostResult::new(&machine.host.name, outcome, details),
    }
}

struct Runs<'a> {
    subject: &'a Subject<'a>,
    method: &'a Method<'a>,
    stamp: &'a Stamp,
    samples: Vec<Sample>,
    benchmark_failed: bool,
}

impl<'a> Runs<'a> {
    fn reader(&mut self, engine: &'a Engine, drain: Option<&Command>) -> Result<(), Ended> {
        let Subject { machine, desired, hooks, contrasts, .. } = self.subject;
        let mut reader = HostReader::open(engine, machine).map_err(untouched)?;
        let variants = read_variants(&mut reader, desired, self.method.may_reboot)?;
        let (Some(mut session), true) = (reader.session, variants.contrasts() == *contrasts) else {
            return Err(changed_meanwhile());
        };
        let disrupts = variants.needs_reboot() || variants.resets_links();
        let drained = drain.filter(|_| disrupts).map_or(Ok(()), |drain| drain.run(&mut session));
        let ended =
            drained.map_err(|failure| self.stopped(failure.into())).and_then(|()| match variants.found {
                Some(found) if variants.needs_reboot() => {
                    self.across_boots(&mut session, found, reader.snapshot)
                }
                _ => self.within_one_run(&mut session, &variants, reader.snapshot),
            });
        let Some(undrain) = hooks.undrain.as_ref().filter(|_| disrupts) else { return ended };
        let failure = match &ended {
            Err((outcome, details)) => converge::undrain(undrain, &mut session, *outcome, details).err(),
            Ok(()) => converge::undrain(undrain, &mut session, Outcome::InSync, &[]).err(),
        };
        let Some(failure) = failure else { return ended };
        let (outcome, mut details) = ended.err().unwrap_or((Outcome::Failed, vec![]));
        details.push(failure);
        Err((outcome.max(Outcome::Failed), details))
    }

    /// For a stop between switches, when the host has the settings that it was found with.
    fn stopped(&self, stop: Stop) -> Ended {
        match stop {
            _ if self.samples.len() < 2 => (Outcome::Failed, vec![reason(stop), NOTHING_CHANGED.into()]),
            Stop::Cut(_) => failed(stop),
            _ => (Outcome::RolledBack, vec![reason(stop)]),
        }
    }

    fn task<'t>(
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
            plan: variants.plan(variant).clone(),
            queries: plan::needs(variants.goal(Variant::With), &snapshot),
            snapshot,
        }
    }

    fn within_one_run(
        &mut self,
        session: &mut Session,
        variants: &Variants,
        snapshot: Snapshot,
    ) -> Result<(), Ended> {
        let mut task = self.task(variants, Variant::With, self.stamp, snapshot);
        task.plan.actions.changes.extend(variants.changes(None, Variant::Without));
        let mut pending = task.pending(session);
        let ran = self.switch_and_run(&mut pending, &task, variants);
        let is_complete = ran.is_ok();
        let undone = pending.undo(ran.err().unwrap_or(Stop::Failed(OVER.into())));
        as_found(is_complete, undone.map_err(|ended| check_undone(session, &task, ended)))
    }

    fn switch_and_run(
        &mut self,
        pending: &mut Pending,
        task: &HostRun,
        variants: &Variants,
    ) -> Result<(), Stop> {
        let has_bond = HostState::new(&task.snapshot).nics().iter().any(|nic| nic.master.is_some());
        let first = variants.found.unwrap_or(Variant::Without);
        let mut now = variants.found;
        for variant in live_order(first, self.method.benchmark.rounds) {
            if now != Some(variant) {
                stop_if_interrupted(pending.session)?;
                let snapshot =
                    pending.change_live(&mechanism::steps(&variants.changes(now, variant)), has_bond)?;
                // Both sides have been reached, so the journal can restore every knob from either.
                pending.is_journalled |= variant != first;
                now = Some(variant);
                check_variant(variants, variant, &snapshot, &pending.complaints)?;
                if variant == Variant::With {
                    task.verify(&snapshot, |row| row.impact.is_some(), &pending.complaints)?;
                }
                pending.hook(task.hooks.health.as_ref())?;
            }
            let warmup = if self.samples.is_empty() { self.method.benchmark.warmup } else { 0 };
            self.hold(pending, warmup)?;
            self.sample(pending.session, variant, warmup)?;
            // A daemon, or the benchmark itself, may have changed a setting under us.
            check_variant(variants, variant, &pending.advance_and_read(&[])?, &[])?;
        }
        Ok(())
    }

    fn across_boots(
        &mut self,
        session: &mut Session,
        found: Variant,
        mut snapshot: Snapshot,
    ) -> Result<(), Ended> {
        let Method { benchmark, may_reboot, .. } = *self.method;
        for (run, variant) in reboot_order(found, benchmark.rounds).into_iter().enumerate() {
            let variants = Variants::of(&self.subject.desired, may_reboot, &snapshot)
                .map_err(|why| (Outcome::Failed, why))?;
            if variants.found != Some(found) || variants.contrasts() != self.subject.contrasts {
                return Err((
                    Outcome::Failed,
                    vec!["it has booted with other settings than it was found with".into()],
                ));
            }
            if variant == found {
                self.sample(session, variant, benchmark.warmup).map_err(|stop| self.stopped(stop))?;
                continue;
            }
            stop_if_interrupted(session).map_err(|stop| self.stopped(stop))?;
            let stamp = Stamp { id: format!("{}-{}", self.stamp.id, run.div_ceil(2)), ..self.stamp.clone() };
            let mut task = self.task(&variants, variant, &stamp, std::mem::take(&mut snapshot));
            let undone = trial::try_boot_then(session, &mut task, &mut false, |pending, _, _| {
                self.hold(pending, benchmark.warmup)?;
                self.sample(pending.session, variant, benchmark.warmup)?;
                Err(Stop::Failed(OVER.into()))
            });
            as_found(self.samples.len() > run, undone)?;

            let back = session.probe(task.queries, &mut snapshot, session.engine.timeout);
            back.map_err(|error| failed(error.into()))?;
            if let Some(health) = &self.subject.hooks.health {
                health.run(session).map_err(|failure| failed(failure.into()))?;
            }
        }
        Ok(())
    }

    /// Has the host wait for one sample's runs, for as long as we stay connected.
    fn hold(&self, pending: &mut Pending, warmup: usize) -> Result<(), Stop> {
        let runs = u32::try_from(warmup + 1).unwrap_or(1);
        let short = self.method.rollout.confirm_within;
        let long = self.limit(pending.session) * runs + short;
        // Without a lasting shell, nothing on the host shows that we are connected.
        let lease = Lease {
            plain: if pending.session.keeps_a_shell() { short } else { long },
            while_connected: long,
        };
        pending.advance(&[], lease, Script::default(), pending.limit_for(&[])).map(drop)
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
    let mut strays = variants.strays(variant, snapshot);
    if strays.is_empty() {
        return Ok(());
    }
    strays.truncate(10);
    strays.extend_from_slice(complaints);
    Err(Stop::Failed(strays.join("; ")))
}

/// Being undone is how a measurement that went well ends.
fn as_found(is_complete: bool, undone: Result<(), Ended>) -> Result<(), Ended> {
    match undone {
        Err((Outcome::RolledBack, _)) if is_complete => Ok(()),
        Err((outcome, mut details)) => {
            details.retain(|detail| detail != OVER);
            Err((outcome, details))
        }
        Ok(()) => {
            Err((Outcome::Failed, vec!["the host has the run as applied; see `kerntune history`".into()]))
        }
    }
}

fn stop_if_interrupted(session: &Session) -> Result<(), Stop> {
    if session.engine.is_interrupted() { Err(Stop::Failed("it was interrupted".into())) } else { Ok(()) }
}

fn changed_meanwhile() -> Ended {
    (Outcome::Blocked, vec!["it has changed since it was read; measure again".into()])
}

fn reason((Stop::Refused(why) | Stop::Failed(why) | Stop::Cut(why)): Stop) -> String {
    why
}

fn failed(stop: Stop) -> Ended {
    (Outcome::Failed, vec![reason(stop)])
}
