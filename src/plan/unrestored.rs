//! The values that a failed rollback or undo has left on a host. They are kerntune's to take back, and no one's drift.

use super::builder::{PlanBuilder, ownership};
use super::records::history::{History, RecordedRun};
use super::records::journal::Header;
use super::records::ledger::Original;
use crate::mechanism::{Change, HostState, Knob, Value};

/// The restore that is still owed for a knob at `value`.
pub fn find<'c>(owed: &'c [Change], knob: &Knob, value: &Value, host: &HostState) -> Option<&'c Change> {
    owed.iter().find(|it| it.from.text == value.text && it.knob.identity(host) == knob.identity(host))
}

/// Where taking back one of a run's changes leads: to the value that it found, unless a failed rollback had left that.
pub fn earlier_value<'r>(run: &'r Header, change: &'r Change, host: &HostState) -> &'r Value {
    find(&run.unrestored, &change.knob, &change.from, host).map_or(&change.from, |owed| &owed.to)
}

/// A run whose undo failed wrote no ledger, so only its journal says what it has left.
pub fn add_failed_undo(run: &RecordedRun, builder: &mut PlanBuilder) {
    let host = builder.host;
    let run = match History::journal(&run.stamp.id, host.snapshot) {
        Ok(header) => header,
        Err(why) => return builder.notes.push(format!("{why}, so what its undo left is not known.")),
    };
    let was_owned = ownership(&run.claims_before, host);
    for change in &run.changes {
        let (knob, earlier) = (&change.knob, earlier_value(&run, change, host));
        let live = knob.read(host).value();
        if live.as_ref().is_some_and(|live| knob.is_back_at(earlier, live)) {
            continue;
        }
        builder.unrestored.extend(live.map(|live| Change::new(knob.clone(), live, earlier.clone())));
        let id = knob.identity(host);
        match builder.originals.iter_mut().find(|original| original.knob.identity(host) == id) {
            Some(_) if was_owned.contains_key(&id) => {}
            // A later run took what the undo had left for the original.
            Some(original) => original.value = earlier.clone(),
            None => builder.originals.push(Original {
                section: "kernel".into(),
                label: knob.name_on_device(host),
                knob: knob.clone(),
                value: earlier.clone(),
            }),
        }
    }
}

/// The restores that the new ledger still owes. An apply does not rewrite the ledger only to forget one.
pub fn still_owed(builder: &PlanBuilder) -> Vec<Change> {
    let host = builder.host;
    let is_owed = |Change { knob, from, .. }: &&Change| {
        let is_its = |other: &Knob| other.identity(host) == knob.identity(host);
        let has_moved = knob.read(host).value().is_some_and(|live| live.text != from.text);
        builder.originals.iter().any(|original| is_its(&original.knob))
            && !builder.changes.iter().any(|change| is_its(&change.knob))
            && !(has_moved && builder.is_rollback && !builder.is_idle_rollback())
    };
    builder.before.unrestored.iter().filter(is_owed).cloned().collect()
}
