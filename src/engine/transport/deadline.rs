//! Keeps calls within a deadline.

use std::io;
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// The time until `deadline`. `None` once it has passed.
pub fn time_left(deadline: Instant) -> Option<Duration> {
    Some(deadline.saturating_duration_since(Instant::now())).filter(|left| !left.is_zero())
}

/// Runs `work` in a thread, and stops waiting at `deadline`. For calls with no timeout of their own: a name
/// lookup, an agent, a login.
pub fn within<T: Send + 'static>(
    deadline: Instant,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(work())))?;
    receiver.recv_timeout(time_left(deadline).unwrap_or_default()).map_err(|error| match error {
        mpsc::RecvTimeoutError::Timeout => io::ErrorKind::TimedOut.into(),
        mpsc::RecvTimeoutError::Disconnected => io::ErrorKind::InvalidData.into(),
    })
}
