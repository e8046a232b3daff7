//! An ssh2 channel as a pipe.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, Weak};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use ssh2::{BlockDirections, Session};

use super::session::{Pipe, Stream, poll};
use super::settings::SshSettings;

const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
enum ChannelCall {
    Write,
    Read(Stream),
}

/// An ssh2 channel with its session and socket, shared with the thread that keeps it alive.
pub struct Channel(Arc<Mutex<ChannelState>>);

struct ChannelState {
    channel: ssh2::Channel,
    session: Session,
    socket: Arc<TcpStream>,
    /// A call that left a packet half sent. libssh2 needs it repeated before any other.
    unfinished: Option<ChannelCall>,
    server_alive: Option<ServerAlive>,
}

/// ServerAliveInterval and ServerAliveCountMax: a silent host is asked for a sign of life, and at last given up.
pub struct ServerAlive {
    interval: Duration,
    most_unanswered: u32,
    unanswered: u32,
    /// When the host was last heard, or asked.
    since: Instant,
}

impl ServerAlive {
    /// libssh2 asks no more often than this.
    const LEAST_SECONDS: u32 = 2;

    pub fn of(settings: &SshSettings) -> Option<Self> {
        Some(Self {
            interval: Duration::from_secs(
                settings.number("serveraliveinterval")?.max(Self::LEAST_SECONDS).into(),
            ),
            most_unanswered: settings.get("serveralivecountmax").and_then(|it| it.parse().ok()).unwrap_or(3),
            unanswered: 0,
            since: Instant::now(),
        })
    }

    fn heard(&mut self) {
        (self.unanswered, self.since) = (0, Instant::now());
    }
}

fn is_ready(socket: &TcpStream, events: PollFlags) -> bool {
    let mut fds = [PollFd::new(socket, events)];
    poll(&mut fds, Duration::ZERO).is_ok() && !fds[0].revents().is_empty()
}

impl Channel {
    pub fn new(
        socket: Arc<TcpStream>,
        session: Session,
        channel: ssh2::Channel,
        server_alive: Option<ServerAlive>,
    ) -> Self {
        session.set_blocking(false);
        session.set_keepalive(true, ServerAlive::LEAST_SECONDS);
        let state =
            Arc::new(Mutex::new(ChannelState { channel, session, socket, unfinished: None, server_alive }));
        keep_alive(Arc::downgrade(&state));
        Self(state)
    }
}

/// Registers a connection with the thread that polls idle ones each second. An sshd with ClientAliveInterval
/// drops a client that does not answer, and libssh2 answers only while it is being called.
fn keep_alive(state: Weak<Mutex<ChannelState>>) {
    static OPEN: Mutex<Vec<Weak<Mutex<ChannelState>>>> = Mutex::new(Vec::new());
    static STARTED: Once = Once::new();
    lock(&OPEN).push(state);
    let round = || {
        lock(&OPEN).retain(|state| {
            let Some(state) = state.upgrade() else { return false };
            if let Ok(mut idle) = state.try_lock() {
                let _ = idle.read(Stream::Out, &mut []);
            }
            true
        });
    };
    STARTED.call_once(|| {
        let _ = std::thread::Builder::new().spawn(move || {
            loop {
                std::thread::sleep(KEEP_ALIVE_EVERY);
                round();
            }
        });
    });
}

pub fn is_sending(session: &Session) -> bool {
    matches!(session.block_directions(), BlockDirections::Outbound | BlockDirections::Both)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ChannelState {
    fn call(
        &mut self,
        call: ChannelCall,
        act: impl FnOnce(&mut ssh2::Channel) -> io::Result<usize>,
    ) -> io::Result<usize> {
        if self.unfinished.is_some_and(|unfinished| unfinished != call) {
            return Err(ErrorKind::WouldBlock.into());
        }
        // libssh2 takes the host's answer in unseen, so it must not read before the answer is known to be there.
        let is_idle_read = call != ChannelCall::Write && self.unfinished.is_none();
        if self.awaits_sign_of_life() && is_idle_read && self.channel.read_window().available == 0 {
            return Err(ErrorKind::WouldBlock.into());
        }
        let result = act(&mut self.channel);
        if let (Ok(1..), Some(server_alive)) = (&result, &mut self.server_alive) {
            server_alive.heard();
        }
        let blocked = result.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        self.unfinished = (blocked && is_sending(&self.session)).then_some(call);
        result
    }

    /// Asks a silent host for a sign of life when that is due, and closes the socket if too many go unanswered.
    fn awaits_sign_of_life(&mut self) -> bool {
        let Some(server_alive) = &mut self.server_alive else { return false };
        if is_ready(&self.socket, PollFlags::IN) {
            server_alive.heard();
        } else if server_alive.since.elapsed() >= server_alive.interval {
            (server_alive.unanswered, server_alive.since) = (server_alive.unanswered + 1, Instant::now());
            if server_alive.unanswered > server_alive.most_unanswered {
                let _ = self.socket.shutdown(Shutdown::Both);
            } else if self.unfinished.is_none() && is_ready(&self.socket, PollFlags::OUT) {
                let _ = self.session.keepalive_send();
            }
        }
        server_alive.unanswered > 0
    }

    fn read(&mut self, stream: Stream, buffer: &mut [u8]) -> io::Result<usize> {
        self.call(ChannelCall::Read(stream), |channel| match stream {
            Stream::Out => channel.read(buffer),
            Stream::Err => channel.stderr().read(buffer),
        })
    }
}

impl Pipe for Channel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        lock(&self.0).call(ChannelCall::Write, |channel| channel.write(bytes))
    }

    fn read(&mut self, stream: Stream, buffer: &mut [u8]) -> io::Result<usize> {
        lock(&self.0).read(stream, buffer)
    }

    fn wait(&mut self, writing: bool, timeout: Duration) -> io::Result<()> {
        let state = lock(&self.0);
        let events = if state.unfinished.is_some() {
            PollFlags::OUT
        } else if state.channel.read_window().available > 0
            || state.channel.eof()
            || (writing && state.channel.write_window().remaining > 0)
        {
            // Do not poll: any libssh2 call reads every packet off the socket, so the data may already be
            // buffered.
            return Ok(());
        } else {
            PollFlags::IN
        };
        let timeout = if state.server_alive.is_some() { timeout.min(KEEP_ALIVE_EVERY) } else { timeout };
        poll(&mut [PollFd::new(&state.socket, events)], timeout)
    }
}

impl Drop for ChannelState {
    fn drop(&mut self) {
        let _ = self.session.disconnect(None, "done", None);
        // Close the socket first: libssh2 frees nothing while a call would block.
        let _ = self.socket.shutdown(Shutdown::Both);
        self.session.set_timeout(100);
        self.session.set_blocking(true);
    }
}
