//! Writes the file of `plan --out`, and carries it out.

use std::collections::BTreeMap;
use std::path::Path;

use super::CommandResult;
use super::execute::{RunArgs, RunDescription, execute};
use super::files::{git, load_playbook, playbook_dir, read_text};
use super::hosts::HostArgs;
use super::playbooks::{OwnVariables, PlaybookSet, refuse_unopened};
use super::repository::NamedBy;
use super::site::Site;
use crate::base::atomic_file::{Readers, replace_file};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::engine::planning::{HostRequest, Planned, Purpose, plan_fleet};
use crate::engine::{Access, Hooks, HostReader, Machine};
use crate::facts::FactsUsed;
use crate::plan::records::journal::Stamp;
use crate::plan::records::saved_plan::{
    self, DistinctDesired, SavedAccess, SavedHost, SavedPlan, SavedPlaybook,
};
use crate::plan::{Goal, Operation};
use crate::playbook::desired::{Desired, Rollout};
use crate::playbook::{PerHost, Playbook, Scope};

pub fn save(
    out: &Path,
    site: &Site,
    playbooks: &PlaybookSet,
    machines: &[Machine],
    planned: &[Planned],
) -> Result<(), Diagnostic> {
    refuse_other_file(out)?;
    let (mut all_desired, mut hosts) = (DistinctDesired::default(), vec![]);
    for (machine, host) in machines.iter().zip(planned) {
        let asked = host.approved.iter().flat_map(|approval| approval.goal.operation.playbooks());
        let mut indices = asked.map(|desired| all_desired.index_of(desired));
        hosts.push(SavedHost {
            name: machine.host.name.clone(),
            address: if let Access::Live(target) = &machine.access { Some(target.address()) } else { None },
            planned: indices.next().zip(host.approved.as_ref().map(|approval| approval.fingerprint.clone())),
            more: indices.collect(),
        });
    }
    let absolute = |path: &Path| {
        path.exists().then(|| std::path::absolute(path).ok()).flatten().unwrap_or_else(|| path.into())
    };
    let args = &site.args;
    // A configured inventory is found again through its ansible.cfg, under the rules for that.
    let sources = site.sources.paths.iter().filter(|_| site.sources.named_by == NamedBy::User);
    let access = SavedAccess {
        inventory: sources.map(|source| absolute(Path::new(source)).to_string_lossy().into()).collect(),
        ansible_config: site.repository.project_file().map(absolute),
        become_method: args.become_method.clone(),
        had_ssh_args: args.ssh_common_args.is_some(),
        local: args.local,
        user: args.user.clone(),
        private_key: args.private_key.as_deref().map(absolute),
        ssh_config: args.ssh_config.as_deref().map(absolute),
        sudo: args.sudo || args.ask_password,
    };
    let mut others = Vec::from_iter(playbooks.0.iter().map(|bound| SavedPlaybook {
        name: bound.per_host.playbook.name().into(),
        path: absolute(bound.path),
        rollout: bound.rollout.clone(),
    }));
    let first = others.remove(0);
    let readers =
        if all_desired.masked.iter().any(saved_plan::has_masks) { Readers::Owner } else { Readers::Anyone };
    let plan = SavedPlan {
        commit: git::commit_of(&first.path),
        playbook: first.name,
        playbook_path: first.path,
        rollout: first.rollout,
        others,
        reboot: planned
            .iter()
            .any(|host| host.report.boot.as_ref().is_some_and(|boot| boot.is_attended_trial())),
        access,
        desired: all_desired.masked,
        hosts,
    };
    replace_file(out, &plan.text(), readers).map_err(Diagnostic::error)
}

fn refuse_other_file(out: &Path) -> Result<(), Diagnostic> {
    let help = "it is left as it is; remove it, or give --out another file";
    let old = out.is_file().then(|| read_text(out)).transpose().map_err(|error| error.help(help))?;
    if let Some(old) = &old
        && !old.is_empty()
        && let Err(why) = SavedPlan::parse(&out.to_string_lossy(), old)
    {
        let why = if SavedPlan::is_one(old) { why } else { format!("{} is not a saved plan", out.display()) };
        return Err(Diagnostic::error(why).help(help));
    }
    Ok(())
}

