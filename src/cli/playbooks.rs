//! The playbooks of one command, each with the variables that it would have alone.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::files::inventory::vars_directory;
use super::files::{load_playbook, playbook_dir};
use super::hosts::{HostArgs, Site};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::refusal::Refusal;
use crate::engine::planning::HostRequest;
use crate::engine::{Hooks, HostReader, Machine};
use crate::inventory::{Beside, Host, Inventory};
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

/// The variables of a playbook that stands in another directory than the command's first, which the site has.
pub struct OwnVariables(Option<Inventory>);

impl OwnVariables {
    pub fn of(path: &Path, first: &Path, site: &Site) -> Result<Self, Diagnostics> {
        let mut problems = Diagnostics::default();
        let inventory = (playbook_dir(path) != playbook_dir(first)).then(|| {
            let directory = playbook_dir(path).map(|it| vars_directory(it, Beside::Playbook, &mut problems));
            site.inventory.for_playbook(directory)
        });
        inventory.iter().for_each(|inventory| problems.extend(inventory.file_problems()));
        if problems.has_errors() { Err(problems) } else { Ok(Self(inventory)) }
    }

    pub fn host<'m>(&self, machine: &'m Machine) -> Cow<'m, Host> {
        let own = self.0.as_ref().and_then(|inventory| inventory.host(&machine.host.name));
        own.map_or(Cow::Borrowed(&machine.host), Cow::Owned)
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
            let per_host = playbook.bind(&site.inventory, &site.extra)?;
            Ok(BoundPlaybook {
                path,
                hosts: per_host.hosts().iter().cloned().collect(),
                per_host,
                rollout: playbook.rollout(&site.extra)?,
                variables: OwnVariables::of(path, &paths[0], site)?,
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
        site.machines(names.into_iter().cloned().collect())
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
        (site, machine): (&Site, &Machine),
        (may_reboot, with_hooks): (bool, bool),
        reader: &mut HostReader,
        diagnostics: &mut Diagnostics,
    ) -> Result<HostRequest, Refusal> {
        let selecting = || self.0.iter().filter(|bound| bound.selects(&machine.host.name));
        let (mut playbooks, mut hooks) = (vec![], Hooks::default());
        for BoundPlaybook { per_host, rollout, variables, .. } in selecting() {
            let host = variables.host(machine);
            let facts = reader.facts(&per_host.facts_used(&host, &site.extra))?;
            let scope = Scope { host: &host, extra: &site.extra, facts: &facts };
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
