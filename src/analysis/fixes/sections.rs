//! Takes the keys that act out of a tuning's YAML, less some settings.

use indexmap::IndexSet;
use serde_json::{Map, Value};

use crate::base::diagnostic::Origin;
use crate::base::yaml::{Content, Node};
use crate::plan::Row;
use crate::playbook::imported::literal;
use crate::playbook::sections::SECTIONS;

/// Keys that mean nothing without a setting beside them.
const SELECTORS: [&str; 3] = ["match", "cpus", "peer"];
/// Keys without which their mapping is no value.
const ESSENTIALS: [&str; 5] = ["kind", "size", "count", "at_least", "at_most"];

/// A tuning's sections with its `optional` and `expect`, less the settings at `places`. Empty if no setting is left.
pub fn without(tuning: &Node, places: &[&Origin]) -> Map<String, Value> {
    let is_section = |key: &str| SECTIONS.iter().any(|section| section.key == key);
    // A part of a fix may not have the effect that the whole is expected to.
    let is_kept = |key: &str| is_section(key) || key == "optional" || (key == "expect" && places.is_empty());
    let entry = |(key, value): &(Node, Node)| {
        let key = key.text().filter(|name| is_kept(name) && !is_at(key, places))?;
        Some((key.to_owned(), pruned(value, places)?))
    };
    let kept = Map::from_iter(tuning.entries().iter().filter_map(entry));
    if kept.keys().any(|key| is_section(key)) { kept } else { Map::new() }
}

/// Limits each section that has one rule to the devices of `rows`.
pub fn narrow_to_devices(sections: &mut Map<String, Value>, rows: &[Row]) {
    for (section, rules) in sections {
        let devices = rows.iter().filter(|row| row.section == *section).flat_map(|row| &row.devices);
        let names = IndexSet::<_>::from_iter(devices.map(|name| literal(name)));
        let rule = match rules {
            Value::Array(rules) if rules.len() == 1 => &mut rules[0],
            rule => rule,
        };
        if let Some(Value::Object(selector)) = rule.get_mut("match").filter(|_| !names.is_empty()) {
            selector.insert("name".into(), Value::from_iter(names));
        }
    }
}

/// A setting's origin is its key, its value, or a word of that.
fn is_at(node: &Node, places: &[&Origin]) -> bool {
    let Origin { line, column, width, .. } = node.origin;
    node.text().is_some()
        && places.iter().any(|at| at.line == line && (column..column + width.max(1)).contains(&at.column))
}

fn pruned(node: &Node, places: &[&Origin]) -> Option<Value> {
    match &node.content {
        _ if node.is_null() || is_at(node, places) => None,
        Content::Scalar { text, plain, .. } => Some(match text.parse::<bool>() {
            Ok(switch) if *plain => switch.into(),
            _ => literal(text).into(),
        }),
        Content::List(items) => {
            let kept = Vec::from_iter(items.iter().filter_map(|item| pruned(item, places)));
            (items.is_empty() || !kept.is_empty()).then(|| kept.into())
        }
        Content::Map(entries) => {
            let (mut kept, mut lost) = (Map::new(), vec![]);
            for (key, value) in entries.iter().filter(|(_, value)| !value.is_null()) {
                let name = key.text()?;
                match pruned(value, places).filter(|_| !is_at(key, places)) {
                    Some(value) => drop(kept.insert(literal(name), value)),
                    None => lost.push(name),
                }
            }
            let is_void = lost.iter().any(|key| ESSENTIALS.contains(key))
                || (!lost.is_empty() && kept.keys().all(|key| SELECTORS.contains(&key.as_str())));
            (!is_void).then(|| kept.into())
        }
    }
}
