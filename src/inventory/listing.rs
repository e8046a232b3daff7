//! The JSON of `ansible-inventory --list` and of inventory scripts, read and written.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{ALL, Host, Inventory, Unopened, Vars, VaultError};
use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::base::secret::is_secret_key;
use crate::base::yaml::{Var, is_template};

type Object = Map<String, Value>;

/// The groups and variables that `ansible-inventory --list` or an inventory script printed.
pub struct Listing(Object);

/// Whether a listing shows connection passwords, and what comes out of a vault.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    Mask,
    Show,
}

impl Listing {
    pub fn new(groups: Object) -> Self {
        Self(groups)
    }

    /// Parses `text` if it is a listing. A listing has lists of names where a YAML inventory has mappings.
    pub(super) fn recognise(text: &str) -> Option<Self> {
        let groups: Object = serde_json::from_str(text).ok()?;
        let has_list =
            |group: &Value| [group, &group["hosts"], &group["children"]].iter().any(|v| v.is_array());
        (groups.contains_key("_meta") || groups.values().any(has_list)).then_some(Self(groups))
    }

    /// Whether the listing includes the hosts' variables. If not, the script must be run again for each host.
    pub fn has_host_vars(&self) -> bool {
        self.0.get("_meta").is_some_and(|meta| meta.get("hostvars").is_some())
    }
}

impl Inventory {
    /// Adds a listing's groups, hosts and variables, and returns the hosts that it names.
    pub fn read_listing(
        &mut self,
        source: &str,
        listing: &Listing,
        problems: &mut Diagnostics,
    ) -> Vec<String> {
        let mut hosts = indexmap::IndexSet::new();
        let mut report = |key: &str, problem: Diagnostic| {
            let message = format!("{}: in `{}`: {}", printable(source), printable(key), problem.message);
            problems.push(Diagnostic { message, ..problem });
        };
        for (name, body) in listing.0.iter().filter(|(name, _)| *name != "_meta") {
            match self.read_listed_group(name, body) {
                Ok(members) => hosts.extend(members),
                Err(problem) => report(name, problem),
            }
        }
        let hosts: Vec<String> = hosts.into_iter().map(|host| self.host_name(host).to_owned()).collect();
        match object(listing.0.get("_meta").and_then(|meta| meta.get("hostvars")), "hostvars") {
            Ok(None) => {}
            Ok(Some(by_host)) => {
                for host in &hosts {
                    match object(by_host.get(host), "a host's variables") {
                        Ok(vars) => vars.into_iter().for_each(|vars| self.set_listed_vars(host, vars)),
                        Err(problem) => report(host, problem),
                    }
                }
            }
            Err(problem) => report("_meta", problem),
        }
        hosts
    }

    /// Like `read_listing`, for one that holds what came out of a vault.
    pub fn read_secret_listing(&mut self, source: &str, listing: &Listing, problems: &mut Diagnostics) {
        self.source_is_secret = true;
        self.read_listing(source, listing, problems);
        self.source_is_secret = false;
    }

    pub fn set_listed_vars(&mut self, host: &str, vars: &Object) {
        if let Some(host) = self.hosts.get_index_of(host) {
            self.set_host_vars(
                host,
                vars.iter().map(|(name, it)| (name.clone(), from_json(it).into())).collect(),
            );
        }
    }

    /// Gives variables that came through JSON what `own` knows of the same values: their spelling, their line,
    /// and whether they are secret. Hosts also get back `inventory_file` and `inventory_dir`.
    pub fn restore_from(&mut self, own: &Self) {
        let restore = |listed: &mut Vars, own: &Vars| {
            for (name, variable) in own {
                let is_same = |other: &super::Variable| to_json(&other.value) == to_json(&variable.value);
                if is_source_variable(name) || listed.get(name).is_some_and(is_same) {
                    listed.insert(name.clone(), variable.clone());
                } else if variable.value.holds_secret() {
                    listed.entry(name.clone()).and_modify(|other| *other = other.concealed());
                }
            }
        };
        for (name, host) in &own.hosts {
            self.hosts.get_mut(name).into_iter().for_each(|listed| restore(&mut listed.vars, &host.vars));
        }
        for (name, group) in &own.groups {
            self.groups.get_mut(name).into_iter().for_each(|listed| restore(&mut listed.vars, &group.vars));
        }
    }

