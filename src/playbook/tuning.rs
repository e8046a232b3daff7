//! One tuning of a playbook: its condition, and its body lowered once for each distinct rendering.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

use super::check;
use super::document::{Expectation, Prose, TuningKeys};
use super::harm::BadValue;
use super::template::{Context, Template, TemplateError, TemplateMode, spelling};
use super::templated::{Rendered, Templated};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::base::yaml::{Content, Node, Var};
use crate::playbook::desired::{Expect, Tuning};
use crate::playbook::sections::shape::{Shape, Switch, Text, items};
use crate::playbook::sections::{self, check_path};

type Lowered = (Arc<Tuning>, Diagnostics);

/// Past this many, the results differ from host to host, and keeping them would only take memory.
const MOST_LOWERED: usize = 256;

/// A tuning as it was written, before its templates are rendered for a host.
pub struct TuningSource {
    /// The tuning without the settings that have a template.
    pub unrendered: Arc<Tuning>,
    pub hosts: Option<Templated>,
    pub when: Vec<Condition>,
    pub body: Templated,
    /// A cache of the tuning by its templates' results, so that hosts with the same results share one.
    lowered: RwLock<HashMap<Vec<Rendered>, Lowered>>,
    /// The diagnostics that were reported at loading, which rendering does not repeat.
    reported: Diagnostics,
}

/// The keys of a tuning that are for people, and set nothing.
const PROSE: [&str; 5] = ["name", "why", "tradeoff", "effect", "advice"];

/// One expression of a tuning's `when`.
pub struct Condition {
    pub text: String,
    pub origin: Origin,
    pub template: &'static Template,
}

impl TuningSource {
    /// `number` counts a file's tunings from 1, to name those that have no name.
    pub fn new(mut node: Node, number: usize, diagnostics: &mut Diagnostics) -> Option<Self> {
        let keys = TuningKeys::read(&node)?;
        if let Content::Map(entries) = &mut node.content {
            node.origin = entries.first().map_or(node.origin, |(key, _)| key.origin.clone());
            entries.retain(|(key, _)| !matches!(key.text(), Some("hosts" | "when")));
        }
        let when = keys.when.iter().flat_map(|when| when.0.items());
        let when = when.filter_map(|node| Condition::new(node, diagnostics)).collect();
        sections::check_empty_modules(&node, diagnostics);
        let mut reported = Diagnostics::default();
        let written_name = node.get("name").and_then(Node::text);
        let name = written_name.map_or_else(|| format!("tuning {number}"), str::to_owned);
        let unrendered = Arc::new(lower(&node, &name, &mut reported));
        diagnostics.extend(reported.clone());
        Some(Self {
            unrendered,
            hosts: keys.hosts.map(|hosts| Templated::new(hosts.0, diagnostics)),
            when,
            body: Templated::new(node, diagnostics),
            lowered: RwLock::default(),
            reported,
        })
    }

    pub fn templates(&self) -> impl Iterator<Item = &'static Template> {
        self.when.iter().map(|condition| condition.template).chain(self.body.templates())
    }

    /// The tuning with these results of its body's templates.
    pub fn with(&self, results: Vec<Rendered>, diagnostics: &mut Diagnostics) -> Arc<Tuning> {
        if results.is_empty() {
            return self.unrendered.clone();
        }
        let cached = self.lowered.read().unwrap_or_else(PoisonError::into_inner).get(&results).cloned();
        let (tuning, found) = cached.unwrap_or_else(|| {
            let mut found = Diagnostics::default();
            let tuning = self.body.lower(&results, &PROSE, &mut found, |node, found| {
                check::TUNING.check(node, found);
                Arc::new(lower(node, &self.unrendered.name, found))
            });
            found.0.retain(|diagnostic| !self.reported.0.contains(diagnostic));
            let mut lowered = self.lowered.write().unwrap_or_else(PoisonError::into_inner);
            if lowered.len() >= MOST_LOWERED {
                return (tuning, found);
            }
            lowered.entry(results).or_insert((tuning, found)).clone()
        });
        diagnostics.extend(found);
        tuning
    }
}

impl Condition {
    fn new(node: &Node, diagnostics: &mut Diagnostics) -> Option<Self> {
        let text = node.text().filter(|_| !node.is_null())?.trim();
        let source = match Var::from_plain(text) {
            Var::Bool { value, .. } => &value.to_string(),
            _ => text,
        };
        let template = Template::checked(source, TemplateMode::Condition, &node.origin, diagnostics)?;
        Some(Self { text: text.into(), origin: node.origin.clone(), template })
    }

    pub fn holds(&self, context: &Context) -> Result<bool, TemplateError> {
        Ok(match context.evaluate(self.template)?.revealed().clone() {
            Var::Null | Var::Omitted => false,
            Var::Bool { value, .. } => value,
            Var::Integer { value, .. } => value != 0,
            Var::Float { value, .. } => value != 0.0,
            Var::List(items) => !items.is_empty(),
            Var::Map(entries) => !entries.is_empty(),
            text => match spelling(&text).unwrap_or_default() {
                word if matches!(Switch::parse(word), Some(Switch(false))) => {
                    return Err(TemplateError::invalid(
                        "this condition gives text that reads as false, and any text counts as true",
                    )
                    .help("add `| bool`"));
                }
                other => !other.is_empty(),
            },
        })
    }
}

fn lower(node: &Node, default_name: &str, diagnostics: &mut Diagnostics) -> Tuning {
    let Some(keys) = TuningKeys::read(node) else { return Tuning::default() };
    let prose = |prose: Option<Prose>| Some(Text::read(&prose?.0)?.text).filter(|text| !text.is_empty());
    let name = keys
        .name
        .and_then(|name| name.line().map(str::to_owned).map_err(|error| diagnostics.push(error)).ok());
    let expects = items(keys.expect).into_iter().filter_map(expectation);
    let bad_values = items(keys.bad_values);
    let bad_values = bad_values.iter().map(BadValue::parse);
    Tuning {
        name: name.unwrap_or_else(|| default_name.into()),
        origin: node.origin.clone(),
        why: prose(keys.why),
        tradeoff: prose(keys.tradeoff),
        effect: prose(keys.effect),
        advice: prose(keys.advice),
        harm: keys.harm.map(|word| word.0),
        bad_values: bad_values
            .filter_map(|value| value.map_err(|error| diagnostics.push(error)).ok())
            .collect(),
        optional: keys.optional.is_some_and(|switch| switch.0),
        overrides: keys.r#override.is_some_and(|switch| switch.0),
        expects: expects.filter_map(|expect| expect.map_err(|error| diagnostics.push(error)).ok()).collect(),
        requirements: sections::lower(node, diagnostics),
    }
}

fn expectation(keys: Expectation) -> Option<Result<Expect, Diagnostic>> {
    let (file, equals) = (keys.file?, keys.equals?);
    let path = |path: &Text| match path.line()?.strip_prefix('/') {
        Some(relative) => check_path(relative, path).map(|()| path.text.clone()),
        None => Err(path.error(format!("`{}` is not a whole path: it must start with `/`", path.text))),
    };
    Some(path(&file).and_then(|pattern| {
        Ok(Expect {
            file: pattern,
            equals: equals.line()?.into(),
            except: items(keys.except)
                .iter()
                .map(|path| path.line().map(str::to_owned))
                .collect::<Result<_, _>>()?,
            if_present: keys.if_present.is_some_and(|switch| switch.0),
            origin: file.origin,
        })
    }))
}
