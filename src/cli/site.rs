//! What a command works on: the hosts, their variables, and the engine that reaches them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::hosts::HostArgs;
use super::repository::{NamedBy, Repository, Sources, Thoroughness};
use super::{Exit, progress, show};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::engine::snapshot_files;
use crate::engine::transport::{Options, Target, TargetError, differ_by_domain_alone};
use crate::engine::{Access, Engine, Machine};
use crate::inventory::{Host, Inventory, SharedVars, Unopened};
use crate::plan::outcome::Outcome;
use crate::playbook::{VariableError, variable};
use crate::report::offline::Offline;
use crate::report::style::View;

/// The inventory, the variables that all hosts share, and the engine.
pub struct Site {
    pub args: HostArgs,
    pub repository: Repository,
    pub sources: Sources,
    pub inventory: Arc<Inventory>,
    pub shared: Arc<SharedVars>,
    pub engine: Engine,
    options: Options,
    snapshots: SnapshotIndex,
    /// With `--local`, this machine's name in the inventory.
    own_name: Option<String>,
}

/// The snapshots of `--snapshots`, by their hosts' names.
#[derive(Default)]
struct SnapshotIndex {
    paths: BTreeMap<String, PathBuf>,
    /// For each edited snapshot, its own note of what was changed.
    edited: BTreeMap<String, String>,
    /// When each snapshot was taken, in RFC 3339.
    taken: BTreeMap<String, String>,
}

impl SnapshotIndex {
    /// Lists a directory, and adds its hosts to the inventory.
    fn read(
        directory: &Path,
        inventory: &mut Inventory,
        warnings: &mut Diagnostics,
    ) -> Result<Self, Diagnostics> {
        let mut index = Self::default();
        for (label, path) in snapshot_files::list(directory, warnings)? {
            label.known_groups.iter().for_each(|group| inventory.add_group(group));
            // An inventory that knows the host is more up to date than its snapshot.
            if !inventory.has_host(&label.host) {
                inventory.add_host(&label.host, &label.groups);
            }
            index.edited.extend(label.edited.map(|how| (label.host.clone(), how)));
            index.taken.insert(label.host.clone(), label.taken);
            index.paths.insert(label.host, path);
        }
        Ok(index)
    }
}

impl HostArgs {
    /// Loads the inventory and makes the site. Fails if `diagnostics`, with the inventory's own added, hold
    /// any error, and otherwise prints their warnings.
    pub fn open(
        self,
        playbook_dir: Option<&Path>,
        mut diagnostics: Diagnostics,
    ) -> Result<Site, Diagnostics> {
        let mut repository =
            Repository::open(&self.inventory.variables, self.saved_config.as_deref(), &mut diagnostics)?;
        let has_own_hosts = self.local || self.snapshots.is_some();
        let mut sources = repository.sources(&self.inventory);
        let is_passed_over = sources.named_by == NamedBy::Machine && (has_own_hosts || self.changes_hosts);
        // A configured inventory gives `--local` and `--snapshots` only variables, so it is not run.
        let is_for_variables = has_own_hosts && sources.named_by != NamedBy::User;
        if is_passed_over {
            sources.paths.clear();
        }
        let thoroughness = match (is_for_variables, self.changes_hosts) {
            (false, _) => Thoroughness::Whole,
            (true, false) => Thoroughness::FilesToRead,
            (true, true) => Thoroughness::FilesToChange,
        };
        let mut inventory =
            repository.inventory(&sources.paths, thoroughness, playbook_dir, &mut diagnostics);
        let snapshots = self
            .snapshots
            .as_deref()
            .map(|it| SnapshotIndex::read(it, &mut inventory, &mut diagnostics))
            .transpose();
        let snapshots =
            snapshots.map_err(|errors| diagnostics.extend(errors)).ok().flatten().unwrap_or_default();
        let own_name = self.local.then(|| self.own_name(&mut inventory, !is_for_variables)).transpose();
        let own_name = own_name.map_err(|errors| diagnostics.extend(errors)).unwrap_or_default();
        if !has_own_hosts && sources.paths.is_empty() {
            let help = match repository.file().filter(|_| is_passed_over) {
                Some(file) => {
                    format!("a command that changes hosts does not take them from {}: add -i", file.display())
                }
                None => "add -i INVENTORY, --local or --snapshots DIR".into(),
            };
            diagnostics.push(Diagnostic::error("no hosts were given").help(help));
        }
        diagnostics.extend(inventory.file_problems());
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        show(&diagnostics);
        repository
            .defaults
            .splice(..0, self.defaults().into_iter().chain(self.passwords(&repository.config)?));
        let shared = repository.shared(Some(inventory.into()), playbook_dir);
        let options = self.options(repository.defaults.clone());
        Ok(Site { repository, sources, options, snapshots, own_name, ..self.with_variables(shared) })
    }

