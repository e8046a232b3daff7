//! `kerntune ansible`: one host's plan or apply, for the action plugin in ansible/.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::json;

use super::execute::{RunArgs, RunDescription, execute};
use super::hosts::HostArgs;
use super::{CommandResult, Exit, print, scheduling, show};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::yaml::Var;
use crate::cli::files::{git, load_playbook};
use crate::engine::planning::{HostRequest, Purpose, plan_fleet};
use crate::engine::transport::{Relay, Target};
use crate::engine::{Access, Hooks, Machine};
use crate::inventory::{Inventory, Vars, parse_vars};
use crate::plan::{Goal, Operation};
use crate::playbook::desired::Desired;
use crate::playbook::{PerHost, Playbook, Scope};
use crate::report::{self, json};

/// The version of the protocol with the action plugin. Raise it with any change to the messages here or in
/// `Relay`, or to how the plugin starts kerntune.
const PROTOCOL: u32 = 1;

/// The arguments of `kerntune ansible`.
#[derive(clap::Args)]
pub struct Args {
    /// The version of the protocol that the plugin speaks
    #[arg(long)]
    protocol: u32,

    #[command(flatten)]
    run: RunArgs,

    #[command(flatten)]
    hosts: HostArgs,
}

#[derive(Deserialize)]
struct AnsibleTask {
    host: String,
    /// Each group of the play's inventory, with all its hosts.
    groups: IndexMap<String, Vec<String>>,
    playbook: PlaybookSource,
    check: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum PlaybookSource {
    Path(PathBuf),
    Text(String),
}

#[derive(Deserialize)]
struct VariablesReply {
    /// The requested variables that Ansible defines, as a YAML mapping.
    yaml: String,
    /// The variables that hold a boolean. Ansible has lost whether it was written `off`, `no` or `false`.
    unspelled: Vec<String>,
}

pub fn run(args: Args) -> CommandResult {
    if args.protocol != PROTOCOL {
        let message =
            format!("the collection speaks protocol {}, and this kerntune {PROTOCOL}", args.protocol);
        return Err(Diagnostic::error(message).help("install the same version of both").into());
    }
    let relay = Relay::on_stdin()
        .map_err(|_| Diagnostic::error("this command is for the kerntune.core collection to run"))?;
    let task: AnsibleTask = relay.ask(&json!({"ask": "task"})).map_err(Diagnostic::error)?;
    let playbook = task.playbook.load()?;
    let mut variables = PlayVariables::default();
    while variables.fetch(&relay, playbook.variables_read(&variables.values))? {}
    let rollout = playbook.rollout(&variables.values)?;
    variables.fetch(&relay, rollout.per.iter().map(|(name, _)| name.as_str()))?;

    let site = args.hosts.with_inventory(task.inventory(), variables.values.clone())?;
    let per_host = playbook.bind(&site.inventory, &site.extra)?;
    let host = site.inventory.host(&task.host).filter(|host| per_host.hosts().contains(&host.name));
    let access = Access::Live(Box::new(Target::relayed(relay, site.args.timeout)));
    let machines = Vec::from_iter(host.map(|host| Machine { host, access }));

    let purpose = if task.check { Purpose::Show } else { Purpose::Apply };
    let mut planned = plan_fleet(&site.engine, &machines, purpose, |machine, reader, diagnostics| {
        let facts = reader.facts(&per_host.facts_used(&machine.host, &site.extra))?;
        let scope = Scope { host: &machine.host, extra: &site.extra, facts: &facts };
        let desired = per_host.desired(scope, diagnostics);
        diagnostics.0.extend(variables.ambiguities(&per_host, scope, &desired));
        let hooks = Hooks::render(&rollout, playbook.vars(), scope, diagnostics);
        Ok(HostRequest {
            goal: Goal::new(Operation::Converge(vec![desired]), false, &rollout),
            hooks,
            fingerprint: None,
        })
    });
    if task.check {
        let waves = scheduling::check(&site, &machines, &mut planned, &rollout)?;
        let hosts = planned.into_iter().map(|host| host.report).collect();
        print(&json(&report::plan::Report::new(playbook.name(), hosts, waves)))?;
        return Ok(Exit::Success);
    }
    let commit = if let PlaybookSource::Path(path) = &task.playbook { git::commit_of(path) } else { None };
    let description = RunDescription::of_apply(playbook.name().into(), commit);
    execute(&site, &machines, planned, &rollout, description, &args.run)
}

impl AnsibleTask {
    fn inventory(&self) -> Inventory {
        let mut inventory = Inventory::default();
        for (group, hosts) in &self.groups {
            inventory.add_group(group);
            hosts.iter().for_each(|host| inventory.add_host(host, std::slice::from_ref(group)));
        }
        // Ansible's implicit localhost is in no group.
        inventory.add_host(&self.host, &[]);
        inventory
    }
}

impl PlaybookSource {
    fn load(&self) -> Result<Playbook, Diagnostics> {
        let mut diagnostics = Diagnostics::default();
        let playbook = match self {
            Self::Path(path) => load_playbook(path, &mut diagnostics),
            Self::Text(text) => Playbook::from_text("inline", text, &mut diagnostics),
        };
        let Some(playbook) = playbook else { return Err(diagnostics) };
        show(&diagnostics);
        Ok(playbook)
    }
}

/// The play's variables. Only those that the playbook names are asked for: others may be secret, or broken.
#[derive(Default)]
struct PlayVariables {
    values: Vars,
    asked: BTreeSet<String>,
    unspelled: Vec<String>,
}

impl PlayVariables {
    /// Fetches the variables that were not asked for before. Returns false if there were none.
    fn fetch<'n>(
        &mut self,
        relay: &Relay,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Result<bool, Diagnostics> {
        let names: Vec<_> = names.into_iter().filter(|name| self.asked.insert((*name).into())).collect();
        if names.is_empty() {
            return Ok(false);
        }
        let reply: VariablesReply =
            relay.ask(&json!({"ask": "variables", "names": names})).map_err(Diagnostic::error)?;
        self.values.extend(parse_vars("the play's variables", &reply.yaml)?);
        self.unspelled.extend(reply.unspelled);
        Ok(true)
    }

    /// An error for each boolean whose lost spelling matters: another spelling would give the host other
    /// settings.
    fn ambiguities(&self, per_host: &PerHost, scope: Scope, desired: &Desired) -> Vec<Diagnostic> {
        let matters = |name: &&String| {
            let mut extra = self.values.clone();
            extra.entry((*name).clone()).and_modify(|var| *var = respelled(var));
            per_host.desired(Scope { extra: &extra, ..scope }, &mut Diagnostics::default()) != *desired
        };
        let error = |name| {
            Diagnostic::error(format!("Ansible made a boolean of `{name}`, and the playbook uses it as text"))
                .help("put its value in quotes, as in \"off\"")
        };
        self.unspelled.iter().filter(matters).map(error).collect()
    }
}

fn respelled(var: &Var) -> Var {
    match var {
        Var::Bool { value, .. } => Var::from_plain(if *value { "on" } else { "off" }),
        Var::List(items) => Var::List(Arc::new(items.iter().map(respelled).collect())),
        Var::Map(entries) => {
            Var::Map(Arc::new(entries.iter().map(|(key, value)| (key.clone(), respelled(value))).collect()))
        }
        other => other.clone(),
    }
}
