//! `kerntune ansible`: one host's plan or apply, for the action plugin in ansible/.

mod play_variables;

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::json;

use play_variables::{PlayVariables, Viewpoint};

use super::execute::{RunArgs, RunDescription, execute};
use super::hosts::HostArgs;
use super::{CommandResult, Exit, print_json, scheduling, show};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::cli::files::{git, load_playbook};
use crate::engine::planning::{HostRequest, Purpose, plan_fleet};
use crate::engine::transport::{Relay, Target};
use crate::engine::{Access, Hooks, Machine};
use crate::inventory::{HashBehaviour, Inventory};
use crate::plan::{Goal, Operation};
use crate::playbook::desired::Rollout;
use crate::playbook::{Playbook, Scope};
use crate::report::{self};

/// The version of the protocol with the action plugin. Raise it with any change to the messages here or in
/// `Relay`, or to how the plugin starts kerntune.
const PROTOCOL: u32 = 2;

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
    /// The same, without what `group_by` has added.
    inventory_groups: IndexMap<String, Vec<String>>,
    playbook: PlaybookSource,
    check: bool,
    /// Whether Ansible has `hash_behaviour = merge`.
    merges: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum PlaybookSource {
    Path(PathBuf),
    Text(String),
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
    let inventory = Arc::new(task.inventory(&task.groups));
    let own_inventory = Arc::new(task.inventory(&task.inventory_groups));
    let hash_behaviour = if task.merges { HashBehaviour::Merge } else { HashBehaviour::Replace };
    let variables = PlayVariables::of(&playbook, Viewpoint::Play, &relay, &inventory, hash_behaviour)?;
    let rollout = without_pacing(playbook.rollout(&variables.shared())?);
    // A playbook in a file can be given to the command line too.
    let is_file = matches!(task.playbook, PlaybookSource::Path(_));
    let outside = is_file.then(|| {
        PlayVariables::of(&playbook, Viewpoint::CommandLine, &relay, &own_inventory, hash_behaviour)
    });
    let outside = outside.and_then(Result::ok);

    let site = args.hosts.with_variables(variables.shared());
    let per_host = playbook.bind(&site.inventory, &site.shared)?;
    let host = site.inventory.host(&task.host).filter(|host| per_host.hosts().contains(&host.name));
    let access = Access::Live(Box::new(Target::relayed(relay, site.args.timeout())));
    let machines = Vec::from_iter(host.map(|host| Machine { host, access }));

    let purpose = if task.check { Purpose::Show } else { Purpose::Apply };
    let mut planned = plan_fleet(&site.engine, &machines, purpose, |machine, reader, diagnostics| {
        let facts = reader.facts(&per_host.facts_used(&machine.host, &site.shared))?;
        let scope = Scope { host: &machine.host, shared: &site.shared, facts: &facts };
        let desired = per_host.desired(scope, diagnostics);
        diagnostics.0.extend(variables.ambiguities(&per_host, scope, &desired));
        diagnostics.0.extend(outside.as_ref().and_then(|it| it.disagreement(&playbook, scope, &desired)));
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
        print_json(&report::plan::Report::new(playbook.name(), hosts, waves))?;
        return Ok(Exit::Success);
    }
    let commit = if let PlaybookSource::Path(path) = &task.playbook { git::commit_of(path) } else { None };
    let description = RunDescription::of_apply(playbook.name().into(), commit);
    execute(&site, &machines, planned, &rollout, description, &args.run)
}

/// A task sees one host, so it warns of the limits that only a run over the whole fleet could keep.
fn without_pacing(rollout: Rollout) -> Rollout {
    let usual = Rollout::default();
    let given = [
        ("`canary`", rollout.canary != usual.canary),
        ("`batch`", rollout.batches_all),
        ("`per`", !rollout.per.is_empty()),
        ("`max_failures`", rollout.max_failures != usual.max_failures),
    ];
    let given = Vec::from_iter(given.into_iter().filter_map(|(key, is_given)| is_given.then_some(key)));
    if !given.is_empty() {
        let message = format!(
            "a task sees one host, so it cannot keep to the rollout's {}: only the play's `serial` and \
             `max_fail_percentage` limit this job",
            given.join(", ")
        );
        show(&Diagnostic::warning(message).into());
    }
    Rollout { per: vec![], ..rollout }
}

impl AnsibleTask {
    fn inventory(&self, groups: &IndexMap<String, Vec<String>>) -> Inventory {
        let mut inventory = Inventory::default();
        for (group, hosts) in groups {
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