    fn read_listed_group(&mut self, name: &str, body: &Value) -> Result<Vec<usize>, Diagnostic> {
        let group = self.group_id(name);
        let has_sections = ["hosts", "vars", "children"].iter().any(|key| body.get(key).is_some());
        let (hosts, vars) = match body {
            Value::Object(_) if has_sections => (names(body.get("hosts"), "hosts")?, body.get("vars")),
            // Ansible's oldest form: a host, and its variables.
            Value::Object(_) => (vec![name], Some(body)),
            _ => (names(Some(body), "a group")?, None),
        };
        for (name, value) in object(vars, "vars")?.into_iter().flatten() {
            self.set_group_var(group, name, from_json(value).into())?;
        }
        for child in names(body.get("children"), "children")? {
            let child = self.group_id(child);
            self.add_child(group, child)?;
        }
        hosts.into_iter().map(|host| self.declare_host(group, host, None)).collect()
    }

    /// The inventory as `ansible-inventory --list` prints it, narrowed to `hosts`.
    pub fn listing(&self, hosts: &[String], extra: &Vars, secrets: Secrets) -> Result<Value, Diagnostics> {
        let shown: HashSet<&str> = hosts.iter().map(String::as_str).collect();
        let mut listing = Object::new();
        for (id, (name, group)) in self.groups.iter().enumerate() {
            let members = self.direct_hosts(id).map(|host| self.host_name(host));
            let members: Vec<&str> = members.filter(|host| id != ALL && shown.contains(host)).collect();
            let children: Vec<&str> = group.children.iter().map(|&child| self.group_name(child)).collect();
            let sections = [("children", children), ("hosts", members)].into_iter();
            let body: Object =
                sections.filter(|(_, names)| !names.is_empty()).map(|(k, v)| (k.into(), json!(v))).collect();
            if !body.is_empty() {
                listing.insert(name.clone(), body.into());
            }
        }
        let by_host = hosts.iter().cloned().zip(self.listed_vars(hosts, extra, secrets)?);
        let by_host: Object =
            by_host.filter(|(_, vars)| !vars.is_empty()).map(|(k, v)| (k, v.into())).collect();
        let meta = [("hostvars", Value::Object(by_host)), ("profile", json!("inventory_legacy"))];
        listing.insert("_meta".into(), meta.into_iter().collect());
        listing.sort_keys();
        Ok(listing.into())
    }

    /// Each host's variables, as `ansible-inventory --host` prints them.
    pub fn listed_vars(
        &self,
        hosts: &[String],
        extra: &Vars,
        secrets: Secrets,
    ) -> Result<Vec<Object>, Diagnostics> {
        let listed = self.map_hosts(hosts, |_, host| {
            let Host { mut vars, unread, .. } = host.unwrap_or_default();
            self.hash_behaviour.add(&mut vars, extra.clone());
            vars.retain(|name, _| !is_source_variable(name));
            let shown =
                vars.iter().map(|(name, it)| Ok((name.clone(), self.shown(name, &it.value, secrets)?)));
            (unread, shown.collect::<Result<_, Diagnostic>>())
        });
        let problems = Unopened::report(listed.iter().flat_map(|(unread, _)| unread));
        if problems.has_errors() {
            return Err(problems);
        }
        Ok(listed.into_iter().map(|(_, shown)| shown).collect::<Result<_, _>>()?)
    }