    /// The site of an inventory that has been read already, which is in `shared`.
    pub fn with_variables(self, shared: Arc<SharedVars>) -> Site {
        let options = self.options(vec![]);
        let engine = Engine::new(&options, self.forks.into(), progress::start(self.verbose > 0));
        let (repository, sources, snapshots, own_name) = Default::default();
        let inventory = shared.inventory.clone().unwrap_or_default();
        Site { args: self, repository, sources, inventory, shared, engine, options, snapshots, own_name }
    }

    /// `--limit` can give this machine another host's name only if `may_rename`.
    fn own_name(&self, inventory: &mut Inventory, may_rename: bool) -> Result<String, Diagnostics> {
        let uname = rustix::system::uname();
        let full = uname.nodename().to_string_lossy();
        let hosts = self.inventory.limit(inventory, inventory.select("all")?).unwrap_or_default();
        let by_name = |name: &str| hosts.iter().find(|host| *host == name);
        let alike: Vec<_> = hosts.iter().filter(|host| differ_by_domain_alone(host, &full)).collect();
        let only = match (&hosts[..], &alike[..]) {
            ([only], _) if may_rename && self.inventory.limit.is_some() => Some(only),
            (_, [only]) => Some(*only),
            _ => None,
        };
        match by_name(&full).or(only).or(by_name("localhost")).or(by_name("127.0.0.1")) {
            Some(name) => Ok(name.clone()),
            None if may_rename && self.inventory.limit.is_some() && hosts.len() > 1 => {
                Err(Diagnostic::error(
                    "--local is one machine, and --limit leaves several hosts that it could be",
                )
                .into())
            }
            None => {
                inventory.add_host("localhost", &[]);
                Ok("localhost".into())
            }
        }
    }
}

fn unreachable(why: String) -> Access {
    Access::Missing(ReasonCode::Unreachable.because(why))
}

impl Site {
    pub fn view(&self) -> View {
        let columns = rustix::termios::tcgetwinsize(std::io::stdout()).map_or(0, |size| size.ws_col);
        View { width: if columns == 0 { usize::MAX } else { columns.into() }, verbose: self.args.verbose > 0 }
    }

    /// What a report has to say of a host whose snapshot was edited.
    pub fn snapshot_note(&self, host: &str) -> Option<String> {
        self.snapshots.edited.get(host).map(|how| format!("Edited snapshot: {how}"))
    }

    /// How old the state of `machines` is, if it comes from snapshots.
    pub fn offline(&self, machines: &[Machine]) -> Option<Offline> {
        let taken = machines.iter().filter_map(|machine| self.snapshots.taken.get(&machine.host.name));
        self.args.snapshots.as_ref().map(|_| Offline::of(taken.map(String::as_str), SystemTime::now()))
    }

    /// The machines that a pattern and `--limit` select.
    pub fn select(&self, pattern: &str) -> Result<Vec<Machine>, Diagnostics> {
        self.machines(self.inventory.select(pattern)?)
    }

    /// The machines for those of `names` that `--limit` and `--local` leave.
    pub fn machines(&self, names: Vec<String>) -> Result<Vec<Machine>, Diagnostics> {
        let mut names = self.args.inventory.limit(&self.inventory, names)?;
        names.retain(|name| self.own_name.as_ref().is_none_or(|own| own == name));
        if self.args.snapshots.is_some() && self.sources.named_by != NamedBy::User {
            names.retain(|name| self.snapshots.paths.contains_key(name));
        }
        if names.is_empty() {
            self.refuse_no_hosts()?;
            let help = self
                .own_name
                .as_ref()
                .map(|own| format!("this machine is `{own}` here; -i and --limit can name it otherwise"));
            show(&Diagnostic { help, ..Diagnostic::warning("no host is selected") }.into());
        }
        self.machines_named(&names)
    }

