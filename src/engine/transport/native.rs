//! An ssh2 channel as a pipe.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, Weak};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};
use ssh2::{BlockDirections, Session};

use super::session::{Pipe, Stream, poll};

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
}

impl Channel {
    pub fn new(socket: Arc<TcpStream>, session: Session, channel: ssh2::Channel) -> Self {
        session.set_blocking(false);
        let state = Arc::new(Mutex::new(ChannelState { channel, session, socket, unfinished: None }));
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
        let result = act(&mut self.channel);
        let blocked = result.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        self.unfinished = (blocked && is_sending(&self.session)).then_some(call);
        result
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
