//! One run of the benchmark, inside a pending run.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::{Method, Subject, stop_if_interrupted};
use crate::engine::drain::DrainState;
use crate::engine::findings::Findings;
use crate::engine::hooks::Command;
use crate::engine::host_run::HostRun;
use crate::engine::pending::{Pending, Stop};
use crate::engine::session::Session;
use crate::engine::{Event, Hooks};
use crate::plan::records::journal::Stamp;
use crate::plan::{Goal, HostPlan};
use crate::playbook::benchmark::Benchmark;
use crate::script::probe::{Query, Snapshot};
use crate::script::shell::{Library, Script};
use crate::script::step::run::Lease;

static RUNNER: Library = Library { source: include_str!("runner.sh"), needs: &[] };

/// Runs one host's benchmark.
pub struct Runner<'a> {
    pub method: &'a Method<'a>,
    command: &'a Command,
    /// The health hook alone: the host is drained once for all runs, not at each switch.
    pub hooks: Hooks,
    /// The benchmark has run in this boot, and needs no warm-up.
    pub is_warm: Cell<bool>,
    /// The benchmark failed, which says nothing against the settings.
    pub has_failed: Cell<bool>,
}

impl<'a> Runner<'a> {
    pub fn new(subject: &'a Subject, method: &'a Method) -> Self {
        let hooks = Hooks { health: subject.hooks.health.clone(), ..Hooks::default() };
        Self { method, command: &subject.command, hooks, is_warm: false.into(), has_failed: false.into() }
    }

    pub fn host_run<'r>(
        &'r self,
        (goal, plan): (&'r Goal, HostPlan),
        stamp: &'r Stamp,
        snapshot: Snapshot,
        queries: Vec<Query>,
    ) -> HostRun<'r> {
        HostRun {
            goal,
            stamp,
            rollout: self.method.rollout,
            hooks: &self.hooks,
            drain: DrainState::InService,
            soak: None,
            plan,
            queries,
            snapshot,
            findings: Findings::default(),
        }
    }

    /// The result of one run that counts, after any warm-up. `activity` is what the progress line calls it.
    pub fn sample(&self, pending: &mut Pending, activity: &str) -> Result<f64, Stop> {
        let warmup = if self.is_warm.replace(true) { 0 } else { self.method.benchmark.warmup };
        self.hold(pending, warmup + 1)?;
        for _ in 0..warmup {
            self.run_once(pending.session, "warming up")?;
        }
        let value = self.run_once(pending.session, activity)?;
        pending
            .session
            .engine
            .tell(Event::Detail(format!("{}: the result is {value}", pending.session.name)));
        Ok(value)
    }

    /// Extends the pending run's lease to cover so many runs of the benchmark.
    fn hold(&self, pending: &mut Pending, runs: usize) -> Result<(), Stop> {
        let short = self.method.rollout.confirm_within;
        let long = self.limit(pending.session) * u32::try_from(runs).unwrap_or(1) + short;
        // Without a lasting shell, nothing on the host shows that we are connected.
        let plain = if pending.session.keeps_a_shell() { short } else { long };
        pending.renew(Lease { plain, while_connected: long })
    }

    fn limit(&self, session: &Session) -> Duration {
        self.method.benchmark.timeout + session.engine.timeout
    }

    fn run_once(&self, session: &mut Session, activity: &str) -> Result<f64, Stop> {
        stop_if_interrupted(session)?;
        session.announce(activity);
        let Benchmark { parser, timeout, .. } = self.method.benchmark;
        let call = RUNNER.call("kt_benchmark", [&timeout.as_secs().to_string(), &self.command.text]);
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
            self.has_failed.set(true);
            let [why, output] = [why, output.into()].map(|text| self.command.hide_values(text));
            let last = output.lines().rfind(|line| line.contains(char::is_alphanumeric));
            let said = last.map(|line| format!("; its last line was `{:.200}`", line.trim()));
            Stop::Failed(format!("the benchmark failed: {why}{}", said.unwrap_or_default()))
        })
    }
}
