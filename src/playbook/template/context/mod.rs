//! What a template sees. A variable's own templates are rendered only when it is read.

mod lazy;

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::{Enumerator, Object, Serde};
use minijinja::{ErrorKind, Value};

use lazy::{Collection, HostVars, SomeFacts};

use super::error::explain;
use super::fleet::GroupTable;
use super::lookup::{find, layers};
use super::value::{OMIT, invalid, spelled, spelling, to_var};
use super::{IN_HOOK, Template, TemplateError, TemplateFault, TemplateMode, ansible_facts};
use crate::base::diagnostic::{Origin, closest};
use crate::base::yaml::Var;
use crate::facts::{self, Facts};
use crate::inventory::{Host, SharedVars, Unopened, Variable, Vars};

/// The longest chain of variables that refer to one another.
const MAX_CHAIN: usize = 24;

/// The names that every host defines.
pub const HOST_NAMES: [&str; 4] = ["inventory_hostname", "inventory_hostname_short", "group_names", "facts"];

/// A host's facts as templates see them, for many playbooks to read.
pub struct TemplateFacts(Value);

impl TemplateFacts {
    pub fn of(facts: &Facts) -> Self {
        Self(Value::from(Serde(facts)))
    }
}

/// How much is known of a host's facts.
#[derive(Clone, Copy)]
pub enum KnownFacts<'a> {
    All(&'a Facts),
    Converted(&'a TemplateFacts),
    Arch(&'a str),
    Nothing,
}

/// The variables and facts that templates see on one host, under one file's `vars`.
#[derive(Clone)]
pub struct Context(Arc<Namespace>);

struct Namespace {
    defaults: Arc<Vars>,
    host: Option<Arc<Host>>,
    /// Whether this is a member of `hostvars`, which has no facts and none of the playbook's `vars`.
    is_in_hostvars: bool,
    shared: Arc<SharedVars>,
    facts: Value,
    has_all_facts: bool,
    /// Shared with the members of `hostvars`.
    progress: Arc<Mutex<Progress>>,
}

/// A variable's template, with the host of `hostvars` that it is rendered for.
type Rendering = (Option<String>, Arc<str>);

#[derive(Default)]
struct Progress {
    rendered: HashMap<Rendering, Result<Var, TemplateError>>,
    /// The variables that are being rendered, outermost first.
    chain: Vec<(Arc<str>, Rendering)>,
    run: TemplateRun,
}

/// What the running template has met, which the engine's own types cannot carry.
#[derive(Default)]
struct TemplateRun {
    failure: Option<TemplateError>,
    /// Each name that was undefined, and why: it is missing itself, or one that it refers to is.
    missing: Vec<(Arc<str>, TemplateError)>,
    /// The decrypted values that it has read. With any, its result is secret too.
    secrets: Vec<String>,
}

/// The variable that a value is, or is part of.
#[derive(Clone, Debug)]
struct Holder {
    name: Arc<str>,
    origin: Option<Arc<Origin>>,
}

impl Context {
    pub fn new(
        defaults: &Arc<Vars>,
        host: Option<&Host>,
        shared: &Arc<SharedVars>,
        known: KnownFacts,
    ) -> Self {
        let facts = match known {
            KnownFacts::All(facts) => TemplateFacts::of(facts).0,
            KnownFacts::Converted(facts) => facts.0.clone(),
            KnownFacts::Arch(arch) => Value::from_pairs([("arch", arch)]),
            KnownFacts::Nothing => Value::from(()),
        };
        Self(Arc::new(Namespace {
            defaults: defaults.clone(),
            host: host.cloned().map(Arc::new),
            is_in_hostvars: false,
            shared: shared.clone(),
            facts,
            has_all_facts: matches!(known, KnownFacts::All(_) | KnownFacts::Converted(_)),
            progress: Arc::default(),
        }))
    }

    pub fn evaluate(&self, template: &Template) -> Result<Var, TemplateError> {
        self.0.evaluate(template).map_err(|failure| match (&failure.fault, &failure.help) {
            (TemplateFault::Undefined(name), None) => {
                let names = self.0.layers().flat_map(Vars::keys).map(String::as_str).chain(HOST_NAMES);
                let close = closest(name, names).filter(|close| *close != &**name).map(str::to_owned);
                let close =
                    close.or_else(|| facts::NAMES.contains(&&**name).then(|| format!("facts.{name}")));
                close
                    .into_iter()
                    .fold(failure, |failure, close| failure.help(format!("did you mean `{close}`?")))
            }
            _ => failure,
        })
    }
}

impl Namespace {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn layers(&self) -> impl Iterator<Item = &Vars> {
        layers(&self.defaults, self.host.as_deref(), &self.shared)
    }

    fn variable(&self, name: &str) -> Result<Option<Cow<'_, Variable>>, TemplateError> {
        let unread = self.host.iter().flat_map(|host| &host.unread);
        if let Some(error) = Unopened::report(unread).0.into_iter().next() {
            let mut failure = TemplateError::invalid(error.message);
            failure.help = error.help;
            return Err(failure);
        }
        match (&self.shared.ask_host_variable, self.host.as_ref().filter(|_| self.is_in_hostvars)) {
            (Some(ask), Some(host)) => {
                Ok(ask(&host.name, name).map_err(TemplateError::invalid)?.map(Cow::Owned))
            }
            _ => Ok(find(name, self.layers(), self.shared.hash_behaviour)),
        }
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
        match (run.failure.filter(|_| !is_undefined), result) {
            (Some(failure), _) => Err(failure),
            (None, Ok(value)) if run.secrets.is_empty() || value == Var::Omitted => Ok(value),
            (None, Ok(value)) => Ok(value.concealed()),
            (None, Err(error)) => Err(explain(&error, run.missing, &run.secrets)),
        }
    }

    fn render(self: &Arc<Self>, name: &Arc<str>, source: &Arc<str>) -> Result<Var, TemplateError> {
        let peer = self.host.as_ref().filter(|_| self.is_in_hostvars).map(|host| host.name.clone());
        let (rendering, mut progress) = ((peer, source.clone()), self.progress());
        if let Some(result) = progress.rendered.get(&rendering) {
            return result.clone();
        }
        if let Some(start) = progress.chain.iter().position(|(_, other)| *other == rendering) {
            let names: Vec<_> =
                progress.chain[start..].iter().map(|(name, _)| &**name).chain([&**name]).collect();
            let circle = names.join(" -> ");
            return Err(TemplateError::invalid(format!(
                "variables refer to each other in a circle: {circle}"
            )));
        }
        if progress.chain.len() >= MAX_CHAIN {
            let message = format!("variables refer to each other deeper than the limit of {MAX_CHAIN}");
            return Err(TemplateError::invalid(message));
        }
        progress.chain.push((name.clone(), rendering.clone()));
        drop(progress);
        let result = Template::get(source, TemplateMode::Value).and_then(|template| self.evaluate(template));
        let mut progress = self.progress();
        progress.chain.pop();
        progress.rendered.insert(rendering, result.clone());
        result
    }

    fn value(self: &Arc<Self>, holder: &Holder, var: &Var) -> Value {
        let is_secret = matches!(var, Var::Secret(_));
        let var = var.revealed();
        if is_secret {
            self.progress().run.secrets.push(spelling(var).unwrap_or_default().into());
        }
        match var {
            Var::Null | Var::Secret(_) => Value::from(()),
            Var::Omitted => OMIT.clone(),
            Var::Bool { value, .. } => spelled((*value).into(), var),
            Var::Integer { value, .. } => {
                spelled(i64::try_from(*value).map_or((*value).into(), Value::from), var)
            }
            Var::Float { value, .. } => spelled((*value).into(), var),
            Var::Numbers { items, .. } => {
                spelled(items.iter().map(|item| self.value(holder, item)).collect(), var)
            }
            Var::Template { source, origin } => match self.render(&holder.name, source) {
                Ok(result) => self.value(holder, &result),
                Err(failure) => {
                    let failure = if is_secret { failure.concealed(&holder.name) } else { failure };
                    let failure = failure.in_variable(&holder.name, origin.as_ref());
                    if !matches!(failure.fault, TemplateFault::Undefined(_)) {
                        return self.fail(failure);
                    }
                    self.progress().run.missing.push((holder.name.clone(), failure));
                    Value::UNDEFINED
                }
            },
            Var::Text(text) | Var::Literal(text) => text.into(),
            Var::Vault(encrypted) => match self.shared.keyring.open(encrypted) {
                Ok(text) => self.value(holder, &Var::Literal(text).concealed()),
                Err(why) => self.fail(
                    TemplateError::vault(&holder.name, why).in_variable(&holder.name, holder.origin.as_ref()),
                ),
            },
            Var::List(_) | Var::Map(_) => Value::from_object(Collection {
                names: self.clone(),
                holder: holder.clone(),
                var: var.clone(),
            }),
        }
    }

    fn fail(&self, failure: TemplateError) -> Value {
        self.progress().run.failure.get_or_insert(failure);
        invalid("a variable has no value").into()
    }

    fn of_host(&self, value: impl FnOnce(&Host) -> Value) -> Value {
        self.host.as_deref().map_or_else(|| self.fail(TemplateError::needs_host()), value)
    }

    /// The names that Ansible defines, unless a variable does.
    fn implied(self: &Arc<Self>, name: &str) -> Option<Value> {
        Some(match name {
            "omit" => OMIT.clone(),
            IN_HOOK => false.into(),
            "ansible_host" if !self.is_in_hostvars => self.of_host(|host| host.name.as_str().into()),
            "groups" | "hostvars" if self.shared.inventory.is_none() => {
                self.fail(TemplateError::needs_host())
            }
            "groups" => Value::from_object(GroupTable(self.shared.groups()?.clone())),
            "hostvars" => Value::from_object(HostVars(self.clone())),
            _ => self.fail(ansible_facts::refusal(name)?),
        })
    }
}

impl Object for Namespace {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        Some(match name {
            "facts" if self.is_in_hostvars => self.fail(TemplateError::invalid("`hostvars` has no facts")),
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
            _ => match self.variable(name) {
                Err(failure) => self.fail(failure),
                Ok(Some(variable)) => {
                    let holder = Holder { name: name.into(), origin: variable.origin.clone() };
                    Some(self.value(&holder, &variable.value)).filter(|value| !value.is_undefined())?
                }
                Ok(None) => self.implied(name).or_else(|| {
                    self.progress().run.missing.push((name.into(), TemplateError::undefined(name)));
                    None
                })?,
            },
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match self.host.as_ref().filter(|_| self.is_in_hostvars && self.shared.ask_host_variable.is_none()) {
            Some(host) => Enumerator::Values(host.vars.keys().map(Value::from).collect()),
            None => Enumerator::NonEnumerable,
        }
    }
}

// Prints no contents: the engine may show this object in an error, and variables hold passwords.
impl fmt::Debug for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("variables")
    }
}
