//! The playbooks of one command, each with the variables that it would have alone.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;

use super::files::{load_playbook, playbook_dir};
use super::hosts::HostArgs;
use super::site::Site;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::refusal::Refusal;
use crate::engine::planning::HostRequest;
use crate::engine::{Hooks, HostReader, Machine};
use crate::inventory::{Host, Inventory, SharedVars, Unopened};
use crate::plan::records::journal::Stamp;
use crate::plan::{Goal, Operation};
use crate::playbook::desired::Rollout;
use crate::playbook::{PerHost, Playbook, Scope};

/// Reads playbooks and the inventory, with the errors of all at once.
pub fn open(paths: &[PathBuf], hosts: HostArgs) -> Result<(Vec<Playbook>, Site), Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    let loaded = Vec::from_iter(paths.iter().map(|path| (path, load_playbook(path, &mut diagnostics))));
    let usable = || loaded.iter().filter_map(|(path, playbook)| Some((path.display(), playbook.as_ref()?)));
    for (at, (path, playbook)) in usable().enumerate() {
        let name = playbook.name();
        if let Some((first, _)) = usable().take(at).find(|(_, earlier)| earlier.name() == name) {
            diagnostics.push(Diagnostic::error(format!("{first} and {path} are both named {name}")));
        } else if let Some((heir, _)) =
            usable().find(|(_, other)| other.formerly().iter().any(|it| it == name))
        {
            let error =
                Diagnostic::error(format!("{heir} takes over from {name}, which is the name of {path}"));
            diagnostics.push(error.help("give only one of them, or take the name out of `formerly`"));
        }
    }
    let site = hosts.open(paths.first().and_then(|path| playbook_dir(path)), diagnostics)?;
    let usable = |(path, playbook): (&PathBuf, Option<Playbook>)| {
        playbook.ok_or_else(|| Diagnostic::error(format!("cannot use {}", path.display())))
    };
    Ok((loaded.into_iter().map(usable).collect::<Result<_, _>>()?, site))
}

pub fn open_one(path: &Path, hosts: HostArgs) -> Result<(Playbook, Site), Diagnostics> {
    let (mut playbooks, site) = open(&[path.into()], hosts)?;
    Ok((playbooks.remove(0), site))
}

pub fn refuse_unopened(vaults: impl Iterator<Item = Arc<Unopened>>) -> Result<(), Diagnostics> {
    let problems = Unopened::report(&Vec::from_iter(vaults));
    if problems.has_errors() { Err(problems) } else { Ok(()) }
}

/// A playbook's variables. They are the site's, unless it stands in another directory than the command's first.
pub struct OwnVariables {
    pub shared: Arc<SharedVars>,
    differ_from_site: bool,
}

impl OwnVariables {
    pub fn of(path: &Path, first: &Path, site: &Site) -> Result<Self, Diagnostics> {
        let directory = playbook_dir(path);
        if directory == playbook_dir(first) {
            return Ok(Self { shared: site.shared.clone(), differ_from_site: false });
        }
        let (mut inventory, mut problems) = (Inventory::clone(&site.inventory), Diagnostics::default());
        site.repository.add_playbook_vars(&mut inventory, directory, &mut problems);
        let shared = site.repository.shared(Some(inventory.into()), directory);
        if problems.has_errors() { Err(problems) } else { Ok(Self { shared, differ_from_site: true }) }
    }

    pub fn host<'m>(&self, machine: &'m Machine) -> Cow<'m, Host> {
        let inventory = self.shared.inventory.as_ref().filter(|_| self.differ_from_site);
        inventory.and_then(|it| it.host(&machine.host.name)).map_or(Cow::Borrowed(&machine.host), Cow::Owned)
    }
}

/// A playbook, with the hosts that it selects.
pub struct BoundPlaybook<'p> {
    pub path: &'p Path,
    pub per_host: PerHost<'p>,
    pub rollout: Rollout,
    hosts: HashSet<String>,
    variables: OwnVariables,
}

impl BoundPlaybook<'_> {
    pub fn selects(&self, host: &str) -> bool {
        self.hosts.contains(host)
    }
}

/// The playbooks of one run, in the order of the command line.
pub struct PlaybookSet<'p>(pub Vec<BoundPlaybook<'p>>);

impl<'p> PlaybookSet<'p> {
    pub fn bind(paths: &'p [PathBuf], playbooks: &'p [Playbook], site: &Site) -> Result<Self, Diagnostics> {
        let bind = |(path, playbook): (&'p PathBuf, &'p Playbook)| {
            let variables = OwnVariables::of(path, &paths[0], site)?;
            let per_host = playbook.bind(&site.inventory, &variables.shared)?;
            Ok(BoundPlaybook {
                path,
                hosts: per_host.hosts().iter().cloned().collect(),
                per_host,
                rollout: playbook.rollout(&variables.shared)?,
                variables,
            })
        };
        paths.iter().zip(playbooks).map(bind).collect::<Result<_, _>>().map(Self)
    }

    pub fn title(&self) -> String {
        Vec::from_iter(self.0.iter().map(|bound| bound.per_host.playbook.name())).join(Stamp::BETWEEN_NAMES)
    }

    /// The machines that any of them selects.
    pub fn machines(&self, site: &Site) -> Result<Vec<Machine>, Diagnostics> {
        let names = IndexSet::<_>::from_iter(self.0.iter().flat_map(|bound| bound.per_host.hosts()));
        let machines = site.machines(names.into_iter().cloned().collect())?;
        refuse_unopened(self.0.iter().flat_map(|bound| {
            let BoundPlaybook { per_host, variables, .. } = bound;
            let selected = machines.iter().filter(|machine| bound.selects(&machine.host.name));
            selected.flat_map(|it| {
                per_host.unopened(&variables.host(it), &variables.shared, site.args.changes_hosts)
            })
        }))?;
        Ok(machines)
    }

    /// The strictest rollout of those that select any of `machines`.
    pub fn rollout(&self, machines: &[Machine]) -> Rollout {
        let used =
            self.0.iter().filter(|bound| machines.iter().any(|machine| bound.selects(&machine.host.name)));
        Rollout::strictest(used.map(|bound| &bound.rollout), machines.len())
    }

    /// What they ask of a host. Hooks may need variables that a plan alone does not, so they are rendered only
    /// `with_hooks`.
    pub fn request(
        &self,
        machine: &Machine,
        (may_reboot, with_hooks): (bool, bool),
        reader: &mut HostReader,
        diagnostics: &mut Diagnostics,
    ) -> Result<HostRequest, Refusal> {
        let selecting = || self.0.iter().filter(|bound| bound.selects(&machine.host.name));
        let (mut playbooks, mut hooks) = (vec![], Hooks::default());
        for BoundPlaybook { per_host, rollout, variables, .. } in selecting() {
            let host = variables.host(machine);
            let facts = reader.facts(&per_host.facts_used(&host, &variables.shared))?;
            let scope = Scope { host: &host, shared: &variables.shared, facts: &facts };
            playbooks.push(per_host.desired(scope, diagnostics));
            if with_hooks {
                hooks.extend(Hooks::render(rollout, per_host.playbook.vars(), scope, diagnostics));
            }
        }
        let rollout = Rollout::strictest(selecting().map(|bound| &bound.rollout), 1);
        Ok(HostRequest {
            goal: Goal::new(Operation::Converge(playbooks), may_reboot, &rollout),
            hooks,
            fingerprint: None,
        })
    }
}
