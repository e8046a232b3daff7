//! The runs on each host.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::style::View;
use super::style::{BAD, BOLD, DIM, PLAIN, TextTable, paint, paragraph};
use super::{count, names};
use crate::base::refusal::Refusal;
use crate::base::secret::mask_recorded;
use crate::boot::Edit;
use crate::plan::outcome::SideEffect;
use crate::plan::records::history::{DamagedRun, History, RunStatus};
use crate::plan::records::journal::{Header, Stamp};
use crate::script::step::waiting::TrialStage;

/// What `kerntune history --format json` prints.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "History")]
pub struct Report {
    /// The version of this JSON.
    pub format: u32,
    pub hosts: Vec<HostHistory>,
}

/// The runs on one host.
#[derive(Serialize, JsonSchema)]
pub struct HostHistory {
    pub name: String,
    /// Why its history could not be read.
    pub error: Option<String>,
    #[serde(skip)]
    common_error: Option<String>,
    /// Oldest first.
    pub runs: Vec<HistoryRun>,
    /// The journals that could not be read, and are passed over.
    pub damaged: Vec<String>,
}

/// What became of a command line that a run left on trial.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TrialStatus {
    Waiting,
    Kept,
    /// The line is withdrawn. The run's other changes stand.
    Failed,
}

/// One run on one host.
#[derive(PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "Run")]
pub struct HistoryRun {
    #[serde(flatten)]
    pub stamp: Stamp,
    pub outcome: RunStatus,
    /// Present if it left a command line on trial. Runs that joined one trial share its result.
    pub trial: Option<TrialStatus>,
    /// Why it was undone, or its trial failed, or the rollback that took it back.
    pub detail: Option<String>,
    pub changes: Vec<String>,
    /// The runs that this one took back.
    pub undoes: Vec<String>,
}

/// The command line of each run that left a trial.
#[derive(Default)]
pub struct TriedEdits(HashMap<String, Vec<Edit>>);

impl TriedEdits {
    /// Whether the trial that the run `trial` left still had the parameters that `run` added. A rollback or a later
    /// apply may have taken them out before the boot.
    fn has_part_of(&mut self, run: &Header, trial: &str, history: &History) -> bool {
        let (before, after) = (run.claims_before.edits(), run.claims_after.edits());
        if run.run.id == trial {
            self.0.insert(trial.into(), after.into_iter().cloned().collect());
            return true;
        }
        history.undone_by(&run.run.id).is_none()
            && self
                .0
                .get(trial)
                .is_some_and(|tried| after.iter().all(|it| before.contains(it) || tried.contains(it)))
    }
}

impl HostHistory {
    /// A history with no runs yet. `add` takes the `journals`, one by one.
    pub fn new(name: &str, history: &History) -> Self {
        let damaged = history.damaged.iter().map(DamagedRun::describe).collect();
        Self { name: name.into(), error: None, common_error: None, runs: vec![], damaged }
    }

    pub fn unread(name: &str, why: &Refusal) -> Self {
        let (error, common_error) = (Some(why.message.clone()), Some(why.for_any_host()));
        Self { error, common_error, ..Self::new(name, &History::default()) }
    }

    /// Newest first, so that a trial's own run comes before those that joined it.
    pub fn journals(history: &History) -> Vec<&str> {
        history.entries.iter().rev().map(|run| run.stamp.id.as_str()).collect()
    }

