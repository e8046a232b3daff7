//! Works out from a fleet's records what a rollback is to take back, and says so above its plan.

use std::collections::{BTreeMap, BTreeSet};

use super::goal::RollbackScope;
use super::records::history::{History, RecordedRun};
use super::records::journal::{Header, RunKind, Stamp};
use super::records::ledger::Ledger;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::playbook::desired::Rollout;
use crate::script::step::run::Ending;

/// What the selected hosts' records say, by run. Each host's own order counts, as controllers' clocks may disagree.
#[derive(Default)]
pub struct FleetRecords {
    pub has_unread_hosts: bool,
    stamps: BTreeMap<String, Option<Stamp>>,
    playbooks: BTreeSet<String>,
    /// Those of them that own something.
    owners: BTreeSet<String>,
    /// The runs in force that the command asks for, or all.
    in_force: BTreeSet<String>,
    /// Each host's newest run in force, and any apply that has not ended.
    newest_in_force: BTreeSet<String>,
    /// Those of them after which a host's history has a gap.
    uncertain: BTreeSet<String>,
    /// The applies that were undone at the time, and are the last thing that happened on their host.
    undone_last: BTreeSet<String>,
    /// The newest run that has stayed, of any kind.
    newest_committed: String,
    pacing: BTreeMap<String, Rollout>,
}

pub struct RollbackChoice {
    pub scope: RollbackScope,
    /// The runs that it takes back on any host, oldest first.
    pub runs: Vec<Stamp>,
    pub pacing: Rollout,
    pub heading: Vec<String>,
    pub warnings: Diagnostics,
}

impl FleetRecords {
    /// `newest` is the journal of the host's newest run that is `asked` for.
    pub fn add(
        &mut self,
        history: &History,
        ledger: &Ledger,
        asked: Option<&RollbackScope>,
        newest: Option<Header>,
    ) {
        self.playbooks.extend(ledger.claims.owners().map(String::from));
        self.owners.extend(ledger.claims.owners().map(String::from));
        for run in &history.entries {
            self.playbooks.extend(run.stamp.playbooks().map(String::from));
            self.stamps.entry(run.stamp.id.clone()).or_default().get_or_insert_with(|| run.stamp.clone());
        }
        for run in &history.damaged {
            self.playbooks.extend(run.stamp.iter().flat_map(Stamp::playbooks).map(String::from));
            self.stamps.entry(run.id.clone()).or_insert_with(|| run.stamp.clone());
        }
        self.in_force
            .extend(asked.unwrap_or(&RollbackScope::All).runs(history).map(|run| run.stamp.id.clone()));
        self.pacing.extend(newest.map(|header| (header.run.id, header.pacing)));

        let last = history.in_force().next_back();
        let damaged = history.damaged_in_force().map(|run| &run.id).max();
        self.newest_in_force.extend(damaged.max(last.map(|run| &run.stamp.id)).cloned());
        let is_unfinished =
            |run: &&RecordedRun| run.stamp.kind == RunKind::Apply && run.ending == Ending::Unknown;
        self.newest_in_force
            .extend(history.entries.iter().filter(is_unfinished).map(|run| run.stamp.id.clone()));
        self.uncertain.extend(last.filter(|run| history.has_gap_after(run)).map(|run| run.stamp.id.clone()));

        let is_undone = |run: &&RecordedRun| matches!(run.ending, Ending::Undone(_));
        let runs = history.entries.iter().rev().filter(|run| match run.stamp.kind {
            RunKind::Apply => true,
            RunKind::Rollback => !is_undone(run),
            RunKind::Unstage | RunKind::Measure => false,
        });
        self.undone_last.extend(runs.clone().next().filter(is_undone).map(|run| run.stamp.id.clone()));
        self.undone_last
            .extend(history.last_torn.clone().filter(|id| runs.clone().all(|run| run.stamp.id < *id)));
        if let Some(committed) = runs.into_iter().find(|run| !is_undone(run)) {
            self.newest_committed =
                committed.stamp.id.clone().max(std::mem::take(&mut self.newest_committed));
        }
    }

