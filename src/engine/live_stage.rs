//! Changes the running kernel between two looks at the changes' neighbourhood, and confirms the result.

use std::time::{Duration, Instant};

use super::pending::{Pending, Stop};
use crate::mechanism::{Change, HostState, LiveStep};
use crate::plan::records::journal::Surveyed;
use crate::script::probe::Snapshot;
use crate::script::shell::Script;
use crate::script::step::{Undoable, run};
use crate::side_effects::{Aim, Settled, Settling};

/// The time for a phase's writes, besides what its slow steps ask for.
const WRITES_LIMIT: Duration = Duration::from_secs(5);

/// Does `steps`, which make `changes`. Returns what a new connection then reads for the plan, and the side effects.
pub fn change_live(
    pending: &mut Pending,
    steps: &[LiveStep],
    changes: &[Change],
    aim: &Aim,
    host: &HostState,
) -> Result<(Snapshot, Settled), Stop> {
    pending.session.report("changing the running kernel");
    let mut settling = Settling::new(changes, aim, host);
    let (queries, reading) = (settling.queries(), settling.reading_time(host));
    let (confirm_within, lease) = (pending.rollout.confirm_within, pending.unconfirmed(reading));
    let limit_for = |steps: &[LiveStep]| {
        confirm_within
            + WRITES_LIMIT
            + reading
            + steps.iter().map(|step| step.time_limit(host)).sum::<Duration>()
    };

    let (mut record, mut settled) = (Script::default(), Settled::default());
    if let Some(queries) = queries {
        let limit = pending.limit_for(&[]) + reading;
        let before = pending.send_and_probe(Script::default(), pending.confirmed(), &queries, limit)?;
        settling.begin(before, &mut pending.watch);
        let script = run::watch(&pending.watch.script()).then(pending.script_for(steps));
        let mut after = pending.send_and_probe(script, lease, &queries, limit_for(steps))?;
        while let Some(corrections) = settling.corrections(&after, &mut pending.watch) {
            let calls = corrections.steps.iter().map(Undoable::forward).chain(corrections.calls);
            let script = pending.corrections(calls, corrections.needs_patience);
            after = pending.send_and_probe(script, lease, &queries, limit_for(&corrections.steps))?;
        }
        settled = settling.finish(&after);
        let line =
            (!pending.is_journalled).then(|| Surveyed { side_effects: settled.side_effects.clone() }.line());
        record = pending.run.record_side_effects(&pending.watch.moved_text(), line);
    } else {
        pending.advance(steps, lease, Script::default(), limit_for(steps))?;
    }

    if !pending.session.target.is_local() {
        pending.session.report("confirming over a new connection");
    }
    let confirmation = pending.session.reconnect(Instant::now() + confirm_within);
    confirmation.map_err(|error| {
        Stop::Failed(format!("no new connection could be made after the change: {error}"))
    })?;
    Ok((pending.send_and_read(record)?, settled))
}

/// Fails if a stage left a neighbour wrong. `complaints` is what its steps said.
pub fn require_settled(settled: &Settled, complaints: &[String]) -> Result<(), Stop> {
    let unmet = settled.unmet.iter().take(10).map(|(_, why)| why.as_str());
    let all = Vec::from_iter(unmet.chain(complaints.iter().map(String::as_str)));
    if settled.unmet.is_empty() { Ok(()) } else { Err(Stop::Failed(all.join("; "))) }
}
