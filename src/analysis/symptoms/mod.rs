//! Symptoms: what a sample of a host's counters says about the settings that limit it.

mod census;
mod definition;
mod fix;
mod formula;
mod record;
pub mod sample;
mod verdict;

use indexmap::IndexSet;

pub use census::SettingCensus;
pub use definition::Symptom;
use sample::{CounterSample, SampleLoad};
pub use verdict::SymptomSighting;

use crate::base::diagnostic::Diagnostics;
use crate::script::probe::{Query, Snapshot};

/// The files of playbooks/symptoms: each one's path, and its text.
const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/symptoms.rs"));

/// The symptoms that are compiled in, by name.
pub fn builtin() -> Result<Vec<Symptom>, Diagnostics> {
    BUILT_IN.iter().map(|(path, text)| Symptom::parse(path, text)).collect()
}

/// The settings that a snapshot needs beside its sample, for these symptoms to be judged.
pub fn needs(symptoms: &[Symptom]) -> Vec<Query> {
    let paths = symptoms.iter().flat_map(|symptom| &symptom.settings).map(|setting| &setting.path);
    IndexSet::<_>::from_iter(paths).into_iter().map(Query::read).collect()
}

/// What one host's sample shows.
pub struct Diagnosis<'s> {
    pub load: SampleLoad,
    pub sightings: Vec<SymptomSighting<'s>>,
    /// The symptoms that could not be looked for, each with the reason.
    pub unread: Vec<(&'s Symptom, String)>,
}

/// Judges the sample in `snapshot`, or says why it has none that can be used.
pub fn diagnose<'s>(symptoms: &'s [Symptom], snapshot: &Snapshot) -> Result<Diagnosis<'s>, String> {
    let CounterSample { load, names } = CounterSample::of(snapshot)?;
    let mut diagnosis = Diagnosis { load, sightings: vec![], unread: vec![] };
    for symptom in symptoms {
        let verdict = symptom.judge(&names, snapshot);
        diagnosis.sightings.extend(verdict.sightings);
        diagnosis.unread.extend(verdict.unread.map(|why| (symptom, why)));
    }
    Ok(diagnosis)
}
