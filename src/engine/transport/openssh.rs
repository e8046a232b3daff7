//! Connections through the `ssh` program.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, Instant};

use super::child::{Child, OnDrop};
use super::session::{Interruption, Launch, NoShell};
use super::settings::SshSettings;
use super::target::{Remote, Sudo};
use super::{Connection, Error, time_left};
use crate::base::diagnostic::printable;

/// Options that kerntune always needs. They come before the user's, and ssh takes the first value.
const FIXED: &[&str] =
    &["-oControlMaster=no", "-oClearAllForwardings=yes", "-oRemoteCommand=none", "-oPermitLocalCommand=no"];

/// The SSH_ASKPASS script. It answers only this host's password prompt: never a jump host's, nor a question
/// about a host key.
const ASKPASS: &str = r#"#!/bin/sh
case $1 in
"$KERNTUNE_LOGIN's password"* | "($KERNTUNE_LOGIN) "*[Pp]assword*) printf '%s\n' "$KERNTUNE_PASSWORD" ;;
*) exit 1 ;;
esac
"#;

/// How often to retry a connection that was dropped before the banner, as an sshd past its MaxStartups does.
const RETRIES: u32 = 6;

/// One try at connecting to a host.
pub struct Attempt<'a> {
    pub remote: &'a Remote,
    pub sudo: Option<&'a Sudo>,
    /// Needed only to log in with a password.
    pub settings: Option<&'a SshSettings>,
    pub fresh: bool,
    pub deadline: Instant,
}

impl Attempt<'_> {
    pub fn connect(&self, why: &str) -> Result<Box<dyn Connection>, Error> {
        let mut retries = 0;
        loop {
            let launch = Launch::new(self.sudo);
            let (child, _askpass) = self.spawn(&launch).map_err(|error| {
                Error::Unreachable(format!("cannot run {} ({why}): {error}", printable(self.program())))
            })?;
            let failure = match launch.attach(Box::new(child), format!("OpenSSH ({why})"), self.deadline) {
                Ok(connection) => return Ok(connection),
                Err(failure) => failure,
            };
            let pause = Duration::from_millis(fastrand::u64(25..75) << retries);
            let dropped = matches!(&failure, NoShell::Login(Interruption::Closed, said)
                if said.starts_with(b"kex_exchange_identification"));
            if !dropped || retries == RETRIES || time_left(self.deadline).is_none_or(|left| left < 2 * pause)
            {
                return Err(failure.into_error("ssh failed"));
            }
            std::thread::sleep(pause);
            retries += 1;
        }
    }

    fn program(&self) -> &str {
        self.remote.program.as_deref().unwrap_or("ssh")
    }

    fn spawn(&self, launch: &Launch) -> io::Result<(Child, Option<tempfile::TempDir>)> {
        let mut command = Command::new(self.program());
        // Force a failing askpass. BatchMode does not reach a jump host's ssh, which would wait for the
        // terminal.
        command.args(FIXED).env("SSH_ASKPASS_REQUIRE", "force").env("SSH_ASKPASS", "false");
        let mut askpass = None;
        if let Some((password, settings)) = self.remote.password.get().zip(self.settings) {
            let directory = askpass.insert(tempfile::Builder::new().prefix("kerntune-").tempdir()?);
            let path = directory.path().join("askpass");
            fs::write(&path, ASKPASS)?;
            fs::set_permissions(&path, Permissions::from_mode(0o700))?;
            let host = settings.get("hostkeyalias").unwrap_or(settings.hostname());
            command
                .args(["-oBatchMode=no", "-oNumberOfPasswordPrompts=1"])
                .env("SSH_ASKPASS", path)
                .env("KERNTUNE_LOGIN", format!("{}@{host}", settings.user()))
                .env("KERNTUNE_PASSWORD", password);
        } else {
            command.arg("-oBatchMode=yes");
        }
        // These flags follow the user's arguments, because for flags ssh takes the last.
        command.args(&self.remote.args).args(["-T", "-x"]);
        if self.fresh {
            command.args(["-S", "none"]);
        }
        command.arg("--").arg(&self.remote.host).arg(launch.command());
        Ok((Child::spawn(&mut command, OnDrop::KillGroup)?, askpass))
    }
}
