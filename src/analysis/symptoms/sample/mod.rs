//! A sample: two readings of a host's counters, which a snapshot keeps among its outputs.

mod files;
mod lists;
mod load;
mod proc_files;

use std::collections::BTreeMap;

use minijinja::Value;

pub use load::SampleLoad;

use super::record::Gap;
use crate::script::probe::{Output, PROBE, Query, Snapshot};
use crate::script::shell::{Call, Library};

static SAMPLE: Library = Library { source: include_str!("sample.sh"), needs: &[&PROBE] };

/// The output that says why a host could not be sampled.
const FAILURE: &str = "sample failure";

/// One of a sample's two readings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SampleEdge {
    Start,
    End,
}

impl SampleEdge {
    /// The name of an output. It is part of the stored format.
    fn key(self, source: &str) -> String {
        format!("sample {} {source}", if self == Self::Start { "start" } else { "end" })
    }

    /// The files are read last at the start and first at the end, so that they do not count the tools' own work.
    pub fn queries(self) -> Vec<Query> {
        let timed =
            |source, call: Call| Query::Call(SAMPLE.call("kt_sample", [self.key(source)]).around(call));
        let sources = lists::SOURCES.iter().filter(|source| self == Self::End || !source.counters.is_empty());
        let mut queries = Vec::from_iter(sources.map(|source| timed(source.name, source.call(&SAMPLE))));
        let files = timed("files", SAMPLE.call("kt_counter_files", proc_files::PATHS.iter().copied()));
        queries.insert(if self == Self::Start { queries.len() } else { 0 }, files);
        queries
    }
}

/// Notes in a snapshot why it has no sample.
pub fn note_failure(snapshot: &mut Snapshot, why: &str) {
    snapshot.outputs.insert(FAILURE.into(), Output { status: 1, text: why.into() });
}

pub fn failure(snapshot: &Snapshot) -> Option<&str> {
    snapshot.output(FAILURE).map(|output| output.text.as_str())
}

pub fn was_tried(snapshot: &Snapshot) -> bool {
    failure(snapshot).is_some() || snapshot.output(&SampleEdge::End.key("files")).is_some()
}

/// What a source printed at one edge, and the uptime at which it began.
fn timed<'s>(snapshot: &'s Snapshot, edge: SampleEdge, source: &str) -> Result<(f64, &'s str), Gap> {
    let output = snapshot.output(&edge.key(source));
    let text = &output.ok_or_else(|| Gap::Unread(format!("the sample has no {source}")))?.text;
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    let uptime = first.parse().ok().filter(|uptime: &f64| uptime.is_finite());
    Ok((uptime.ok_or_else(|| Gap::Unread(format!("cannot read /proc/uptime: {first}")))?, rest))
}

/// What a source printed at both edges, and the seconds between them.
fn both_edges<'s>(snapshot: &'s Snapshot, source: &str) -> Result<(f64, &'s str, &'s str), Gap> {
    let (began, start) = timed(snapshot, SampleEdge::Start, source)?;
    let (ended, end) = timed(snapshot, SampleEdge::End, source)?;
    match (100.0 * (ended - began)).round() / 100.0 {
        seconds if seconds > 0.0 && seconds.is_finite() => Ok((seconds, start, end)),
        _ => Err(Gap::Unread("the host's uptime did not rise during the sample".into())),
    }
}

/// The change of every counter during a sample, under the names that symptoms use.
pub struct CounterSample {
    pub load: SampleLoad,
    pub names: BTreeMap<String, Value>,
}

impl CounterSample {
    pub fn of(snapshot: &Snapshot) -> Result<Self, String> {
        if let Some(why) = failure(snapshot) {
            return Err(why.into());
        } else if !was_tried(snapshot) {
            return Err("its snapshot has no sample; `kerntune snapshot --sample` keeps one".into());
        }
        let (seconds, start, end) = both_edges(snapshot, "files").map_err(Gap::into_reason)?;
        let files = files::CounterFiles::new(start, end, seconds);
        if files.spans_a_reboot() {
            return Err("the host rebooted during the sample".into());
        }
        let start = snapshot.outputs.range(SampleEdge::Start.key("")..SampleEdge::Start.key("~"));
        let load = SampleLoad::of(&files, seconds, start.map(|(_, output)| output.text.len()).sum());
        let tables = files.tables().into_iter().chain(lists::all(snapshot));
        let tables = tables.map(|(name, table)| (name, table.unwrap_or_else(Value::from)));
        let names = tables.chain([("seconds", seconds.into())]).map(|(name, value)| (name.into(), value));
        Ok(Self { load, names: names.collect() })
    }

    /// Every name that a sample gives a symptom.
    pub fn known_names() -> Vec<&'static str> {
        let files = files::CounterFiles::new("", "", 0.0).tables();
        let tables = files.into_iter().chain(lists::all(&Snapshot::default()));
        tables.map(|(name, _)| name).chain(["seconds"]).collect()
    }
}
