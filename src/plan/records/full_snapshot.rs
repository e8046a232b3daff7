//! The file that holds a full snapshot of a host.

use serde::{Deserialize, Serialize};

use super::versioned;
use crate::mechanism::kernel_file::is_secret;
use crate::script::probe::Snapshot;

const FORMAT: u32 = 1;

/// The head of a snapshot's file, which says what host it is of.
#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    pub host: String,
    pub groups: Vec<String>,
    /// Every group of the inventory, so that a pattern can name one that has no snapshot.
    #[serde(default)]
    pub known_groups: Vec<String>,
    /// RFC 3339
    #[serde(default)]
    pub taken: String,
    /// Says how, if the snapshot was edited after it was taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited: Option<String>,
}

#[derive(Serialize)]
struct SnapshotFile<'a> {
    #[serde(flatten)]
    label: &'a Label,
    state: &'a Snapshot,
}

#[derive(Deserialize)]
struct SnapshotBody {
    state: Snapshot,
}

pub fn text(label: &Label, mut state: Snapshot) -> String {
    for path in state.files.keys().filter(|path| is_secret(path)).cloned().collect::<Vec<_>>() {
        state.files.remove(&path);
        state.unreadable.insert(path, "it may be a secret, so snapshots leave it out".into());
    }
    versioned::pretty(&SnapshotFile { label, state: &state }, FORMAT)
}

pub fn parse(file: &str, text: &str) -> Result<Snapshot, String> {
    versioned::parse(file, text, FORMAT).map(|SnapshotBody { state }| state)
}

impl Label {
    pub fn parse(file: &str, text: &str) -> Result<Self, String> {
        versioned::parse(file, text, FORMAT)
    }

    /// Parses only the start of a file, so that choosing among thousands of hosts reads little.
    pub fn parse_start(file: &str, start: &str) -> Option<Self> {
        let (label, _) = start.split_once(",\n  \"state\": {")?;
        Self::parse(file, &format!("{label}}}")).ok()
    }
}