/// One playbook of a saved plan, with what only its file still gives.
struct Reopened<'p> {
    saved: &'p SavedPlaybook,
    /// `None` if the plan needs nothing of the file, or that is gone. A hook then reports its variables as undefined.
    file: Option<&'p Playbook>,
    /// Present if the plan has secret values.
    per_host: Option<PerHost<'p>>,
    variables: OwnVariables,
}

fn has_variables(rollout: &Rollout) -> bool {
    [&rollout.drain, &rollout.health, &rollout.undrain]
        .into_iter()
        .flatten()
        .any(|hook| hook.template.contains('{'))
}

impl Reopened<'_> {
    /// What it asks of a host, with the secret values put back, and its hooks.
    fn render(
        &self,
        saved: &Desired,
        machine: &Machine,
        reader: &mut HostReader,
        diagnostics: &mut Diagnostics,
    ) -> Result<(Desired, Hooks), Refusal> {
        let has_secrets = saved_plan::has_masks(saved);
        let is_rendered = has_secrets || has_variables(&self.saved.rollout);
        let facts =
            reader.facts(&if is_rendered { FactsUsed::everything() } else { FactsUsed::default() })?;
        let scope =
            Scope { host: &self.variables.host(machine), shared: &self.variables.shared, facts: &facts };
        let vars = self.file.map(|file| file.vars().clone()).unwrap_or_default();
        let hooks = Hooks::render(&self.saved.rollout, &vars, scope, diagnostics);
        if !has_secrets {
            return Ok((saved.clone(), hooks));
        }
        let rendered = self.per_host.as_ref().map(|per_host| per_host.desired(scope, diagnostics));
        let desired = saved_plan::with_secrets(saved, &rendered.unwrap_or_default()).map_err(|label| {
            let path = self.saved.path.display();
            ReasonCode::BadPlaybook
                .because(format!("a saved plan holds no secret, and {path} no longer gives {label}"))
        })?;
        Ok((desired, hooks))
    }
}

/// `hosts` with the flags that the plan was made with, where it gives none.
fn with_saved_access(mut hosts: HostArgs, saved: &SavedPlan) -> HostArgs {
    let access = &saved.access;
    if hosts.inventory.inventory.is_empty() && !hosts.local {
        (hosts.inventory.inventory, hosts.local) = (access.inventory.clone(), access.local);
    }
    hosts.user = hosts.user.or_else(|| access.user.clone());
    hosts.private_key = hosts.private_key.or_else(|| access.private_key.clone());
    hosts.ssh_config = hosts.ssh_config.or_else(|| access.ssh_config.clone());
    hosts.sudo |= access.sudo;
    hosts.become_method = hosts.become_method.or_else(|| access.become_method.clone());
    hosts.saved_config = access.ansible_config.clone();
    if let (true, [only]) = (hosts.local && !hosts.inventory.inventory.is_empty(), &saved.hosts[..]) {
        hosts.inventory.limit.get_or_insert_with(|| only.name.clone());
    }
    hosts
}

fn fingerprint_for<'h>(host: Option<&'h SavedHost>, machine: &Machine) -> Result<&'h String, Refusal> {
    let changed =
        |why: String| ReasonCode::ChangedSince.because(format!("{why} when the plan was saved; plan again"));
    let Some((_, fingerprint)) = host.and_then(|host| host.planned.as_ref()) else {
        return Err(changed("it could not be read".into()));
    };
    match (host.and_then(|host| host.address.as_ref()), &machine.access) {
        (Some(address), Access::Live(target)) if *address != target.address() => {
            Err(changed(format!("its address was {address}")))
        }
        _ => Ok(fingerprint),
    }
}

