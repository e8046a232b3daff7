//! Writes values and comments so that a user's text stays text.

use serde_json::Value;
use serde_yaml::value::{Tag, TaggedValue};

use crate::base::diagnostic::{Diagnostic, printable};
use crate::base::yaml;

/// Stands around an expression. No file that is read, and no argument, can hold one.
const MARK: char = '\0';

/// Text for a value that the playbook works out on each host. It may be part of a longer string.
pub fn template(expression: &str) -> String {
    format!("{MARK}{expression}{MARK}")
}

/// Text from a host, of which no part may be taken for an expression.
pub fn literal(text: &str) -> String {
    text.replace(MARK, "?")
}

/// A string for use in an expression. A `{` is escaped where it would start a template.
pub fn quoted(text: &str) -> String {
    let string = Value::from(text).to_string();
    if yaml::is_template(&string) { string.replace('{', r"\u007b") } else { string }
}

pub fn comment(line: &str) -> String {
    let line = printable(line).replace(char::is_whitespace, " ").replace(['\u{fffe}', '\u{ffff}'], "?");
    format!("# {line}").trim_end().to_owned() + "\n"
}

pub fn yaml(value: Value) -> Result<String, Diagnostic> {
    yaml::to_string(&to_yaml(value))
}

fn to_yaml(value: Value) -> serde_yaml::Value {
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

fn scalar(text: String) -> serde_yaml::Value {
    if text.contains(MARK) {
        let piece = |(at, piece): (usize, &str)| match (at % 2, piece.contains('{')) {
            (0, false) => piece.to_owned(),
            (0, true) => format!("{{{{ {} }}}}", quoted(piece)),
            _ => format!("{{{{ {piece} }}}}"),
        };
        String::from_iter(text.split(MARK).enumerate().map(piece)).into()
    } else if yaml::is_template(&text) {
        serde_yaml::Value::Tagged(Box::new(TaggedValue { tag: Tag::new("unsafe"), value: text.into() }))
    } else {
        yaml::scalar(&text)
    }
}
