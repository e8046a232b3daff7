//! Hosts for offline tests: an example snapshot with changes laid over it.
//! tests/plans/README.md describes the keys of an overlay.

use indexmap::IndexMap;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::snapshots::example_snapshot;

pub const LEDGER: &str = "/var/lib/kerntune/ledger.json";

/// The parts of a snapshot whose keys are paths on the host.
const PARTS_WITH_PATHS: [&str; 6] = ["files", "names", "links", "read_only", "refused", "unreadable"];

/// The `state` of a snapshot in examples/site, by its short name, such as `web1`.
pub fn example_state(host: &str) -> Result<Value, String> {
    Ok(example_snapshot(host)?["state"].take())
}

/// The text of a snapshot file in format 1. Its head is laid out as kerntune writes it, which lets kerntune read only that.
pub fn snapshot_text(host: &str, state: &Value) -> String {
    format!("{:#}\n", json!({"format": 1, "host": host, "groups": [], "state": state}))
}

/// Applies an overlay that is written as JSON.
#[track_caller]
pub fn overlaid(state: &Value, overlay: &Value) -> Value {
    let mut state = state.clone();
    Overlay::deserialize(overlay).unwrap().apply(&mut state).unwrap();
    state
}

/// Changes to a snapshot's `state`. Removals come first, then additions, then replacements.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Overlay {
    /// The host that the overlay is meant for. The caller looks it up.
    pub base: Option<String>,
    remove: IndexMap<String, Vec<String>>,
    files: IndexMap<String, String>,
    links: IndexMap<String, String>,
    unreadable: IndexMap<String, String>,
    outputs: IndexMap<String, Output>,
    names: Vec<String>,
    read_only: Vec<String>,
    refused: Vec<String>,
    read: Vec<String>,
    listed: Vec<String>,
    called: Vec<String>,
    ledger: Option<Map<String, Value>>,
    replace: IndexMap<String, IndexMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Output {
    Success(String),
    WithStatus {
        #[serde(default)]
        status: i32,
        #[serde(default)]
        text: String,
    },
}

impl Overlay {
    pub fn apply(&self, state: &mut Value) -> Result<(), String> {
        for (part, patterns) in &self.remove {
            expand_all(patterns).try_for_each(|pattern| remove(state, part, &pattern))?;
        }
        self.add_entries(state);
        self.add_to_sets(state);
        for (pattern, replacements) in expand_keys(&self.replace) {
            replacements.iter().try_for_each(|(old, new)| replace(state, &pattern, old, new))?;
        }
        Ok(())
    }

    fn add_entries(&self, state: &mut Value) {
        for (path, text) in expand_keys(&self.files) {
            state["unreadable"].as_object_mut().unwrap().remove(&path);
            state["files"][path] = with_newline(text).into();
        }
        if let Some(parts) = &self.ledger {
            let mut ledger = json!({"format": 1, "claims": {}, "originals": [], "boot": {}, "written": {}});
            ledger.as_object_mut().unwrap().extend(parts.clone());
            state["files"][LEDGER] = format!("{ledger:#}\n").into();
        }
        for (path, target) in expand_keys(&self.links) {
            state["links"][path] = target.as_str().into();
        }
        for (path, reason) in expand_keys(&self.unreadable) {
            state["files"].as_object_mut().unwrap().remove(&path);
            state["unreadable"][path] = reason.as_str().into();
        }
        for (key, output) in expand_keys(&self.outputs) {
            state["outputs"][key] = match output {
                Output::Success(text) => json!({"text": with_newline(text)}),
                Output::WithStatus { status, text } => json!({"status": status, "text": with_newline(text)}),
            };
        }
    }

    fn add_to_sets(&self, state: &mut Value) {
        for (part, members) in [
            ("names", &self.names),
            ("read_only", &self.read_only),
            ("refused", &self.refused),
            ("read", &self.read),
            ("listed", &self.listed),
            ("called", &self.called),
        ] {
            state[part].as_array_mut().unwrap().extend(expand_all(members).map(Value::from));
        }
    }
}

fn with_newline(text: &str) -> String {
    if text.is_empty() || text.ends_with('\n') { text.into() } else { format!("{text}\n") }
}

/// Expands `cpu{0,1}` to `cpu0` and `cpu1`, as a shell does.
fn expand(text: &str) -> Vec<String> {
    let braces = text.split_once('{').and_then(|(head, rest)| Some((head, rest.split_once('}')?)));
    let Some((head, (choices, tail))) = braces else { return vec![text.into()] };
    choices.split(',').flat_map(|choice| expand(&format!("{head}{choice}{tail}"))).collect()
}

fn expand_all(texts: &[String]) -> impl Iterator<Item = String> {
    texts.iter().flat_map(|text| expand(text))
}

fn expand_keys<T>(entries: &IndexMap<String, T>) -> impl Iterator<Item = (String, &T)> {
    entries.iter().flat_map(|(key, value)| expand(key).into_iter().map(move |key| (key, value)))
}

/// Matches the keys that fit `pattern`, where `*` is any text, and the paths below them.
fn matcher(pattern: &str) -> Regex {
    Regex::new(&format!("^{}(/|$)", regex::escape(pattern).replace(r"\*", ".*"))).unwrap()
}

fn remove(state: &mut Value, part: &str, pattern: &str) -> Result<(), String> {
    let matcher = matcher(pattern);
    let mut found = false;
    let mut keep = |key: &str| {
        let matches = matcher.is_match(key);
        found |= matches;
        !matches
    };
    for part in if part == "paths" { &PARTS_WITH_PATHS[..] } else { std::slice::from_ref(&part) } {
        match state.get_mut(part) {
            Some(Value::Object(entries)) => entries.retain(|key, _| keep(key)),
            Some(Value::Array(members)) => members.retain(|member| keep(member.as_str().unwrap())),
            _ => return Err(format!("remove: a snapshot has no part named {part}")),
        }
    }
    if found { Ok(()) } else { Err(format!("remove: nothing in {part} matches {pattern}")) }
}

/// Replaces `old` in the files and outputs whose keys match.
fn replace(state: &mut Value, pattern: &str, old: &str, new: &str) -> Result<(), String> {
    let matcher = matcher(pattern);
    let mut found = false;
    for (part, pointer) in [("files", ""), ("outputs", "/text")] {
        let entries = state[part].as_object_mut().unwrap().iter_mut();
        for (_, entry) in entries.filter(|(key, _)| matcher.is_match(key)) {
            if let Some(Value::String(text)) = entry.pointer_mut(pointer) {
                found |= text.contains(old);
                *text = text.replace(old, new);
            }
        }
    }
    if found { Ok(()) } else { Err(format!("replace: {old:?} is not in {pattern}")) }
}