    /// An inline vault is shown encrypted, unless secrets are asked for and there is a password.
    fn shown(&self, name: &str, value: &Var, secrets: Secrets) -> Result<Value, Diagnostic> {
        if secrets == Secrets::Mask {
            let is_masked = value.holds_secret() || (is_password(name) && !matches!(value, Var::Vault(_)));
            return Ok(if is_masked { json!("********") } else { to_json(value) });
        }
        let failure = std::cell::OnceCell::new();
        let opened = value.map_scalars(&|scalar| match scalar.revealed() {
            Var::Vault(text) => match self.keyring.open(text) {
                Ok(plain) if is_template(&plain) => Var::Literal(plain),
                Ok(plain) => Var::Text(plain),
                Err(VaultError::NoPassword { .. }) => scalar.clone(),
                Err(why) => {
                    failure.get_or_init(|| why.about(&format!("`{}`", printable(name))));
                    Var::Null
                }
            },
            other => other.clone(),
        });
        failure.into_inner().map_or_else(|| Ok(to_json(&opened)), Err)
    }
}

fn is_source_variable(name: &str) -> bool {
    name == "inventory_file" || name == "inventory_dir"
}

/// Whether a connection variable holds a password or a key itself.
fn is_password(name: &str) -> bool {
    name.starts_with("ansible_") && is_secret_key(name)
}

fn names<'a>(value: Option<&'a Value>, what: &str) -> Result<Vec<&'a str>, Diagnostic> {
    let Some(value) = value else { return Ok(vec![]) };
    let name = |item: &'a Value| item.as_str().or_else(|| item["__ansible_unsafe"].as_str());
    let names = value.as_array().and_then(|items| items.iter().map(name).collect());
    names.ok_or_else(|| Diagnostic::error(format!("{what} must be a list of names")))
}

fn object<'a>(value: Option<&'a Value>, what: &str) -> Result<Option<&'a Object>, Diagnostic> {
    let refuse = || Diagnostic::error(format!("{what} must be an object"));
    value.map(|value| value.as_object().ok_or_else(refuse)).transpose()
}

fn from_json(json: &Value) -> Var {
    match json {
        Value::Null => Var::Null,
        Value::Bool(value) => Var::Bool { value: *value, spelling: value.to_string().into() },
        Value::Number(number) => {
            let spelling = number.to_string().into();
            match number.as_i128() {
                Some(value) => Var::Integer { value, spelling },
                None => Var::Float { value: number.as_f64().unwrap_or(f64::NAN), spelling },
            }
        }
        Value::String(text) => Var::text(text),
        Value::Array(items) => Var::List(Arc::new(items.iter().map(from_json).collect())),
        Value::Object(map) => match (json["__ansible_vault"].as_str(), json["__ansible_unsafe"].as_str()) {
            (Some(cipher), _) => Var::Vault(cipher.into()),
            (_, Some(text)) => Var::Literal(text.into()),
            _ => Var::Map(Arc::new(map.iter().map(|(key, value)| (key.clone(), from_json(value))).collect())),
        },
    }
}

/// A variable as JSON. A number that JSON cannot hold becomes its spelling.
fn to_json(var: &Var) -> Value {
    let number = |number: Option<serde_json::Number>, spelling| number.map_or(json!(spelling), Value::Number);
    match var {
        Var::Null | Var::Omitted => Value::Null,
        Var::Secret(value) => to_json(value),
        Var::Bool { value, .. } => json!(value),
        Var::Integer { value, spelling } => number(serde_json::Number::from_i128(*value), spelling),
        Var::Float { value, spelling } => number(serde_json::Number::from_f64(*value), spelling),
        Var::Text(text) | Var::Template { source: text, .. } => json!(text),
        Var::Literal(text) => json!({ "__ansible_unsafe": text }),
        Var::Vault(cipher) => json!({ "__ansible_vault": cipher }),
        Var::List(items) | Var::Numbers { items, .. } => items.iter().map(to_json).collect(),
        Var::Map(map) => map.iter().map(|(key, value)| (key.clone(), to_json(value))).collect(),
    }
}
