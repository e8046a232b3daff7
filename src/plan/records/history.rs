//! The list of a host's runs, made from the start of each journal. A whole journal is read only when it is needed.

use std::collections::{BTreeMap, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::journal::{Header, RunKind, Stamp};
use super::versioned;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::base::secret::mask_recorded;
use crate::script::probe::{PROBE, Query, Snapshot, not_in_snapshot};
use crate::script::shell::Library;
use crate::script::step::run::{Ending, HISTORY, SEQUENCE, run_of_holder};
use crate::script::step::waiting::{TrialStage, TrialState};

pub static HISTORY_PROBE: Library = Library { source: include_str!("history.sh"), needs: &[&PROBE] };

/// A run, and how it ended.
#[derive(Clone)]
pub struct RecordedRun {
    pub stamp: Stamp,
    /// Counts this host's runs, whichever controller made them.
    pub sequence: u64,
    /// The runs that this one takes back.
    pub undoes: Vec<String>,
    pub ending: Ending,
    /// The unattended trial that it left, or the later one that took that over.
    pub trial: Option<TrialState>,
}

/// A run whose journal or outcome cannot be read.
#[derive(Clone)]
pub struct DamagedRun {
    pub id: String,
    pub ending: Ending,
    /// The file that is damaged or lost.
    path: String,
    /// `None` if even the start of the journal is lost.
    pub stamp: Option<Stamp>,
}

impl DamagedRun {
    pub fn describe(&self) -> String {
        format!("{} is damaged", self.path)
    }
}

/// Every run that a host has a journal of.
#[derive(Default)]
pub struct History {
    /// Oldest first.
    pub entries: Vec<RecordedRun>,
    pub damaged: Vec<DamagedRun>,
    /// The newest run that was undone at the time, and whose journal a reset has torn.
    pub last_torn: Option<String>,
    /// Each run that was taken back, with its rollback.
    rollbacks: HashMap<String, String>,
    /// The number of runs that may have changed the host, with those whose journals are gone.
    last_sequence: u64,
    /// The highest number in any journal.
    highest_sequence: u64,
}

#[derive(Deserialize)]
struct HeaderStart {
    run: Stamp,
    sequence: u64,
}

/// The lines that `kt_show_runs` prints for one run.
#[derive(Default)]
struct Listed<'t> {
    header: Vec<&'t str>,
    outcome: Option<&'t str>,
    trial: Option<&'t str>,
}

fn journal_path(id: &str) -> String {
    format!("{HISTORY}/{id}.journal")
}

pub fn count_query() -> Query {
    Query::Call(HISTORY_PROBE.call_bare("kt_probe_journal_count"))
}

pub fn journal_count(snapshot: &Snapshot) -> usize {
    snapshot.success("journal count").and_then(|count| count.parse().ok()).unwrap_or(0)
}

fn counted_runs(snapshot: &Snapshot) -> Option<u64> {
    snapshot.value(SEQUENCE)?.parse().ok()
}

fn by_run(listing: &str) -> BTreeMap<&str, Listed<'_>> {
    let mut runs = BTreeMap::<_, Listed>::new();
    for line in listing.lines() {
        let (file, text) = line.split_once(':').map_or((line, None), |(file, text)| (file, Some(text)));
        match (file.rsplit_once('.'), text) {
            (Some((id, "journal")), _) => runs.entry(id).or_default().header.extend(text),
            (Some((id, "outcome")), Some(_)) => runs.entry(id).or_default().outcome = text,
            (Some((id, "trial")), Some(_)) => drop(runs.entry(id).and_modify(|run| run.trial = text)),
            _ => {}
        }
    }
    runs
}

impl History {
    pub fn query() -> Query {
        Query::Call(HISTORY_PROBE.call_bare("kt_probe_runs"))
    }

    pub fn journal_query(id: &str) -> Query {
        Query::Call(HISTORY_PROBE.call("kt_probe_journal", [id]))
    }

    pub fn journal(id: &str, snapshot: &Snapshot) -> Result<Header, String> {
        let path = journal_path(id);
        let output = snapshot.output(&format!("journal {id}")).ok_or_else(|| not_in_snapshot(&path))?;
        Header::parse(&path, &output.text)
    }

