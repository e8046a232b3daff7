//! The faults that have been injected, kept so that a campaign can be resumed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::draw::{Action, Kind};

/// How a host came out of a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fate {
    Old,
    New,
    /// A rollback listed what it could not restore, and repeating it made the host new.
    Repeated,
    Failed,
}

impl Fate {
    pub const ALL: [Self; 4] = [Self::Old, Self::New, Self::Repeated, Self::Failed];
}

/// One line of the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub number: usize,
    pub action: Action,
    pub kind: Kind,
    pub mechanisms: Vec<String>,
    pub fate: Fate,
}

/// A directory with `log`, and a file for each fault that has failed.
pub struct Log(pub PathBuf);

impl Log {
    /// The latest entry of each fault. A line that was cut off is passed over.
    pub fn read(&self) -> BTreeMap<usize, Entry> {
        let text = fs::read_to_string(self.0.join("log")).unwrap_or_default();
        let entries = text.lines().filter_map(|line| serde_json::from_str::<Entry>(line).ok());
        entries.map(|entry| (entry.number, entry)).collect()
    }

    pub fn append(&self, entry: &Entry, failure: Option<&str>) {
        fs::create_dir_all(&self.0).unwrap();
        let details = self.0.join(format!("{}.txt", entry.number));
        match failure {
            Some(text) => fs::write(details, text).unwrap(),
            None => drop(fs::remove_file(details)),
        }
        // The line break comes first, to end a line that was cut off.
        let line = format!("\n{}", serde_json::to_string(entry).unwrap());
        let mut file = File::options().create(true).append(true).open(self.0.join("log")).unwrap();
        file.write_all(line.as_bytes()).unwrap();
    }
}

#[test]
fn the_latest_entry_counts_and_a_torn_line_loses_no_other() {
    let directory = crate::support::Sandbox::with(&[("log", "{\"number\":3,\"act")]);
    let log = Log(directory.root().into());
    let entry =
        |number, fate| Entry { number, action: Action::Apply, kind: Kind::CutLink, mechanisms: vec![], fate };
    log.append(&entry(1, Fate::New), None);
    log.append(&entry(2, Fate::Failed), Some("why"));
    assert_eq!(directory.read("2.txt"), "why");
    log.append(&entry(2, Fate::Old), None);
    assert_eq!(Vec::from_iter(log.read().into_values()), [entry(1, Fate::New), entry(2, Fate::Old)]);
    assert!(!directory.path("2.txt").exists());
}
