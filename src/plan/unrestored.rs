//! The values that a failed rollback or undo has left on a host. They are kerntune's to take back, and no one's drift.

use super::builder::PlanBuilder;
use super::records::journal::Header;
use crate::mechanism::{Change, HostState, Knob, Value};

/// The restore that is still owed for a knob at `value`.
pub fn find<'c>(owed: &'c [Change], knob: &Knob, value: &Value, host: &HostState) -> Option<&'c Change> {
    owed.iter().find(|it| it.from.text == value.text && it.knob.identity(host) == knob.identity(host))
}

/// Where taking back one of a run's changes leads: to the value that it found, unless a failed rollback had left that.
pub fn earlier_value<'r>(run: &'r Header, change: &'r Change, host: &HostState) -> &'r Value {
    find(&run.unrestored, &change.knob, &change.from, host).map_or(&change.from, |owed| &owed.to)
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
