//! Finds the files that `import sysctl` reads, in the order in which a host reads them.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::cli::files::read_text;
use crate::mechanism::shared::persist::SYSCTL_FILE;

/// Each file's name and text. The directories are read as one, in the place of the first.
pub fn read(named: &[PathBuf], notes: &mut Diagnostics) -> Result<Vec<(String, String)>, Diagnostic> {
    let directories = Vec::from_iter(named.iter().filter(|path| path.is_dir()).map(PathBuf::as_path));
    let mut in_directories = in_directories(&directories, notes)?;
    let mut paths = vec![];
    for path in named {
        if path.is_dir() { paths.append(&mut in_directories) } else { paths.push(path.clone()) }
    }
    // Debian's 99-sysctl.conf is a link to sysctl.conf. A file counts at its last place.
    let mut seen = HashSet::new();
    paths.reverse();
    paths.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    paths.iter().rev().map(|path| Ok((path.to_string_lossy().into(), read_text(path)?))).collect()
}

/// By name, and a file masks those of its name in later directories. sysctl.d(5)
fn in_directories(directories: &[&Path], notes: &mut Diagnostics) -> Result<Vec<PathBuf>, Diagnostic> {
    let (mut by_name, mut main_files) = (BTreeMap::<OsString, PathBuf>::new(), vec![]);
    for &directory in directories {
        // In /etc, or in a copy of it, the other .conf files are not sysctl's.
        let (drop_ins, main_file) = (directory.join("sysctl.d"), directory.join("sysctl.conf"));
        let directory = if drop_ins.is_dir() { &drop_ins } else { directory };
        main_files.extend(Some(main_file).filter(|file| drop_ins.is_dir() && file.is_file()));
        let unreadable = |error| Diagnostic::error(format!("cannot read {}: {error}", directory.display()));
        for entry in directory.read_dir().map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.ends_with(".conf") && !name.starts_with('.') {
                by_name.entry(entry.file_name()).or_insert_with(|| entry.path());
            }
        }
    }
    if let Some(first) = directories.first().filter(|_| by_name.is_empty() && main_files.is_empty()) {
        return Err(Diagnostic::error(format!("{} has no file whose name ends in .conf", first.display())));
    }
    let mut paths = vec![];
    for path in by_name.into_values() {
        let why = if path.file_name() == Path::new(SYSCTL_FILE).file_name() {
            "kerntune wrote it from a playbook"
        } else if !path.exists() {
            "it is a link to a file that is not here"
        } else {
            // A link to /dev/null only masks.
            paths.extend(Some(path).filter(|path| path.is_file()));
            continue;
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        notes.push(Diagnostic::warning(format!("left out {name}: {why}")));
    }
    Ok([paths, main_files].concat())
}
