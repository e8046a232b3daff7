//! One long-lived `sh` on a host, over any pipe: starting it, through sudo or not, and framing its scripts.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use memchr::memmem;

use super::framing::{frame, new_marker, status_after};
use super::target::Sudo;
use super::{Connection, Error, Finished, time_left, with_output};

/// The most bytes that one script may print, on both streams together.
pub const OUTPUT_LIMIT: usize = 64 << 20;
const BANNER_LIMIT: usize = 1 << 20;
const LAST_WORDS: Duration = Duration::from_millis(100);

/// A command's standard output or standard error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

/// A running command's three standard streams. Only `wait` blocks.
pub trait Pipe: Send {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize>;

    /// Gives 0 at the end of the stream.
    fn read(&mut self, stream: Stream, buffer: &mut [u8]) -> io::Result<usize>;

    /// Returns when there may be something to do, or sooner.
    fn wait(&mut self, writing: bool, timeout: Duration) -> io::Result<()>;

    /// Tells the pipe that the shell has started.
    fn established(&mut self) {}
}

/// Why an exchange ended before its answer came.
pub enum Interruption {
    Closed,
    TimedOut,
    TooMuch,
}

/// Why no shell started on a host.
pub enum NoShell {
    /// The command never ran. Holds what was printed instead.
    Login(Interruption, Vec<u8>),
    Sudo(String),
}

impl NoShell {
    pub fn into_error(self, closed: &str) -> Error {
        match self {
            Self::Sudo(message) => Error::Privilege(message),
            Self::Login(stop, output) => Error::Unreachable(match stop {
                Interruption::Closed => with_output(closed, &output),
                Interruption::TimedOut => with_output("timed out before a shell started", &output),
                Interruption::TooMuch => "the host printed over 1 MiB before a shell started".into(),
            }),
        }
    }
}

/// Starts the shell on a host. Its command prints a marker at each stage, so only a sudo password costs a
/// round trip.
pub struct Launch<'a> {
    marker: String,
    sudo: Option<&'a Sudo>,
}

impl<'a> Launch<'a> {
    pub fn new(sudo: Option<&'a Sudo>) -> Self {
        Self { marker: new_marker(), sudo }
    }

    /// The command for the user's login shell. It is one line with no `\` and no `!`, so that sh, zsh, fish
    /// and tcsh read it alike.
    pub fn command(&self) -> String {
        let marker = &self.marker;
        let shell = format!("echo {marker}:ready; exec sh");
        let Some(sudo) = self.sudo else { return shell };
        let program: Vec<_> = sudo.command.iter().map(|word| format!("\"{word}\"")).collect();
        let (program, user) = (program.join(" "), &sudo.user);
        let ask = if sudo.password.get().is_some() { format!("-S -p {marker}:prompt") } else { "-n".into() };
        let unless_root = match user.as_str() {
            "root" => format!("if [ \"$(id -u)\" = 0 ]; then {shell}; fi; "),
            _ => String::new(),
        };
        format!(
            "exec sh -c '{unless_root}echo {marker}:sudo; \
             {program} {ask} -u \"{user}\" -- sh -c \"{shell}\"; s=$?; \
             echo {marker}:gone >&2; echo {marker}:gone $s'"
        )
    }

