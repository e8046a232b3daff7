//! Directories of drop-ins, as systemd and kmod read them.

use std::collections::BTreeMap;

use crate::base::refusal::Refusal;
use crate::script::probe::{Query, Snapshot};

/// In order of priority. /run is left out: it will be empty at the next boot.
const ROOTS: [&str; 4] = ["/etc", "/usr/local/lib", "/usr/lib", "/lib"];

pub fn name(path: &str) -> &str {
    &path[path.bytes().rposition(|byte| byte == b'/').map_or(0, |at| at + 1)..]
}

/// `pattern` is below each root: `sysctl.d/*.conf`.
pub fn queries(pattern: &str) -> Vec<Query> {
    ROOTS.iter().map(|root| Query::Read(format!("{root}/{pattern}"))).collect()
}

/// The files in force, by name across all roots. A file masks those of its name below it.
pub fn read<'s>(pattern: &str, snapshot: &'s Snapshot) -> Result<Vec<(&'s str, &'s str)>, Refusal> {
    let mut by_name = BTreeMap::new();
    for root in ROOTS {
        for path in snapshot.paths(&format!("{root}/{pattern}"))? {
            by_name.entry(name(path)).or_insert(path);
        }
    }
    by_name.into_values().map(|path| Ok((path, snapshot.file(path).known()?.unwrap_or_default()))).collect()
}

/// The lines that are neither empty nor comments.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', ';']))
}

/// The section, key and value of each assignment in an INI file.
pub fn ini(text: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    let mut section = "";
    lines(text).filter_map(move |line| {
        if let Some(header) = line.trim_start_matches('\u{feff}').strip_prefix('[') {
            section = header.split(']').next().unwrap_or(header);
            return None;
        }
        line.split_once('=').map(|(key, value)| (section, key.trim(), value.trim()))
    })
}