    fn describe(&self, id: &str) -> String {
        self.stamps.get(id).and_then(Option::as_ref).map_or_else(|| format!("run {id}"), Stamp::describe)
    }

    pub fn choose(mut self, asked: Option<RollbackScope>) -> Result<RollbackChoice, Diagnostic> {
        let mut warnings = Diagnostics::default();
        let (scope, heading) = match asked {
            Some(scope) => {
                let heading = self.heading_of(&scope)?;
                (scope, heading)
            }
            None => {
                let (id, heading) = self.last_apply(&mut warnings)?;
                self.in_force.retain(|run| *run == id);
                (RollbackScope::Run(id), heading)
            }
        };
        let pacing = self.in_force.iter().rev().find_map(|id| self.pacing.remove(id)).unwrap_or_default();
        let runs = self.in_force.iter().filter_map(|id| self.stamps.remove(id)?).collect();
        Ok(RollbackChoice { scope, runs, pacing, heading, warnings })
    }

    fn heading_of(&self, scope: &RollbackScope) -> Result<Vec<String>, Diagnostic> {
        let refuse_unknown = |noun: &str, name: &str, known: Vec<&str>| {
            let error = Diagnostic::error(format!("no selected host knows the {noun} {name}"));
            match known.contains(&name) || self.has_unread_hosts {
                true => Ok(()),
                false => Err(error.help("`kerntune history` lists the runs").suggest(name, known)),
            }
        };
        let subject = match scope {
            RollbackScope::Run(id) => {
                refuse_unknown("run", id, self.stamps.keys().map(String::as_str).collect())?;
                return Ok(vec![format!("Rolling back {}", self.describe(id))]);
            }
            RollbackScope::Playbook(name) => {
                refuse_unknown("playbook", name, self.playbooks.iter().map(String::as_str).collect())?;
                format!("Rolling back all that {name} owns")
            }
            RollbackScope::All => "Rolling back everything".into(),
        };
        let newest = self.in_force.last().map(|id| format!("The newest is {}", self.describe(id)));
        let runs = match self.in_force.len() {
            0 => String::new(),
            1 => ", which is from 1 run".into(),
            several => format!(", which is from {several} runs"),
        };
        Ok([subject + &runs].into_iter().chain(newest).collect())
    }

    /// The run for a rollback with no option. If that was undone at the time, rolling it back changes nothing.
    fn last_apply(&self, warnings: &mut Diagnostics) -> Result<(String, Vec<String>), Diagnostic> {
        if self.has_unread_hosts {
            let warning = Diagnostic::warning("a host that could not be read may have a newer run");
            warnings.push(warning.help("--run names the one to take back"));
        }
        let newest = self.newest_in_force.last();
        let is_last =
            |id: &&String| **id > self.newest_committed && Some(*id) > newest && !self.in_force.contains(*id);
        if let Some(undone) = self.undone_last.last().filter(is_last) {
            let before = newest.map(|id| {
                format!("To take back the one before it, {}: kerntune rollback --run {id}", self.describe(id))
            });
            let said = format!(
                "Nothing to roll back: the last apply was undone at the time. It is {}.",
                self.describe(undone)
            );
            return Ok((undone.clone(), [said].into_iter().chain(before).collect()));
        }
        match newest {
            Some(id) if self.uncertain.contains(id) => Err(Diagnostic::error(format!(
                "the newest run in force that the history still has is {}, and later runs have left the history",
                self.describe(id)
            ))
            .help(format!("give `--run {id}` if you mean it; --playbook and --all need no history"))),
            Some(id) => Ok((id.clone(), vec![format!("Rolling back {}", self.describe(id))])),
            None if !self.owners.is_empty() => Err(Diagnostic::error(format!(
                "the history has no run to take back, but settings are still owned by {}",
                Vec::from_iter(self.owners.iter().map(String::as_str)).join(", ")
            ))
            .help("--playbook and --all need no history")),
            None => {
                if !self.has_unread_hosts {
                    warnings.push(Diagnostic::warning("there is no run to take back"));
                }
                Ok((String::new(), vec![]))
            }
        }
    }
}