    /// Waits for the shell that `command` starts at the other end of `pipe`.
    pub fn attach(
        &self,
        mut pipe: Box<dyn Pipe>,
        description: String,
        deadline: Instant,
    ) -> Result<Box<dyn Connection>, NoShell> {
        let tag = |stage: &str| format!("{}:{stage}", self.marker);
        let (ready, prompt, gone) = (tag("ready\n"), tag("prompt"), tag("gone"));
        let password = self.sudo.and_then(|sudo| sudo.password.get());
        let mut received = Received::default();
        // The password is sent only in answer to sudo's prompt, and only once.
        let (mut answer, mut answered) = (String::new(), 0);
        let stop = loop {
            let prompts = |received: &Received| memmem::find_iter(&received.err, &prompt).count();
            let is_ready = |received: &Received| memmem::find(&received.out, ready.as_bytes()).is_some();
            let status = |received: &Received| {
                status_after(&received.out, memmem::find(&received.out, gone.as_bytes())?)
            };
            let result =
                received.exchange(&mut *pipe, answer.as_bytes(), BANNER_LIMIT, deadline, |received| {
                    is_ready(received)
                        || prompts(received) > answered
                        || (status(received).is_some()
                            && memmem::find(&received.err, gone.as_bytes()).is_some())
                });
            if is_ready(&received) {
                pipe.established();
                return Ok(Box::new(ShellConnection { pipe: Some(pipe), description, gone }));
            }
            match (status(&received), result, password) {
                (Some(status), ..) => return Err(self.refusal(status, &received.err)),
                (None, Err(stop), _) => break stop,
                (None, Ok(()), Some(password)) if answered == 0 => {
                    (answer, answered) = (format!("{password}\n"), 1);
                }
                (None, Ok(()), _) => return Err(NoShell::Sudo("sudo did not accept the password".into())),
            }
        };
        let in_sudo = memmem::find(&received.out, tag("sudo\n").as_bytes()).is_some();
        Err(match stop {
            Interruption::TimedOut if in_sudo => {
                NoShell::Sudo(with_output("timed out waiting for sudo", self.clean(&received.err).as_bytes()))
            }
            stop => NoShell::Login(stop, self.clean(&[received.out, received.err].concat()).into()),
        })
    }

    fn refusal(&self, status: i32, stderr: &[u8]) -> NoShell {
        let summary = match status {
            127 => "sudo was not found".into(),
            _ => format!("sudo refused, with status {status}"),
        };
        let message = with_output(&summary, self.clean(stderr).as_bytes());
        NoShell::Sudo(match self.sudo {
            Some(sudo) => sudo.password.explain(message),
            None => message,
        })
    }

    /// Output for a message: without our markers, and without a password that was echoed.
    fn clean(&self, output: &[u8]) -> String {
        let mut text = String::from_utf8_lossy(output).into_owned();
        for stage in ["prompt", "gone", "sudo", "ready"] {
            text = text.replace(&format!("{}:{stage}", self.marker), "");
        }
        match self.sudo.and_then(|sudo| sudo.password.get()) {
            Some(password) if !password.is_empty() => text.replace(password, "***"),
            _ => text,
        }
    }
}

struct ShellConnection {
    /// `None` once the connection is lost. It is never reused, as the shell may be in the middle of a script.
    pipe: Option<Box<dyn Pipe>>,
    description: String,
    /// What is printed when a shell under sudo ends.
    gone: String,
}

impl Connection for ShellConnection {
    fn run(&mut self, script: &[u8], deadline: Instant) -> Result<Finished, Error> {
        let lost = |message: &str| Error::Lost(message.into());
        let mut pipe = self.pipe.take().ok_or_else(|| lost("the connection was already lost"))?;
        if script.contains(&0) {
            return Err(lost("a script cannot hold a NUL byte"));
        }
        let marker = new_marker();
        let (begin, end) = (format!("{marker}:begin\n"), format!("{marker}:end"));
        let (mut out_end, mut err_end) = (Search::new(&end), Search::new(&end));
        let limit = OUTPUT_LIMIT + 2 * (begin.len() + end.len()) + " 255\n\n".len();
        let mut received = Received::default();
        let mut ending = None;
        let result = received.exchange(&mut *pipe, &frame(script, &marker), limit, deadline, |received| {
            ending = out_end
                .find(&received.out)
                .zip(err_end.find(&received.err))
                .and_then(|(out, err)| Some((status_after(&received.out, out)?, out, err)));
            ending.is_some()
        });
        // What precedes `begin` is a banner, or comes from an earlier script's background process.
        let between = |mut bytes: Vec<u8>, end: usize| {
            bytes.truncate(end);
            let start = memmem::find(&bytes, begin.as_bytes()).map_or(0, |at| at + begin.len());
            bytes.drain(..start);
            bytes
        };
        let Some((status, out, err)) = ending else {
            return Err(match result {
                Err(Interruption::TimedOut) => lost("timed out waiting for the host"),
                Err(Interruption::TooMuch) => lost("the host printed more than the limit of 64 MiB"),
                _ => {
                    let end = memmem::find(&received.err, self.gone.as_bytes()).unwrap_or(usize::MAX);
                    Error::Lost(with_output("the connection closed", &between(received.err, end)))
                }
            });
        };
        self.pipe = Some(pipe);
        let stderr = String::from_utf8_lossy(&between(received.err, err)).into_owned();
        Ok(Finished { status, stdout: between(received.out, out), stderr })
    }

