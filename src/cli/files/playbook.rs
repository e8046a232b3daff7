//! Reads playbooks from disk.

use std::path::Path;
use std::{fs, io};

use super::text::{read_bytes, unreadable};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::text::decode_text;
use crate::inventory::is_encrypted;
use crate::playbook::{BUILTIN_PREFIX, Contents, Playbook, builtins};

/// Loads a playbook from disk. `path` may be `builtin:NAME`. Returns `None` if it adds any error to
/// `diagnostics`.
pub fn load_playbook(path: &Path, diagnostics: &mut Diagnostics) -> Option<Playbook> {
    Playbook::load(path, &read_playbook, diagnostics)
}

/// Where a playbook's group_vars/ and host_vars/ are. A built-in one has none.
pub fn playbook_dir(path: &Path) -> Option<&Path> {
    let parent = path.parent().filter(|_| !path.to_string_lossy().starts_with(BUILTIN_PREFIX))?;
    Some(if parent.as_os_str().is_empty() { Path::new(".") } else { parent })
}

pub fn read_playbook(path: &Path) -> Result<Contents, Diagnostic> {
    let bytes = read_bytes(path).map_err(|error| with_suggestion(path, &error))?;
    let text = decode_text(&path.to_string_lossy(), &bytes)?;
    if is_encrypted(&text) {
        let error = Diagnostic::error(format!(
            "{} is encrypted with ansible-vault, and plans would show what it says",
            path.display()
        ));
        return Err(
            error.help("decrypt the playbook, and keep its secrets in `!vault` values or in group_vars")
        );
    }
    // A pipe has no canonical path.
    Ok(Contents { identity: path.canonicalize().unwrap_or_else(|_| path.into()), text })
}

fn with_suggestion(path: &Path, error: &io::Error) -> Diagnostic {
    let diagnostic = unreadable(path, error);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if error.kind() != io::ErrorKind::NotFound {
        return diagnostic;
    }
    if builtins().iter().any(|builtin| builtin.name == name) {
        return diagnostic.help(format!("did you mean `{BUILTIN_PREFIX}{name}`?"));
    }
    let entries = playbook_dir(path).and_then(|directory| fs::read_dir(directory).ok()).into_iter().flatten();
    let names: Vec<_> = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    diagnostic.suggest(&name, names.iter().map(String::as_str).filter(|other| *other != name))
}
