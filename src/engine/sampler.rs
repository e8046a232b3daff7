//! Samples the counters of a whole fleet, and waits for the sample's length only once.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{Access, Engine, HostReader, Machine};
use crate::analysis::symptoms::sample::{self, SampleEdge};
use crate::base::refusal::Refusal;
use crate::script::probe::Snapshot;

/// A connection is not left silent for longer than this, since a firewall may forget it.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
/// The time that a reading's tools may take, on top of the engine's timeout.
const TOOL_TIME: Duration = Duration::from_secs(100);

/// A host's first reading and when it ended, or why there is none.
type FirstReading = Result<(Snapshot, Instant), String>;

/// Opens hosts for reading, each with a sample in its snapshot.
pub struct Sampler<'e> {
    engine: &'e Engine,
    length: Duration,
    /// The first readings that were taken ahead, or why a host could not be reached.
    begun: Mutex<HashMap<&'e str, Result<FirstReading, Refusal>>>,
}

impl<'e> Sampler<'e> {
    /// A fleet that is larger than the pool of workers gets all its first readings now, at the cost of a second login.
    /// A `length` of zero takes no samples.
    pub fn begin(engine: &'e Engine, machines: &'e [Machine], length: Duration) -> Self {
        let live = machines.iter().filter(|machine| matches!(machine.access, Access::Live(_))).count();
        let mut begun = vec![];
        if !length.is_zero() && live > 0 && (live > engine.forks || length > LONGEST_SILENCE) {
            begun = engine.read_all(machines, |machine| {
                let first = HostReader::open(engine, machine).map(|mut reader| first_reading(&mut reader));
                (machine.host.name.as_str(), first)
            });
        }
        Self { engine, length, begun: Mutex::new(begun.into_iter().collect()) }
    }

    /// The sample ends before anything else is read, so that it does not count kerntune's own work. A host whose
    /// sample fails can still be read.
    pub fn open(&self, machine: &'e Machine) -> Result<HostReader<'e>, Refusal> {
        let open = || HostReader::open(self.engine, machine);
        if self.length.is_zero() || !matches!(machine.access, Access::Live(_)) {
            return open();
        }
        let begun =
            self.begun.lock().unwrap_or_else(PoisonError::into_inner).remove(machine.host.name.as_str());
        let begun = begun.transpose()?.inspect(|first| self.wait_after(first));
        let mut reader = open()?;
        let first = begun.unwrap_or_else(|| first_reading(&mut reader));
        self.wait_after(&first);
        match first.and_then(|(snapshot, _)| read(&mut reader, SampleEdge::End, snapshot)) {
            Ok(sample) => reader.snapshot.outputs.extend(sample.outputs),
            Err(why) => {
                drop(reader);
                reader = open()?;
                sample::note_failure(&mut reader.snapshot, &why);
            }
        }
        Ok(reader)
    }

    fn wait_after(&self, first: &FirstReading) {
        if let Ok((_, ended)) = first {
            std::thread::sleep(self.length.saturating_sub(ended.elapsed()));
        }
    }
}

fn first_reading(reader: &mut HostReader) -> FirstReading {
    read(reader, SampleEdge::Start, Snapshot::default()).map(|snapshot| (snapshot, Instant::now()))
}

fn read(reader: &mut HostReader, edge: SampleEdge, mut sample: Snapshot) -> Result<Snapshot, String> {
    if let Some(session) = &mut reader.session {
        let limit = session.engine.timeout + TOOL_TIME;
        session.probe(edge.queries(), &mut sample, limit).map_err(|error| Refusal::from(error).message)?;
    }
    Ok(Snapshot { outputs: sample.outputs, ..Snapshot::default() })
}
