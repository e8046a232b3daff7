//! Reads inventories, and the variable files beside them, from disk.

mod script;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::text::{read_bytes, read_text, unreadable};
use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::base::text::decode_text;
use crate::inventory::{Beside, Inventory, VarsDirectory, VarsFiles, is_encrypted, parse_vars};

const IGNORED_NAMES: [&str; 3] = ["group_vars", "host_vars", "vars_plugins"];
const IGNORED_SUFFIXES: [&str; 12] =
    ["~", ".bak", ".cfg", ".md", ".orig", ".pyc", ".pyo", ".retry", ".rpm", ".rst", ".swp", ".txt"];
/// Of a group's or host's files, only the first in this order is read.
const VARS_SUFFIXES: [&str; 4] = ["", ".yml", ".yaml", ".json"];

/// Loads the inventory. Each source is a file, a directory, a script or a list of hosts with a comma in it.
pub fn load(sources: &[String], playbook_dir: Option<&Path>, problems: &mut Diagnostics) -> Inventory {
    let mut inventory = Inventory::default();
    for source in sources {
        let path = Path::new(source);
        if source.contains(',') && !path.exists() {
            inventory.read_host_list(source, problems);
        } else if !path.exists() {
            problems.push(missing(source));
        } else if path.is_dir() {
            let is_read = |name: &str, _: &Path| {
                !IGNORED_NAMES.contains(&name) && !IGNORED_SUFFIXES.iter().any(|end| name.ends_with(end))
            };
            for file in files_under(path, &is_read, &mut vec![], problems) {
                if let Err(problem) = read_source(&mut inventory, &file, true, problems) {
                    problems.push(problem);
                }
            }
            inventory.add_vars_directory(vars_directory(path, Beside::Inventory, problems));
        } else {
            if let Err(problem) = read_source(&mut inventory, path, false, problems) {
                problems.push(problem);
            }
            let directory = path.parent().unwrap_or(path);
            inventory.add_vars_directory(vars_directory(directory, Beside::Inventory, problems));
        }
    }
    if let Some(directory) = playbook_dir {
        inventory.add_vars_directory(vars_directory(directory, Beside::Playbook, problems));
    }
    inventory.finish();
    inventory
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

fn read_source(
    inventory: &mut Inventory,
    path: &Path,
    one_of_many: bool,
    problems: &mut Diagnostics,
) -> Result<(), Diagnostic> {
    let file = path.to_string_lossy();
    let absolute = std::path::absolute(path).map_err(|error| unreadable(path, error))?;
    let directory = absolute.parent().unwrap_or(&absolute);
    inventory.begin_source(&absolute.to_string_lossy(), &directory.to_string_lossy());
    let bytes = read_bytes(path).map_err(|error| unreadable(path, error))?;
    // Recognise a script by its contents and not by its mode: on a Windows share every file is executable.
    if bytes.starts_with(b"#!") || is_binary_program(&bytes) {
        if fs::metadata(path).is_ok_and(|metadata| metadata.permissions().mode() & 0o111 != 0) {
            return script::read(inventory, &file, &absolute, problems);
        }
        let file = printable(&file);
        let problem = Diagnostic::error(format!("{file} is an inventory script, but is not executable"));
        return Err(problem.help(format!("run `chmod +x {file}`")));
    }
    let text = decode_text(&file, &bytes)?;
    if !is_encrypted(&text) {
        inventory.read_file(&file, &text, problems);
    } else if one_of_many {
        inventory.add_encrypted(&file);
    } else {
        let help = format!("decrypt it on the way in: -i <(ansible-vault view {})", printable(&file));
        return Err(unreadable(path, "it is encrypted by ansible-vault").help(help));
    }
    Ok(())
}

/// Whether a file is a compiled program: ELF, or Mach-O for one or several architectures.
fn is_binary_program(bytes: &[u8]) -> bool {
    [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"].iter().any(|magic| bytes.starts_with(*magic))
}

/// The names in a directory, sorted, without hidden files.
fn names_in(directory: &Path, problems: &mut Diagnostics) -> BTreeSet<String> {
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
fn files_under(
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

pub fn vars_directory(directory: &Path, beside: Beside, problems: &mut Diagnostics) -> VarsDirectory {
    let groups = vars_by_name(&directory.join("group_vars"), problems);
    VarsDirectory { beside, groups, hosts: vars_by_name(&directory.join("host_vars"), problems) }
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
    let mut files = VarsFiles::default();
    let mut problems = Diagnostics::default();
    for path in files_under(path, &is_read, &mut vec![], &mut problems) {
        let file = path.to_string_lossy();
        match read_text(&path) {
            Ok(text) if is_encrypted(&text) => files.encrypted.push(file.into_owned()),
            Ok(text) => match parse_vars(&file, &text) {
                Ok(vars) => files.vars.extend(vars),
                Err(errors) => problems.0.extend(errors.0),
            },
            Err(problem) => problems.push(problem),
        }
    }
    VarsFiles { problems: problems.0, ..files }
}
