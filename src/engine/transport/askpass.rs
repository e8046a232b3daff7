//! Gives the `ssh` program a login password, once it asks and only then.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rustix::fs::{CWD, Mode, mkfifoat};

use super::settings::SshSettings;

/// The SSH_ASKPASS script. It answers only this host's password prompt: never a jump host's, nor a question
/// about a host key.
const SCRIPT: &str = r#"#!/bin/sh
case $1 in
"$KERNTUNE_LOGIN's password"* | "($KERNTUNE_LOGIN) "*[Pp]assword*) ;;
*) exit 1 ;;
esac
echo "$KERNTUNE_PROMPT" >&2
IFS= read -r password <"$0.fifo" && printf '%s\n' "$password"
"#;

/// The script in a directory of its own, and the pipe from which it reads the password.
pub struct Askpass<'a> {
    pub password: &'a str,
    fifo: File,
    _directory: tempfile::TempDir,
}

impl<'a> Askpass<'a> {
    /// Has `ssh` use the script, which prints `prompt` on ssh's standard error.
    pub fn install(
        ssh: &mut Command,
        password: &'a str,
        settings: &SshSettings,
        prompt: &str,
    ) -> io::Result<Self> {
        let directory = tempfile::Builder::new().prefix("kerntune-").tempdir()?;
        let (script, fifo) = (directory.path().join("askpass"), directory.path().join("askpass.fifo"));
        fs::write(&script, SCRIPT)?;
        fs::set_permissions(&script, Permissions::from_mode(0o700))?;
        mkfifoat(CWD, &fifo, Mode::RUSR | Mode::WUSR)?;
        let host = settings.get("hostkeyalias").unwrap_or(settings.hostname());
        ssh.args(["-oBatchMode=no", "-oNumberOfPasswordPrompts=1"])
            .env("SSH_ASKPASS", script)
            .env("KERNTUNE_LOGIN", format!("{}@{host}", settings.user()))
            .env("KERNTUNE_PROMPT", prompt);
        // Opened for reading too, so that opening waits for no reader.
        Ok(Self { password, fifo: File::options().read(true).write(true).open(fifo)?, _directory: directory })
    }

    pub fn answer(&self) -> io::Result<()> {
        (&self.fifo).write_all(format!("{}\n", self.password).as_bytes())
    }
}