    /// What `next_sequence` reads besides the basics: the journals, on a host that has lost its count of them.
    pub fn sequence_query(snapshot: &Snapshot) -> Option<Query> {
        (counted_runs(snapshot).is_none() && journal_count(snapshot) > 0).then(Self::query)
    }

    /// The number of the host's next run.
    pub fn next_sequence(snapshot: &Snapshot) -> u64 {
        let in_journals = || Self::read(snapshot).map_or(0, |history| history.highest_sequence);
        counted_runs(snapshot).unwrap_or_else(in_journals).saturating_add(1)
    }

    /// Refuses a history that a newer kerntune has written to.
    pub fn read(snapshot: &Snapshot) -> Result<Self, Refusal> {
        let listing = snapshot.output("runs").ok_or_else(|| not_in_snapshot(HISTORY))?;
        if listing.status != 0 {
            return Err(ReasonCode::NeedsRoot.because("only root can read its history: add -b"));
        }
        let (mut history, mut torn) = (Self::default(), 0);
        let holders = listing.text.lines().filter_map(|line| line.strip_prefix("../pending/holder:"));
        let pending = Vec::from_iter(holders.map(run_of_holder));
        for (id, Listed { header, outcome, trial }) in by_run(&listing.text) {
            let ending = outcome.map_or(Ending::Unknown, Ending::parse);
            let start = header.first().copied().unwrap_or_default();
            versioned::refuse_newer(&journal_path(id), start)
                .map_err(|why| ReasonCode::BadRecord.because(why))?;
            let start = serde_json::from_str::<HeaderStart>(&format!("{start}[]}}")).ok();
            let undoes = header.get(1).and_then(|part| part.strip_prefix("undoes\":"));
            let is_whole = header.last().is_some_and(|end| end.starts_with("undrain\""));
            let is_end_known = ending != Ending::Unknown || pending.contains(&id);
            let path = if is_end_known { journal_path(id) } else { format!("{HISTORY}/{id}.outcome") };
            history.highest_sequence =
                history.highest_sequence.max(start.as_ref().map_or(0, |it| it.sequence));
            match (start, undoes.and_then(|list| serde_json::from_str(list).ok())) {
                (Some(HeaderStart { run: stamp, sequence }), Some(undoes)) if is_whole && is_end_known => {
                    let trial = trial.and_then(TrialState::parse);
                    history.entries.push(RecordedRun { stamp, sequence, undoes, ending, trial });
                }
                // A reset can tear the journal of a run that had not yet changed anything.
                _ if matches!(ending, Ending::Undone(_)) => {
                    (torn, history.last_torn) = (torn + 1, Some(id.into()));
                }
                _ if ending == Ending::Unknown && is_end_known => torn += 1,
                // If it took a number, the gap shows it.
                _ if ending == Ending::Unknown && header.is_empty() => {}
                (start, _) => {
                    history.damaged.push(DamagedRun {
                        id: id.into(),
                        ending,
                        path,
                        stamp: start.map(|it| it.run),
                    });
                }
            }
        }
        history.last_sequence =
            counted_runs(snapshot).unwrap_or(history.highest_sequence).saturating_sub(torn);
        history.entries.sort_by_key(|entry| entry.sequence);
        let undone = history.entries.iter().rev().filter(|entry| entry.has_held());
        let undone =
            undone.flat_map(|entry| entry.undoes.iter().map(|run| (run.clone(), entry.stamp.id.clone())));
        history.rollbacks = undone.collect();
        Ok(history)
    }

    pub fn find(&self, id: &str) -> Option<&RecordedRun> {
        self.entries.iter().find(|entry| entry.stamp.id == id)
    }

    /// The rollback that took a run back.
    pub fn undone_by(&self, id: &str) -> Option<&str> {
        self.rollbacks.get(id).map(String::as_str)
    }

    /// The applies that no rollback has taken back yet, oldest first.
    pub fn in_force(&self) -> impl DoubleEndedIterator<Item = &RecordedRun> {
        self.entries.iter().filter(|entry| {
            entry.stamp.kind == RunKind::Apply
                && entry.ending.has_left_changes()
                && self.undone_by(&entry.stamp.id).is_none()
        })
    }

