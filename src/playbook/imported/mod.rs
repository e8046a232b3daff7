//! What every import shares: the playbook that it writes, and its notes.

pub mod scheduler;
mod yaml_text;

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin, Severity};
use crate::base::secret;
use crate::playbook::{self, Contents};
pub use yaml_text::{comment, literal, quoted, template, yaml};

/// A playbook made from another tool's files, with notes on the conversion.
pub struct Import {
    pub playbook: String,
    /// What was left out or changed. The playbook has each as a comment too.
    pub notes: Diagnostics,
}

/// A playbook on its way to text. A string in it stays literal, apart from what `template` made.
#[derive(Default)]
pub struct Draft {
    /// Any text: it is made fit to name a playbook.
    pub name: String,
    /// The comment at the top.
    pub heading: Vec<String>,
    /// The keys between `name` and `tunings`.
    pub keys: Map<String, Value>,
    pub tunings: Vec<DraftTuning>,
}

/// A tuning, and the comments above it.
pub struct DraftTuning {
    pub comments: Vec<String>,
    pub keys: Value,
}

impl Draft {
    pub fn finish(self, mut notes: Diagnostics) -> Result<Import, Diagnostic> {
        if self.tunings.is_empty() {
            notes.push(Diagnostic::warning("the playbook is empty: nothing carries over"));
        }
        notes.0.sort();
        notes.0.dedup();
        let playbook = self.text(&notes)?;
        first_error(&playbook)
            .map_err(|why| Diagnostic::error(format!("the import makes no valid playbook: {why}")))?;
        Ok(Import { playbook, notes })
    }

    fn text(self, notes: &Diagnostics) -> Result<String, Diagnostic> {
        let mut text = String::from_iter(self.heading.iter().map(|line| comment(line)));
        if !notes.0.is_empty() {
            text += "#\n# Left out or changed:\n";
            text.extend(notes.0.chunk_by(|a, b| a.origin == b.origin).map(as_comment));
        }
        let mut head = Map::from_iter([("name".into(), playbook_name(&self.name).into())]);
        head.extend(self.keys);
        text += &yaml(head.into())?;
        text += if self.tunings.is_empty() { "tunings: []\n" } else { "tunings:\n" };
        for (at, tuning) in self.tunings.into_iter().enumerate() {
            text += if at > 0 { "\n" } else { "" };
            text.extend(tuning.comments.iter().map(|line| comment(line)));
            text += &yaml(json!([tuning.keys]))?;
        }
        Ok(text)
    }
}

fn playbook_name(text: &str) -> String {
    let name = text.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "-");
    let name: String = name.trim_matches(['.', '_', '-']).chars().take(100).collect();
    if name.is_empty() { "imported".into() } else { name }
}

/// The notes on one line, below that line.
fn as_comment(notes: &[Diagnostic]) -> String {
    let mut lines = vec![String::new()];
    lines.extend(notes.first().and_then(|note| note.origin.as_ref()).map(source_line));
    for note in notes {
        let words =
            Vec::from_iter([&note.message].into_iter().chain(&note.help).map(|text| secret::mask(text)))
                .join("; ");
        let layout =
            textwrap::Options::new(108).break_words(false).initial_indent("  - ").subsequent_indent("    ");
        lines.extend(textwrap::wrap(&words, layout).into_iter().map(String::from));
    }
    lines.iter().map(|line| comment(line)).collect()
}

/// Of the file's path, only the end means something on another machine.
fn source_line(origin: &Origin) -> String {
    let start = origin.file.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at + 1);
    format!("{}:{}: {}", &origin.file[start..], origin.line, without_secret(origin.text.trim()))
}

/// A line of a user's file, cut where a secret may start.
pub fn without_secret(line: &str) -> String {
    match secret::start_in_source(line).filter(|end| *end < line.len()) {
        Some(end) => format!("{} {}", &line[..end], secret::MASK),
        None => line.into(),
    }
}

/// Whether sections give a secret key a value, which must not be written to a playbook.
pub fn has_secret(sections: &Value) -> bool {
    match sections {
        Value::Object(entries) => entries
            .iter()
            .any(|(key, value)| (secret::is_secret_key(key) && !value.is_object()) || has_secret(value)),
        Value::Array(items) => items.iter().any(has_secret),
        other => other.as_str().is_some_and(secret::holds_secret),
    }
}

/// Checks that a tuning with these sections is valid.
pub fn check(sections: &Value) -> Result<(), String> {
    first_error(&yaml(json!({ "name": "check", "tunings": [sections] })).map_err(|error| error.message)?)
}

fn first_error(text: &str) -> Result<(), String> {
    let read = |path: &Path| Ok(Contents { identity: path.into(), text: text.into() });
    let found = playbook::validate(Path::new("playbook"), &read, &Default::default(), &|_, hosts| Ok(hosts));
    found
        .0
        .into_iter()
        .find(|found| found.severity == Severity::Error)
        .map_or(Ok(()), |error| Err(error.message))
}

/// A tuning's `when`, for conditions that must all hold.
pub fn when(conditions: &[String]) -> Value {
    match conditions {
        [] => json!({}),
        [only] => json!({ "when": only }),
        all => json!({ "when": all }),
    }
}

/// Mappings merge, lists grow, and rules with the same `match` become one.
pub fn merge(into: &mut Value, more: Value) {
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
