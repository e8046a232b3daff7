//! The fixes for one host's findings and symptoms, as tunings that can stand in one playbook.

mod sections;

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::audit::{Check, CheckResult, Finding, HostCatalog};
use super::symptoms::SymptomSighting;
use crate::base::diagnostic::Origin;
use crate::base::refusal::ReasonCode;
use crate::base::secret;
use crate::base::yaml::{self, Duplicates};
use crate::mechanism::shared::conflict::disagree;
use crate::plan::{self, Goal, HostPlan, State};
use crate::playbook::desired::{Desired, Tuning};
use crate::playbook::harm::Harm;
use crate::playbook::{Playbook, imported};
use crate::script::probe::{Query, Snapshot};

/// What a fix is for. Fixes go in this order, and the earlier of two that disagree wins.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FixSubject {
    pub harm: Harm,
    pub source: FixSource,
    pub title: String,
    pub why: Option<String>,
    pub effect: Option<String>,
    pub tradeoff: Option<String>,
    pub advice: Option<String>,
}

/// A symptom was seen under the host's own load, so it comes before a finding of the same harm.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FixSource {
    /// By its name.
    Symptom(String),
    /// By what a playbook includes to get it.
    Entry(String),
}

pub enum FixEvidence {
    Read(Finding),
    Sampled(Vec<String>),
}

/// The fix for one finding or symptom of a host.
pub struct Fix {
    pub subject: FixSubject,
    pub evidence: FixEvidence,
    /// The keys of a tuning that act, with no template in them. Empty if nothing of the fix is left.
    pub sections: Map<String, Value>,
    /// What was left out of it, and why.
    pub notes: Vec<String>,
}

/// A host's fixes, which may still disagree.
pub struct DraftFixes(Vec<Fix>);

impl DraftFixes {
    pub fn new(catalog: &HostCatalog, checks: &[Check], sightings: &[SymptomSighting]) -> Self {
        let findings = checks.iter().filter_map(|check| Fix::of_finding(catalog, check));
        let mut fixes = Vec::from_iter(findings.chain(sightings.iter().filter_map(Fix::of_symptom)));
        fixes.sort_by(|a, b| a.subject.cmp(&b.subject));
        fixes.iter_mut().for_each(Fix::withhold_secrets);
        Self(fixes)
    }

    /// What `settle` reads.
    pub fn needs(&mut self, snapshot: &Snapshot) -> Vec<Query> {
        if self.0.is_empty() { vec![] } else { plan::needs(&self.goal(), snapshot) }
    }

    /// Plans the fixes together. Only the host can tell that two rules reach one NIC, or two paths one value.
    pub fn settle(mut self, snapshot: &Snapshot) -> Vec<Fix> {
        while !self.0.is_empty() {
            let plan = plan::plan(&self.goal(), snapshot);
            let conflict =
                plan.conflicts.iter().find_map(|it| Some([it.origin.as_ref()?, &it.related.first()?.0]));
            let Some(mut places) = conflict.and_then(|[a, b]| Some([(index_of(a)?, a), (index_of(b)?, b)]))
            else {
                self.spare_the_host(&plan);
                break;
            };
            places.sort();
            let [(winner, _), (loser, setting)] = places;
            let winner = self.0[winner].subject.title.clone();
            self.0[loser].give_way(loser, setting, &winner);
        }
        self.0
    }

    /// Each fix is a file of its own, named by its index, so that an origin tells which is meant.
    fn goal(&mut self) -> Goal {
        let mut desired = Desired::nothing_of("fixes of an audit");
        for (index, fix) in self.0.iter_mut().enumerate().filter(|(_, fix)| !fix.sections.is_empty()) {
            match Playbook::desired_of_text(&index.to_string(), &fix.text()) {
                Ok(own) => desired.tunings.extend(own.tunings),
                Err(why) => fix.leave_out(format!("Its fix cannot stand alone: {why}")),
            }
        }
        Goal::to_have(desired, false)
    }

    /// A fix that the host cannot take would block all its others. A conflict with its files is for the user to settle.
    fn spare_the_host(&mut self, plan: &HostPlan) {
        for row in plan.rows.iter().filter(|row| row.state == State::Blocked) {
            let Some(reason) = &row.reason else { continue };
            let is_for_the_user = reason.code.is_conflict()
                || matches!(reason.code, ReasonCode::NeedsRoot | ReasonCode::Unreadable);
            let Some(fix) = row.tuning.as_ref().and_then(|it| self.0.get_mut(index_of(&it.origin)?)) else {
                continue;
            };
            if !is_for_the_user {
                fix.sections.shift_insert(0, "optional".into(), true.into());
            }
            if reason.code != ReasonCode::NeedsRoot && matches!(fix.evidence, FixEvidence::Sampled(_)) {
                fix.notes.push(format!("In the way: {}", reason.message));
            }
        }
    }
}

