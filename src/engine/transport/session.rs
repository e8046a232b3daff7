//! One long-lived `sh` on a host, over any pipe.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use memchr::memmem;

use super::framing::{frame, new_marker, status_after};
use super::{Connection, Error, Finished, time_left, with_output};

/// The most bytes that one script may print, on both streams together.
pub const OUTPUT_LIMIT: usize = 64 << 20;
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

    /// The exit status of a process on this machine whose streams have closed.
    fn exit_status(&mut self) -> Option<i32> {
        None
    }
}

/// Why an exchange ended before its answer came.
pub enum Interruption {
    Closed,
    TimedOut,
    TooMuch,
}

/// A shell that has started.
pub struct ShellConnection {
    /// `None` once the connection is lost. It is never reused, as the shell may be in the middle of a script.
    pipe: Option<Box<dyn Pipe>>,
    description: String,
    /// What is printed when a shell under sudo ends.
    gone: String,
    /// On a terminal, a script's standard error follows its standard output in one stream.
    on_terminal: bool,
}

impl ShellConnection {
    pub fn new(pipe: Box<dyn Pipe>, description: String, gone: String, on_terminal: bool) -> Self {
        Self { pipe: Some(pipe), description, gone, on_terminal }
    }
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
            ending = out_end.find(&received.out).and_then(|out| {
                let errors = if self.on_terminal { &received.out[out + end.len()..] } else { &received.err };
                Some((status_after(&received.out, out)?, out, err_end.find(errors)?))
            });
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
        if self.on_terminal {
            received.err = received.out.split_off(out + end.len());
        }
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
