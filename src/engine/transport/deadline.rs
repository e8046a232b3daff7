//! Keeps calls within a deadline.

use std::io;
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// None once the deadline has passed.
pub fn time_left(deadline: Instant) -> Option<Duration> {
    Some(deadline.saturating_duration_since(Instant::now())).filter(|left| !left.is_zero())
}

/// Gives a deadline to calls that have none: a name lookup, an agent, a peer that never stops talking.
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
