//! Reads inventories from disk.

mod plugin;
mod program;
mod script;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub use plugin::AnsibleInventory;

use super::text::{is_program, read_bytes, unreadable};
use super::vars::vars_directory;
use super::walk::{files_under, names_in};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity, printable};
use crate::base::text::decode_text;
use crate::inventory::config::SourceRules;
use crate::inventory::{Beside, Inventory, Keyring, SourceFormat, is_encrypted};

/// Loads inventories. Each source is a file, a directory, a script or a list of hosts with a comma in it.
pub struct InventoryLoader<'a> {
    pub rules: SourceRules,
    pub keyring: &'a Keyring,
    /// `None` if no program is to be run, so that scripts and plugins are left out.
    pub ansible: Option<AnsibleInventory<'a>>,
    /// Whether a source that is missing or left out is an error.
    pub when_incomplete: Severity,
}

/// A list of hosts, or one file of a source.
struct SourcePart {
    name: String,
    kind: SourceKind,
    /// Whether it came out of a vault.
    is_secret: bool,
}

enum SourceKind {
    HostList,
    Script,
    Static(String),
    /// The text of a file that only Ansible can read.
    ForAnsible(String),
}

impl InventoryLoader<'_> {
    /// Adds the hosts, groups and variables of `sources` to an inventory that has none yet.
    pub fn load(&self, inventory: &mut Inventory, sources: &[String], problems: &mut Diagnostics) {
        let (mut parts, mut directories, mut found) = (vec![], vec![], Diagnostics::default());
        for source in sources {
            let path = Path::new(source);
            if source.contains(',') && !path.exists() {
                parts.push(SourcePart { name: source.clone(), kind: SourceKind::HostList, is_secret: false });
            } else if !path.exists() {
                found.push(Diagnostic { severity: self.when_incomplete, ..missing(source) });
            } else {
                let files = files_under(path, &|name, _| !self.rules.ignores(name), &mut vec![], &mut found);
                parts.extend(
                    files.iter().filter_map(|file| self.part(file).map_err(|it| found.push(it)).ok()),
                );
                directories.push(if path.is_dir() { path } else { path.parent().unwrap_or(path) });
            }
        }
        let needs_ansible = parts.iter().find(|part| matches!(part.kind, SourceKind::ForAnsible(_)));
        match self.ansible.as_ref().zip(needs_ansible) {
            Some((ansible, first)) => {
                // Ansible judges the files, which may name groups that only a plugin makes.
                let (mut own, mut own_problems) = (inventory.clone(), Diagnostics::default());
                for part in &parts {
                    read_static(&mut own, part, &mut own_problems);
                }
                if !found.has_errors() {
                    found.extend(ansible.read(inventory, sources, &parts, &first.name, own_problems));
                    inventory.restore_from(&own);
                }
            }
            None => parts.iter().for_each(|part| self.read(inventory, part, &mut found)),
        }
        for directory in directories {
            inventory.add_vars_directory(vars_directory(directory, Beside::Inventory, &mut found));
        }
        found.0.extend(self.renamed_group(inventory));
        problems.extend(found);
    }

    fn part(&self, path: &Path) -> Result<SourcePart, Diagnostic> {
        let name = path.to_string_lossy().into_owned();
        let bytes = read_bytes(path).map_err(|error| unreadable(path, error))?;
        if is_program(&bytes) {
            if !fs::metadata(path).is_ok_and(|metadata| metadata.permissions().mode() & 0o111 != 0) {
                let file = printable(&name);
                let problem =
                    Diagnostic::error(format!("{file} is an inventory script, but is not executable"));
                return Err(problem.help(format!("run `chmod +x {file}`")));
            }
            let kind = if self.rules.enables("script") {
                SourceKind::Script
            } else {
                SourceKind::ForAnsible("".into())
            };
            return Ok(SourcePart { name, kind, is_secret: false });
        }
        let mut text = decode_text(&name, &bytes)?;
        let is_secret = is_encrypted(&text);
        if is_secret {
            text = self.keyring.open(&text.into()).map_err(|why| why.about(&printable(&name)))?.to_string();
        }
        let has_other_suffix = path.extension().is_some_and(|suffix| suffix != "ini");
        let is_static = match SourceFormat::of(&name, &text) {
            SourceFormat::Ini => {
                self.rules.enables("ini") && !(has_other_suffix && self.rules.has_other_plugins())
            }
            SourceFormat::Yaml => self.rules.enables("yaml"),
            SourceFormat::Toml | SourceFormat::Plugin => false,
        };
        let kind = if is_static { SourceKind::Static(text) } else { SourceKind::ForAnsible(text) };
        Ok(SourcePart { name, kind, is_secret })
    }

    fn read(&self, inventory: &mut Inventory, part: &SourcePart, problems: &mut Diagnostics) {
        if read_static(inventory, part, problems) {
            return;
        }
        let problem = match self.ansible {
            Some(_) => script::read(inventory, &part.name, &absolute(&part.name), problems).err(),
            None => {
                let message =
                    format!("{} is not run, so its groups and variables are missing", printable(&part.name));
                let problem = Diagnostic { severity: self.when_incomplete, ..Diagnostic::error(message) };
                Some(problem.help("name the inventory with -i to have it run"))
            }
        };
        problems.0.extend(problem);
    }

    fn renamed_group(&self, inventory: &Inventory) -> Option<Diagnostic> {
        let setting = self.rules.renames_groups.as_ref()?;
        let is_invalid = |name: &String| {
            name.starts_with(|c: char| c.is_numeric())
                || name.contains(|c: char| !c.is_alphanumeric() && c != '_')
        };
        let name = printable(&inventory.group_names().into_iter().find(is_invalid)?);
        let error =
            setting.error(&format!("has Ansible rename the group `{name}`, which kerntune does not do"));
        Some(error.help("write the group's name with letters, digits and `_`"))
    }
}

fn absolute(file: &str) -> PathBuf {
    std::path::absolute(file).unwrap_or_else(|_| file.into())
}

/// Returns false if the part takes a program to read.
fn read_static(inventory: &mut Inventory, part: &SourcePart, problems: &mut Diagnostics) -> bool {
    let file = absolute(&part.name);
    inventory.begin_source(Some(&file), file.parent());
    match &part.kind {
        SourceKind::HostList => inventory.read_host_list(&part.name, problems),
        SourceKind::Static(text) if part.is_secret => inventory.read_secret_file(&part.name, text, problems),
        SourceKind::Static(text) => inventory.read_file(&part.name, text, problems),
        SourceKind::Script | SourceKind::ForAnsible(_) => return false,
    }
    true
}

fn missing(source: &str) -> Diagnostic {
    let shown = printable(source);
    let directory = Path::new(source).parent().unwrap_or(Path::new(""));
    let names = names_in(directory, &mut Diagnostics::default());
    let neighbours: Vec<String> =
        names.iter().map(|name| directory.join(name).display().to_string()).collect();
    let mut problem = Diagnostic::error(format!("there is no inventory at {shown}"));
    if !source.contains('/') {
        problem = problem.help(format!("to name one host, add a comma: -i {shown},"));
    }
    problem.suggest(source, neighbours.iter().map(String::as_str))
}
