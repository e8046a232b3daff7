//! Gathers converted options into tunings.

use serde_json::{Value, json};

use super::devices;
use crate::base::diagnostic::printable;
use crate::playbook::imported::{self, DraftTuning, merge};
use crate::tuned::Unit;

/// Sections of a tuning, and the conditions that they need.
pub struct Item {
    pub when: Vec<String>,
    pub sections: Value,
}

#[derive(PartialEq)]
struct ImportedTuning {
    name: String,
    plugin: String,
    when: Vec<String>,
    sections: Value,
}

/// The tunings made from a profile so far, in the playbook's order.
#[derive(Default)]
pub struct ImportedTunings(Vec<ImportedTuning>);

impl ImportedTunings {
    pub fn add(&mut self, unit: &Unit, conditions: &[String], items: Vec<Item>) {
        let mut new: Vec<ImportedTuning> = vec![];
        for Item { when, sections } in items {
            let when = [conditions, &when].concat();
            let is_alike = |tuning: &&mut ImportedTuning| {
                tuning.when == when && isolates(&tuning.sections) == isolates(&sections)
            };
            match new.iter_mut().find(is_alike) {
                Some(tuning) => merge(&mut tuning.sections, sections),
                None => {
                    let name = format!("TuneD's [{}]", printable(&unit.name));
                    new.push(ImportedTuning { name, plugin: unit.plugin().into(), when, sections });
                }
            }
        }
        // For a device, TuneD's first section wins, and in a playbook the last tuning does. So insert before
        // the plugin's earlier sections.
        let is_rival = |tuning: &ImportedTuning| {
            tuning.plugin == unit.plugin() && devices::PLUGINS.contains(&unit.plugin())
        };
        let place = self.0.iter().position(is_rival).unwrap_or(self.0.len());
        self.0.splice(place..place, new);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn any_condition_has(&self, text: &str) -> bool {
        self.0.iter().flat_map(|tuning| &tuning.when).any(|condition| condition.contains(text))
    }

    /// Joins the tunings for two kinds of host, each kind with its condition. What both have needs none, and each kind
    /// keeps its order.
    pub fn either((first, if_first): (Self, String), (second, if_second): (Self, String)) -> Self {
        let only = |mut tuning: ImportedTuning, condition: &String| {
            tuning.when.insert(0, condition.clone());
            tuning
        };
        let (mut joined, mut second) = (vec![], std::collections::VecDeque::from(second.0));
        for tuning in first.0 {
            match second.iter().position(|other| *other == tuning) {
                Some(at) => {
                    joined.extend(second.drain(..at).map(|other| only(other, &if_second)));
                    joined.extend(second.pop_front());
                }
                None => joined.push(only(tuning, &if_first)),
            }
        }
        joined.extend(second.into_iter().map(|other| only(other, &if_second)));
        Self(joined)
    }

    /// Each is `optional` and `override`, because TuneD skips what a host lacks and lets the last write win. A host
    /// that cannot be isolated must block, or it would lose the isolation that it has.
    pub fn into_draft(self) -> Vec<DraftTuning> {
        let draft = |ImportedTuning { name, when, sections, .. }| {
            let mut keys = json!({ "name": name });
            merge(&mut keys, imported::when(&when));
            if !isolates(&sections) {
                keys["optional"] = true.into();
            }
            keys["override"] = true.into();
            merge(&mut keys, sections);
            DraftTuning { comments: vec![], keys }
        };
        self.0.into_iter().map(draft).collect()
    }
}

fn isolates(sections: &Value) -> bool {
    sections.get("isolation").is_some()
}
