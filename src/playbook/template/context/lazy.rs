//! Values whose members are worked out only when a template reads them.

use std::fmt;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object, ObjectRepr};

use super::{Holder, Namespace};
use crate::base::yaml::Var;
use crate::facts;
use crate::playbook::template::TemplateError;
use crate::playbook::template::value::invalid;

/// Each host's variables, by the host's name.
#[derive(Debug)]
pub struct HostVars(pub(super) Arc<Namespace>);

impl Object for HostVars {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let Namespace { shared, progress, .. } = &*self.0;
        // A template that has failed may go on through every host, and each of them through every other.
        if self.0.progress().run.failure.is_some() {
            return Some(invalid("a variable has no value").into());
        }
        Some(Value::from_object(Namespace {
            defaults: Arc::default(),
            host: Some(shared.host(key.as_str()?)?),
            is_in_hostvars: true,
            shared: shared.clone(),
            facts: Value::from(()),
            has_all_facts: false,
            progress: progress.clone(),
        }))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let all = self.0.shared.groups().and_then(|groups| groups.get("all"));
        Enumerator::Values(all.into_iter().flat_map(|hosts| hosts.iter().map(Value::from)).collect())
    }
}

/// The facts that are known without asking a host.
#[derive(Debug)]
pub struct SomeFacts(pub(super) Arc<Namespace>);

impl Object for SomeFacts {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let known = self.0.facts.get_item(key).ok().filter(|value| !value.is_undefined());
        Some(known.unwrap_or_else(|| self.0.fail(TemplateError::needs_host())))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(facts::NAMES)
    }
}

/// A list or a mapping whose members are rendered one by one, as they are read.
pub struct Collection {
    pub(super) names: Arc<Namespace>,
    pub(super) holder: Holder,
    pub var: Var,
}

impl fmt::Debug for Collection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.holder.name)
    }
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
        Some(self.names.value(&self.holder, member?))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match &self.var {
            Var::List(items) => Enumerator::Seq(items.len()),
            Var::Map(entries) => {
                let secret_keys = entries.iter().filter(|(_, value)| value.holds_secret());
                self.names.progress().run.secrets.extend(secret_keys.map(|(key, _)| key.clone()));
                Enumerator::Values(entries.keys().map(Value::from).collect())
            }
            _ => Enumerator::Empty,
        }
    }
}
