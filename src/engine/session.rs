//! A connection to one host, which can be replaced by a new one.

use std::time::{Duration, Instant};

use super::{Engine, Event};
use crate::engine::transport::{Connection, Error, Finished, Target};
use crate::plan::records::history::History;
use crate::plan::records::journal::Header;
use crate::script::probe::{Probe, Query, Snapshot};
use crate::script::shell::{Script, bytes};

const RETRY_AFTER: Duration = Duration::from_millis(500);

/// How many journals are held in memory at once.
pub const JOURNALS_AT_ONCE: usize = 25;

/// Runs scripts on one host, over a connection that can be replaced.
pub struct Session<'e> {
    pub engine: &'e Engine,
    pub name: &'e str,
    pub target: &'e Target,
    connection: Box<dyn Connection>,
    /// The previous connection, kept open until the new one has run a script: the host judges the lock alive by that
    /// shell's PID.
    replaced: Option<Box<dyn Connection>>,
    /// Its steps repeat dozens of times, so only `-v` shows them.
    pub is_routine: bool,
}

impl<'e> Session<'e> {
    pub fn open(engine: &'e Engine, name: &'e str, target: &'e Target) -> Result<Self, Error> {
        // The target's own timeout ends the wait.
        let connection =
            engine.dialer.connect(target, false, Instant::now() + Duration::from_secs(86_400))?;
        engine.tell(Event::Detail(format!("{name}: {}", target.concealed(&connection.describe()))));
        Ok(Self { engine, name, target, connection, replaced: None, is_routine: false })
    }

    pub fn keeps_a_shell(&self) -> bool {
        self.connection.keeps_a_shell()
    }

    pub fn report(&self, activity: &str) {
        match self.is_routine {
            true => self.engine.tell(Event::Detail(format!("{}: {activity}", self.name))),
            false => self.announce(activity),
        }
    }

    pub fn announce(&self, activity: &str) {
        self.engine.tell(Event::Busy { host: self.name.into(), activity: activity.into() });
    }

    pub fn run(&mut self, script: &Script, limit: Duration) -> Result<Finished, Error> {
        let finished = self.connection.run(&bytes::from_text(&script.text()), Instant::now() + limit);
        self.replaced = None;
        finished.map_err(|error| self.target.concealed_error(error))
    }

    pub fn probe(
        &mut self,
        queries: Vec<Query>,
        snapshot: &mut Snapshot,
        limit: Duration,
    ) -> Result<(), Error> {
        let probe = Probe::new(queries);
        let finished = self.run(&probe.script(), limit)?;
        probe.absorb(&finished.stdout, snapshot).map_err(|why| match finished.stderr.lines().next_back() {
            Some(said) => Error::Lost(format!("{why}: {said}")),
            None => Error::Lost(why),
        })
    }

    /// Reads the journals of `runs` in one round trip. They are large, so callers ask for `JOURNALS_AT_ONCE`.
    pub fn journals(&mut self, runs: &[&str]) -> Result<Vec<Result<Header, String>>, Error> {
        let mut journals = Snapshot::default();
        let queries = runs.iter().map(|id| History::journal_query(id)).collect();
        self.probe(queries, &mut journals, self.engine.timeout)?;
        Ok(runs.iter().map(|id| History::journal(id, &journals)).collect())
    }

    /// Replaces the connection with a new TCP one, trying until `deadline`.
    pub fn reconnect(&mut self, deadline: Instant) -> Result<(), Error> {
        let mut first_error = None;
        loop {
            match self.engine.dialer.connect(self.target, true, deadline) {
                Ok(connection) => {
                    self.replaced = Some(std::mem::replace(&mut self.connection, connection));
                    return Ok(());
                }
                // Report the first error, since the last attempt only says that time ran out.
                Err(error) if Instant::now() + RETRY_AFTER >= deadline => {
                    return Err(first_error.unwrap_or(error));
                }
                Err(error) => drop(first_error.get_or_insert(error)),
            }
            std::thread::sleep(RETRY_AFTER);
        }
    }
}
