//! A directory of snapshots, a file for each host, and one for each kernel's config.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::atomic_file::{Readers, replace_file};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::sharing::RecentResults;
use crate::base::text::{MAX_BYTES, decode_text};
use crate::plan::records::full_snapshot::{self, KernelConfigFile, Label, SnapshotTexts};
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
    static CONFIGS: RecentResults<PathBuf, Result<Arc<str>, String>> = RecentResults::new();
    full_snapshot::parse(&path.to_string_lossy(), &text(path)?, |config| {
        let place = path.with_file_name(config.path());
        let read = || (place.clone(), kernel_config(&place, config).map(Arc::from));
        Ok((*CONFIGS.get(|known| *known == place, read)?).into())
    })
}

fn kernel_config(place: &Path, config: &KernelConfigFile) -> Result<String, String> {
    let text = text(place)?;
    // A checkout may have changed the ends of its lines.
    let versions = [text.replace("\r\n", "\n"), text];
    let whole = versions.into_iter().find(|text| KernelConfigFile::of(text) == *config);
    whole.ok_or_else(|| format!("{} is damaged: its name is not its digest", place.display()))
}

pub fn label(path: &Path) -> Result<Label, String> {
    let file = path.to_string_lossy();
    let quick = Label::parse_start(&file, &String::from_utf8_lossy(&bytes(path, LABEL_BYTES)?));
    quick.map_or_else(|| Label::parse(&file, &text(path)?), Ok)
}

/// The snapshots in a directory, or the one in a file, by host.
pub fn list(place: &Path, warnings: &mut Diagnostics) -> Result<Vec<(Label, PathBuf)>, Diagnostics> {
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
    let mut found = BTreeMap::<String, (Label, PathBuf)>::new();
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
    let configs = found.values().flat_map(|(label, path)| {
        label.kernel_configs.values().map(|config| (path.with_file_name(config.path()), config))
    });
    for (place, config) in BTreeMap::from_iter(configs) {
        if let Err(why) = kernel_config(&place, config) {
            let warning = Diagnostic::warning(format!("a kernel's config is unknown: {why}"));
            warnings
                .push(warning.help("copy the folder `kconfig` along with the snapshots, or take them again"));
        }
    }
    if problems.has_errors() { Err(problems) } else { Ok(found.into_values().collect()) }
}

/// Writes a host's snapshot. It refuses to replace a file that this release cannot read, so as not to lose data.
pub fn write(directory: &Path, label: Label, snapshot: Snapshot) -> Result<PathBuf, String> {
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
    let SnapshotTexts { own, kernel_configs } = full_snapshot::texts(label, snapshot);
    for (config, text) in kernel_configs {
        let place = directory.join(config.path());
        if !std::fs::read(&place).is_ok_and(|old| old == text.as_bytes()) {
            let folder = place.parent().unwrap_or(directory);
            std::fs::create_dir_all(folder)
                .map_err(|error| format!("cannot create {}: {error}", folder.display()))?;
            replace_file(&place, &text, Readers::Anyone)?;
        }
    }
    replace_file(&path, &own, readers)?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checkout(path: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
    }

    fn written_again(path: &Path, directory: &Path) -> PathBuf {
        write(directory, label(path).unwrap(), read(path).unwrap()).unwrap()
    }

    #[test]
    fn a_snapshot_of_format_1_loses_nothing_in_the_newest() {
        for name in ["snapshot.json", "tuned/snapshot.json"] {
            let (old, directory) = (checkout("tests/formats/0.1.0").join(name), tempfile::tempdir().unwrap());
            assert_eq!(read(&written_again(&old, directory.path())), read(&old), "{name}");
        }
    }

    #[test]
    fn the_examples_are_as_they_would_be_written() {
        let (examples, other) = (checkout("examples/site/snapshots"), tempfile::tempdir().unwrap());
        let directory = if std::env::var_os("KERNTUNE_UPDATE").is_some() { &examples } else { other.path() };
        let mut warnings = Diagnostics::default();
        for (label, path) in list(&examples, &mut warnings).unwrap() {
            let again = written_again(&path, directory);
            assert!(text(&again) == text(&path), "{}: run this with KERNTUNE_UPDATE=1", label.host);
        }
        assert_eq!(warnings.render(), "");
    }
}
