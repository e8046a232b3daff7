//! Lets the hosts of a wave wait together before any of them keeps its change.
//!
//! Their runs stay pending meanwhile, so a host that the change cuts off only later still reverts by itself.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::pending::Stop;

const POLL_EVERY: Duration = Duration::from_millis(100);

/// The soak of one wave. Each of its hosts has a thread of its own.
pub struct Soak {
    time: Duration,
    state: Mutex<SoakState>,
}

struct SoakState {
    /// How many more hosts may be worked on now. A host that waits takes no fork.
    free_forks: usize,
    /// The hosts that have neither made their change nor given up.
    changing: usize,
    /// The hosts that have neither been checked nor given up.
    unchecked: usize,
    ends: Option<Instant>,
    /// The first host that failed its check.
    failed: Option<String>,
}

/// One host's part in a soak. Dropping it lets the others go on without that host.
pub struct Participant<'s> {
    soak: &'s Soak,
    has_fork: Cell<bool>,
    has_changed: Cell<bool>,
    is_checked: Cell<bool>,
}

/// The host's side of a soak.
pub trait Soaked {
    fn name(&self) -> &str;
    fn is_interrupted(&self) -> bool;
    /// Keeps the host from reverting for `wait` and a margin. Called at every poll, with no `wait`, while the host
    /// waits for others.
    fn hold(&mut self, wait: Duration) -> Result<(), Stop>;
    /// Logs in afresh, and runs `health`.
    fn check(&mut self) -> Result<(), Stop>;
}

impl Soak {
    pub fn new(time: Duration, hosts: usize, forks: usize) -> Self {
        let state =
            SoakState { free_forks: forks, changing: hosts, unchecked: hosts, ends: None, failed: None };
        Self { time, state: Mutex::new(state) }
    }

    fn state(&self) -> MutexGuard<'_, SoakState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_failed(&self) -> bool {
        self.state().failed.is_some()
    }

    /// Waits for a fork. Every host of the wave must join.
    pub fn join(&self) -> Participant<'_> {
        let [has_fork, has_changed, is_checked] = Default::default();
        let participant = Participant { soak: self, has_fork, has_changed, is_checked };
        while !participant.take_fork() {
            std::thread::sleep(POLL_EVERY);
        }
        participant
    }
}

impl Participant<'_> {
    /// Waits out the soak, and fails if any host of the wave fails its check.
    pub fn soak(&self, host: &mut impl Soaked) -> Result<(), Stop> {
        let checked = self.wait_and_check(host);
        if checked.is_err() && !host.is_interrupted() {
            self.soak.state().failed.get_or_insert_with(|| host.name().into());
        }
        self.leave();
        checked?;
        self.wait(host, || self.soak.state().unchecked == 0)?;
        self.wait(host, || self.take_fork())
    }

    fn wait_and_check(&self, host: &mut impl Soaked) -> Result<(), Stop> {
        self.free_fork();
        self.end_changing();
        self.wait(host, || self.soak.state().ends.is_some())?;
        let ends = self.soak.state().ends.unwrap_or_else(Instant::now);
        // No traffic may flow meanwhile, since it could keep a route or a neighbour alive that the change lets expire.
        host.hold(ends.saturating_duration_since(Instant::now()))?;
        while Instant::now() < ends {
            self.stop_if_over(host)?;
            std::thread::sleep(POLL_EVERY);
        }
        self.wait(host, || self.take_fork())?;
        host.check().map_err(|stop| match stop {
            Stop::Failed(why) => Stop::Failed(format!("after the soak, {why}")),
            other => other,
        })
    }

    fn wait(&self, host: &mut impl Soaked, is_over: impl Fn() -> bool) -> Result<(), Stop> {
        while !is_over() {
            self.stop_if_over(host)?;
            host.hold(Duration::ZERO)?;
            std::thread::sleep(POLL_EVERY);
        }
        self.stop_if_over(host)
    }

    fn stop_if_over(&self, host: &impl Soaked) -> Result<(), Stop> {
        match &self.soak.state().failed {
            Some(other) => {
                Err(Stop::Failed(format!("its wave is taken back, since {other} failed the soak")))
            }
            None if host.is_interrupted() => {
                Err(Stop::Failed("the run was interrupted during the soak".into()))
            }
            None => Ok(()),
        }
    }

    fn take_fork(&self) -> bool {
        let mut state = self.soak.state();
        self.has_fork.set(state.free_forks > 0);
        state.free_forks -= usize::from(self.has_fork.get());
        self.has_fork.get()
    }

    fn free_fork(&self) {
        self.soak.state().free_forks += usize::from(self.has_fork.take());
    }

    fn end_changing(&self) {
        let mut state = self.soak.state();
        state.changing -= usize::from(!self.has_changed.replace(true));
        if state.changing == 0 {
            state.ends.get_or_insert_with(|| Instant::now() + self.soak.time);
        }
    }

    fn leave(&self) {
        self.free_fork();
        self.end_changing();
        self.soak.state().unchecked -= usize::from(!self.is_checked.replace(true));
    }
}

impl Drop for Participant<'_> {
    fn drop(&mut self) {
        self.leave();
    }
}
