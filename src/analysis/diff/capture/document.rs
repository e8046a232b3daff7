//! Writes captured settings as a playbook.

use indexmap::IndexMap;
use serde_yaml::{Mapping, Value};

use super::super::Area;
use super::overwrites;
use crate::base::diagnostic::Diagnostic;
use crate::base::yaml::{self, literal};

/// One value that `capture` writes, and its place in the playbook.
pub struct CapturedSetting {
    pub area: Area,
    /// The name of the tuning that it goes in.
    pub tuning: String,
    pub is_optional: bool,
    /// What a note calls it.
    pub subject: String,
    pub target: PlaybookPath,
    pub value: String,
    /// It comes near what the host has, which no playbook can give.
    pub is_approximate: bool,
    /// It is known to be the kernel's default.
    pub is_default: bool,
}

/// Where a value goes within a tuning.
pub enum PlaybookPath {
    /// The keys that lead to it, from its section on.
    Keys(Vec<String>),
    /// The keys within a section's rule for the device of this name.
    Device { section: &'static str, name: String, keys: Vec<String> },
    /// The keys that lead to text of which it is one word.
    Word(Vec<&'static str>),
    /// The keys that lead to a list of which it is an item.
    List(Vec<&'static str>),
}

impl PlaybookPath {
    pub fn keys(keys: &[&str]) -> Self {
        Self::Keys(keys.iter().map(|&key| key.into()).collect())
    }
}

impl CapturedSetting {
    /// The sort key in the playbook, whose order an apply follows. A sysctl for all NICs overwrites each NIC's own,
    /// and a scheduler, a governor or a sysctl such as `ip_forward` resets other values, so those go first.
    pub fn rank(&self) -> (bool, Area, String, bool) {
        let resets_others = match &self.target {
            PlaybookPath::Keys(keys) if self.area == Area::Sysctl => {
                keys.last().is_some_and(|name| !overwrites::of_sysctl(name, &self.value).is_empty())
            }
            _ => self.subject.ends_with("scheduler") || self.subject.ends_with("governor"),
        };
        (self.area == Area::Nic, self.area, self.tuning.clone(), !resets_others)
    }

    /// Such a key would need the tag `!unsafe`, which can be written only on a value.
    pub fn has_template_in_key(&self) -> bool {
        let is_tagged = |key: &str| matches!(literal(key), Value::Tagged(_));
        match &self.target {
            PlaybookPath::Keys(keys) | PlaybookPath::Device { keys, .. } => {
                keys.iter().any(|key| is_tagged(key))
            }
            PlaybookPath::Word(keys) | PlaybookPath::List(keys) => keys.iter().any(|key| is_tagged(key)),
        }
    }

    fn add_to(&self, tuning: &mut Value) {
        if self.is_optional {
            tuning["optional"] = true.into();
        }
        match &self.target {
            PlaybookPath::Keys(keys) => *descend(tuning, keys) = literal(&self.value),
            PlaybookPath::Device { section, name, keys } => {
                let key = if self.area == Area::Pci { "pci_address" } else { "name" };
                *descend(tuning, &[*section, "match", key]) = literal(name);
                *descend(&mut tuning[*section], keys) = literal(&self.value);
            }
            PlaybookPath::Word(keys) => {
                let words = descend(tuning, keys);
                *words =
                    literal(format!("{} {}", words.as_str().unwrap_or_default(), self.value).trim_start());
            }
            PlaybookPath::List(keys) => match descend(tuning, keys) {
                Value::Sequence(tokens) => tokens.push(literal(&self.value)),
                empty => *empty = Value::Sequence(vec![literal(&self.value)]),
            },
        }
    }
}

fn descend<'v>(mut value: &'v mut Value, keys: &[impl AsRef<str>]) -> &'v mut Value {
    for key in keys {
        value = &mut value[literal(key.as_ref())];
    }
    value
}

fn named(name: &str) -> Value {
    Value::Mapping(Mapping::from_iter([("name".into(), literal(name))]))
}

fn document(name: &str, tunings: impl Iterator<Item = Value>) -> Result<String, Diagnostic> {
    let mut document = named(name);
    document["tunings"] = tunings.collect();
    yaml::to_string(&document)
}

pub fn playbook(name: &str, items: &[CapturedSetting]) -> Result<String, Diagnostic> {
    let mut tunings = IndexMap::new();
    for item in items {
        item.add_to(tunings.entry(&item.tuning).or_insert_with(|| named(&item.tuning)));
    }
    document(name, tunings.into_values())
}

/// The tunings are named by number, from `first` on.
pub fn one_tuning_each(first: usize, items: &[CapturedSetting]) -> Result<String, Diagnostic> {
    let tuning = |(number, item): (usize, &CapturedSetting)| {
        let mut tuning = named(&number.to_string());
        item.add_to(&mut tuning);
        tuning
    };
    document("capture", (first..).zip(items).map(tuning))
}
