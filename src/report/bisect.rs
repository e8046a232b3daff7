//! What `bisect` is about to search, the evidence as it comes, and the playbook of the causes.

use serde_yaml::{Mapping, Value};

use super::audit_playbook::exact_patterns;
use super::measure::{contrast_table, dropped_line, interval, quantity, ratio};
use super::style::{BAD, BOLD, CHANGE, GOOD, PLAIN, View, paint, paragraph};
use super::{count, names};
use crate::analysis::bisect::suspects::{NeededSetting, Suspect, Suspects};
use crate::analysis::bisect::{Question, SearchResult, SuspectEvidence};
use crate::analysis::measure::BenchmarkVerdict;
use crate::base::diagnostic::Diagnostic;
use crate::base::yaml;
use crate::plan::or_unset;
use crate::plan::outcome::Aborted;
use crate::plan::records::versioned::digest;
use crate::playbook::RenderedTuning;
use crate::playbook::benchmark::Benchmark;
use crate::playbook::desired::Desired;

/// One search, in words.
pub struct Report<'r> {
    pub host: &'r str,
    pub suspects: &'r Suspects,
    pub benchmark: &'r Benchmark,
    /// The settings that differ and are not tried, by the reason.
    pub left_out: Vec<(String, Vec<String>)>,
    pub view: View,
}

