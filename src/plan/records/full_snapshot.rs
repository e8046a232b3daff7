//! The file that holds a full snapshot of a host.

use serde::{Deserialize, Serialize};

use super::versioned;
use crate::base::glob::matches_any;
use crate::base::secret;
use crate::script::probe::Snapshot;
use crate::script::step::Step;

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

/// The lines that the planner reads of a file, by how they start. Of any other file, it reads all but comments.
const NEEDED_LINES: [(&str, &[&str]); 3] = [
    ("*/modprobe.d/*", &["options"]),
    ("*/tmpfiles.d/*", &["w"]),
    (
        "*/loader/entries/*",
        &[
            "options",
            "linux",
            "initrd",
            "efi",
            "uki",
            "title",
            "version",
            "id",
            "sort-key",
            "machine-id",
            "devicetree",
            "architecture",
            "grub_",
        ],
    ),
];

pub fn text(label: &Label, mut state: Snapshot) -> String {
    let is_kernel_file = |path: &str| path.starts_with("/proc/sys/") || path.starts_with("/sys/");
    let is_secret = |path: &&String| is_kernel_file(path) && secret::is_secret_key(path);
    for path in Vec::from_iter(state.files.keys().filter(is_secret).cloned()) {
        state.files.remove(&path);
        state.unreadable.insert(path, "it may be a secret, so snapshots leave it out".into());
    }
    for (path, text) in state.files.iter_mut().filter(|(path, _)| !is_kernel_file(path)) {
        if state.private.contains(path) && !path.contains("kerntune") {
            *text = needed_lines(path, text);
        }
        *text = secret::mask(text).into();
    }
    if let Some(copies) = state.outputs.get_mut("ledger copies") {
        copies.text = String::from_iter(copies.text.lines().map(mask_ledger_copy));
    }
    state.outputs.values_mut().for_each(|output| output.text = secret::mask(&output.text).into());
    versioned::pretty(&SnapshotFile { label, state: &state }, FORMAT)
}

/// A journal's step ends in the bracket of its phase, without which it is JSON. Other lines are messages.
fn mask_ledger_copy(line: &str) -> String {
    match line.strip_suffix(']').filter(|step| serde_json::from_str::<Step>(step).is_ok()) {
        Some(step) => format!("{}\n", secret::mask(step)),
        None if line.starts_with('{') => "damaged\n".into(),
        None => secret::mask_recorded(line) + "\n",
    }
}

/// What a snapshot keeps of a file that only root can read.
pub(super) fn needed_lines(path: &str, text: &str) -> String {
    let starts = NEEDED_LINES.iter().find(|(paths, _)| matches_any(paths, path)).map_or(&[""][..], |it| it.1);
    let (mut kept, mut is_continued) = (String::new(), false);
    for line in text.split_inclusive('\n') {
        let words = line.trim_start();
        let is_read = !words.starts_with(['#', ';']) && starts.iter().any(|start| words.starts_with(start));
        if is_read || is_continued {
            kept += line;
            is_continued = line.trim_end().ends_with('\\');
        }
    }
    kept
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