pub fn apply(saved: &SavedPlan, run: &RunArgs, hosts: HostArgs) -> CommandResult {
    if saved.reboot && !run.reboot {
        let refusal =
            Diagnostic::error("this plan tries a new command line before it keeps it, which takes a reboot");
        return Err(refusal.help("add --reboot, or plan again without it").into());
    }
    if saved.access.had_ssh_args && hosts.ssh_common_args.is_none() {
        let refusal =
            Diagnostic::error("this plan was made with --ssh-common-args, which a saved plan does not hold");
        return Err(refusal.help("give the flag again").into());
    }
    let directory = playbook_dir(&saved.playbook_path).filter(|dir| dir.is_dir());
    let site = with_saved_access(hosts, saved).open(directory, Diagnostics::default())?;
    let machines = site.machines(saved.hosts.iter().map(|host| host.name.clone()).collect())?;

    let (playbooks, has_secrets) = (saved.playbooks(), saved.desired.iter().any(saved_plan::has_masks));
    let files = Vec::from_iter(playbooks.iter().map(|playbook| {
        let is_needed = has_secrets || has_variables(&playbook.rollout);
        is_needed.then(|| load_playbook(&playbook.path, &mut Diagnostics::default())).flatten()
    }));
    let mut reopened = BTreeMap::new();
    for (playbook, file) in playbooks.iter().zip(files.iter().map(Option::as_ref)) {
        let variables = OwnVariables::of(&playbook.path, &saved.playbook_path, &site)?;
        let per_host = file
            .filter(|_| has_secrets)
            .map(|file| file.bind(&site.inventory, &variables.shared))
            .transpose()?;
        refuse_unopened(machines.iter().flat_map(|machine| {
            let (host, shared) = (variables.host(machine), &variables.shared);
            let of_settings = per_host.iter().flat_map(|per_host| per_host.unopened(&host, shared, false));
            Vec::from_iter(
                of_settings.chain(file.into_iter().flat_map(|it| it.unopened_in_commands(&host, shared))),
            )
        }))?;
        reopened.insert(&playbook.name, Reopened { saved: playbook, file, per_host, variables });
    }

    let by_name: BTreeMap<_, _> = saved.hosts.iter().map(|host| (&host.name, host)).collect();
    let planned = plan_fleet(&site.engine, &machines, Purpose::Apply, |machine, reader, diagnostics| {
        let host = by_name.get(&machine.host.name).copied();
        let fingerprint = Some(fingerprint_for(host, machine)?.clone());
        let (mut asked, mut hooks, mut rollouts) = (vec![], Hooks::default(), vec![]);
        for desired in host.into_iter().flat_map(SavedHost::desired).map(|index| &saved.desired[index]) {
            let unknown = || ReasonCode::BadRecord.because(format!("the saved plan lacks {}", desired.owner));
            let playbook = reopened.get(&desired.owner).ok_or_else(unknown)?;
            let rendered = playbook.render(desired, machine, reader, diagnostics);
            for problem in &mut diagnostics.0 {
                let again = "a saved plan holds no variables: give its -e options again";
                problem.help =
                    Some(problem.help.take().map_or(again.into(), |own| format!("{again}\n{own}")));
            }
            let (desired, own_hooks) = rendered?;
            asked.push(desired);
            hooks.extend(own_hooks);
            rollouts.push(&playbook.saved.rollout);
        }
        let goal =
            Goal::new(Operation::Converge(asked), run.reboot, &Rollout::strictest(rollouts.into_iter(), 1));
        Ok(HostRequest { goal, hooks, fingerprint })
    });
    let is_used =
        |playbook: &&SavedPlaybook| saved.desired.iter().any(|desired| desired.owner == playbook.name);
    let rollout = Rollout::strictest(playbooks.iter().filter(is_used).map(|it| &it.rollout), machines.len());
    let title =
        Vec::from_iter(playbooks.iter().map(|playbook| playbook.name.as_str())).join(Stamp::BETWEEN_NAMES);
    execute(&site, &machines, planned, &rollout, RunDescription::of_apply(title, saved.commit.clone()), run)
}
