//! Decides which runs a host's history keeps.

use std::collections::BTreeSet;

use super::history::{HISTORY_PROBE, History, journal_count};
use super::journal::Header;
use super::ledger::Claims;
use crate::mechanism::Setting;
use crate::script::probe::Snapshot;
use crate::script::shell::Script;

/// How many of the newest runs are always kept.
pub const KEPT_RUNS: usize = 100;
/// Older ones go at every so many runs, which spares the others the round trips.
const PRUNED_EVERY: u64 = 10;

/// Whether the run with this number should prune the history, of which `snapshot` was read before that run.
pub fn is_due(sequence: u64, snapshot: &Snapshot) -> bool {
    let journals = journal_count(snapshot);
    journals >= 2 * KEPT_RUNS || (journals >= KEPT_RUNS && sequence.is_multiple_of(PRUNED_EVERY))
}

pub fn forget(runs: &[&str]) -> Script {
    Script::from_iter([HISTORY_PROBE.call("kt_forget_runs", runs.iter().copied())])
}

/// The runs before the newest `KEPT_RUNS`, oldest first. The dozens that one `bisect` makes count as one.
pub fn old_runs(history: &History) -> Vec<&str> {
    let (old, kept) = {
        let commands = history.entries.chunk_by(|a, b| a.stamp.is_measured_with(&b.stamp));
        let kept: usize = commands.rev().take(KEPT_RUNS).map(<[_]>::len).sum();
        history.entries.split_at(history.entries.len() - kept)
    };
    let is_old = |id: &&str| !old.is_empty() && kept.iter().all(|run| *id < run.stamp.id.as_str());
    let damaged = history.damaged.iter().map(|run| run.id.as_str()).filter(is_old);
    damaged.chain(old.iter().map(|run| run.stamp.id.as_str())).collect()
}

/// The claims in force for which no run has been found yet that made them.
pub struct Unexplained<'c>(BTreeSet<(&'c str, &'c Setting)>);

impl<'c> Unexplained<'c> {
    pub fn all_of(claims: &'c Claims) -> Self {
        Self(claims.iter().map(|(owner, claim)| (owner, &claim.setting)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `run` made one of them, and so must be kept for its rollback. Ask of the newest runs first.
    pub fn is_made_by(&mut self, run: &Header) -> bool {
        let (made, count) = (Vec::from_iter(run.changed_claims()), self.0.len());
        self.0.retain(|(owner, setting)| {
            let is_added = run.claims_after.of(owner).iter().any(|claim| claim.setting == **setting);
            !(is_added && made.iter().any(|(maker, claim)| maker == owner && claim.setting == **setting))
        });
        self.0.len() < count
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::records::history::RecordedRun;
    use crate::script::step::run::Ending;

    #[test]
    fn the_runs_of_one_search_push_only_one_older_run_out() {
        let run = |number: usize, kind: &str, started: usize| {
            let stamp = serde_json::json!({"id": format!("{number:03}"), "kind": kind, "started": started.to_string(), "operator": "a@b"});
            let stamp = serde_json::from_value(stamp).unwrap();
            RecordedRun {
                stamp,
                sequence: number as u64,
                undoes: vec![],
                ending: Ending::Applied,
                trial: None,
            }
        };
        let mut history = History::default();
        history.entries.extend((0..KEPT_RUNS).map(|number| run(number, "apply", number)));
        history.entries.extend((KEPT_RUNS..KEPT_RUNS + 40).map(|number| run(number, "measure", KEPT_RUNS)));
        assert_eq!(old_runs(&history), ["000"]);
    }
}
