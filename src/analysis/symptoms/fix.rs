//! A symptom's fix: the sections of a tuning, with sizes to fill in for a host.

use serde_json::{Map, Value, json};

use super::formula::{Formula, FormulaNames};
use super::record::Gap;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::yaml::{Content, Node};
use crate::playbook::Playbook;
use crate::playbook::sections::SECTIONS;

/// YAML in which any key or value may be a template.
pub enum FixTemplate {
    Literal(String),
    Computed(Formula),
    List(Vec<Self>),
    Map(Vec<(Self, Self)>),
}

impl FixTemplate {
    pub fn read(node: &Node, known: &[&str]) -> Result<Self, Diagnostic> {
        if node.entries().is_empty() {
            return Err(
                Diagnostic::error("a fix is a mapping of sections, such as `sysctl`").at(&node.origin)
            );
        }
        let sections = || SECTIONS.iter().map(|section| section.key);
        for (key, _) in node.entries() {
            let name = key.text().unwrap_or_default();
            if !sections().any(|section| section == name) {
                let error = Diagnostic::error(format!("there is no section `{name}`"));
                return Err(error.at(&key.origin).suggest(name, sections()));
            }
        }
        Self::compile(node, known)
    }

    fn compile(node: &Node, known: &[&str]) -> Result<Self, Diagnostic> {
        let compile = |node| Self::compile(node, known);
        Ok(match &node.content {
            Content::Scalar { .. } if node.template().is_some() => {
                Self::Computed(Formula::text(node, known)?)
            }
            Content::Scalar { text, .. } => Self::Literal(text.clone()),
            Content::List(items) => Self::List(items.iter().map(compile).collect::<Result<_, _>>()?),
            Content::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| Ok((compile(key)?, compile(value)?)));
                Self::Map(entries.collect::<Result<_, Diagnostic>>()?)
            }
        })
    }

    /// The fix for one host. It is checked as a playbook's tuning is.
    pub fn render(&self, names: &FormulaNames) -> Result<Value, Gap> {
        let (fix, mut problems) = (self.fill(names)?, Diagnostics::default());
        match Playbook::from_text("fix", &json!({"name": "fix", "tunings": [fix]}).to_string(), &mut problems)
        {
            Some(_) => Ok(fix),
            None => Err(Gap::Unread(problems.0.into_iter().next().map(|it| it.message).unwrap_or_default())),
        }
    }

    fn fill(&self, names: &FormulaNames) -> Result<Value, Gap> {
        Ok(match self {
            Self::Literal(text) => scalar(text),
            Self::Computed(formula) => {
                // A device's name comes from the host, and must not become a pattern or a template.
                let text = formula.value(names)?.to_string();
                if !text.chars().all(|c| c.is_ascii_alphanumeric() || " ._-:/+@,=".contains(c)) {
                    return Err(Gap::Unread(format!("a playbook cannot name `{text}` exactly")));
                }
                scalar(&text)
            }
            Self::List(items) => items.iter().map(|item| item.fill(names)).collect::<Result<_, _>>()?,
            Self::Map(entries) => {
                let entry = |(key, value): &(Self, Self)| {
                    let key = key.fill(names)?;
                    Ok((key.as_str().map_or_else(|| key.to_string(), str::to_owned), value.fill(names)?))
                };
                entries.iter().map(entry).collect::<Result<Map<_, _>, Gap>>()?.into()
            }
        })
    }
}

/// A number if that is spelled the same, and otherwise text.
fn scalar(spelling: &str) -> Value {
    spelling
        .parse::<i64>()
        .ok()
        .filter(|number| number.to_string() == spelling)
        .map_or_else(|| spelling.into(), Value::from)
}

/// Joins the fixes for two sockets or devices. Of two sizes the larger serves both, but for an upper limit the smaller.
pub fn merge(fix: &mut Value, other: Value) {
    match (fix, other) {
        (Value::Object(fix), Value::Object(other)) => {
            for (key, other) in other {
                match fix.get_mut(&key) {
                    Some(value) if key == "at_most" || key == "max_latency_us" => {
                        if other.as_i64() < value.as_i64() {
                            *value = other;
                        }
                    }
                    Some(value) => merge(value, other),
                    None => drop(fix.insert(key, other)),
                }
            }
        }
        (Value::Array(items), Value::Array(mut more)) => {
            more.retain(|item| !items.contains(item));
            items.extend(more);
        }
        (value, other) if other.as_i64() > value.as_i64() => *value = other,
        _ => {}
    }
}
