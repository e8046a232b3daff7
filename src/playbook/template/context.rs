//! What a template sees. A variable's own templates are rendered only when it is read.

use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::{Enumerator, Object, ObjectRepr, Serde};
use minijinja::{Error, ErrorKind, Value};

use super::filters::MandatoryMessage;
use super::value::{invalid, spelled, to_var};
use super::{Template, TemplateError, TemplateMode};
use crate::base::diagnostic::closest;
use crate::base::yaml::{Var, is_template};
use crate::facts::{self, Facts};
use crate::inventory::{Host, Vars};

/// The longest chain of variables that refer to one another.
const MAX_CHAIN: usize = 24;

/// The names that every host defines.
pub const HOST_NAMES: [&str; 4] = ["inventory_hostname", "inventory_hostname_short", "group_names", "facts"];

/// How much is known of a host's facts.
#[derive(Clone, Copy)]
pub enum KnownFacts<'a> {
    All(&'a Facts),
    Arch(&'a str),
    Nothing,
}

/// The variables and facts that templates see on one host, under one file's `vars`.
#[derive(Clone)]
pub struct Context(Arc<Namespace>);

struct Namespace {
    defaults: Arc<Vars>,
    host: Option<Host>,
    extra: Vars,
    facts: Value,
    has_all_facts: bool,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    /// The results of variables' templates, by their source.
    rendered: HashMap<Arc<str>, Result<Var, TemplateError>>,
    /// The variables that are being rendered, outermost first, with their sources.
    chain: Vec<(Arc<str>, Arc<str>)>,
    run: PendingErrors,
}

/// Details of the running template's errors, which the engine's own error type cannot carry.
#[derive(Default)]
struct PendingErrors {
    failure: Option<TemplateError>,
    /// Each name that was undefined, and the name that was missing for it: its own, or one that it refers to.
    missing: Vec<(Arc<str>, String)>,
}

impl Context {
    pub fn new(defaults: &Arc<Vars>, host: Option<&Host>, extra: &Vars, known: KnownFacts) -> Self {
        let facts = match known {
            KnownFacts::All(facts) => Value::from(Serde(facts)),
            KnownFacts::Arch(arch) => Value::from_pairs([("arch", arch)]),
            KnownFacts::Nothing => Value::from(()),
        };
        Self(Arc::new(Namespace {
            defaults: defaults.clone(),
            host: host.cloned(),
            extra: extra.clone(),
            facts,
            has_all_facts: matches!(known, KnownFacts::All(_)),
            progress: Mutex::default(),
        }))
    }

    pub fn evaluate(&self, template: &Template) -> Result<Var, TemplateError> {
        self.0.evaluate(template).map_err(|failure| match failure {
            TemplateError::Undefined { name, help: None } => {
                let names = self.0.layers().flat_map(Vars::keys).map(String::as_str).chain(HOST_NAMES);
                let fact = name.strip_prefix("ansible_").unwrap_or(&name);
                let help = closest(&name, names).map(str::to_owned);
                let help = help.or_else(|| facts::NAMES.contains(&fact).then(|| format!("facts.{fact}")));
                TemplateError::Undefined { name, help: help.map(|close| format!("did you mean `{close}`?")) }
            }
            other => other,
        })
    }

    /// Renders the template in the variable `name`.
    pub fn render_variable(&self, name: &str, source: &Arc<str>) -> Result<Var, TemplateError> {
        self.0.render(&name.into(), source)
    }
}

impl Namespace {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The sources of variables, from the highest precedence to the lowest.
    fn layers(&self) -> impl Iterator<Item = &Vars> {
        [Some(&self.extra), self.host.as_ref().map(|host| &host.vars), Some(&self.defaults)]
            .into_iter()
            .flatten()
    }

    fn evaluate(self: &Arc<Self>, template: &Template) -> Result<Var, TemplateError> {
        if let Some(failure) = template.first_unknown_name() {
            return Err(failure.clone());
        }
        let outer = std::mem::take(&mut self.progress().run);
        let result = template.run(Value::from_dyn_object(self.clone())).and_then(|value| to_var(&value));
        let run = std::mem::replace(&mut self.progress().run, outer);
        // After an undefined name the engine reads more variables to describe the error. Ignore their
        // failures, which are not the cause.
        let is_undefined = result.as_ref().is_err_and(|error| error.kind() == ErrorKind::UndefinedError);
        match run.failure.filter(|_| !is_undefined) {
            Some(failure) => Err(failure),
            None => result.map_err(|error| explain(&error, run.missing)),
        }
    }

    fn render(self: &Arc<Self>, name: &Arc<str>, source: &Arc<str>) -> Result<Var, TemplateError> {
        let mut progress = self.progress();
        if let Some(result) = progress.rendered.get(source) {
            return result.clone();
        }
        if let Some(start) = progress.chain.iter().position(|(_, other)| other == source) {
            let names: Vec<_> =
                progress.chain[start..].iter().map(|(name, _)| &**name).chain([&**name]).collect();
            return Err(TemplateError::of_variable(
                format!("variables refer to each other in a circle: {}", names.join(" -> ")),
                None,
            ));
        }
        if progress.chain.len() >= MAX_CHAIN {
            return Err(TemplateError::of_variable(
                format!("variables refer to each other deeper than the limit of {MAX_CHAIN}"),
                None,
            ));
        }
        progress.chain.push((name.clone(), source.clone()));
        drop(progress);
        let result = Template::get(source, TemplateMode::Value).and_then(|template| self.evaluate(template));
        let result = result.map_err(|failure| match failure {
            TemplateError::Invalid { message, help, names_variable: false } => {
                TemplateError::of_variable(format!("in the variable `{name}`: {message}"), help)
            }
            other => other,
        });
        let mut progress = self.progress();
        progress.chain.pop();
        progress.rendered.insert(source.clone(), result.clone());
        result
    }

    /// `name` is the variable that `var` is, or is part of.
    fn value(self: &Arc<Self>, name: &Arc<str>, var: &Var) -> Value {
        match var {
            Var::Null => Value::from(()),
            Var::Bool { value, .. } => spelled((*value).into(), var),
            Var::Integer { value, .. } => {
                spelled(i64::try_from(*value).map_or((*value).into(), Value::from), var)
            }
            Var::Float { value, .. } => spelled((*value).into(), var),
            Var::Numbers { items, .. } => {
                spelled(items.iter().map(|item| self.value(name, item)).collect(), var)
            }
            Var::Text(source) if is_template(source) => match self.render(name, source) {
                Ok(result) => self.value(name, &result),
                Err(TemplateError::Undefined { name: missing, .. }) => {
                    self.progress().run.missing.push((name.clone(), missing));
                    Value::UNDEFINED
                }
                Err(failure) => self.fail(failure),
            },
            Var::Text(text) | Var::Literal(text) => text.into(),
            Var::Vault(_) => self.fail(TemplateError::vault(name)),
            Var::List(_) | Var::Map(_) => {
                Value::from_object(Collection { names: self.clone(), name: name.clone(), var: var.clone() })
            }
        }
    }

    fn fail(&self, failure: TemplateError) -> Value {
        self.progress().run.failure.get_or_insert(failure);
        invalid("a variable has no value").into()
    }

    fn of_host(&self, value: impl FnOnce(&Host) -> Value) -> Value {
        self.host.as_ref().map_or_else(|| self.fail(TemplateError::NeedsHost), value)
    }
}

impl Object for Namespace {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        Some(match name {
            "facts" if self.has_all_facts => self.facts.clone(),
            "facts" => Value::from_object(SomeFacts(self.clone())),
            "inventory_hostname" => self.of_host(|host| host.name.as_str().into()),
            "inventory_hostname_short" => self.of_host(|host| match host.name.split_once('.') {
                Some((short, _)) if host.name.parse::<IpAddr>().is_err() => short.into(),
                _ => host.name.as_str().into(),
            }),
            "group_names" => self.of_host(|host| {
                let mut groups = host.groups.clone();
                groups.sort();
                groups.into()
            }),
            _ => match self.layers().find_map(|vars| vars.get(name)) {
                Some(var) => Some(self.value(&name.into(), var)).filter(|value| !value.is_undefined())?,
                None if name == "ansible_host" => self.of_host(|host| host.name.as_str().into()),
                None => {
                    self.progress().run.missing.push((name.into(), name.into()));
                    return None;
                }
            },
        })
    }
}

