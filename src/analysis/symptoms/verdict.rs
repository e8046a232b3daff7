//! From a sample to the symptoms that it shows.

use minijinja::Value;

use super::definition::{Remedy, SUBJECT, Symptom};
use super::fix;
use super::formula::{FormulaNames, all_hold};
use super::record::Gap;
use crate::base::secret;
use crate::script::probe::{Reading, Snapshot};

/// How many sockets or devices a finding gives evidence for. Its fix is for all of them.
const MOST_SUBJECTS: usize = 3;

/// A symptom on one host, with one cause.
pub struct SymptomSighting<'s> {
    pub symptom: &'s Symptom,
    pub evidence: Vec<String>,
    /// The sections of a tuning, with this host's sizes.
    pub fix: Option<serde_json::Value>,
    pub tradeoff: Option<String>,
    pub advice: Option<String>,
}

/// What a sample shows of one symptom.
pub struct SymptomVerdict<'s> {
    pub sightings: Vec<SymptomSighting<'s>>,
    /// What could not be read, if the symptom may hide there.
    pub unread: Option<String>,
}

impl Symptom {
    pub(super) fn judge(&self, counters: &FormulaNames, snapshot: &Snapshot) -> SymptomVerdict<'_> {
        let mut names = counters.clone();
        names.extend(self.settings.iter().map(|it| (it.name.clone(), setting(&it.path, snapshot))));
        let (subjects, gap) = match all_hold(&self.when, &names) {
            Ok(true) => self.subjects(&mut names),
            Ok(false) | Err(Gap::Absent(_)) => return SymptomVerdict { sightings: vec![], unread: None },
            Err(Gap::Unread(why)) => return SymptomVerdict { sightings: vec![], unread: Some(why) },
        };
        let Some(advice) = self.otherwise.as_ref().filter(|_| subjects.is_empty()) else {
            return SymptomVerdict { sightings: self.sightings(subjects, &mut names), unread: gap };
        };
        let mut evidence = self.evidence_lines(&names, false);
        evidence.extend(gap.map(|why| format!("The cause could not be read: {why}")));
        let sighting = SymptomSighting {
            symptom: self,
            evidence,
            fix: None,
            tradeoff: None,
            advice: Some(advice.clone()),
        };
        SymptomVerdict { sightings: vec![sighting], unread: None }
    }

    /// The sockets or devices that have the symptom, and why others could not be judged. Without `each`, the host is
    /// the one subject.
    fn subjects(&self, names: &mut FormulaNames) -> (Vec<Value>, Option<String>) {
        let Some((list, conditions)) = &self.each else { return (vec![Value::from(())], None) };
        let rows = match list.value(names).map(|rows| rows.try_iter()) {
            Ok(Ok(rows)) => rows,
            Ok(Err(_)) => return (vec![], Some("its `each` is not a list".into())),
            Err(Gap::Absent(_)) => return (vec![], None),
            Err(Gap::Unread(why)) => return (vec![], Some(why)),
        };
        let (mut subjects, mut gap) = (vec![], None);
        for row in rows {
            names.insert(SUBJECT.into(), row.clone());
            match all_hold(conditions, names) {
                Ok(true) => subjects.push(row),
                Ok(false) | Err(Gap::Absent(_)) => {}
                Err(Gap::Unread(why)) => gap = gap.or(Some(why)),
            }
        }
        (subjects, gap)
    }

    /// A sighting for each remedy that some subject calls for.
    fn sightings(&self, subjects: Vec<Value>, names: &mut FormulaNames) -> Vec<SymptomSighting<'_>> {
        let mut sightings: Vec<(SymptomSighting, usize)> = vec![];
        for subject in subjects {
            names.insert(SUBJECT.into(), subject);
            let mut new = self.sighting(names);
            let own_lines = self.evidence_lines(names, true);
            let is_alike = |(old, _): &&mut (SymptomSighting, usize)| {
                (&old.advice, &old.tradeoff, old.fix.is_some())
                    == (&new.advice, &new.tradeoff, new.fix.is_some())
            };
            let Some((old, count)) = sightings.iter_mut().find(is_alike) else {
                new.evidence.extend(own_lines);
                sightings.push((new, 1));
                continue;
            };
            *count += 1;
            old.evidence.extend(own_lines.into_iter().filter(|_| *count <= MOST_SUBJECTS));
            if let (Some(old), Some(new)) = (&mut old.fix, new.fix) {
                fix::merge(old, new);
            }
        }
        for (sighting, count) in sightings.iter_mut().filter(|(_, count)| *count > MOST_SUBJECTS) {
            sighting.evidence.push(format!("and {} more", *count - MOST_SUBJECTS));
        }
        sightings.into_iter().map(|(sighting, _)| sighting).collect()
    }

    /// A symptom that was seen is reported even if what would choose or size its fix cannot be read.
    fn sighting(&self, names: &FormulaNames) -> SymptomSighting<'_> {
        let (fix, tradeoff, advice) = match self.remedy(names) {
            Ok((remedy, fix)) => (fix, remedy.tradeoff.clone(), remedy.advice.clone()),
            Err(gap) => (None, None, Some(format!("No fix can be worked out: {}.", gap.into_reason()))),
        };
        SymptomSighting { symptom: self, evidence: self.evidence_lines(names, false), fix, tradeoff, advice }
    }

    fn remedy(&self, names: &FormulaNames) -> Result<(&Remedy, Option<serde_json::Value>), Gap> {
        for remedy in &self.remedies {
            if all_hold(&remedy.when, names)? {
                return Ok((remedy, remedy.fix.as_ref().map(|fix| fix.render(names)).transpose()?));
            }
        }
        Err(Gap::Unread("no remedy fits".into()))
    }

    /// The lines about the subject, or those about the host. One that comes out empty, or is about something that the
    /// host lacks, is left out.
    fn evidence_lines(&self, names: &FormulaNames, of_subject: bool) -> Vec<String> {
        let lines = self.evidence.iter().filter(|line| line.reads(SUBJECT) == of_subject);
        let lines = lines.map(|line| match line.value(names) {
            Ok(text) => text.to_string(),
            Err(Gap::Absent(_)) => String::new(),
            Err(Gap::Unread(why)) => format!("Not read: {why}"),
        });
        lines.filter(|line| !line.is_empty()).collect()
    }
}

/// A number, a list of numbers, the chosen word of a menu, or text.
fn setting(path: &str, snapshot: &Snapshot) -> Value {
    let text = match snapshot.file(path) {
        _ if secret::is_secret_key(path) => return Gap::Unread(format!("{path} may be a secret")).into(),
        Reading::Value(text) => text.trim(),
        Reading::Unreadable(why) => return Gap::Unread(why.message).into(),
        Reading::Unset | Reading::Unsupported => return Gap::Absent(format!("there is no {path}")).into(),
    };
    let numbers: Option<Vec<i64>> = text.split_whitespace().map(|word| word.parse().ok()).collect();
    match numbers.as_deref() {
        Some([number]) => (*number).into(),
        Some(numbers @ [_, _, ..]) => numbers.iter().copied().map(Value::from).collect(),
        _ => text
            .split_whitespace()
            .find_map(|word| word.strip_prefix('[')?.strip_suffix(']'))
            .unwrap_or(text)
            .into(),
    }
}
