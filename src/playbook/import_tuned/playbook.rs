//! Gathers converted options into tunings, and writes those as YAML.

use std::path::Path;

use serde_json::{Value, json};
use serde_yaml::value::{Tag, TaggedValue};

use super::devices;
use crate::base::diagnostic::{Diagnostic, Severity, printable};
use crate::base::yaml;
use crate::playbook::{self, Contents};
use crate::tuned::Unit;

/// Sections of a tuning, and the condition that they need.
pub struct Item {
    pub when: Option<&'static str>,
    pub sections: Value,
}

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
    pub fn add(&mut self, unit: &Unit, condition: Option<String>, items: Vec<Item>) {
        let mut new: Vec<ImportedTuning> = vec![];
        for Item { when, sections } in items {
            let when: Vec<_> = condition.iter().cloned().chain(when.map(Into::into)).collect();
            match new.iter_mut().find(|tuning| tuning.when == when) {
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

    pub fn set_sysctls(&self) -> bool {
        self.0.iter().any(|tuning| tuning.sections.get("sysctl").is_some())
    }

    pub fn only_when(mut self, condition: &str) -> Self {
        self.0.iter_mut().for_each(|tuning| tuning.when.insert(0, condition.into()));
        self
    }

    pub fn then(mut self, others: Self) -> Self {
        self.0.extend(others.0);
        self
    }
}

/// Mappings merge, lists grow, and rules with the same `match` become one.
fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(into), Value::Object(more)) => {
            for (key, value) in more {
                match into.get_mut(&key) {
                    Some(old) if key != "match" => merge(old, value),
                    _ => drop(into.insert(key, value)),
                }
            }
        }
        (Value::Array(into), Value::Array(more)) => {
            for item in more {
                match into.iter_mut().find(|old| old.is_object() && old["match"] == item["match"]) {
                    Some(rule) => merge(rule, item),
                    None => into.push(item),
                }
            }
        }
        (into, more) => *into = more,
    }
}

pub fn text(name: &str, summary: Option<&str>, tunings: ImportedTunings) -> Result<String, Diagnostic> {
    let tunings =
        tunings.0.into_iter().map(|ImportedTuning { name, when, sections, .. }| match when.as_slice() {
            [] => tuning(json!({ "name": name }), sections),
            [when] => tuning(json!({ "name": name, "when": when }), sections),
            _ => tuning(json!({ "name": name, "when": when }), sections),
        });
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "-");
    let name: String = name.trim_matches(['.', '_', '-']).chars().take(100).collect();
    let text = checked(if name.is_empty() { "tuned" } else { &name }, tunings.collect())
        .map_err(|why| Diagnostic::error(format!("the profile makes no valid playbook: {why}")))?;
    let summary = summary.into_iter().flat_map(str::lines);
    let comments = summary.map(|line| format!("# {}\n", printable(line).replace(char::is_whitespace, " ")));
    Ok(format!("# Imported from a TuneD profile.\n{}{text}", comments.collect::<String>()))
}

/// Makes a tuning that is `optional` and `override`, because TuneD skips what a host lacks and lets the last
/// write win.
fn tuning(mut head: Value, sections: Value) -> Value {
    merge(&mut head, json!({ "optional": true, "override": true }));
    merge(&mut head, sections);
    head
}

/// Checks that a playbook with these sections is valid.
pub fn check(sections: &Value) -> Result<(), String> {
    checked("check", vec![tuning(json!({ "name": "check" }), sections.clone())]).map(drop)
}

fn checked(name: &str, tunings: Vec<Value>) -> Result<String, String> {
    let text = yaml::to_string(&to_yaml(json!({ "name": name, "tunings": tunings })))
        .map_err(|error| error.message)?;
    let read = |path: &Path| Ok(Contents { identity: path.into(), text: text.clone() });
    let found = playbook::validate(Path::new("playbook"), &read, &Default::default(), &|_, hosts| Ok(hosts));
    match found.0.into_iter().find(|found| found.severity == Severity::Error) {
        Some(error) => Err(error.message),
        None => Ok(text),
    }
}

fn to_yaml(value: Value) -> serde_yaml::Value {
    let scalar = |text: String| {
        if yaml::is_template(&text) {
            serde_yaml::Value::Tagged(Box::new(TaggedValue { tag: Tag::new("unsafe"), value: text.into() }))
        } else {
            yaml::scalar(&text)
        }
    };
    match value {
        Value::Bool(switch) => switch.into(),
        Value::String(text) => scalar(text),
        Value::Array(items) => items.into_iter().map(to_yaml).collect(),
        Value::Object(entries) => serde_yaml::Value::Mapping(
            entries.into_iter().map(|(key, value)| (scalar(key), to_yaml(value))).collect(),
        ),
        other => scalar(other.to_string()),
    }
}