// Prints no contents: the engine may show this object in an error, and variables hold passwords.
impl fmt::Debug for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("variables")
    }
}

#[derive(Debug)]
struct SomeFacts(Arc<Namespace>);

impl Object for SomeFacts {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let known = self.0.facts.get_item(key).ok().filter(|value| !value.is_undefined());
        Some(known.unwrap_or_else(|| self.0.fail(TemplateError::NeedsHost)))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(facts::NAMES)
    }
}

/// A list or a mapping whose members are rendered one by one, as they are read.
#[derive(Debug)]
struct Collection {
    names: Arc<Namespace>,
    name: Arc<str>,
    var: Var,
}

impl Object for Collection {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if matches!(self.var, Var::List(_)) { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let member = match &self.var {
            Var::List(items) => items.get(key.as_usize()?),
            Var::Map(entries) => entries.get(&key.to_string()),
            _ => None,
        };
        Some(self.names.value(&self.name, member?))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match &self.var {
            Var::List(items) => Enumerator::Seq(items.len()),
            Var::Map(entries) => Enumerator::Values(entries.keys().map(Value::from).collect()),
            _ => Enumerator::Empty,
        }
    }
}

fn explain(error: &Error, mut missing: Vec<(Arc<str>, String)>) -> TemplateError {
    let detail = error.detail().unwrap_or_default();
    let mandatory = std::error::Error::source(error).and_then(|source| source.downcast_ref());
    if let (Some(MandatoryMessage(message)), Some((_, name))) = (mandatory, missing.last()) {
        return TemplateError::Undefined { name: name.clone(), help: Some(message.into()) };
    }
    let is_named = |name: &str| detail.contains(&format!("`{name}` is undefined"));
    let cause = match missing.iter().position(|(name, _)| is_named(name)) {
        Some(index) => Some(missing.swap_remove(index)),
        None if error.kind() == ErrorKind::UndefinedError => {
            missing.pop().filter(|(name, cause)| detail.is_empty() || **name != **cause)
        }
        None => None,
    };
    match (cause, error.kind()) {
        (Some((_, name)), _) => TemplateError::Undefined { name, help: None },
        (None, ErrorKind::OutOfFuel) => {
            TemplateError::invalid("this template does more work than the limit allows")
        }
        (None, kind) if detail.is_empty() => {
            TemplateError::invalid(format!("cannot render this template: {kind}"))
        }
        (None, _) => TemplateError::invalid(detail),
    }
}
