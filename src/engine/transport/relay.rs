//! Reaches a host through Ansible. Its action plugin answers each line of JSON on a socket with another.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use memchr::memmem;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::framing::{frame, new_marker, status_after};
use super::{Connection, Error, Finished, time_left, with_output};

/// How long past a deadline to wait for the plugin. It enforces the deadline itself, so a later answer means
/// that it hangs.
const PATIENCE: Duration = Duration::from_secs(300);

/// The socket to Ansible's action plugin, which runs scripts on the host for kerntune.
#[derive(Clone)]
pub struct Relay(Arc<Mutex<BufReader<UnixStream>>>);

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    /// The script ran. Both streams are in base64.
    Ran {
        stdout: String,
        stderr: String,
    },
    Unreachable(String),
    Refused(String),
    Overdue {},
}

impl Relay {
    pub fn on_stdin() -> io::Result<Self> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        socket.local_addr()?;
        Ok(Self(Arc::new(Mutex::new(BufReader::new(socket)))))
    }

    /// Sends a request that does not involve the host.
    pub fn ask<T: DeserializeOwned>(&self, request: &Value) -> Result<T, String> {
        self.exchange(request, Duration::ZERO)
    }

    fn exchange<T: DeserializeOwned>(&self, request: &Value, limit: Duration) -> Result<T, String> {
        let mut socket = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut line = String::new();
        let sent = socket.get_mut().write_all(format!("{request}\n").as_bytes());
        let read = sent
            .and_then(|()| socket.get_ref().set_read_timeout(Some(limit + PATIENCE)))
            .and_then(|()| socket.read_line(&mut line));
        if read.is_err() || line.is_empty() {
            // The plugin is gone, so kerntune can neither reach the host nor report. The host reverts by
            // itself.
            std::process::exit(1);
        }
        serde_json::from_str(&line)
            .map_err(|error| format!("cannot read the Ansible plugin's answer: {error}"))
    }

    /// Opens a connection. Ansible connects only to run a script, so a fresh connection is proved with an
    /// empty one.
    pub(super) fn connect(&self, fresh: bool, deadline: Instant) -> Result<Box<dyn Connection>, Error> {
        if fresh {
            self.execute(b"", true, deadline)?;
        }
        Ok(Box::new(self.clone()))
    }

    fn execute(&self, script: &[u8], fresh: bool, deadline: Instant) -> Result<Finished, Error> {
        let overdue = || Error::Lost("timed out waiting for the host".into());
        let limit = time_left(deadline).ok_or_else(overdue)?;
        let marker = new_marker();
        let script = BASE64_STANDARD.encode(frame(script, &marker));
        let request = json!({"ask": "run", "script": script, "fresh": fresh, "seconds": limit.as_secs_f64()});
        let decode = |text| BASE64_STANDARD.decode(text).map_err(|error| Error::Lost(error.to_string()));
        let said = |why: String| with_output("Ansible says", why.as_bytes());
        match self.exchange(&request, limit).map_err(Error::Lost)? {
            Reply::Ran { stdout, stderr } => unframe(&decode(stdout)?, &decode(stderr)?, &marker),
            Reply::Unreachable(why) => Err(Error::Unreachable(said(why))),
            Reply::Refused(why) => Err(Error::Privilege(said(why))),
            Reply::Overdue {} => Err(overdue()),
        }
    }
}

impl Connection for Relay {
    fn run(&mut self, script: &[u8], deadline: Instant) -> Result<Finished, Error> {
        self.execute(script, false, deadline)
    }

    fn keeps_a_shell(&self) -> bool {
        false
    }

    fn describe(&self) -> String {
        "Ansible's connection".into()
    }
}

/// Takes a script's output and status from between its markers, leaving out banners and what ssh and become
/// print.
fn unframe(stdout: &[u8], stderr: &[u8], marker: &str) -> Result<Finished, Error> {
    let (begin, end) = (format!("{marker}:begin\n"), format!("{marker}:end"));
    let start_of = |bytes| memmem::find(bytes, begin.as_bytes()).map(|at| at + begin.len());
    let end_of = |bytes| memmem::find(bytes, end.as_bytes());
    let Some(start) = start_of(stdout) else {
        return Err(Error::Privilege(with_output("no shell started", &[stdout, stderr].concat())));
    };
    let (stdout, stderr) = (&stdout[start..], &stderr[start_of(stderr).unwrap_or(0)..]);
    let stderr = &stderr[..end_of(stderr).unwrap_or(stderr.len())];
    let Some((at, status)) = end_of(stdout).and_then(|at| Some((at, status_after(stdout, at)?))) else {
        return Err(Error::Lost(with_output("the connection closed", stderr)));
    };
    Ok(Finished { status, stdout: stdout[..at].to_vec(), stderr: String::from_utf8_lossy(stderr).into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_script_that_ran_to_its_end_has_a_result() {
        let whole = unframe(b"Welcome\nm:begin\nout\xffm:end 3\n", b"[sudo]\nm:begin\nerr\nm:end\nBye", "m");
        let Finished { status, stdout, stderr } = whole.unwrap();
        assert_eq!((status, &stdout[..], &stderr[..]), (3, &b"out\xff"[..], "err\n"));

        let cut = unframe(b"m:begin\nout", b"m:begin\nKilled\n", "m");
        assert!(matches!(cut, Err(Error::Lost(why)) if why == "the connection closed: Killed"));
        let refused = unframe(b"", b"lab is not in the sudoers file.\n", "m");
        assert!(matches!(refused, Err(Error::Privilege(why)) if why.ends_with("sudoers file.")));
    }
}
