//! The variables that a playbook reads, fetched from Ansible.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::yaml::Var;
use crate::engine::transport::Relay;
use crate::inventory::{HashBehaviour, Inventory, SharedVars, Variable, Vars, parse_vars};
use crate::playbook::desired::Desired;
use crate::playbook::{PerHost, Playbook, Scope};

/// The names that kerntune works out from the task's groups, or by asking for one host's variable at a time.
const NOT_FETCHED: [&str; 3] = ["groups", "hostvars", "omit"];

/// Whose variables are meant.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Viewpoint {
    Play,
    /// What `kerntune plan` would find: no variables of the play, of a role or of an earlier task.
    CommandLine,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum VariablesReply {
    Found {
        /// The requested variables that Ansible defines, as a YAML mapping.
        yaml: String,
        /// The variables that hold a boolean. Ansible has lost whether it was written `off`, `no` or `false`.
        unspelled: Vec<String>,
    },
    Failed(String),
}

fn ask(relay: &Relay, request: &Value) -> Result<(Vars, Vec<String>), String> {
    match relay.ask(request)? {
        VariablesReply::Failed(why) => Err(why),
        VariablesReply::Found { yaml, unspelled } => {
            let vars = parse_vars("", &yaml).map_err(|_| "cannot read the variables that Ansible sent")?;
            Ok((vars.into_iter().map(|(name, it)| (name, it.value.unplaced().into())).collect(), unspelled))
        }
    }
}

/// Only the variables that the playbook names are asked for: others may be secret, or broken.
pub struct PlayVariables {
    relay: Relay,
    viewpoint: Viewpoint,
    /// What only kerntune knows the value of. Ansible must not render a variable that reads one of these.
    own_names: Vec<String>,
    inventory: Arc<Inventory>,
    hash_behaviour: HashBehaviour,
    values: Vars,
    asked: BTreeSet<String>,
    unspelled: Vec<String>,
}

impl PlayVariables {
    pub fn of(
        playbook: &Playbook,
        viewpoint: Viewpoint,
        relay: &Relay,
        inventory: &Arc<Inventory>,
        hash_behaviour: HashBehaviour,
    ) -> Result<Self, Diagnostic> {
        let mut variables = Self {
            relay: relay.clone(),
            viewpoint,
            own_names: playbook.own_names().into_iter().chain(["facts"]).map(String::from).collect(),
            inventory: inventory.clone(),
            hash_behaviour,
            values: Vars::new(),
            asked: NOT_FETCHED.map(String::from).into(),
            unspelled: vec![],
        };
        while variables.fetch(playbook.variables_read(&variables.values))? {}
        Ok(variables)
    }

    /// Fetches the variables that were not asked for before. Returns false if there were none.
    fn fetch<'n>(&mut self, names: impl IntoIterator<Item = &'n str>) -> Result<bool, Diagnostic> {
        let names: Vec<_> = names.into_iter().filter(|name| self.asked.insert((*name).into())).collect();
        if names.is_empty() {
            return Ok(false);
        }
        let request =
            json!({"ask": "variables", "names": names, "of": self.viewpoint, "own": self.own_names});
        let (values, unspelled) = ask(&self.relay, &request).map_err(Diagnostic::error)?;
        self.values.extend(values);
        self.unspelled.extend(unspelled);
        Ok(true)
    }

    pub fn shared(&self) -> Arc<SharedVars> {
        self.shared_with(self.values.clone())
    }

    fn shared_with(&self, extra: Vars) -> Arc<SharedVars> {
        let (relay, viewpoint) = (self.relay.clone(), self.viewpoint);
        let host_variable = move |host: &str, name: &str| {
            let (mut vars, _) =
                ask(&relay, &json!({"ask": "host_variable", "host": host, "name": name, "of": viewpoint}))?;
            Ok(vars.remove(name))
        };
        Arc::new(SharedVars {
            extra,
            inventory: Some(self.inventory.clone()),
            ask_host_variable: Some(Box::new(host_variable)),
            hash_behaviour: self.hash_behaviour,
            ..SharedVars::default()
        })
    }

    /// An error for each boolean whose lost spelling matters: another spelling would give the host other
    /// settings.
    pub fn ambiguities(&self, per_host: &PerHost, scope: Scope, desired: &Desired) -> Vec<Diagnostic> {
        let respelled = |scalar: &Var| match scalar {
            Var::Bool { value, .. } => Var::from_plain(if *value { "on" } else { "off" }),
            other => other.clone(),
        };
        let matters = |name: &&String| {
            let mut extra = self.values.clone();
            extra
                .entry((*name).clone())
                .and_modify(|it| *it = Variable::from(it.value.map_scalars(&respelled)));
            per_host.desired(Scope { shared: &self.shared_with(extra), ..scope }, &mut Diagnostics::default())
                != *desired
        };
        let error = |name| {
            Diagnostic::error(format!("Ansible made a boolean of `{name}`, and the playbook uses it as text"))
                .help("put its value in quotes, as in \"off\"")
        };
        self.unspelled.iter().filter(matters).map(error).collect()
    }

    /// A warning if these variables, the command line's, give the host other settings than the play's `desired`.
    /// Where the command line would fail, it cannot undo the play's work.
    pub fn disagreement(&self, playbook: &Playbook, scope: Scope, desired: &Desired) -> Option<Diagnostic> {
        let (shared, host, mut problems) =
            (self.shared(), self.inventory.host(&scope.host.name)?, Diagnostics::default());
        let per_host =
            playbook.bind(&self.inventory, &shared).ok().filter(|it| it.hosts().contains(&host.name))?;
        let other = per_host.desired(Scope { host: &host, shared: &shared, ..scope }, &mut problems);
        let only_in = |one: &Desired, another: &Desired| {
            let own = one
                .requirements()
                .filter(|it| another.requirements().all(|other| other.setting != it.setting));
            Vec::from_iter(own.map(|requirement| requirement.label.clone()))
        };
        let labels = BTreeSet::from_iter([only_in(desired, &other), only_in(&other, desired)].concat());
        (!labels.is_empty() && !problems.has_errors()).then(|| {
            Diagnostic::warning(format!(
                "kerntune's command line would undo {}, since it does not get the same variables as this play",
                Vec::from_iter(labels).join(", ")
            ))
        })
    }
}