    /// The damaged runs that may be applies in force.
    pub fn damaged_in_force(&self) -> impl Iterator<Item = &DamagedRun> {
        self.damaged.iter().filter(|run| {
            run.stamp.as_ref().is_none_or(|stamp| stamp.kind == RunKind::Apply)
                && (run.ending.has_left_changes() || run.ending == Ending::Unknown)
                && self.undone_by(&run.id).is_none()
        })
    }

    /// Whether no later apply has left anything on the host, even for a while.
    pub fn is_last_apply(&self, run: &RecordedRun) -> bool {
        let mut later = self.entries.iter().filter(|entry| entry.sequence > run.sequence);
        !later.any(|entry| entry.stamp.kind == RunKind::Apply && entry.ending.has_left_changes())
    }

    /// Whether a run after this one has lost its journal, as old ones do.
    pub fn has_gap_after(&self, run: &RecordedRun) -> bool {
        let later = self.entries.iter().filter(|entry| entry.sequence > run.sequence).count()
            + self.damaged.iter().filter(|damaged| damaged.id > run.stamp.id).count();
        (later as u64) < self.last_sequence.saturating_sub(run.sequence)
    }

    /// Whether a run that is too young to be pruned has left no journal.
    pub fn has_lost_runs(&self, kept_runs: usize) -> bool {
        ((self.entries.len() + self.damaged.len()) as u64) < self.last_sequence.min(kept_runs as u64)
    }

    /// The name that a playbook of `run` has today.
    pub fn name_since<'h>(&'h self, run: &RecordedRun, playbook: &'h str) -> &'h str {
        let later = self.in_force().filter(|later| later.sequence > run.sequence);
        later.fold(playbook, |name, later| later.stamp.renamed.get(name).map_or(name, String::as_str))
    }

    /// The `rollback --playbook` that has taken back one of the playbooks of `run` since. It cannot take back a failed undo.
    pub fn rollback_of<'h>(&'h self, run: &RecordedRun, playbook: &'h str) -> Option<&'h RecordedRun> {
        let name = self.name_since(run, playbook);
        self.entries.iter().find(|later| {
            later.sequence > run.sequence
                && !run.ending.is_failed_undo()
                && later.stamp.kind == RunKind::Rollback
                && later.has_held()
                && later.stamp.playbook.as_deref() == Some(name)
        })
    }

    /// The playbooks of `run` that no `rollback --playbook` has taken back since.
    pub fn standing_playbooks<'h>(&'h self, run: &'h RecordedRun) -> impl Iterator<Item = &'h str> {
        run.stamp.playbooks().filter(move |playbook| self.rollback_of(run, playbook).is_none())
    }
}

impl RecordedRun {
    /// It was committed whole, and any command line that it left on trial has not failed.
    fn has_held(&self) -> bool {
        self.ending == Ending::Applied
            && !matches!(self.trial, Some(TrialState { stage: TrialStage::Failed(_), .. }))
    }
}

/// How a run ended, or what became of it since.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Standing")]
pub enum RunStatus {
    Applied,
    /// A rollback that went on past failures.
    PartlyApplied,
    /// It failed or was not confirmed, and the host went back at the time.
    Undone,
    PartlyUndone,
    /// A later rollback took it back.
    RolledBack,
    /// It is still going, or it was cut off and the host has yet to undo it.
    Unfinished,
}

impl RunStatus {
    /// With why the run was undone, or by which rollback.
    pub fn of(run: &RecordedRun, history: &History) -> (Self, Option<String>) {
        match (history.undone_by(&run.stamp.id), &run.ending) {
            (Some(rollback), _) => (Self::RolledBack, Some(format!("by {rollback}"))),
            (None, Ending::Applied) => (Self::Applied, None),
            (None, Ending::PartlyApplied) => (Self::PartlyApplied, None),
            (None, Ending::Undone(why)) => (Self::Undone, Some(mask_recorded(why))),
            (None, Ending::PartlyUndone(why)) => (Self::PartlyUndone, Some(mask_recorded(why))),
            (None, Ending::Unknown) => (Self::Unfinished, None),
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Applied => "applied",
            Self::PartlyApplied => "partly applied",
            Self::Undone => "undone",
            Self::PartlyUndone => "partly undone",
            Self::RolledBack => "rolled back",
            Self::Unfinished => "unfinished",
        }
    }
}
