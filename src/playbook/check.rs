//! Enforces the JSON Schema, and says what is wrong in the playbook's own terms.

use std::sync::LazyLock;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use super::document::SCHEMA;
use crate::base::diagnostic::{Diagnostic, Diagnostics, closest};
use crate::base::yaml::{Content, Node};

/// The schema of a playbook, or of a part that is checked again once its templates are rendered.
pub struct Part {
    schema: &'static Value,
    validator: Result<Validator, String>,
}

pub static PLAYBOOK: LazyLock<Part> = LazyLock::new(|| Part::new(&SCHEMA));
pub static TUNING: LazyLock<Part> = LazyLock::new(|| Part::new(&SCHEMA["properties"]["tunings"]["items"]));
pub static ROLLOUT: LazyLock<Part> = LazyLock::new(|| Part::new(&SCHEMA["properties"]["rollout"]));
pub static MEASURE: LazyLock<Part> = LazyLock::new(|| Part::new(&SCHEMA["properties"]["measure"]));

impl Part {
    fn new(schema: &'static Value) -> Self {
        Self { schema, validator: jsonschema::draft7::new(schema).map_err(|error| error.to_string()) }
    }

    pub fn check(&self, root: &Node, diagnostics: &mut Diagnostics) {
        match &self.validator {
            Ok(validator) => {
                let instance = to_json(root);
                validator.iter_errors(&instance).for_each(|error| self.explain(&error, root, diagnostics));
            }
            Err(error) => {
                diagnostics.push(Diagnostic::error(format!("the built-in schema is invalid: {error}")))
            }
        }
    }

    fn explain(&self, error: &ValidationError, root: &Node, diagnostics: &mut Diagnostics) {
        let (key, node) = locate(root, error.instance_path().as_str());
        let keyword = error.schema_path().as_str();
        let schema = keyword
            .rsplit_once('/')
            .and_then(|(parent, _)| self.schema.pointer(parent))
            .unwrap_or(self.schema);
        match error.kind() {
            ValidationErrorKind::AdditionalProperties { unexpected } => {
                let is_unexpected = |key: &&Node| unexpected.contains(&json_key(key));
                for key in node.entries().iter().map(|(key, _)| key).filter(is_unexpected) {
                    diagnostics.push(unknown_key(key, schema));
                }
            }
            ValidationErrorKind::Required { property } => {
                let name = property.as_str().unwrap_or_default();
                let is_misspelling = |(key, _): &(Node, Node)| closest(&json_key(key), [name]).is_some();
                if !node.entries().iter().any(is_misspelling) {
                    let place = node.entries().first().map_or(node, |(key, _)| key);
                    let help = schema["properties"][name]["description"].as_str().map(str::to_owned);
                    diagnostics.push(Diagnostic {
                        help,
                        ..Diagnostic::error(format!("`{name}` is missing")).at(&place.origin)
                    });
                }
            }
            _ => diagnostics.push(wrong_value(key, node, schema)),
        }
    }
}

/// A node as JSON for the validator, with each scalar as its spelling. Braces outside templates are replaced,
/// so that the schema does not take them for one.
fn to_json(node: &Node) -> Value {
    match &node.content {
        Content::Scalar { .. } if node.is_null() => Value::Null,
        Content::Scalar { .. } => json_key(node).into(),
        Content::List(items) => items.iter().map(to_json).collect(),
        Content::Map(entries) => entries.iter().map(|(key, value)| (json_key(key), to_json(value))).collect(),
    }
}

fn json_key(node: &Node) -> String {
    node.template().map_or_else(|| node.text().unwrap_or_default().replace('{', "("), str::to_owned)
}

/// The node at a JSON pointer, and the nearest key above it.
fn locate<'a>(root: &'a Node, pointer: &str) -> (Option<&'a str>, &'a Node) {
    pointer.split('/').skip(1).fold((None, root), |(key, node), segment| {
        let name = segment.replace("~1", "/").replace("~0", "~");
        match node.entries().iter().rfind(|(key, _)| json_key(key) == name) {
            Some((key, value)) => (key.text(), value),
            None => (key, name.parse().ok().and_then(|index: usize| node.items().get(index)).unwrap_or(node)),
        }
    })
}

fn keys(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    schema["properties"].as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

fn unknown_key(key: &Node, schema: &Value) -> Diagnostic {
    let name = key.text().unwrap_or_default();
    let known: Vec<_> = keys(schema).map(|(key, _)| key).collect();
    let parent =
        keys(schema).find(|(_, child)| keys(child).chain(keys(&child["items"])).any(|(key, _)| key == name));
    let help = match (closest(name, known.iter().copied()), parent) {
        (Some(close), _) => format!("did you mean `{close}`?"),
        (None, Some((parent, _))) => format!("`{name}` belongs under `{parent}`"),
        (None, None) => format!("the keys here are: {}", known.join(", ")),
    };
    Diagnostic::error(format!("unknown key `{name}`")).at(&key.origin).help(help)
}

fn wrong_value(key: Option<&str>, node: &Node, schema: &Value) -> Diagnostic {
    let found = match &node.content {
        _ if node.is_null() => "nothing".into(),
        Content::Scalar { text, .. } if text.is_empty() => "empty text".into(),
        Content::Scalar { text, .. } => format!("`{}`", text.replace('\n', "\\n")),
        Content::List(items) => if items.is_empty() { "an empty list" } else { "a list" }.into(),
        Content::Map(entries) => if entries.is_empty() { "an empty mapping" } else { "a mapping" }.into(),
    };
    let expected = schema["errorMessage"].as_str().unwrap_or("expected something else");
    let subject = key.map(|key| format!("`{key}`: ")).unwrap_or_default();
    let error = Diagnostic::error(format!("{subject}{expected}, found {found}")).at(&node.origin);
    match (key, node.text()) {
        (None, _) => error.help("a playbook is a mapping with `name` and `tunings`"),
        (_, Some(text)) if takes_a_mapping(schema) && text.contains(['=', ':']) => {
            error.help("write `key: value`, with a space after the colon")
        }
        (_, Some(text)) if text.len() > 1 => error.suggest(text, keywords(schema)),
        _ => error,
    }
}

fn takes_a_mapping(schema: &Value) -> bool {
    schema["type"] == "object"
        || schema["type"].as_array().is_some_and(|types| types.contains(&"object".into()))
}

/// Which of `on`, `off` and `max` a schema's pattern takes, unless it takes any word.
fn keywords(schema: &Value) -> Vec<&'static str> {
    let pattern = schema["pattern"].as_str().and_then(|pattern| regex::Regex::new(pattern).ok());
    let Some(pattern) = pattern.filter(|pattern| !pattern.is_match("word")) else { return vec![] };
    ["on", "off", "max"].into_iter().filter(|word| pattern.is_match(word)).collect()
}
