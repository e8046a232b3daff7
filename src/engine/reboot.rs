//! Waiting for a host to come back. Only a new, well-formed boot id proves a reboot.

use std::time::{Duration, Instant};

use super::session::Session;
use crate::mechanism::HostState;
use crate::script::probe::Snapshot;
use crate::script::shell::Script;
use crate::script::step::run::{self, is_on_trial};

const POLL_EVERY: Duration = Duration::from_secs(1);
/// The time limit of one poll, since a host that is going down may accept a connection and never answer.
const ANSWER_LIMIT: Duration = Duration::from_secs(15);

/// Whether `answer` is a valid boot id other than `old`. A host that is going down may send an error, or nothing.
pub fn is_new_boot(old: &str, answer: Option<&str>) -> bool {
    let is_uuid = |id: &str| {
        id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
            && id.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
    };
    answer.is_some_and(|id| id != old && is_uuid(id))
}

/// Reboots the host into what it has stored, and waits until it answers.
pub fn reboot(session: &mut Session, boot_id: &str, limit: Duration) -> Result<(), String> {
    session.report("rebooting");
    let deadline = Instant::now() + limit;
    // The answer may not get out before the host goes down.
    let _ = session.run(&run::reboot(), session.engine.timeout);
    await_new_boot(session, boot_id, deadline).map(drop)
}

/// Returns the new boot's basics, with the session connected to it.
pub fn await_new_boot(session: &mut Session, old: &str, deadline: Instant) -> Result<Snapshot, String> {
    await_boot(session, deadline, |snapshot| is_new_boot(old, HostState::new(snapshot).boot_id()))
}

/// A host that undoes a run during its trial boot then reboots. Waits until it is up without `marker`.
pub fn await_fall_back(session: &mut Session, marker: &str, limit: Duration) -> Result<(), String> {
    session.report("waiting for the old command line");
    await_boot(session, Instant::now() + limit, |snapshot| {
        snapshot.value("/proc/cmdline").is_some_and(|line| !line.is_empty()) && !is_on_trial(snapshot, marker)
    })?;
    let (script, limit) = await_services(limit);
    session.run(&script, limit).map(drop).map_err(|error| error.to_string())
}

fn await_boot(
    session: &mut Session,
    deadline: Instant,
    is_awaited: impl Fn(&Snapshot) -> bool,
) -> Result<Snapshot, String> {
    let mut last = "it did not go down".to_owned();
    while Instant::now() + POLL_EVERY < deadline {
        std::thread::sleep(POLL_EVERY);
        let mut snapshot = Snapshot::default();
        let attempt = deadline.min(Instant::now() + ANSWER_LIMIT);
        match session
            .reconnect(attempt)
            .and_then(|()| session.probe(HostState::queries(), &mut snapshot, ANSWER_LIMIT))
        {
            Ok(()) if is_awaited(&snapshot) => return Ok(snapshot),
            Ok(()) => {}
            Err(error) => last = error.to_string(),
        }
    }
    Err(format!("it did not come back within reboot_timeout: {last}"))
}

/// Waits for the units and udev rules that restore settings and start services, though not for one that hangs.
pub fn await_services(limit: Duration) -> (Script, Duration) {
    let limit = (limit / 4).min(Duration::from_secs(120));
    (run::await_boot(limit), limit + ANSWER_LIMIT * 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_different_well_formed_id_is_a_reboot() {
        let (old, new) = ("0e3c1f6a-0000-4000-8000-00000000000a", "0e3c1f6a-0000-4000-8000-00000000000b");
        let answers = [Some(old), Some(""), Some("System is going down."), None, Some(&new[..30]), Some(new)];
        assert_eq!(answers.map(|answer| is_new_boot(old, answer)), [false, false, false, false, false, true]);
    }
}