    pub fn add(&mut self, journal: Result<Header, String>, history: &History, tried: &mut TriedEdits) {
        let header = match journal {
            Ok(header) => header,
            Err(why) => return self.damaged.push(why),
        };
        let Some(run) = history.find(&header.run.id) else { return };
        let (outcome, detail) = RunStatus::of(run, history);
        let trial = run.trial.as_ref().filter(|trial| tried.has_part_of(&header, &trial.run, history));
        let (trial, why) = match trial.map(|trial| &trial.stage) {
            None => (None, None),
            Some(TrialStage::Waiting | TrialStage::Keeping) => (Some(TrialStatus::Waiting), None),
            Some(TrialStage::Kept) => (Some(TrialStatus::Kept), None),
            Some(TrialStage::Failed(why)) => (Some(TrialStatus::Failed), Some(mask_recorded(why))),
        };
        let detail = detail.into_iter().chain(why).reduce(|detail, why| format!("{detail}; {why}"));
        let side_effects = header.side_effects.moved.iter().filter_map(SideEffect::of);
        let side_effects = side_effects.map(|effect| format!("side effect {}", effect.summary()));
        let changes = header.summary.iter().map(|line| mask_recorded(line)).chain(side_effects).collect();
        self.runs.push(HistoryRun {
            stamp: header.run,
            outcome,
            trial,
            detail,
            changes,
            undoes: header.undoes,
        });
    }

    pub fn finish(mut self) -> Self {
        self.runs.reverse();
        self
    }
}

impl HistoryRun {
    fn cells(&self) -> [String; 6] {
        let Stamp { id, kind, operator, playbook, commit, .. } = &self.stamp;
        let (kind, outcome) = (kind.word(), self.outcome.words());
        let trial = match self.trial {
            None => "",
            Some(TrialStatus::Waiting) => ", on trial",
            Some(TrialStatus::Kept) => ", trial kept",
            Some(TrialStatus::Failed) => ", trial failed",
        };
        let subject = playbook.clone().unwrap_or_else(|| match &self.undoes[..] {
            [_, _, _, ..] => format!("{} runs", self.undoes.len()),
            few => few.join(", "),
        });
        [
            id.clone(),
            kind.into(),
            subject,
            commit.clone().unwrap_or_default(),
            operator.clone(),
            format!("{outcome}{trial}"),
        ]
    }
}

impl Report {
    /// The history as text. Hosts with the same runs are shown once.
    pub fn render(&self, view: View) -> String {
        let mut hosts_by_text = indexmap::IndexMap::<_, Vec<&HostHistory>>::new();
        for host in &self.hosts {
            hosts_by_text.entry(host.render(host.common_error.as_ref(), view)).or_default().push(host);
        }
        let group = |(text, hosts): (String, Vec<&HostHistory>)| {
            let text = if let [only] = hosts[..] { only.render(only.error.as_ref(), view) } else { text };
            format!(
                "{}\n{text}",
                paint(BOLD, &names::compress(hosts.iter().map(|host| &*host.name), usize::MAX))
            )
        };
        hosts_by_text.into_iter().map(group).collect::<Vec<_>>().join("\n")
    }
}

impl HostHistory {
    fn render(&self, error: Option<&String>, view: View) -> String {
        match error {
            Some(error) => return paragraph(BAD, 2, error, view.width),
            None if self.runs.is_empty() && self.damaged.is_empty() => return "  no runs\n".into(),
            None => {}
        }
        let lines: Vec<_> = self.runs.iter().map(HistoryRun::cells).collect();
        let table = TextTable::fitting(&lines);
        let passed_over = |why: &String| paragraph(BAD, 2, &format!("Passed over: {why}"), view.width);
        let mut text = String::from_iter(self.damaged.iter().map(passed_over));
        let runs = Vec::from_iter(self.runs.iter().zip(&lines));
        let is_alike = |a: &HistoryRun, b: &HistoryRun| {
            !view.verbose
                && a.stamp.is_measured_with(&b.stamp)
                && (a.outcome, &a.detail) == (b.outcome, &b.detail)
        };
        for alike in runs.chunk_by(|a, b| is_alike(a.0, b.0)) {
            let (run, cells) = alike[0];
            text += &table.line(cells, [PLAIN, PLAIN, PLAIN, DIM, DIM, PLAIN]);
            let details = run.detail.iter().chain(run.changes.iter().filter(|_| view.verbose));
            text.extend(details.map(|line| paragraph(DIM, 6, line, view.width)));
            if alike.len() > 1 {
                let more = count(alike.len() - 1, "more run");
                text += &paragraph(DIM, 6, &format!("and {more} of the same command (-v)"), view.width);
            }
        }
        text
    }
}
