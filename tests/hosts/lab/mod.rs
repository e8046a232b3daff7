//! Drives the scripts in tests/lab. docs/contributing/testing.md says what is real in each kind of host.
#![allow(dead_code, unused_imports, reason = "a toolbox for the tests")]

mod cases;
mod fleet;
mod furnish;
mod guest;
pub mod patient;
mod shell;
mod tuning;

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

pub use cases::{Case, Conformance};
pub use fleet::{Fleet, Host};
pub use furnish::furnished;
pub use guest::{Guest, Image};
pub use shell::Shell;

/// Runs a command when dropped, and also when the test process is killed: it waits for the
/// end of a pipe that only this process holds.
struct Teardown(Child);

impl Teardown {
    fn new(command: &Command) -> Self {
        let child = Command::new("sh")
            .args(["-c", r#"read -r _; exec timeout 60 "$@""#, "sh"])
            .arg(command.get_program())
            .args(command.get_args())
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .stdin(Stdio::piped())
            .process_group(0) // out of Ctrl-C's reach
            .spawn();
        Self(child.unwrap())
    }
}

impl Drop for Teardown {
    fn drop(&mut self) {
        let _ = self.0.wait(); // closes the pipe first
    }
}
