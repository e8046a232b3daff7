//! A directory of snapshots, a file for each host.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::base::atomic_file::{Readers, replace_file};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::text::{MAX_BYTES, decode_text};
use crate::plan::records::full_snapshot::{self, Label};
use crate::script::probe::Snapshot;

const MOST_BYTES: u64 = MAX_BYTES as u64;
const LABEL_BYTES: u64 = 8 << 10;

fn bytes(path: &Path, most: u64) -> Result<Vec<u8>, String> {
    let cannot = |error| format!("cannot read {}: {error}", path.display());
    let file = std::fs::File::open(path).map_err(cannot)?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    if size > MOST_BYTES {
        return Err(format!("{} is larger than a snapshot may be, {} MiB", path.display(), MOST_BYTES >> 20));
    }
    let mut bytes = Vec::with_capacity(usize::try_from(size.min(most)).unwrap_or(0) + 1);
    file.take(most).read_to_end(&mut bytes).map_err(cannot)?;
    Ok(bytes)
}

fn text(path: &Path) -> Result<String, String> {
    match bytes(path, MOST_BYTES)? {
        bytes if bytes.starts_with(b"{\n") => {
            String::from_utf8(bytes).map_err(|_| format!("{} is damaged: it is not UTF-8", path.display()))
        }
        bytes => decode_text(&path.to_string_lossy(), &bytes)
            .map_err(|error| format!("{}: {}", path.display(), error.message)),
    }
}

pub fn read(path: &Path) -> Result<Snapshot, String> {
    full_snapshot::parse(&path.to_string_lossy(), &text(path)?)
}

pub fn label(path: &Path) -> Result<Label, String> {
    let file = path.to_string_lossy();
    let quick = Label::parse_start(&file, &String::from_utf8_lossy(&bytes(path, LABEL_BYTES)?));
    quick.map_or_else(|| Label::parse(&file, &text(path)?), Ok)
}

/// The snapshots in a directory, or the one in a file, by host.
pub fn list(place: &Path) -> Result<Vec<(Label, PathBuf)>, Diagnostics> {
    let mut paths = vec![place.to_owned()];
    if !place.is_file() {
        let entries = std::fs::read_dir(place)
            .map_err(|error| Diagnostic::error(format!("cannot read {}: {error}", place.display())))?;
        let is_snapshot = |path: &PathBuf| {
            path.extension().is_some_and(|end| end == "json")
                && !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        paths = entries.filter_map(|entry| Some(entry.ok()?.path())).filter(is_snapshot).collect();
        paths.sort();
    }
    let mut problems = Diagnostics::default();
    let mut found = std::collections::BTreeMap::<String, (Label, PathBuf)>::new();
    for path in paths {
        match label(&path) {
            Err(why) => problems.push(Diagnostic::error(why)),
            Ok(label) => {
                if let Some((twin, other)) = found.insert(label.host.clone(), (label, path.clone())) {
                    let message = format!(
                        "{} and {} are both snapshots of {}",
                        other.display(),
                        path.display(),
                        twin.host
                    );
                    problems.push(
                        Diagnostic::error(message).help("keep one, or change the `host` in one of them"),
                    );
                }
            }
        }
    }
    if found.is_empty() && !problems.has_errors() {
        problems.push(
            Diagnostic::error(format!("{} holds no snapshot", place.display()))
                .help("`kerntune snapshot --out DIR` takes them"),
        );
    }
    if problems.has_errors() { Err(problems) } else { Ok(found.into_values().collect()) }
}

/// Writes a host's snapshot. It refuses to replace a file that this release cannot read, so as not to lose data.
pub fn write(directory: &Path, label: &Label, snapshot: Snapshot) -> Result<PathBuf, String> {
    let escape = |byte: u8| match byte {
        b'-' | b'_' | b'.' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02x}"),
    };
    let name: String = label.host.bytes().map(escape).collect();
    let path = directory
        .join(format!("{}.json", name.strip_prefix('.').map_or(name.clone(), |rest| format!("%2e{rest}"))));
    if path.exists() {
        read(&path).map_err(|why| format!("{why}. It is left as it is"))?;
    }
    let readers = if snapshot.private.is_empty() { Readers::Anyone } else { Readers::Owner };
    replace_file(&path, &full_snapshot::text(label, snapshot), readers)?;
    Ok(path)
}
