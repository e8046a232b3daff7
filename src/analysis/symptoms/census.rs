//! Finds the settings of a site's symptoms that no host has. A symptom does not apply to a host that lacks its setting,
//! so a slip in a key would turn it off everywhere.

use std::sync::{Mutex, PoisonError};

use super::definition::{Symptom, SymptomSetting};
use crate::base::diagnostic::{Diagnostic, Diagnostics, closest};
use crate::mechanism::kernel_file::paths::{beside, file_name};
use crate::mechanism::kernel_file::table;
use crate::script::probe::{Query, Reading, Snapshot};

/// What the hosts so far show of one setting. A later case outweighs an earlier one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Prevalence {
    NoHostYet,
    Lacking,
    /// A host lacks it, and has a file of this name beside it.
    NearMiss(String),
    /// A host has it, or may.
    Present,
}

pub struct SettingCensus<'s>(Vec<(&'s Symptom, &'s SymptomSetting, Mutex<Prevalence>)>);

impl<'s> SettingCensus<'s> {
    pub fn of(symptoms: &'s [Symptom]) -> Self {
        let of_symptom = |symptom: &'s Symptom| {
            symptom.settings.iter().map(move |setting| (symptom, setting, Mutex::new(Prevalence::NoHostYet)))
        };
        Self(symptoms.iter().flat_map(of_symptom).collect())
    }

    /// What `count` reads besides the settings.
    pub fn needs(&self) -> Vec<Query> {
        self.0.iter().map(|(_, setting, _)| Query::List(beside(&setting.path, "*"))).collect()
    }

    pub fn count(&self, snapshot: &Snapshot) {
        for (_, SymptomSetting { path, .. }, so_far) in &self.0 {
            let here = match snapshot.file(path) {
                Reading::Value(_) | Reading::Unreadable(_) => Prevalence::Present,
                _ if table::row(path).module.is_some() => Prevalence::Lacking,
                _ => closest(file_name(path), snapshot.seen(&beside(path, "*")).into_iter().map(file_name))
                    .map_or(Prevalence::Lacking, |name| Prevalence::NearMiss(name.into())),
            };
            let mut so_far = so_far.lock().unwrap_or_else(PoisonError::into_inner);
            *so_far = here.max(so_far.clone());
        }
    }

    /// Only warnings, since even a name that looks mistyped may be of a kernel that no host runs.
    pub fn warnings(self) -> Diagnostics {
        let problem = |(symptom, setting, prevalence): (&Symptom, &SymptomSetting, Mutex<Prevalence>)| {
            let message = format!("no host has {}, which the symptom {} reads", setting.path, symptom.name);
            let problem = match prevalence.into_inner().unwrap_or_else(PoisonError::into_inner) {
                Prevalence::NoHostYet | Prevalence::Present => return None,
                Prevalence::Lacking => Diagnostic::warning(message),
                Prevalence::NearMiss(name) => {
                    Diagnostic::warning(message).help(format!("did you mean `{name}`?"))
                }
            };
            Some(problem.at(&setting.origin))
        };
        Diagnostics(self.0.into_iter().filter_map(problem).collect())
    }
}
