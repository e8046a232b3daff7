//! A host's state as it was read, before any interpretation.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use serde::Deserialize;

use super::Query;
use crate::base::glob;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::base::text_map::{TextMap, TextSet};

/// The result of reading one value. It keeps "could not be read" apart from "is not there".
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading<T = String> {
    Value(T),
    /// Nothing is there, or nothing sets it.
    Unset,
    /// The host does not have this setting.
    Unsupported,
    Unreadable(Refusal),
}

impl<T> Reading<T> {
    pub fn value(self) -> Option<T> {
        match self {
            Self::Value(value) => Some(value),
            _ => None,
        }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Reading<U> {
        match self {
            Self::Value(value) => Reading::Value(convert(value)),
            Self::Unset => Reading::Unset,
            Self::Unsupported => Reading::Unsupported,
            Self::Unreadable(why) => Reading::Unreadable(why),
        }
    }

    /// `None` if there is no value, and the reason if that is not known.
    pub fn known(self) -> Result<Option<T>, Refusal> {
        match self {
            Self::Unreadable(why) => Err(why),
            other => Ok(other.value()),
        }
    }
}

/// What a command printed on a host, and its exit status.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Output {
    #[serde(default)]
    pub status: i32,
    pub text: String,
}

/// The files and command outputs that were read from one host, and which were asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    /// The patterns that were read. A path that none of them matches is unknown.
    pub read: BTreeSet<String>,
    /// The patterns that were listed, and not read.
    pub listed: BTreeSet<String>,
    /// The probe functions that ran. Their names and arguments are part of the stored format.
    pub called: BTreeSet<String>,
    pub files: TextMap,
    /// Paths that exist and have no contents here: directories, and files that were only listed.
    pub names: TextSet,
    pub links: BTreeMap<String, String>,
    /// Files whose mode lets nobody write.
    pub read_only: TextSet,
    /// Files that have a writable mode, but not for the probing user or on this mount.
    pub refused: TextSet,
    /// Files outside /proc and /sys that not every user can read.
    pub private: BTreeSet<String>,
    /// Why a path, or the paths of a pattern, could not be read.
    pub unreadable: BTreeMap<String, String>,
    pub outputs: BTreeMap<String, Output>,
}

fn is_covered(patterns: &BTreeSet<String>, pattern: &str) -> bool {
    patterns.contains(pattern) || patterns.iter().any(|outer| glob::covers(outer, pattern))
}

impl Snapshot {
    /// A file's exact contents.
    pub fn file(&self, path: &str) -> Reading<&str> {
        if let Some(text) = self.files.get(path) {
            Reading::Value(text)
        } else if let Some(why) = self.why_unknown(path, is_covered(&self.read, path)) {
            Reading::Unreadable(why)
        } else {
            Reading::Unset
        }
    }

    /// A file's contents without the white space around them, if it was read.
    pub fn value(&self, path: &str) -> Option<&str> {
        self.files.get(path).map(str::trim)
    }

    /// True if the path was seen. False also when that is unknown; `paths` tells the two apart.
    pub fn exists(&self, path: &str) -> bool {
        self.files.contains_key(path) || self.names.contains(path) || self.unreadable.contains_key(path)
    }

    /// The paths that match, in the shell's order, or why the list is unknown.
    pub fn paths(&self, pattern: &str) -> Result<Vec<&str>, Refusal> {
        if let Some((path, _)) = self.files.get_key_value(pattern).filter(|_| !glob::is_pattern(pattern)) {
            return Ok(vec![path]);
        }
        let seen = self.seen(pattern);
        let covered = is_covered(&self.read, pattern) || is_covered(&self.listed, pattern);
        match self.why_unknown(pattern, covered) {
            Some(why) if glob::is_pattern(pattern) || seen.is_empty() => Err(why),
            _ => Ok(seen),
        }
    }

