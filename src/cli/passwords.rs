//! Gets passwords from prompts, files and scripts, as Ansible does.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::{Command, Stdio};

use super::files::{is_program, read_bytes};
use super::show;
use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::inventory::config::AnsibleConfig;
use crate::inventory::{Keyring, VaultPassword, VaultPasswords};

/// The flags that give vault passwords.
#[derive(clap::Args, Clone, Default)]
pub struct VaultArgs {
    /// A vault password: `[LABEL@]SOURCE`, where the source is a file, a script or `prompt`
    #[arg(long, value_name = "ID", help_heading = "Vault")]
    vault_id: Vec<String>,

    /// A file that holds a vault password, or a script that prints it
    #[arg(long, value_name = "FILE", alias = "vault-pass-file", help_heading = "Vault")]
    vault_password_file: Vec<String>,

    /// Ask for the vault password (read from standard input if there is no terminal)
    #[arg(short = 'J', long = "ask-vault-pass", alias = "ask-vault-password", help_heading = "Vault")]
    asks: bool,
}

/// Where one vault password comes from.
struct VaultId {
    label: Option<String>,
    /// `None` for a prompt.
    file: Option<std::path::PathBuf>,
}

impl VaultId {
    fn parse(text: &str, config: &AnsibleConfig) -> Self {
        let (label, source) =
            text.split_once('@').map_or((None, text), |(label, source)| (Some(label), source));
        let label = label.filter(|label| !label.is_empty()).map(String::from);
        Self { label, file: (source != "prompt").then(|| config.expand(source)) }
    }

    fn read(&self, default_label: &str) -> Result<VaultPassword, String> {
        let label = self.label.as_deref().unwrap_or(default_label);
        let secret = match &self.file {
            Some(file) => from_file("vault", file, Some(label))?,
            None => {
                let what = self
                    .label
                    .as_ref()
                    .map_or("vault".into(), |label| format!("vault ({})", printable(label)));
                Some(ask(&what)?.trim().as_bytes().to_vec())
                    .filter(|it| !it.is_empty())
                    .ok_or("no vault password was typed")?
            }
        };
        Ok(VaultPassword { label: label.into(), secret })
    }
}

fn read_all(ids: &[VaultId], default_label: &str, passwords: &mut VaultPasswords) {
    for id in ids {
        match id.read(default_label) {
            Ok(password) => passwords.found.push(password),
            Err(why) => passwords.failures.push(why),
        }
    }
}

impl VaultArgs {
    /// The keyring, and the passwords that were read for it at once: those of the flags, and what is typed. The
    /// files and scripts of Ansible's settings wait until a vault is opened.
    pub fn keyring(&self, config: &AnsibleConfig) -> Result<(Keyring, Vec<VaultPassword>), Diagnostic> {
        let identity = config.get("ANSIBLE_VAULT_IDENTITY defaults.vault_identity");
        let default_label = identity.map_or("default".into(), |identity| identity.text);
        let prompt = || VaultId { label: None, file: None };
        let mut now = Vec::from_iter(self.vault_id.iter().map(|id| VaultId::parse(id, config)));
        now.extend(
            self.vault_password_file.iter().map(|it| VaultId { label: None, file: Some(config.expand(it)) }),
        );
        now.extend(self.asks.then(prompt));

        let listed = config.get("ANSIBLE_VAULT_IDENTITY_LIST defaults.vault_identity_list");
        let mut later =
            Vec::from_iter(listed.iter().flat_map(|list| list.items()).map(|id| VaultId::parse(id, config)));
        let file = config.path("ANSIBLE_VAULT_PASSWORD_FILE defaults.vault_password_file");
        later.extend(file.map(|file| VaultId { label: None, file: Some(file) }));
        later.extend(
            (config.is_on("ANSIBLE_ASK_VAULT_PASS defaults.ask_vault_pass")? && now.is_empty()).then(prompt),
        );
        // A prompt must come before the progress bar takes the terminal.
        now.extend(later.extract_if(.., |id| id.file.is_none() && io::stdin().is_terminal()));

        let mut passwords = VaultPasswords::default();
        read_all(&now, &default_label, &mut passwords);
        if passwords.found.is_empty() && !passwords.failures.is_empty() {
            return Err(Diagnostic::error(passwords.failures.join("; ")));
        }
        show(&Diagnostics(passwords.failures.iter().map(Diagnostic::warning).collect()));
        let matches = config
            .get("ANSIBLE_VAULT_ID_MATCH defaults.vault_id_match")
            .is_some_and(|it| it.switch() != Ok(false));
        let (given, matched_label) = (passwords.found.clone(), matches.then(|| default_label.clone()));
        let read_the_rest = move || {
            read_all(&later, &default_label, &mut passwords);
            passwords
        };
        Ok((Keyring::new(read_the_rest, matched_label), given))
    }
}

/// Asks on the terminal, or else reads a line of standard input.
pub fn ask(what: &str) -> Result<String, String> {
    let mut line = String::new();
    let asked = match io::stdin().is_terminal() {
        true => rpassword::prompt_password(format!("{what} password: ")),
        false => io::stdin().read_line(&mut line).map(|_| line.trim_end_matches(['\r', '\n']).into()),
    };
    asked.map_err(|error| format!("cannot read the {what} password: {error}"))
}

/// What a file holds, or what it prints if it is a program. A script named `*-client` is told the vault's label.
pub fn from_file(what: &str, file: &Path, label: Option<&str>) -> Result<Vec<u8>, String> {
    let name = printable(&file.to_string_lossy());
    let bytes =
        read_bytes(file).map_err(|error| format!("cannot read the {what} password file {name}: {error}"))?;
    let password = if is_program(&bytes) && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok() {
        let is_client = file.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with("-client"));
        let mut command = Command::new(Path::new(".").join(file));
        command.args(label.filter(|_| is_client).iter().flat_map(|label| ["--vault-id", label]));
        // It may have to ask for a passphrase of its own.
        let ran = command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
        let ran = ran.map_err(|error| format!("cannot run the {what} password script {name}: {error}"))?;
        match (ran.status.code(), label) {
            (Some(0), _) => {}
            (Some(2), Some(label)) if is_client => {
                return Err(format!("{name} has no password for `{}`", printable(label)));
            }
            _ => return Err(format!("the {what} password script {name} failed ({})", ran.status)),
        }
        let is_text = |byte: &u8| !b"\r\n".contains(byte);
        let span = ran.stdout.iter().position(is_text).zip(ran.stdout.iter().rposition(is_text));
        span.map_or(vec![], |(first, last)| ran.stdout[first..=last].to_vec())
    } else {
        bytes.trim_ascii().to_vec()
    };
    Some(password).filter(|it| !it.is_empty()).ok_or_else(|| format!("{name} gives an empty {what} password"))
}
