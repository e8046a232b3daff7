//! What to read from a host, and what was read.

mod decode;
mod snapshot;

use indexmap::IndexSet;

pub use decode::decode;
pub use snapshot::{Output, Reading, Snapshot, not_in_snapshot};

use crate::script::shell::{Call, Library, Script};

/// Libraries with probe functions need this one, for `kt_record`.
pub static PROBE: Library = Library { source: include_str!("probe.sh"), needs: &[] };

/// One thing to ask a host. Paths are absolute shell patterns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// The contents and modes of the matching files.
    Read(String),
    /// Which paths match.
    List(String),
    /// Which paths match, and the targets of those that are symbolic links.
    Links(String),
    /// A probe function, which reports through `kt_record`, `kt_read`, `kt_list` or `kt_links`.
    Call(Call),
}

impl Query {
    pub fn read(pattern: impl Into<String>) -> Self {
        Self::Read(pattern.into())
    }

    pub fn list(pattern: impl Into<String>) -> Self {
        Self::List(pattern.into())
    }

    pub fn links(pattern: impl Into<String>) -> Self {
        Self::Links(pattern.into())
    }
}

/// A batch of queries: one round trip.
pub struct Probe {
    queries: IndexSet<Query>,
    mark: String,
}

impl Probe {
    pub fn new(queries: impl IntoIterator<Item = Query>) -> Self {
        Self { queries: queries.into_iter().collect(), mark: format!("@kt{:016x}", fastrand::u64(..)) }
    }

    pub fn script(&self) -> Script {
        let (mut reads, mut lists, mut links, mut calls) = (vec![], vec![], vec![], vec![]);
        for query in &self.queries {
            match query {
                Query::Read(pattern) => reads.push(pattern),
                Query::List(pattern) => lists.push(pattern),
                Query::Links(pattern) => links.push(pattern),
                Query::Call(call) => calls.push(call.clone()),
            }
        }
        let mut script = Script::default();
        script.push(PROBE.call("kt_probe_begin", [&self.mark]));
        let batches = [("kt_list", lists), ("kt_links", links), ("kt_read", reads)];
        for (function, patterns) in batches.into_iter().filter(|(_, patterns)| !patterns.is_empty()) {
            script.push(PROBE.call(function, patterns));
        }
        script.extend(calls);
        script.push(PROBE.call_bare("kt_probe_end"));
        script
    }

    /// Adds what the script printed to `snapshot`.
    pub fn absorb(&self, stdout: &[u8], snapshot: &mut Snapshot) -> Result<(), String> {
        decode(&crate::script::shell::bytes::to_text(stdout), &self.mark, snapshot)?;
        self.queries.iter().for_each(|query| snapshot.mark_answered(query));
        Ok(())
    }
}
