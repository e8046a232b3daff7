//! How an apply or a rollback ended on each host.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::skips::Skips;
use super::style::View;
use super::style::{BAD, BOLD, CHANGE, DIM, GOOD, PLAIN, paint, paragraph};
use super::{FORMAT, count, names};
use crate::plan::outcome::{HostResult, Outcome};
use crate::plan::records::journal::{RunKind, Stamp};

impl Outcome {
    fn style(self) -> anstyle::Style {
        match self {
            Self::InSync | Self::Changed => GOOD,
            Self::AwaitingReboot | Self::NotStarted => CHANGE,
            _ => BAD,
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Run")]
pub struct Report {
    /// The version of this JSON.
    pub format: u32,
    /// `apply` or `rollback`. A host whose rollback worked has the outcome `changed`.
    pub kind: RunKind,
    /// The runs that a rollback was to take back, oldest first.
    pub takes_back: Vec<Stamp>,
    /// The id that `history` shows and `rollback --run` takes. None if no host was started.
    pub run: Option<String>,
    /// How many hosts had each outcome.
    pub summary: BTreeMap<Outcome, usize>,
    pub skipped: Skips,
    pub hosts: Vec<HostResult>,
}

impl Report {
    pub fn new(kind: RunKind, run: Option<String>, hosts: Vec<HostResult>) -> Self {
        let mut summary = BTreeMap::new();
        hosts.iter().for_each(|host| *summary.entry(host.outcome).or_default() += 1);
        let skipped = Skips::among(hosts.iter().map(|host| host.settings.as_slice()));
        Self { format: FORMAT, kind, takes_back: vec![], run, summary, skipped, hosts }
    }

    /// Hosts with the same side effects are shown once.
    fn side_effects(&self, view: View) -> String {
        let mut by_effects = indexmap::IndexMap::<_, Vec<&str>>::new();
        for host in self.hosts.iter().filter(|host| !host.side_effects.is_empty()) {
            by_effects.entry(&host.side_effects).or_default().push(&host.name);
        }
        let mut text = String::new();
        let (mut hidden, most) = (0, view.most(8));
        for (index, (effects, hosts)) in by_effects.into_iter().enumerate() {
            let shown = if index < most { effects.len().min(most) } else { 0 };
            hidden += (effects.len() - shown) * hosts.len();
            if shown > 0 {
                let hosts = names::compress(hosts, view.most(6));
                text += &format!("\n{}  {}\n", paint(BOLD, &hosts), paint(CHANGE, "side effects"));
                text.extend(
                    effects[..shown].iter().map(|effect| paragraph(PLAIN, 2, &effect.summary(), view.width)),
                );
            }
        }
        if hidden > 0 {
            text += &paragraph(
                DIM,
                0,
                &format!("`history -v` lists {}.", count(hidden, "more side effect")),
                view.width,
            );
        }
        text
    }

    /// The side effects, what went wrong, and then a line for each outcome.
    pub fn render(&self, view: View) -> String {
        let mut by_details = indexmap::IndexMap::<_, Vec<&HostResult>>::new();
        for host in self.hosts.iter().filter(|host| !host.details.is_empty()) {
            let details = host.common_details.as_ref().unwrap_or(&host.details);
            by_details.entry((host.outcome, details)).or_default().push(host);
        }
        // What needs a person comes first, so that it is never among what is left out.
        by_details.sort_by_key(|(outcome, _), _| std::cmp::Reverse(*outcome));
        let mut text = self.side_effects(view);
        let hidden: usize = by_details.values().skip(view.most(20)).map(Vec::len).sum();
        for ((outcome, details), hosts) in by_details.into_iter().take(view.most(20)) {
            let details = if let [only] = hosts[..] { &only.details } else { details };
            text += &format!(
                "\n{}  {}\n",
                paint(BOLD, &names::compress(hosts.iter().map(|host| &*host.name), view.most(6))),
                paint(outcome.style(), outcome.words_for(self.kind))
            );
            text.extend(details.iter().map(|detail| paragraph(PLAIN, 2, detail, view.width)));
        }
        text += "\n";
        if hidden > 0 {
            let note = format!("The reasons of {} are left out; -v shows all.", count(hidden, "more host"));
            text += &paragraph(DIM, 0, &note, view.width);
        }
        text.extend(self.run.iter().map(|run| paint(DIM, &format!("Run {run}")) + "\n"));
        let width = self.summary.keys().map(|outcome| outcome.words_for(self.kind).len()).max().unwrap_or(0);
        for (outcome, number) in &self.summary {
            let hosts =
                self.hosts.iter().filter(|host| host.outcome == *outcome).map(|host| host.name.as_str());
            let words = format!("{:width$}", outcome.words_for(self.kind));
            let room = view.width.saturating_sub(width + count(*number, "host").len() + 4);
            let hosts = names::compress_into(&Vec::from_iter(hosts), view.most(12), room);
            text += &format!(
                "{}  {}: {}\n",
                paint(outcome.style(), &words),
                count(*number, "host"),
                paint(PLAIN, &hosts)
            );
        }
        text.extend(self.skipped.words().map(|words| paint(CHANGE, &words) + "\n"));
        text
    }
}