    fn keeps_a_shell(&self) -> bool {
        true
    }

    fn describe(&self) -> String {
        self.description.clone()
    }
}

/// Looks for a marker in a growing buffer, without going over it again.
struct Search<'a> {
    marker: &'a [u8],
    from: usize,
}

impl<'a> Search<'a> {
    fn new(marker: &'a str) -> Self {
        Self { marker: marker.as_bytes(), from: 0 }
    }

    fn find(&mut self, bytes: &[u8]) -> Option<usize> {
        let found = memmem::find(&bytes[self.from..], self.marker).map(|at| self.from + at);
        self.from = found.unwrap_or(bytes.len().saturating_sub(self.marker.len()));
        found
    }
}

/// What a command has printed so far, on each stream.
#[derive(Default)]
pub struct Received {
    pub out: Vec<u8>,
    pub err: Vec<u8>,
}

impl Received {
    /// Sends `input` and collects both streams at once, until `done`.
    pub fn exchange(
        &mut self,
        pipe: &mut dyn Pipe,
        mut input: &[u8],
        limit: usize,
        mut deadline: Instant,
        mut done: impl FnMut(&Self) -> bool,
    ) -> Result<(), Interruption> {
        let again =
            |error: &io::Error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted);
        let mut buffer = [0; 32 << 10];
        let (mut out_open, mut err_open) = (true, true);
        loop {
            let Some(left) = time_left(deadline) else {
                return Err(if out_open { Interruption::TimedOut } else { Interruption::Closed });
            };
            let mut moved = false;
            if !input.is_empty() {
                match pipe.write(input) {
                    Ok(count) => (input, moved) = (&input[count..], count > 0),
                    Err(error) if again(&error) => {}
                    // The command has closed its input. Keep reading, as its output says why.
                    Err(_) => input = &[],
                }
            }
            let streams =
                [(Stream::Out, &mut self.out, &mut out_open), (Stream::Err, &mut self.err, &mut err_open)];
            for (stream, bytes, open) in streams.into_iter().filter(|(_, _, open)| **open) {
                match pipe.read(stream, &mut buffer) {
                    Err(error) if again(&error) => continue,
                    Ok(0) | Err(_) => *open = false,
                    Ok(count) => bytes.extend_from_slice(&buffer[..count]),
                }
                moved = true;
            }
            if self.out.len() + self.err.len() > limit {
                return Err(Interruption::TooMuch);
            } else if moved && done(self) {
                return Ok(());
            } else if !out_open && !err_open {
                return Err(Interruption::Closed);
            } else if !out_open {
                // Wait only briefly for standard error, which a proxy that outlives ssh may hold open.
                deadline = deadline.min(Instant::now() + LAST_WORDS);
            }
            if !moved {
                pipe.wait(!input.is_empty(), left).map_err(|_| Interruption::Closed)?;
            }
        }
    }
}

/// Calls `poll`, and treats an interruption by a signal as an early return.
pub fn poll(fds: &mut [rustix::event::PollFd], timeout: Duration) -> io::Result<()> {
    let timeout = timeout.min(Duration::from_secs(3600)).try_into().map_err(io::Error::other)?;
    match rustix::event::poll(fds, Some(&timeout)) {
        Ok(_) | Err(rustix::io::Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
