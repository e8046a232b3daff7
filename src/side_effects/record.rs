//! Side effects as a journal holds them for one run, and a ledger for all the changes that are in force.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::neighbour::Neighbour;
use crate::mechanism::Knob;

/// A neighbour that went from one value to another. `None` is one that is not there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moved {
    pub neighbour: Neighbour,
    pub before: Option<String>,
    pub after: Option<String>,
    /// The identities of the changed knobs, of which at least one moved it.
    pub causes: BTreeSet<Knob>,
}

impl Moved {
    pub fn reversed(&self) -> Self {
        Self { before: self.after.clone(), after: self.before.clone(), ..self.clone() }
    }
}

/// Says that all that these knobs moved is recorded. So whatever else moves when they go back was not their doing,
/// and must stay as it is. That does not hold for an interface that came later, and took its values from `default`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Survey {
    pub causes: BTreeSet<Knob>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub interfaces: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SideEffects {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moved: Vec<Moved>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub surveys: Vec<Survey>,
}

impl SideEffects {
    pub fn is_empty(&self) -> bool {
        self.moved.is_empty() && self.surveys.is_empty()
    }

    pub fn surveyed(&self) -> BTreeSet<&Knob> {
        self.surveys.iter().flat_map(|survey| &survey.causes).collect()
    }

    /// The surveys, each narrowed to the causes that `keep` picks.
    pub fn surveys_of(&self, keep: impl Fn(&Knob) -> bool) -> Vec<Survey> {
        let narrowed = self.surveys.iter().map(|survey| Survey {
            causes: survey.causes.iter().filter(|cause| keep(cause)).cloned().collect(),
            interfaces: survey.interfaces.clone(),
        });
        narrowed.filter(|survey| !survey.causes.is_empty()).collect()
    }

    /// Adds what happened next. A neighbour that moves twice keeps its first value, and one that has come back is
    /// forgotten. So is one with no cause.
    pub fn append(&mut self, later: Self) {
        let mut moved =
            IndexMap::<_, _>::from_iter(self.moved.drain(..).map(|it| (it.neighbour.clone(), it)));
        for next in later.moved {
            match moved.get_mut(&next.neighbour) {
                Some(earlier) if earlier.after == next.before => {
                    earlier.after = next.after;
                    earlier.causes.extend(next.causes);
                }
                _ if next.causes.is_empty() => {}
                _ => drop(moved.insert(next.neighbour.clone(), next)),
            }
        }
        self.moved = moved.into_values().filter(|it| it.before != it.after).collect();
        self.surveys.extend(later.surveys);
    }
}
