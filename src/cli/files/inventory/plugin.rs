//! Has `ansible-inventory` read the sources, where one of them is for a plugin or is TOML.
//!
//! It gives only the hosts, the groups and what the sources themselves set. kerntune reads group_vars/ and
//! host_vars/ as always, so that their values keep their spelling and their secrecy.

use std::io::{self, PipeReader, Write};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::Command;

use rustix::io::{FdFlags, fcntl_setfd};

use super::program::{self, Printed};
use super::{SourceKind, SourcePart, absolute};
use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::base::secret::mask;
use crate::inventory::{Inventory, Listing, VaultPassword};

const PROGRAM: &str = "ansible-inventory";
const WITHHELD: &str = "a message that may quote an encrypted file; run it yourself to see that";

/// What `ansible-inventory` must be told, to see what kerntune sees.
pub struct AnsibleInventory<'a> {
    pub config_file: Option<&'a Path>,
    pub play_dir: Option<&'a Path>,
    /// The vault passwords that it would not find by itself.
    pub passwords: &'a [VaultPassword],
    pub has_extra_vars: bool,
    pub plugins_use_extra_vars: bool,
}

impl AnsibleInventory<'_> {
    /// `cause` is the file that makes Ansible necessary, and `own_problems` what kerntune finds in the others.
    pub(super) fn read(
        &self,
        inventory: &mut Inventory,
        sources: &[String],
        parts: &[SourcePart],
        cause: &str,
        own_problems: Diagnostics,
    ) -> Diagnostics {
        let mentions = |key| {
            parts.iter().any(|it| matches!(&it.kind, SourceKind::ForAnsible(text) if text.contains(key)))
        };
        let cause = printable(cause);
        if self.has_extra_vars && (self.plugins_use_extra_vars || mentions("use_extra_vars")) {
            return Diagnostic::error(
                "an inventory plugin has use_extra_vars, and kerntune does not pass -e on to it",
            )
            .into();
        }
        let timeout = match program::timeout() {
            Ok(timeout) => timeout,
            Err(problem) => return problem.into(),
        };
        let command = self.command(sources, mentions("use_vars_plugins"));
        let printed = command.and_then(|(command, _pipes)| program::run(command, timeout));
        let said = |what: &str| printable(&mask(&format!("{PROGRAM}: {what}")));
        let printed = match printed {
            Ok(printed) if printed.status.success() => printed,
            Ok(printed) => return failure(&printed, parts, own_problems),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let error = Diagnostic::error(format!(
                    "only Ansible can read {cause}, and {PROGRAM} is not installed"
                ));
                return error.help("install ansible-core, with the collection that has the plugin").into();
            }
            Err(error) => return Diagnostic::error(said(&error.to_string())).into(),
        };
        let listing = match printed.json() {
            Ok(groups) => Listing::new(groups),
            Err(error) => return Diagnostic::error(said(&error.to_string())).into(),
        };
        // The listing does not say which file named a host.
        let dynamic =
            parts.iter().filter(|it| matches!(it.kind, SourceKind::Script | SourceKind::ForAnsible(_)));
        let files = Vec::from_iter(dynamic.map(|part| absolute(&part.name)));
        let directory = files.first().and_then(|file| file.parent());
        let directory = directory.filter(|_| files.iter().all(|file| file.parent() == directory));
        inventory.begin_source(files.first().filter(|_| files.len() == 1).map(|file| &**file), directory);
        // A plugin may warn that it left hosts out.
        let warnings =
            remarks(&printed).filter(|remark| !remark.starts_with("Invalid characters were found in group"));
        let has_secrets = parts.iter().any(|part| part.is_secret);
        let warning = |remark| Diagnostic::warning(said(if has_secrets { WITHHELD } else { remark }));
        let mut problems = Diagnostics(warnings.map(warning).collect());
        match parts.iter().any(|part| part.is_secret && part.name.ends_with(".toml")) {
            true => inventory.read_secret_listing(PROGRAM, &listing, &mut problems),
            false => drop(inventory.read_listing(PROGRAM, &listing, &mut problems)),
        }
        problems
    }

    /// The command, and the pipes from which it reads the vault passwords.
    fn command(&self, sources: &[String], needs_vars_files: bool) -> io::Result<(Command, Vec<PipeReader>)> {
        let mut command = Command::new(PROGRAM);
        // From 2.22, Ansible replaces secrets in what it displays, and not in what it writes to a file.
        command
            .args(["--list", "--export", "--output=/dev/stdout"])
            .args(sources.iter().map(|source| format!("--inventory={source}")));
        command.args(self.play_dir.iter().flat_map(|directory| [Path::new("--playbook-dir"), directory]));
        command.envs(self.config_file.map(|file| ("ANSIBLE_CONFIG", file)));
        command.envs((!needs_vars_files).then_some(("ANSIBLE_VARS_ENABLED", "")));
        command.envs([
            ("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true"),
            ("ANSIBLE_ASK_VAULT_PASS", "false"),
            ("ANSIBLE_VERBOSITY", "0"),
            ("ANSIBLE_FORCE_COLOR", "false"),
            ("ANSIBLE_WRAP_STDERR", "false"),
        ]);
        let mut pipes = vec![];
        for VaultPassword { label, secret } in self.passwords {
            let (reader, mut writer) = io::pipe()?;
            rustix::io::ioctl_fionbio(&writer, true)?;
            writer.write_all(secret)?;
            fcntl_setfd(&reader, FdFlags::empty())?;
            command.arg(format!("--vault-id={label}@/dev/fd/{}", reader.as_raw_fd()));
            pipes.push(reader);
        }
        Ok((command, pipes))
    }
}

/// Ansible's warnings and errors, without the lines after each, which quote files.
fn remarks(printed: &Printed) -> impl Iterator<Item = &str> {
    printed
        .stderr
        .lines()
        .filter_map(|line| line.strip_prefix("[WARNING]: ").or(line.strip_prefix("[ERROR]: ")))
}

/// kerntune's own errors about the file that Ansible failed on, which have a line, or else Ansible's.
fn failure(printed: &Printed, parts: &[SourcePart], mut own_problems: Diagnostics) -> Diagnostics {
    let verdict = remarks(printed).last().unwrap_or_default();
    let failed = parts.iter().find(|part| verdict.ends_with(&*absolute(&part.name).to_string_lossy()));
    let file = failed.map(|part| part.name.as_str());
    own_problems
        .0
        .retain(|problem| problem.origin.as_ref().is_some_and(|origin| Some(&*origin.file) == file));
    if own_problems.has_errors() {
        return own_problems;
    }
    // Each plugin that is tried has its say. The first is the one that the file is for.
    let cause =
        remarks(printed).find(|remark| remark.contains("Failed to parse")).or(remarks(printed).last());
    let cause = match failed.map_or_else(|| parts.iter().any(|part| part.is_secret), |part| part.is_secret) {
        true => format!("it failed on {}, with {WITHHELD}", file.unwrap_or("the inventory")),
        false => cause.map_or_else(|| printed.failure().to_string(), String::from),
    };
    Diagnostic::error(printable(&mask(&format!("{PROGRAM}: {cause}")))).into()
}
