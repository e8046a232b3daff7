//! Lists files in the order in which Ansible reads them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::text::unreadable;
use crate::base::diagnostic::Diagnostics;

/// The names in a directory, sorted, without hidden files.
pub fn names_in(directory: &Path, problems: &mut Diagnostics) -> BTreeSet<String> {
    let name = |entry: std::io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
    let names = fs::read_dir(Path::new(".").join(directory)).and_then(|entries| entries.map(name).collect());
    let mut names: BTreeSet<String> = names.unwrap_or_else(|error| {
        problems.push(unreadable(directory, error));
        BTreeSet::new()
    });
    names.retain(|name| !name.starts_with('.'));
    names
}

/// The files under `path`, depth first and by name. `above` holds the directories on the way here, to catch a
/// link back to one.
pub fn files_under(
    path: &Path,
    is_read: &impl Fn(&str, &Path) -> bool,
    above: &mut Vec<PathBuf>,
    problems: &mut Diagnostics,
) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if above.contains(&real) {
        problems.push(unreadable(path, "it links back to a directory that it is in"));
        return vec![];
    }
    above.push(real);
    let mut files = vec![];
    for name in names_in(path, problems) {
        let entry = path.join(&name);
        if is_read(&name, &entry) {
            files.extend(files_under(&entry, is_read, above, problems));
        }
    }
    above.pop();
    files
}
