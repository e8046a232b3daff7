//! Whether a rollback that disrupts a host needs a `drain` hook.

use super::goal::RollbackScope;
use super::records::history::{History, RecordedRun};
use super::records::journal::{RunKind, Stamp};
use super::records::retention::KEPT_RUNS;

/// Whether the runs that a rollback takes back had a `drain` hook. Of several runs, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum DrainOfRuns {
    HadNone,
    /// The journal is of 0.1.0.
    NotRecorded,
    RecordLost,
    Had,
}

impl DrainOfRuns {
    pub fn of(scope: &RollbackScope, runs: &[&RecordedRun], history: &History) -> Self {
        let of_run = |stamp: Option<&Stamp>| match stamp.map(|stamp| stamp.drains) {
            None => Self::RecordLost,
            Some(None) => Self::NotRecorded,
            Some(Some(false)) => Self::HadNone,
            Some(Some(true)) => Self::Had,
        };
        let is_asked = |playbook: &str| match scope {
            RollbackScope::Playbook(name) => {
                playbook == name || history.entries.iter().any(|run| run.stamp.renamed.contains_key(playbook))
            }
            _ => true,
        };
        let damaged = history.damaged_in_force().map(|run| run.stamp.as_ref());
        let damaged = damaged.filter(|stamp| stamp.is_none_or(|stamp| stamp.playbooks().any(is_asked)));
        let lost = history.has_lost_runs(KEPT_RUNS).then_some(None);
        let damaged = damaged.chain(lost).filter(|_| !matches!(scope, RollbackScope::Run(_)));
        // With no run left in force, a rollback can still make the reboot that an earlier one awaits.
        let mut applies = history.entries.iter().rev().filter(|run| run.stamp.kind == RunKind::Apply);
        let taken_back = applies.find(|run| history.undone_by(&run.stamp.id).is_some()).map(|run| &run.stamp);
        runs.iter().map(|run| Some(&run.stamp)).chain(damaged).map(of_run).max().unwrap_or(of_run(taken_back))
    }
}
