//! Samples the counters of a whole fleet, and waits for the sample's length only once.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::{Access, Engine, HostReader, Machine, lock};
use crate::analysis::symptoms::sample::{self, SampleEdge};
use crate::base::refusal::Refusal;
use crate::script::probe::Snapshot;

/// A connection is not left silent for longer than this, since a firewall may forget it.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
/// The time that a reading's tools may take, on top of the engine's timeout.
const TOOL_TIME: Duration = Duration::from_secs(100);

/// A host's first reading and when it ended, or why there is none.
type FirstReading = Result<(Snapshot, Instant), String>;

/// How far a sample has come that takes two logins.
enum SampleStage {
    Waiting,
    /// The error says why the host could not be reached.
    Begun(Box<Result<FirstReading, Refusal>>),
    Taken,
}

/// Opens hosts for reading, each with a sample in its snapshot.
pub struct Sampler<'e> {
    engine: &'e Engine,
    length: Duration,
    machines: &'e [Machine],
    /// By host. Empty if each host keeps its connection through its sample.
    stages: HashMap<&'e str, Mutex<SampleStage>>,
    /// The first of `machines` that no worker has looked ahead to.
    next: AtomicUsize,
}

impl<'e> Sampler<'e> {
    /// In a fleet that is larger than the pool of workers, each reading has a login of its own. A `length` of zero takes
    /// no samples.
    pub fn begin(engine: &'e Engine, machines: &'e [Machine], length: Duration) -> Self {
        let live = || machines.iter().filter(|machine| matches!(machine.access, Access::Live(_)));
        let logs_in_twice = !length.is_zero() && (live().count() > engine.forks || length > LONGEST_SILENCE);
        let waiting = |machine: &'e Machine| (machine.host.name.as_str(), Mutex::new(SampleStage::Waiting));
        let stages = live().filter(|_| logs_in_twice).map(waiting).collect();
        Self { engine, length, machines, stages, next: AtomicUsize::new(0) }
    }

    /// The sample ends before anything else is read, so that it does not count kerntune's own work. A host whose
    /// sample fails can still be read.
    pub fn open(&self, machine: &'e Machine) -> Result<HostReader<'e>, Refusal> {
        let open = || HostReader::open(self.engine, machine);
        if self.length.is_zero() || !matches!(machine.access, Access::Live(_)) {
            return open();
        }
        let begun =
            self.stages.get(machine.host.name.as_str()).and_then(|stage| self.take_first(machine, stage));
        let begun = begun.transpose()?.inspect(|first| self.look_ahead_after(first));
        let mut reader = open()?;
        let first = begun.unwrap_or_else(|| first_reading(&mut reader));
        std::thread::sleep(self.time_left(&first));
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

    fn take_first(
        &self,
        machine: &'e Machine,
        stage: &Mutex<SampleStage>,
    ) -> Option<Result<FirstReading, Refusal>> {
        let mut stage = lock(stage);
        self.begin_if_waiting(machine, &mut stage);
        match std::mem::replace(&mut *stage, SampleStage::Taken) {
            SampleStage::Begun(first) => Some(*first),
            SampleStage::Waiting | SampleStage::Taken => None,
        }
    }

    fn begin_if_waiting(&self, machine: &'e Machine, stage: &mut SampleStage) {
        if matches!(stage, SampleStage::Waiting) {
            let first = HostReader::open(self.engine, machine).map(|mut reader| first_reading(&mut reader));
            *stage = SampleStage::Begun(first.into());
        }
    }

    /// Spends the time of one host's sample on beginning those of later hosts. Looking no further ahead keeps samples
    /// near their length, and few first readings in memory.
    fn look_ahead_after(&self, first: &FirstReading) {
        while !self.time_left(first).is_zero()
            && let Some(later) = self.machines.get(self.next.fetch_add(1, Ordering::Relaxed))
        {
            // A stage that is locked has a worker already.
            if let Some(Ok(mut stage)) = self.stages.get(later.host.name.as_str()).map(Mutex::try_lock) {
                self.begin_if_waiting(later, &mut stage);
            }
        }
        std::thread::sleep(self.time_left(first));
    }

    fn time_left(&self, first: &FirstReading) -> Duration {
        first.as_ref().map_or(Duration::ZERO, |(_, ended)| self.length.saturating_sub(ended.elapsed()))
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
