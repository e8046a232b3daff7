//! Deletes the old runs that no rollback needs from a host's history.

use super::session::{JOURNALS_AT_ONCE, Session};
use crate::mechanism::HostState;
use crate::plan::basics;
use crate::plan::records::history::History;
use crate::plan::records::ledger::Ledger;
use crate::plan::records::recovery;
use crate::plan::records::retention::{self, Unexplained};
use crate::script::probe::Snapshot;

/// Whatever goes wrong here leaves the history as it is, for a later run to prune.
pub fn prune(session: &mut Session) -> Option<()> {
    let (mut snapshot, limit) = (Snapshot::default(), session.engine.timeout);
    let queries = [basics(), vec![History::query(), recovery::copies_query()]].concat();
    session.probe(queries, &mut snapshot, limit).ok()?;
    let (history, ledger) = (History::read(&snapshot).ok()?, Ledger::read(&HostState::new(&snapshot)).ok()?);
    let mut old = retention::old_runs(&history);

    let in_force = Vec::from_iter(history.in_force().rev().filter(|run| old.contains(&&*run.stamp.id)));
    let (mut unexplained, mut kept) = (Unexplained::all_of(&ledger.claims), vec![]);
    for runs in in_force.chunks(JOURNALS_AT_ONCE) {
        if unexplained.is_empty() {
            break;
        }
        let journals = session.journals(&Vec::from_iter(runs.iter().map(|run| &*run.stamp.id))).ok()?;
        for (run, journal) in runs.iter().zip(journals) {
            if journal.is_ok_and(|header| unexplained.is_made_by(&header)) {
                kept.push(*run);
            }
        }
    }
    // Without the rollback of one of its playbooks, a run would seem to be wholly in force again.
    let rollbacks =
        kept.iter().flat_map(|run| run.stamp.playbooks().filter_map(|name| history.rollback_of(run, name)));
    let kept = Vec::from_iter(kept.iter().copied().chain(rollbacks).map(|run| run.stamp.id.as_str()));
    old.retain(|id| !kept.contains(id) && Some(*id) != recovery::last_writer(&snapshot));
    session.run(&retention::forget(&old), limit).ok().map(drop)
}
