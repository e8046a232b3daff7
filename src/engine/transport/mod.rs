//! Runs a script on a host, with a deadline.

mod askpass;
mod child;
mod deadline;
mod dialer;
mod escalation;
mod framing;
mod identity;
mod known_hosts;
mod launch;
mod login;
mod name_index;
mod native;
mod openssh;
mod password_trials;
mod relay;
mod resolver;
mod session;
mod settings;
mod ssh_config;
mod target;
#[cfg(test)]
mod tests;
mod this_machine;
mod variables;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use deadline::time_left;
pub use dialer::Dialer;
pub use relay::Relay;
pub use target::Target;
pub use this_machine::differ_by_domain_alone;
pub use variables::TargetError;

use crate::inventory::config::ConnectionDefault;

/// The value of `--transport`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum TransportChoice {
    #[default]
    Auto,
    Ssh2,
    Openssh,
}

/// What the command line and ansible.cfg say about connections. Inventory variables win over it, as in Ansible.
#[derive(Clone, Default)]
pub struct Options {
    pub choice: TransportChoice,
    pub local: bool,
    pub ssh_config: Option<PathBuf>,
    /// From the highest precedence to the lowest.
    pub defaults: Vec<ConnectionDefault>,
    /// For connecting, logging in and sudo together.
    pub connect_timeout: Duration,
}

/// Why a connection could not be opened, or could not run a script.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No connection, a refused host key or a refused login.
    #[error("{0}")]
    Unreachable(String),
    /// Logged in, but sudo, su or doas refused.
    #[error("{0}")]
    Privilege(String),
    /// The connection broke or the deadline passed while a script ran. It cannot be used again.
    #[error("{0}")]
    Lost(String),
}

/// The exit status and output of a script that ran to its end.
pub struct Finished {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// An open way to run scripts on one host.
pub trait Connection: Send {
    /// Runs POSIX shell text in a subshell, with no standard input, in one round trip.
    fn run(&mut self, script: &[u8], deadline: Instant) -> Result<Finished, Error>;

    /// True if one shell (the scripts' `$$`) lives on the host for just as long as this connection does.
    fn keeps_a_shell(&self) -> bool;

    /// Which transport this is and why, for `-v`.
    fn describe(&self) -> String;
}

/// Appends the last few lines that a program or a host printed, made safe for a terminal.
fn with_output(message: &str, output: &[u8]) -> String {
    let text = String::from_utf8_lossy(&output[output.len().saturating_sub(1000)..]);
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    match lines[lines.len().saturating_sub(4)..].join(" ") {
        said if said.is_empty() => message.into(),
        said => format!("{message}: {}", crate::base::diagnostic::printable(&said)),
    }
}