    /// The machines of these names, whatever `--limit` says.
    pub fn machines_named(&self, names: &[String]) -> Result<Vec<Machine>, Diagnostics> {
        let (mut problems, mut unopened) = (Diagnostics::default(), vec![]);
        let hosts = self.inventory.map_hosts(names, |name, host| {
            host.ok_or_else(|| Diagnostic::error(format!("the inventory has no host {name}")))
        });
        let machines = hosts.into_iter().map(|host| self.machine(host?, &mut unopened));
        let machines =
            machines.filter_map(|machine| machine.map_err(|error| problems.push(error)).ok()).collect();
        problems.extend(Unopened::report(&unopened));
        if problems.has_errors() { Err(problems) } else { Ok(machines) }
    }

    /// Having no host is an error, unless `--local` or `--limit` names hosts which the playbook is just not for.
    fn refuse_no_hosts(&self) -> Result<(), Diagnostics> {
        let all = self.inventory.select("all")?;
        let why = match &self.args.inventory.limit {
            _ if self.own_name.is_some() => return Ok(()),
            _ if all.is_empty() => "the inventory has no hosts",
            Some(_) if !self.args.inventory.limit(&self.inventory, all)?.is_empty() => return Ok(()),
            Some(_) => "--limit leaves none",
            None => "the pattern matches none of the inventory's",
        };
        let error = Diagnostic::error(format!("no host is selected: {why}"));
        Err(error.help("`kerntune inventory --list` shows the inventory as it is read").into())
    }

    /// Adds to `unopened` the vaults that stand in the way of using the machine.
    fn machine(&self, host: Host, unopened: &mut Vec<Arc<Unopened>>) -> Result<Machine, Diagnostic> {
        unopened.extend(host.unread.iter().cloned());
        let access = match (&self.args.snapshots, self.snapshots.paths.get(&host.name)) {
            (Some(_), Some(path)) => Access::Snapshot(path.clone()),
            (Some(directory), None) => unreachable(format!("{} has no snapshot of it", directory.display())),
            (None, _) => self.live_access(&host, unopened)?,
        };
        Ok(Machine { host, access })
    }

    fn live_access(&self, host: &Host, unopened: &mut Vec<Arc<Unopened>>) -> Result<Access, Diagnostic> {
        let unopened = RefCell::new(unopened);
        let explain = |VariableError { diagnostic, vault }| {
            unopened.borrow_mut().extend(vault.filter(|vault| vault.is_wrong_or_damaged()));
            let place = diagnostic.origin.map(|origin| format!(" ({origin})"));
            diagnostic.message + &place.unwrap_or_default()
        };
        match Target::new(&host.name, &self.options, &|name| {
            variable(name, host, &self.shared).map_err(explain)
        }) {
            Ok(target) => Ok(Access::Live(Box::new(target))),
            // A wrong connection variable makes only this host unreachable.
            Err(TargetError::Variable(why)) => Ok(unreachable(why)),
            Err(TargetError::Default(error)) => Err(*error),
        }
    }

    /// The exit code of a run whose hosts ended like this.
    pub fn exit_after(&self, outcomes: impl IntoIterator<Item = Outcome>) -> Exit {
        let mut exit = Exit::Success;
        for outcome in outcomes.into_iter().filter(|outcome| !outcome.is_success()) {
            match outcome {
                Outcome::Unreachable if self.args.ignore_unreachable => {}
                Outcome::Unreachable | Outcome::Blocked => exit = Exit::Partial,
                _ => return Exit::Failed,
            }
        }
        exit
    }

    /// The exit code of a command that only reads.
    pub fn exit_after_reading<T>(&self, hosts: &[Result<T, Refusal>]) -> Exit {
        self.exit_after(hosts.iter().filter_map(|host| host.as_ref().err()).map(Outcome::of_refusal))
    }
}
