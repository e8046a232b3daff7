//! Deletes the old runs that no rollback needs from a host's history.

use super::reader::JOURNALS_AT_ONCE;
use super::session::Session;
use crate::mechanism::HostState;
use crate::plan::basics;
use crate::plan::records::history::{History, RecordedRun};
use crate::plan::records::journal::RunKind;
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
        let mut journals = Snapshot::default();
        let queries = runs.iter().map(|run| History::journal_query(&run.stamp.id)).collect();
        session.probe(queries, &mut journals, limit).ok()?;
        let is_needed = |run: &&RecordedRun| {
            History::journal(&run.stamp.id, &journals).is_ok_and(|header| unexplained.is_made_by(&header))
        };
        kept.extend(runs.iter().copied().filter(is_needed));
    }
    // Without the rollback of one of its playbooks, a run would seem to be wholly in force again.
    let undoes_a_part = |later: &RecordedRun, run: &RecordedRun| {
        let is_named = |name| later.stamp.playbook.as_deref() == Some(history.name_since(run, name));
        later.stamp.kind == RunKind::Rollback
            && later.sequence > run.sequence
            && run.stamp.playbooks().any(is_named)
    };
    let rollbacks =
        kept.iter().filter_map(|run| history.entries.iter().find(|later| undoes_a_part(later, run)));
    let kept = Vec::from_iter(kept.iter().copied().chain(rollbacks).map(|run| run.stamp.id.as_str()));
    old.retain(|id| !kept.contains(id) && Some(*id) != recovery::last_writer(&snapshot));
    session.run(&retention::forget(&old), limit).ok().map(drop)
}
