//! Checks that an undo which the host reports has really brought its values back.

use std::collections::BTreeSet;
use std::time::Instant;

use super::host_run::HostRun;
use super::session::Session;
use crate::base::secret::MASK;
use crate::mechanism::{Change, HostState};
use crate::plan::outcome::{Aborted, Outcome};
use crate::script::probe::{Reading, Snapshot};

/// Reads the values again after an undo, and reports `Failed` unless each is seen to have returned.
pub fn check_undone(session: &mut Session, run: &HostRun, mut aborted: Aborted) -> Aborted {
    if aborted.outcome != Outcome::RolledBack {
        return aborted;
    }
    let limit = session.engine.timeout;
    let read = |session: &mut Session| {
        let mut snapshot = Snapshot::default();
        session.probe(run.queries.clone(), &mut snapshot, limit).ok().map(|_| snapshot)
    };
    let read_anew =
        |session: &mut Session| session.reconnect(Instant::now() + limit).ok().and_then(|()| read(session));
    let Some(snapshot) = read(session).or_else(|| read_anew(session)) else {
        aborted.outcome = Outcome::Failed;
        aborted.details.push("it has undone the run, but its values could not be read back".into());
        return aborted;
    };
    let host = HostState::new(&snapshot);
    if host.boot_id() != Some(run.boot_id()) {
        return aborted;
    }
    let (before, mut stuck, mut gone) = (HostState::new(&run.snapshot), vec![], BTreeSet::new());
    for Change { knob, from, .. } in
        run.findings.approved_changes.as_ref().unwrap_or(&run.plan.actions.changes)
    {
        match knob.read(&host) {
            Reading::Value(now) if knob.is_back_at(from, &now) => {}
            Reading::Value(now) => {
                let [now, was] = [&now, from].map(|it| if knob.is_secret() { MASK } else { &it.text });
                stuck.push(format!("{knob} stays at {now}, and was {was}"));
            }
            Reading::Unreadable(why) => stuck.push(format!("{knob} could not be read back: {why}")),
            Reading::Unset | Reading::Unsupported => {
                gone.extend(knob.read(&before).value().and(knob.device(&before)))
            }
        }
    }
    if !stuck.is_empty() {
        aborted.outcome = Outcome::Failed;
    }
    let gone =
        gone.into_iter().map(|device| format!("{device} is gone; if it was renamed, it keeps the new value"));
    aborted.details.extend(stuck.into_iter().chain(gone).take(10));
    aborted
}