fn index_of(origin: &Origin) -> Option<usize> {
    origin.file.parse().ok()
}

impl Fix {
    fn of_finding(catalog: &HostCatalog, Check { entry, tuning, outcome }: &Check) -> Option<Self> {
        let CheckResult::Found(finding) = outcome else { return None };
        tuning.requirements.first()?;
        let Tuning { name, why, effect, tradeoff, advice, harm, .. } = Tuning::clone(tuning);
        let (harm, source) = (harm.unwrap_or_default(), FixSource::Entry(entry.include.clone()));
        let subject = FixSubject { harm, source, title: name, why, effect, tradeoff, advice };
        let mut fix = Self {
            subject,
            evidence: FixEvidence::Read(finding.clone()),
            sections: Map::new(),
            notes: vec![],
        };
        match catalog.rendered(entry, tuning)?.unless_secret() {
            Some(node) => {
                fix.sections = sections::without(&node, &overridden(tuning, catalog.tunings_of(entry)))
            }
            None => fix.leave_out(HOLDS_A_SECRET.into()),
        }
        // The entry's other devices have values that it does not call bad, and may be tuned on purpose.
        if !tuning.bad_values.is_empty() {
            sections::narrow_to_devices(&mut fix.sections, &finding.rows);
        }
        Some(fix)
    }

    fn of_symptom(
        SymptomSighting { symptom, evidence, fix, tradeoff, advice }: &SymptomSighting,
    ) -> Option<Self> {
        let subject = FixSubject {
            harm: symptom.harm,
            source: FixSource::Symptom(symptom.name.clone()),
            title: symptom.title.clone(),
            why: symptom.why.clone(),
            effect: None,
            tradeoff: tradeoff.clone(),
            advice: advice.clone(),
        };
        let sections = fix.as_ref()?.as_object()?.clone();
        Some(Self { subject, evidence: FixEvidence::Sampled(evidence.clone()), sections, notes: vec![] })
    }

    /// A playbook of this fix alone.
    fn text(&self) -> String {
        imported::yaml(json!({"name": "fix", "tunings": [self.sections]})).unwrap_or_default()
    }

    fn leave_out(&mut self, why: String) {
        self.sections.clear();
        self.notes.push(why);
    }

    fn withhold_secrets(&mut self) {
        let Ok(desired) = Playbook::desired_of_text("fix", &self.text()) else { return };
        if desired
            .requirements()
            .any(|it| secret::is_secret_key(&it.label) || secret::holds_secret(&it.setting.wanted()))
        {
            self.leave_out(HOLDS_A_SECRET.into());
        }
    }

    /// Drops the setting at `origin`, or else the whole fix.
    fn give_way(&mut self, index: usize, origin: &Origin, winner: &str) {
        let root = yaml::parse(&index.to_string(), &self.text(), Duplicates::Refuse).ok();
        let tuning = root.as_ref().and_then(|root| root.get("tunings")?.items().first());
        let rest = tuning.map(|tuning| sections::without(tuning, &[origin]));
        self.sections = rest.filter(|rest| *rest != self.sections).unwrap_or_default();
        let what = if self.sections.is_empty() { "It is" } else { "One of its settings is" };
        self.notes.push(format!("{what} left out, as \"{winner}\" comes first and wants another value."));
    }
}

const HOLDS_A_SECRET: &str =
    "Its fix holds a secret, and is left out. Include the entry in a playbook instead.";

/// The places of a tuning's settings that a later tuning of its entry overrides.
fn overridden<'t>(tuning: &'t Arc<Tuning>, all: &[Arc<Tuning>]) -> Vec<&'t Origin> {
    let later = all.iter().skip_while(|other| !Arc::ptr_eq(other, tuning)).skip(1);
    let winners = Vec::from_iter(later.filter(|other| other.overrides).flat_map(|other| &other.requirements));
    let losers =
        tuning.requirements.iter().filter(|own| winners.iter().any(|it| disagree(&own.setting, &it.setting)));
    losers.map(|own| &own.origin).collect()
}
