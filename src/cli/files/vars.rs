//! Reads group_vars/ and host_vars/.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::text::read_text;
use super::walk::{files_under, names_in};
use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::inventory::{Beside, VarsDirectory, VarsFile, VarsFiles, is_encrypted, parse_vars};

/// Of a group's or host's files, only the first in this order is read.
const VARS_SUFFIXES: [&str; 4] = ["", ".yml", ".yaml", ".json"];

pub fn vars_directory(directory: &Path, beside: Beside, problems: &mut Diagnostics) -> VarsDirectory {
    let directory = directory.strip_prefix(".").unwrap_or(directory);
    problems.0.extend(vars_plugin_in(&directory.join("vars_plugins")));
    let groups = vars_by_name(&directory.join("group_vars"), problems);
    VarsDirectory { beside, groups, hosts: vars_by_name(&directory.join("host_vars"), problems) }
}

/// The directories right below `top` that have both variables and a play of Ansible's.
pub fn play_directories(top: &Path) -> Vec<PathBuf> {
    let entries = |directory: &Path| {
        Vec::from_iter(
            names_in(directory, &mut Diagnostics::default()).iter().map(|name| directory.join(name)),
        )
    };
    let is_play = |file: &PathBuf| {
        let is_yaml = file.extension().is_some_and(|suffix| suffix == "yml" || suffix == "yaml");
        let is_list = |text: &str| text.lines().any(|line| line.starts_with("- "));
        is_yaml && read_text(file).is_ok_and(|text| is_list(&text) && text.contains(" hosts:"))
    };
    let has_vars =
        |directory: &Path| ["group_vars", "host_vars"].iter().any(|name| directory.join(name).is_dir());
    let directories = entries(top).into_iter().map(|path| path.components().collect::<PathBuf>());
    directories.filter(|directory| has_vars(directory) && entries(directory).iter().any(is_play)).collect()
}

/// An error if Ansible would run a plugin in `directory` that gives hosts variables.
pub fn vars_plugin_in(directory: &Path) -> Option<Diagnostic> {
    let names = names_in(directory, &mut Diagnostics::default()).into_iter();
    let mut plugins = names.filter(|name| name.ends_with(".py")).map(|name| directory.join(name));
    let is_active = |text: String| text.contains("VarsModule") && !text.contains("REQUIRES_ENABLED = True");
    let plugin = printable(&plugins.find(|path| read_text(path).is_ok_and(is_active))?.to_string_lossy());
    let error = Diagnostic::error(format!("{plugin} gives hosts variables, and only Ansible can run it"));
    Some(error.help("run kerntune through its Ansible collection"))
}

fn vars_by_name(directory: &Path, problems: &mut Diagnostics) -> BTreeMap<String, VarsFiles> {
    let mut by_name = BTreeMap::new();
    if !directory.is_dir() {
        return by_name;
    }
    for entry in names_in(directory, problems) {
        let suffix = VARS_SUFFIXES.iter().rposition(|suffix| entry.ends_with(suffix)).unwrap_or(0);
        let name = &entry[..entry.len() - VARS_SUFFIXES[suffix].len()];
        let is_shadowed = |earlier: &&str| directory.join(format!("{name}{earlier}")).exists();
        if !VARS_SUFFIXES[..suffix].iter().any(is_shadowed) {
            by_name.insert(name.to_owned(), read_vars(&directory.join(&entry)));
        }
    }
    by_name
}

fn read_vars(path: &Path) -> VarsFiles {
    let is_read = |name: &str, path: &Path| match name.rfind('.') {
        Some(dot) => VARS_SUFFIXES.contains(&&name[dot..]) && !path.is_dir(),
        None => !name.ends_with('~'),
    };
    let mut files = vec![];
    let mut problems = Diagnostics::default();
    for path in files_under(path, &is_read, &mut vec![], &mut problems) {
        let file = path.to_string_lossy();
        match read_text(&path) {
            Ok(text) if is_encrypted(&text) => {
                files.push(Arc::new(VarsFile::Encrypted {
                    name: file.into(),
                    text: text.into(),
                    opened: OnceLock::new(),
                }));
            }
            Ok(text) => match parse_vars(&file, &text) {
                Ok(vars) => files.push(Arc::new(VarsFile::Plain(vars))),
                Err(errors) => problems.0.extend(errors.0),
            },
            Err(problem) => problems.push(problem),
        }
    }
    VarsFiles { files, problems: problems.0 }
}
