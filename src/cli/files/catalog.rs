//! A site's own catalog entries.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{load_playbook, read_text};
use crate::analysis::audit::CatalogEntry;
use crate::analysis::symptoms::Symptom;
use crate::base::diagnostic::{Diagnostic, Diagnostics};

/// The folder of a catalog that holds its symptoms.
const SYMPTOMS: &str = "symptoms";

/// Each playbook directly in one of `places`, once. A place may also be one file.
pub fn load(places: &[PathBuf], diagnostics: &mut Diagnostics) -> Vec<CatalogEntry> {
    let mut seen = BTreeSet::new();
    let mut entries = vec![];
    for place in places {
        for path in playbooks_in(place).map_err(|error| diagnostics.push(error)).unwrap_or_default() {
            if seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
                let include = path.to_string_lossy().into_owned();
                entries.extend(
                    load_playbook(&path, diagnostics).map(|playbook| CatalogEntry { include, playbook }),
                );
            }
        }
    }
    entries
}

/// The symptoms of the catalogs in `places`, once each.
pub fn load_symptoms(places: &[PathBuf], diagnostics: &mut Diagnostics) -> Vec<Symptom> {
    let mut seen = BTreeSet::new();
    let mut symptoms = vec![];
    for folder in places.iter().map(|place| place.join(SYMPTOMS)).filter(|folder| folder.is_dir()) {
        for path in playbooks_in(&folder).map_err(|error| diagnostics.push(error)).unwrap_or_default() {
            if seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
                let text = read_text(&path).map_err(Diagnostics::from);
                let symptom = text.and_then(|text| Symptom::parse(&path.to_string_lossy(), &text));
                symptoms.extend(symptom.map_err(|errors| diagnostics.extend(errors)).ok());
            }
        }
    }
    symptoms
}

fn playbooks_in(place: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    if place.is_file() {
        return Ok(vec![place.into()]);
    }
    let cannot = |error| Diagnostic::error(format!("cannot read {}: {error}", place.display()));
    let mut paths = vec![];
    for entry in std::fs::read_dir(place).map_err(cannot)? {
        let entry = entry.map_err(cannot)?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if !name.starts_with('.') && (name.ends_with(".yaml") || name.ends_with(".yml")) {
            paths.push(entry.path());
        }
    }
    if paths.is_empty() && !place.join(SYMPTOMS).is_dir() {
        return Err(Diagnostic::error(format!("{} holds no catalog entry", place.display()))
            .help("an entry is a playbook, in a file whose name ends in .yaml or .yml"));
    }
    paths.sort();
    Ok(paths)
}
