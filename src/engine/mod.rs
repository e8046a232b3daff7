//! Everything that touches hosts: reading them in parallel, and carrying plans out.

pub mod benchmark;
mod canary_hold;
mod converge;
mod drain;
mod findings;
mod hooks;
mod host_run;
mod live_stage;
mod pending;
pub mod planning;
mod pruning;
mod reader;
mod reboot;
pub mod rollout;
mod sampler;
mod session;
pub mod snapshot_files;
mod soak;
mod soaked;
pub mod transport;
mod trial;
mod unattended;
mod undo_check;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use hooks::{Command, Hooks};
pub use reader::HostReader;
pub use sampler::Sampler;

use crate::base::refusal::Refusal;
use crate::engine::transport::{Dialer, Options, Target};
use crate::inventory;

/// A host, and where its state comes from.
pub struct Machine {
    pub host: inventory::Host,
    pub access: Access,
}

/// Where a host's state is read from.
pub enum Access {
    Live(Box<Target>),
    Snapshot(PathBuf),
    /// Why the host cannot be read at all.
    Missing(Refusal),
}

/// Progress that a worker sends to the one thread which owns the terminal.
pub enum Event {
    /// Work on this many hosts begins.
    Begin {
        title: &'static str,
        hosts: usize,
    },
    /// A host is now doing this.
    Busy {
        host: String,
        activity: String,
    },
    /// A host is done, and how it ended if that is worth telling.
    Done {
        host: String,
        ending: Option<String>,
        has_failed: bool,
    },
    Say(String),
    /// Said only under `-v`.
    Detail(String),
    /// Clears the terminal, and answers once it is free.
    ClearProgress(Sender<()>),
}

/// What all workers of a command share.
pub struct Engine {
    dialer: Dialer,
    forks: usize,
    /// For connecting, and for each read.
    timeout: Duration,
    events: Sender<Event>,
    /// The hosts that are being read, and have given no answer.
    unanswered: Mutex<HashSet<String>>,
    /// Set by Ctrl-C: no more hosts start.
    pub interrupted: Arc<AtomicBool>,
}

impl Engine {
    pub fn new(options: &Options, forks: usize, events: Sender<Event>) -> Self {
        let dialer = Dialer::new(options);
        // Each worker may need three connections: its own, one to confirm a change, and one kept from planning.
        let forks = forks.min(dialer.max_connections() / 3).max(1);
        let (unanswered, interrupted) = Default::default();
        Self { dialer, forks, timeout: options.connect_timeout, events, unanswered, interrupted }
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    pub fn events(&self) -> Sender<Event> {
        self.events.clone()
    }

    pub fn tell(&self, event: Event) {
        let _ = self.events.send(event);
    }

    /// Waits until no progress is on the terminal.
    pub fn clear_progress(&self) {
        let (done, wait) = std::sync::mpsc::channel();
        self.tell(Event::ClearProgress(done));
        let _ = wait.recv();
    }

    /// Has the progress line count this host as failed.
    fn note_unanswered(&self, host: &str) {
        lock(&self.unanswered).insert(host.into());
    }

    /// Does `work` for every machine, behind a progress bar. The results keep the machines' order.
    pub fn read_all<'m, T: Send>(
        &self,
        machines: &'m [Machine],
        work: impl Fn(&'m Machine) -> T + Sync,
    ) -> Vec<T> {
        self.read_all_as("Reading", machines, work)
    }

    /// The same, under a `title` that tells it from a command's other reading.
    pub fn read_all_as<'m, T: Send>(
        &self,
        title: &'static str,
        machines: &'m [Machine],
        work: impl Fn(&'m Machine) -> T + Sync,
    ) -> Vec<T> {
        let is_offline = !machines.iter().any(|machine| matches!(machine.access, Access::Live(_)));
        let threads =
            if is_offline { std::thread::available_parallelism().map_or(1, usize::from) } else { self.forks };
        lock(&self.unanswered).clear();
        self.tell(Event::Begin { title, hosts: machines.len() });
        let results = parallel(machines.iter().collect(), threads, |machine| {
            let result = work(machine);
            let has_failed = lock(&self.unanswered).remove(&machine.host.name);
            self.tell(Event::Done { host: machine.host.name.clone(), ending: None, has_failed });
            result
        });
        self.clear_progress();
        results
    }
}

/// Runs `work` on a pool of threads. Items are handed out one by one and in order, so that a slow one holds up no other.
fn parallel<I: Send, T: Send>(items: Vec<I>, threads: usize, work: impl Fn(I) -> T + Sync) -> Vec<T> {
    let mut results = Vec::from_iter(items.iter().map(|_| None));
    let threads = threads.min(items.len());
    let queue = Mutex::new(items.into_iter().zip(&mut results));
    let worker = || {
        for (item, result) in std::iter::from_fn(|| lock(&queue).next()) {
            *result = Some(work(item));
        }
    };
    std::thread::scope(|scope| {
        // If the system allows no more threads, fewer do the work.
        (1..threads).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, worker)));
        worker();
    });
    results.into_iter().map_while(|result| result).collect()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
