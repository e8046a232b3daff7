//! Runs a program that prints an inventory. What it prints may be secret, so it stays in memory.

use std::io::{self, ErrorKind, PipeReader, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use serde_json::{Map, Value};

use crate::base::diagnostic::Diagnostic;
use crate::base::text::{MAX_BYTES, decode_text};

const TIMEOUT_VARIABLE: &str = "KERNTUNE_INVENTORY_TIMEOUT";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

/// How a program ended, and what it printed.
pub struct Printed {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Printed {
    pub fn json(&self) -> io::Result<Map<String, Value>> {
        let output =
            decode_text("its output", &self.stdout).map_err(|error| io::Error::other(error.message))?;
        // Read as any value first: serde's message about a wrong type would quote the output.
        match serde_json::from_str(&output) {
            Ok(Value::Object(object)) => Ok(object),
            Ok(_) => Err(io::Error::other("its output is not a JSON object")),
            Err(error) => Err(io::Error::other(format!("its output is not JSON: {error}"))),
        }
    }

    pub fn failure(&self) -> io::Error {
        let last_line = self.stderr.trim().lines().last().map(|line| format!(": {line:.300}"));
        io::Error::other(format!("it failed ({}){}", self.status, last_line.unwrap_or_default()))
    }
}

pub fn timeout() -> Result<Duration, Diagnostic> {
    let Ok(text) = std::env::var(TIMEOUT_VARIABLE) else { return Ok(DEFAULT_TIMEOUT) };
    crate::base::duration::parse(&text)
        .ok_or_else(|| Diagnostic::error(format!("{TIMEOUT_VARIABLE} must be a duration, such as 30s or 5m")))
}

/// Waits for the program's exit and not for the end of its output, which a daemon that it starts holds open.
pub fn run(mut command: Command, timeout: Duration) -> io::Result<Printed> {
    let ((stdout, their_stdout), (stderr, their_stderr)) = (io::pipe()?, io::pipe()?);
    // `command` keeps the other ends open, so a pipe is readable only while it has something.
    let mut child = command.stdin(Stdio::null()).stdout(their_stdout).stderr(their_stderr).spawn()?;
    let (mut out, mut err, start) = (vec![], vec![], Instant::now());
    loop {
        let status = child.try_wait()?;
        let checked = drain(&stdout, &mut out).and(drain(&stderr, &mut err)).and_then(|()| match status {
            _ if out.len() + err.len() > MAX_BYTES => Err(io::Error::other("it printed more than 256 MiB")),
            None if start.elapsed() > timeout => {
                let limit = humantime::format_duration(timeout);
                Err(io::Error::other(format!("no answer within {limit}; {TIMEOUT_VARIABLE} allows more")))
            }
            _ => Ok(()),
        });
        if let Err(error) = checked {
            child.kill()?;
            return child.wait().and(Err(error));
        } else if let Some(status) = status {
            return Ok(Printed { status, stdout: out, stderr: String::from_utf8_lossy(&err).into() });
        }
        let pause = (start.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(20));
        let mut pipes = [PollFd::new(&stdout, PollFlags::IN), PollFd::new(&stderr, PollFlags::IN)];
        let _ = poll(&mut pipes, pause.try_into().ok().as_ref());
    }
}

/// Reads what is in the pipe now.
fn drain(pipe: &PipeReader, bytes: &mut Vec<u8>) -> io::Result<()> {
    rustix::io::ioctl_fionbio(pipe, true)?;
    match pipe.take(MAX_BYTES as u64).read_to_end(bytes) {
        Err(error) if error.kind() != ErrorKind::WouldBlock => Err(error),
        _ => Ok(()),
    }
}
