//! Reads a snapshot's file without kerntune, into format 1, where each path and output is one key for a test to edit.

use std::fs;
use std::path::Path;

use serde_json::{Map, Value, json};

use super::checkout;

/// A snapshot in examples/site, by its short name, such as `web1`.
pub fn example_snapshot(host: &str) -> Result<Value, String> {
    flat_snapshot(&checkout(&format!("examples/site/snapshots/{host}.example.json")))
}

pub fn flat_snapshot(path: &Path) -> Result<Value, String> {
    let text = fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let mut snapshot: Map<String, Value> = serde_json::from_str(&text).unwrap();
    assert_eq!(snapshot.insert("format".into(), 1.into()), Some(2.into()));
    let configs = snapshot.shift_remove("kernel_configs").unwrap_or(json!({}));
    let state = snapshot["state"].as_object_mut().unwrap();

    let mut files = texts(&state["files"]);
    for part in ["names", "read_only", "refused"] {
        let names = entries(&state[part]).flat_map(|(directory, names)| {
            names.as_array().unwrap().iter().map(move |name| directory.clone() + name.as_str().unwrap())
        });
        let own_files = state.get(&format!("{part}_files")).map(texts).unwrap_or_default();
        state[part] = Value::from_iter(names.chain(own_files.keys().cloned()));
        state.shift_remove(&format!("{part}_files"));
        files.extend(own_files);
    }
    files.sort_keys();
    state["files"] = files.into();

    let mut outputs = Map::new();
    for (name, text) in texts(&state["outputs"]) {
        let (status, key) = name.strip_prefix("exit ").unwrap().split_once(": ").unwrap();
        outputs.insert(key.into(), json!({"status": status.parse::<i32>().unwrap(), "text": text}));
    }
    for (key, file) in entries(&configs) {
        let text = fs::read_to_string(path.with_file_name(file.as_str().unwrap())).unwrap();
        outputs.insert(key.clone(), json!({"text": text}));
    }
    state["outputs"] = outputs.into();
    Ok(snapshot.into())
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().unwrap().iter()
}

fn texts(directories: &Value) -> Map<String, Value> {
    let mut texts = Map::new();
    for (directory, files) in entries(directories) {
        for (name, written) in entries(files) {
            let text = match written {
                Value::String(line) => format!("{line}\n").into(),
                Value::Array(lines) => {
                    Vec::from_iter(lines.iter().map(|line| line.as_str().unwrap())).join("\n").into()
                }
                Value::Object(repeat) => Value::clone(&texts[repeat["same_as"].as_str().unwrap()]),
                number => format!("{number}\n").into(),
            };
            texts.insert(format!("{directory}{name}"), text);
        }
    }
    texts
}
