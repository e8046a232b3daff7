//! The INI dialect of ansible.cfg, which is that of Python's configparser.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin, printable};

/// Each value and its line, by `section.key`.
pub type ConfigEntries = BTreeMap<String, (String, Origin)>;

pub fn parse(file: &str, text: &str) -> Result<ConfigEntries, Diagnostics> {
    let (file, mut entries, mut problems) =
        (Arc::<str>::from(file), ConfigEntries::new(), Diagnostics::default());
    let (mut section, mut last_key) = (None, None::<(String, usize)>);
    for (index, whole) in text.lines().enumerate() {
        let line = without_comment(whole).trim();
        if line.is_empty() {
            continue;
        }
        let indent = whole.chars().take_while(|c| c.is_whitespace()).count();
        let width = line.chars().count();
        let origin =
            Origin { file: file.clone(), line: index + 1, column: indent + 1, width, text: whole.into() };
        let mut refuse = |message: &str| problems.push(Diagnostic::error(message).at(&origin));
        let continued = last_key.as_ref().filter(|(_, key_indent)| indent > *key_indent);
        if let Some((value, _)) = continued.and_then(|(name, _)| entries.get_mut(name)) {
            *value = format!("{value}\n{line}").trim().into();
        } else if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            (section, last_key) = (Some(name), None);
        } else if let Some((section, (key, value))) = section.zip(line.split_once(['=', ':'])) {
            let name = format!("{section}.{}", key.trim().to_lowercase());
            last_key = Some((name.clone(), indent));
            if entries.insert(name, (value.trim().into(), origin.clone())).is_some() {
                refuse(&format!("`{}` is given twice in this section", printable(key.trim())));
            }
        } else if section.is_none() {
            refuse("expected a section's heading, such as [defaults]");
            section = Some("");
        } else {
            refuse("expected `key = value` or a section's heading");
        }
    }
    if problems.has_errors() { Err(problems) } else { Ok(entries) }
}

/// `#` starts a comment only at the start of a line, and `;` also after a space.
fn without_comment(line: &str) -> &str {
    if line.trim_start().starts_with(['#', ';']) {
        return "";
    }
    let start = line.match_indices(';').find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
    start.map_or(line, |(at, _)| &line[..at])
}
