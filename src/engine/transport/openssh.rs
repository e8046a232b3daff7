//! Connections through the `ssh` program.

use std::io;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::askpass::Askpass;
use super::child::{Child, OnDrop};
use super::escalation::Escalation;
use super::launch::{Launch, NoShell, SSH_FAILED};
use super::password_trials::PasswordGate;
use super::settings::SshSettings;
use super::target::Remote;
use super::{Connection, Error, time_left};
use crate::base::diagnostic::printable;

/// Options that kerntune always needs. They come before the user's, and ssh takes the first value.
const FIXED: &[&str] = &[
    "-oControlMaster=no",
    "-oClearAllForwardings=yes",
    "-oRemoteCommand=none",
    "-oPermitLocalCommand=no",
    "-oLogLevel=INFO",
];

/// Settings that an older ssh does not know, with the value that kerntune needs. Each is given only to an ssh
/// that has it.
const FIXED_IF_KNOWN: &[(&str, &str)] =
    &[("SessionType", "default"), ("StdinNull", "no"), ("ForkAfterAuthentication", "no")];

/// How often to retry a connection that closes for no known reason, as one to an sshd past its MaxStartups does.
/// A try does not count while other hosts get in, since they may be what keeps it out.
const RETRIES: u32 = 8;

pub const REFUSED_LOGIN: &str = "Permission denied";

/// Failures that another try would not mend. Should an ssh word one otherwise, that only costs the retries.
const LASTING_FAILURES: &[&str] = &[
    REFUSED_LOGIN,
    "authentication failures",
    "Host key verification failed",
    "Unable to negotiate",
    "Could not resolve",
    "Connection refused",
    "No route to host",
    "is unreachable",
    "timed out",
    "open failed",
    "Bad ",
];

/// One try at connecting to a host.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub remote: &'a Remote,
    pub escalation: Option<&'a Escalation>,
    pub on_terminal: bool,
    /// `None` for another program than `ssh`, unless a password needs them.
    pub settings: Option<&'a SshSettings>,
    pub fresh: bool,
    pub gate: &'a PasswordGate,
    /// How many logins ssh has made in this run.
    pub logins: &'a AtomicUsize,
}

impl<'a> Attempt<'a> {
    pub fn launch(&self) -> Launch<'a> {
        Launch::new(self.escalation, self.on_terminal, self.gate)
    }

    pub fn connect(&self, why: &str) -> Result<Box<dyn Connection>, Error> {
        let (mut retries, mut fruitless, mut logins) = (0, 0, self.logins.load(Ordering::Relaxed));
        loop {
            let launch = self.launch();
            let (child, askpass) = self.spawn(&launch).map_err(|error| {
                Error::Unreachable(format!("cannot run {} ({why}): {error}", printable(self.program())))
            })?;
            let failure = match launch.attach(Box::new(child), askpass.as_ref(), format!("OpenSSH ({why})")) {
                Ok(connection) => {
                    self.logins.fetch_add(1, Ordering::Relaxed);
                    return Ok(connection);
                }
                Err(failure) => failure,
            };
            let pause = Duration::from_millis(fastrand::u64(25..75) << retries.min(5));
            let may_pass = matches!(&failure, NoShell::Login { status: Some(SSH_FAILED), output, .. }
                if !LASTING_FAILURES.iter().any(|words| output.contains(words)));
            if !may_pass
                || fruitless == RETRIES
                || time_left(self.gate.deadline).is_none_or(|left| left < 2 * pause)
            {
                return Err(failure.into_error("ssh failed"));
            }
            std::thread::sleep(pause);
            let earlier = std::mem::replace(&mut logins, self.logins.load(Ordering::Relaxed));
            (retries, fruitless) = (retries + 1, fruitless + u32::from(logins == earlier));
        }
    }

    fn program(&self) -> &str {
        self.remote.program.as_deref().unwrap_or("ssh")
    }

    fn spawn(&self, launch: &Launch) -> io::Result<(Child, Option<Askpass<'a>>)> {
        let mut command = Command::new(self.program());
        // Force a failing askpass. BatchMode does not reach a jump host's ssh, which would wait for the
        // terminal.
        command.args(FIXED).env("SSH_ASKPASS_REQUIRE", "force").env("SSH_ASKPASS", "false");
        let is_known =
            |(keyword, _): &&(&str, &str)| self.settings.is_some_and(|it| it.get(keyword).is_some());
        command.args(
            FIXED_IF_KNOWN.iter().filter(is_known).map(|(keyword, value)| format!("-o{keyword}={value}")),
        );
        let install =
            |(password, settings)| Askpass::install(&mut command, password, settings, &launch.tag("login"));
        let askpass = self.remote.password.get().zip(self.settings).map(install).transpose()?;
        // These flags follow the user's arguments, because for flags ssh takes the last.
        command
            .args(askpass.is_none().then_some("-oBatchMode=yes"))
            .args(&self.remote.args)
            .args(["-T", "-x"]);
        if launch.on_terminal {
            command.args(["-tt", "-e", "none"]);
        }
        if self.fresh {
            command.args(["-S", "none"]);
        }
        command.arg("--").arg(&self.remote.host).arg(launch.command());
        let child = Child::spawn(&mut command, OnDrop::KillGroup)?;
        // The end of ssh's input does not reach a terminal, so the host would not notice that kerntune has died.
        Ok((if launch.on_terminal { child.ending_with_us()? } else { child }, askpass))
    }
}