    /// The matching paths that were seen, however they were asked for.
    pub fn seen(&self, pattern: &str) -> Vec<&str> {
        let prefix = glob::literal_prefix(pattern);
        let from = (Bound::Included(prefix), Bound::Unbounded);
        let failed = self.unreadable.range::<str, _>(from).map(|(path, _)| path.as_str());
        let failed =
            failed.take_while(|path| path.starts_with(prefix)).filter(|path| !glob::is_pattern(path));
        let all = self.files.keys_starting_with(prefix).chain(self.names.starting_with(prefix)).chain(failed);
        let mut paths = Vec::from_iter(all.filter(|path| glob::matches_path(pattern, path)));
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    /// The target of a symbolic link, as it is written.
    pub fn link(&self, path: &str) -> Option<&str> {
        self.links.get(path).map(String::as_str)
    }

    /// The last component of a link's target: a device's driver, say.
    pub fn link_name(&self, path: &str) -> Option<&str> {
        self.link(path)?.rsplit('/').next()
    }

    /// What `kt_record` stored under `key`.
    pub fn output(&self, key: &str) -> Option<&Output> {
        self.outputs.get(key)
    }

    /// The trimmed output under `key`, if its command succeeded.
    pub fn success(&self, key: &str) -> Option<&str> {
        self.output(key).filter(|output| output.status == 0).map(|output| output.text.trim())
    }

    pub fn answers(&self, query: &Query) -> bool {
        match query {
            Query::Read(pattern) => is_covered(&self.read, pattern),
            Query::List(pattern) => is_covered(&self.read, pattern) || is_covered(&self.listed, pattern),
            Query::Links(pattern) => self.called.contains(&format!("kt_links {pattern}")),
            Query::Call(call) => self.called.contains(&call.to_string()),
        }
    }

    pub fn mark_answered(&mut self, query: &Query) {
        match query {
            Query::Read(pattern) => self.read.insert(pattern.clone()),
            Query::List(pattern) => self.listed.insert(pattern.clone()),
            Query::Links(pattern) => {
                self.listed.insert(pattern.clone());
                self.called.insert(format!("kt_links {pattern}"))
            }
            Query::Call(call) => self.called.insert(call.to_string()),
        };
    }

    fn why_unknown(&self, pattern: &str, covered: bool) -> Option<Refusal> {
        let by_pattern = || self.unreadable.iter().find(|(denied, _)| glob::covers(denied, pattern));
        match self.unreadable.get(pattern).or_else(|| by_pattern().map(|(_, why)| why)) {
            Some(why) => {
                let is_own = why == "Permission denied" && pattern.contains("kerntune");
                let way_out = if is_own { "; add -b" } else { "" };
                Some(
                    ReasonCode::Unreadable
                        .because(format!("cannot read {pattern}: {why}{way_out}"))
                        .caused_by(why),
                )
            }
            None if covered => None,
            None => Some(not_in_snapshot(pattern)),
        }
    }
}

/// The refusal for something that was never asked of the host.
pub fn not_in_snapshot(what: &str) -> Refusal {
    ReasonCode::Unreadable.because(format!("{what} is not in the snapshot")).caused_by("not in the snapshot")
}

#[cfg(any(fuzzing, test))]
impl Snapshot {
    /// A host that has these files and nothing else.
    pub fn of_files<P: Into<String>, T: Into<String>>(files: impl IntoIterator<Item = (P, T)>) -> Self {
        let files: TextMap = files.into_iter().map(|(path, text)| (path.into(), text.into())).collect();
        let parents =
            files.keys().flat_map(|path| path.match_indices('/').map(|(at, _)| path[..at].to_owned()));
        Self {
            read: (1..12).map(|depth| "/*".repeat(depth)).collect(),
            names: parents.collect(),
            files,
            ..Self::default()
        }
    }

    #[cfg(test)]
    pub fn with_output(mut self, key: &str, status: i32, text: &str) -> Self {
        self.outputs.insert(key.into(), Output { status, text: text.into() });
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_named_like_a_pattern_hides_no_other() {
        let snapshot = Snapshot::of_files([("/etc/*.conf", ""), ("/etc/a.conf", "")]);
        assert_eq!(snapshot.paths("/etc/*.conf"), Ok(vec!["/etc/*.conf", "/etc/a.conf"]));
    }
}
