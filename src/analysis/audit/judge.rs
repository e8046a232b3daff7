//! From an entry's plan to its findings.

use std::sync::Arc;

use indexmap::IndexSet;

use super::facts_read::{self, Fact, FactsRead};
use super::{Check, CheckResult, Finding, Selected, bad_values, goal};
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::facts::{Facts, FactsUsed};
use crate::mechanism::{HostState, Running, Setting};
use crate::plan::records::ledger::Ledger;
use crate::plan::{Row, RowKind, State, expect, plan_from};
use crate::playbook::desired::Tuning;
use crate::playbook::{Reason, Skipped};
use crate::script::probe::Snapshot;

/// Checks the catalog's entries against one host.
pub struct Judge<'s> {
    host: HostState<'s>,
    facts: FactsRead<'s>,
}

impl<'s> Judge<'s> {
    pub fn new(snapshot: &'s Snapshot, facts: &'s Facts) -> Self {
        Self { host: HostState::new(snapshot), facts: FactsRead::new(facts, snapshot) }
    }

    pub fn entry<'e>(&self, selected: &Selected<'e>) -> Vec<Check<'e>> {
        let check =
            |tuning: &Arc<Tuning>, outcome| Check { entry: selected.entry, tuning: tuning.clone(), outcome };
        let mut checks = vec![];
        if !selected.desired.tunings.is_empty() {
            // Whether a value is wrong does not depend on who owns it, or on whether the ledger can be read.
            let plan = plan_from(Ok(Ledger::default()), &goal(selected.desired.clone()), &self.host);
            let mut problems = selected.diagnostics.0.iter().chain(&plan.conflicts);
            let error = problems.find(|problem| problem.severity == Severity::Error);
            for tuning in &selected.desired.tunings {
                let outcome = match (self.unknown_fact(selected, tuning, None), error) {
                    (Some(why), _) => CheckResult::Unchecked(why),
                    (None, Some(error)) => CheckResult::Unchecked(describe(error)),
                    (None, None) => self.applied(selected, tuning, &plan.rows),
                };
                let outcome = match outcome {
                    CheckResult::Found(_) if selected.in_doubt.contains(&tuning.origin) => {
                        CheckResult::CannotTell(self.facts.why_cannot_tell())
                    }
                    other => other,
                };
                checks.push(check(tuning, outcome));
            }
        }
        checks.extend(selected.skipped.iter().map(|it| check(&it.tuning, self.skipped(selected, it))));
        checks
    }

    fn skipped(&self, selected: &Selected, skipped: &Skipped) -> CheckResult {
        match &skipped.reason {
            Reason::Hosts(pattern) => CheckResult::Passed(format!("it is for the hosts {pattern}")),
            Reason::When(condition) => match self.unknown_fact(selected, &skipped.tuning, Some(condition)) {
                Some(why) => CheckResult::Unchecked(why),
                None => CheckResult::Passed(self.unmet(selected, &skipped.tuning, condition)),
            },
        }
    }

    /// `it needs facts.arch == "s390x"; here arch=x86_64`
    fn unmet(&self, selected: &Selected, tuning: &Tuning, condition: &str) -> String {
        let mut conditions = selected.entry.playbook.conditions(tuning);
        conditions.retain(|(text, _)| *text == condition);
        match self.facts_in(&conditions) {
            facts if facts.is_empty() => format!("it needs {condition}"),
            facts => format!("it needs {condition}; here {}", Fact::list(&facts)),
        }
    }

    fn facts_in(&self, conditions: &[(&str, &FactsUsed)]) -> IndexSet<Fact> {
        let mut facts = IndexSet::new();
        for (text, used) in conditions {
            facts.extend(used.names.iter().flat_map(|name| self.facts.shown(name, text)));
        }
        facts
    }

    /// Why a fact that the tuning's conditions read, or `only` that one, could not be had.
    fn unknown_fact(&self, selected: &Selected, tuning: &Tuning, only: Option<&str>) -> Option<String> {
        let mut conditions = selected.entry.playbook.conditions(tuning);
        conditions.retain(|(text, _)| only.is_none_or(|only| only == *text));
        let mut names = conditions.iter().flat_map(|(_, used)| &used.names);
        names.find_map(|name| self.facts.why_unknown(name))
    }

    fn applied(&self, selected: &Selected, tuning: &Arc<Tuning>, planned: &[Row]) -> CheckResult {
        let mut rows: Vec<Row> = settings_of(tuning, planned).cloned().collect();
        rows.iter_mut().for_each(|row| bad_values::narrow(row, tuning, &self.host));
        // A plan holds an expectation back until the settings are live. Here it is evidence either way.
        rows.extend(tuning.expects.iter().filter_map(|it| expect::failure(tuning, it, self.host.snapshot)));
        let first = |running| rows.iter().find(|row| row.running == running);
        if first(Running::Wrong).is_some() || tuning.advice.is_some() {
            rows.retain(|row| row.running == Running::Wrong);
            let obstacles = self.obstacles(selected, tuning, &rows);
            CheckResult::Found(Finding { rows, facts: self.evidence(selected, tuning), obstacles })
        } else if let Some(row) = first(Running::Unreadable) {
            let config_problem =
                (row.section == "kconfig").then(|| self.host.facts().kconfig_problem.clone());
            CheckResult::Unchecked(config_problem.flatten().unwrap_or_else(|| row.summary()))
        } else if first(Running::Right).is_some() || rows.is_empty() {
            let why = if tuning.bad_values.is_empty() {
                "its values are right"
            } else {
                "it has none of the bad values"
            };
            CheckResult::Passed(why.into())
        } else {
            let refused = rows.iter().find(|row| row.reason.is_some());
            CheckResult::Passed(refused.map_or_else(|| "no device matches".into(), Row::summary))
        }
    }

    fn evidence(&self, selected: &Selected, tuning: &Tuning) -> Vec<Fact> {
        let mut facts = self.facts_in(&selected.entry.playbook.conditions(tuning));
        for requirement in &tuning.requirements {
            if let Setting::Kconfig(rule) = &requirement.setting {
                facts.extend(facts_read::option(&rule.option, self.host.facts()));
            }
        }
        facts.into_iter().collect()
    }

    /// What would stop an apply from fixing the finding. It plans with the host's own ledger.
    fn obstacles(&self, selected: &Selected, tuning: &Arc<Tuning>, wrong: &[Row]) -> Vec<String> {
        if wrong.is_empty() || tuning.requirements.is_empty() {
            return vec![];
        }
        let plan = plan_from(Ledger::read(&self.host), &goal(selected.desired.clone()), &self.host);
        let mut obstacles: IndexSet<String> = plan.blockers.into_iter().map(Into::into).collect();
        let is_reported =
            |row: &&Row| tuning.bad_values.is_empty() || wrong.iter().any(|it| it.name == row.name);
        for row in plan.rows.iter().filter(is_reported) {
            let is_left_wrong = row.running == Running::Wrong && belongs_to(row, tuning);
            if row.kind == RowKind::Expectation && belongs_to(row, tuning) {
                obstacles.insert("its settings are in place, and they do not have their effect".into());
            } else if row.state == State::Blocked || is_left_wrong {
                obstacles.extend(row.reason.clone().map(Into::into));
            }
        }
        obstacles.extend(self.host.require_root().err().map(Into::into));
        obstacles.into_iter().collect()
    }
}

fn belongs_to(row: &Row, tuning: &Arc<Tuning>) -> bool {
    row.tuning.as_ref().is_some_and(|own| Arc::ptr_eq(own, tuning))
}

fn settings_of<'r>(tuning: &Arc<Tuning>, rows: &'r [Row]) -> impl Iterator<Item = &'r Row> {
    rows.iter().filter(move |row| row.kind != RowKind::Expectation && belongs_to(row, tuning))
}

fn describe(error: &Diagnostic) -> String {
    match &error.origin {
        Some(origin) => format!("{origin}: {}", error.message),
        None => error.message.clone(),
    }
}