impl Report<'_> {
    pub fn preview(&self) -> String {
        let heading = format!("{}  {}\n", paint(BOLD, self.host), count(self.suspects.all.len(), "suspect"));
        let table = contrast_table(self.suspects.all.iter().map(|suspect| &suspect.contrast));
        let mut text = if self.suspects.all.is_empty() { heading } else { heading + &table };
        text += &dropped_line(&self.suspects.dropped, self.view);
        for (why, settings) in &self.left_out {
            text += &self.line(CHANGE, &format!("Not tried: {}: {why}", self.listed(settings)));
        }
        text
    }

    /// One comparison, as soon as it has ended.
    pub fn evidence(&self, evidence: &SuspectEvidence) -> String {
        let (all, names) = (count(evidence.suspects.len(), "suspect"), self.names(evidence));
        let subject = match evidence.question {
            Question::Whole | Question::Locate => format!("{all} together"),
            Question::Confirm => names,
            Question::ConfirmInCompany => format!("{names}, beside other suspects"),
            Question::Rest => format!("the other {all}"),
            Question::Together => "the causes together".into(),
        };
        format!("{}: {subject}: {}", self.host, self.effect(evidence))
    }

    /// `better: 1.500x, 2.000 Gbit/s to 3.000 Gbit/s (95% interval 1.400x to 1.600x, from 10 runs)`
    fn effect(&self, SuspectEvidence { estimate, runs, .. }: &SuspectEvidence) -> String {
        let verdict = match estimate.verdict(self.benchmark.better) {
            BenchmarkVerdict::Better => "better",
            BenchmarkVerdict::Worse => "worse",
            BenchmarkVerdict::NoDifferenceShown => "no difference shown",
        };
        let [without, with] =
            [estimate.without, estimate.with].map(|it| quantity(it, self.benchmark.parser.unit()));
        let (ratio, interval) = (ratio(estimate.ratio), interval(estimate));
        format!("{verdict}, {ratio}: {without} to {with} ({interval}, from {runs} runs)")
    }

    /// What was found, and how the host stands. `refused` are the settings that the kernel did not take.
    pub fn conclusion(
        &self,
        findings: &SearchResult,
        refused: &[String],
        ended: &Result<(), Aborted>,
    ) -> String {
        let heading = match (ended, findings.causes.len()) {
            (Err(aborted), _) => paint(BAD, aborted.outcome.words()),
            (Ok(()), 0) if !findings.unexplained.is_empty() => {
                paint(CHANGE, "they matter, but no one of them was shown to")
            }
            (Ok(()), 0) if findings.wholes.is_empty() => paint(CHANGE, "nothing could be tried"),
            (Ok(()), 0) => "the cause is not among the suspects that were tried".into(),
            (Ok(()), causes) => paint(GOOD, &format!("{} found", count(causes, "cause"))),
        };
        let mut text = format!("\n{}  {heading}\n", paint(BOLD, self.host));
        for cause in &findings.causes {
            let changes = Vec::from_iter(cause.suspects.iter().map(|&it| change(&self.suspects.all[it])));
            text += &self.line(BOLD, &changes.join("; "));
            text += &paragraph(PLAIN, 4, &self.effect(cause), self.view.width);
            for obstacle in cause.suspects.iter().filter_map(|&it| self.suspects.all[it].obstacle.as_ref()) {
                text += &paragraph(BAD, 4, &format!("An apply is blocked: {obstacle}"), self.view.width);
            }
        }
        let mut lines =
            Vec::from_iter(findings.together.iter().map(|it| format!("Together: {}.", self.effect(it))));
        for SuspectEvidence { suspects, estimate, .. } in
            findings.wholes.iter().filter(|it| it.raises().is_none())
        {
            let (all, low, high) =
                (count(suspects.len(), "suspect"), ratio(estimate.low), ratio(estimate.high));
            lines.push(format!("The effect of {all} together, if any, is between {low} and {high}."));
        }
        for rest in &findings.unexplained {
            lines.push(format!(
                "Not explained: {} together: {}.",
                count(rest.suspects.len(), "suspect"),
                self.effect(rest)
            ));
        }
        let untried = findings.untried.iter().map(|&it| self.suspects.all[it].contrast.setting.clone());
        for (settings, why) in [
            (Vec::from_iter(untried), "the host cannot take this mix"),
            (refused.into(), "the kernel refused the value"),
        ] {
            lines.extend(
                (!settings.is_empty()).then(|| format!("Not tried: {}: {why}.", self.listed(&settings))),
            );
        }
        let left_out: usize = self.left_out.iter().map(|(_, settings)| settings.len()).sum();
        lines.extend(
            (left_out > 0)
                .then(|| format!("Not tried: {}, listed at the start.", count(left_out, "setting"))),
        );
        match ended {
            Ok(()) => {
                let standing = match self.suspects.reboots() {
                    true => {
                        "The suspects are as they were found. Any other value that was set by hand went with the reboots."
                    }
                    false => "The host is as it was found.",
                };
                lines.push(format!("That took {}. {standing}", count(findings.runs, "run")));
            }
            Err(aborted) => lines.extend_from_slice(&aborted.details),
        }
        text + &String::from_iter(lines.iter().map(|line| self.line(PLAIN, line)))
    }

    /// `settings` as a playbook for this host. `bodies` are those of `desired`'s tunings.
    pub fn playbook(
        &self,
        (findings, settings): (&SearchResult, &[NeededSetting]),
        (desired, bodies): (&Desired, &[RenderedTuning]),
    ) -> Result<String, Diagnostic> {
        let effect = |needed: &NeededSetting| {
            let suspect = needed.suspect?;
            let cause = findings.causes.iter().find(|cause| cause.suspects.contains(&suspect))?;
            let setting = &self.suspects.all[suspect].contrast.setting;
            Some(format!("On {}, {setting} was {}.", self.host, self.effect(cause)))
        };
        let (mut tunings, mut written) = (vec![], self.host.to_owned());
        for needed in settings.chunk_by(|a, b| a.tuning == b.tuning) {
            let (source, mut tuning) = (&desired.tunings[needed[0].tuning], Mapping::new());
            let effect = needed.iter().filter_map(effect).reduce(|all, next| format!("{all} {next}"));
            let prose = [
                ("name", Some(&source.name)),
                ("why", source.why.as_ref()),
                ("effect", effect.as_ref()),
                ("tradeoff", source.tradeoff.as_ref()),
            ];
            tuning
                .extend(prose.into_iter().filter_map(|(key, text)| Some((key.into(), yaml::literal(text?)))));
            let switches = [("optional", source.optional), ("override", source.overrides)];
            tuning.extend(
                switches.into_iter().filter(|(_, is_on)| *is_on).map(|(key, _)| (key.into(), true.into())),
            );
            let sections =
                bodies[needed[0].tuning].excerpt(&Vec::from_iter(needed.iter().map(|it| &it.setting)));
            written += &yaml::to_string(&sections)?;
            if let Value::Mapping(sections) = sections {
                tuning.extend(sections);
            }
            tunings.push(Value::Mapping(tuning));
        }
        // Under the name of an earlier search's playbook, an apply would take that one's causes back.
        let name = format!("{:.84}-causes-{:.8}", desired.owner, digest(&written));
        let keys = [
            ("name", yaml::literal(&name)),
            ("hosts", yaml::literal(&exact_patterns(&[self.host], &[]).concat())),
            ("tunings", tunings.into()),
        ];
        yaml::to_string(&Value::Mapping(keys.into_iter().map(|(key, value)| (key.into(), value)).collect()))
    }

    fn names(&self, evidence: &SuspectEvidence) -> String {
        self.listed(&Vec::from_iter(
            evidence.suspects.iter().map(|&it| self.suspects.all[it].contrast.setting.clone()),
        ))
    }

    fn listed(&self, settings: &[String]) -> String {
        names::first_few(settings, self.view.most(5))
    }

    fn line(&self, style: anstyle::Style, text: &str) -> String {
        paragraph(style, 2, text, self.view.width)
    }
}

/// `sysctl vm.swappiness: 60 -> 10`
fn change(Suspect { contrast, .. }: &Suspect) -> String {
    format!("{}: {} -> {}", contrast.setting, or_unset(&contrast.without), or_unset(&contrast.with))
}
