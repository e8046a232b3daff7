//! The flags that say which hosts to reach and how, and the site that they describe.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::progress;
use super::selection::InventoryArgs;
use super::{Exit, Format, show};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::engine::snapshot_files;
use crate::engine::transport::{Options, Target, TransportChoice};
use crate::engine::{Access, Engine, Machine};
use crate::inventory::{Inventory, Vars};
use crate::plan::outcome::Outcome;
use crate::playbook::variable;
use crate::report::offline::Offline;
use crate::report::style::View;

/// The flags that say which hosts to reach, and how.
#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Hosts")]
pub struct HostArgs {
    #[command(flatten)]
    pub inventory: InventoryArgs,

    /// This machine, without SSH. With an inventory, the host that has its name, or the one that --limit names
    #[arg(long)]
    pub local: bool,

    /// Saved snapshots in place of hosts, for commands that only read
    #[arg(long, value_name = "DIR", conflicts_with = "local")]
    pub snapshots: Option<PathBuf>,

    /// Log in as this user
    #[arg(short, long, value_name = "NAME")]
    pub user: Option<String>,

    /// Use sudo
    #[arg(short = 'b', long = "become")]
    pub sudo: bool,

    /// Use sudo, and ask for its password (read from standard input if there is no terminal)
    #[arg(short = 'K', long = "ask-become-pass")]
    pub ask_password: bool,

    /// Log in with this key
    #[arg(long, value_name = "FILE", alias = "key-file")]
    pub private_key: Option<PathBuf>,

    /// Use this ssh_config
    #[arg(short = 'F', long, value_name = "FILE")]
    pub ssh_config: Option<PathBuf>,

    /// `auto` takes ssh2 unless a host's settings need the ssh program
    #[arg(long, value_enum, default_value_t)]
    pub transport: TransportChoice,

    /// How many hosts to work on at once
    #[arg(short, long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..))]
    pub forks: u16,

    /// How long a host may take to connect, and to answer each read: seconds, or as in `2m`
    #[arg(short = 'T', long, value_name = "TIME", default_value = "30", value_parser = duration)]
    pub timeout: Duration,

    /// Report unreachable hosts, but leave them out of the exit code
    #[arg(long)]
    pub ignore_unreachable: bool,

    /// Show everything, and say which transport each host uses
    #[arg(short, long, action = clap::ArgAction::Count, help_heading = None)]
    pub verbose: u8,
}

/// The arguments of a command that prints something about each host: `facts` and `history`.
#[derive(clap::Args)]
pub struct PatternArgs {
    /// Only the hosts that match this pattern
    #[arg(default_value = "all")]
    pub pattern: String,

    #[arg(long, value_enum, default_value_t)]
    pub format: Format,

    #[command(flatten)]
    pub hosts: HostArgs,
}

fn duration(text: &str) -> Result<Duration, String> {
    let duration = crate::base::duration::parse(text).ok_or("it is not a time like `30` or `2m`")?;
    let is_sane = !duration.is_zero() && duration <= Duration::from_secs(86_400);
    is_sane.then_some(duration).ok_or_else(|| "it must be more than nothing, and at most a day".into())
}

/// What a command works on: the inventory, the variables of `-e`, and the engine that reaches the hosts.
pub struct Site {
    pub args: HostArgs,
    pub inventory: Inventory,
    pub extra: Vars,
    pub engine: Engine,
    options: Options,
    snapshots: BTreeMap<String, PathBuf>,
    /// For each edited snapshot, its own note of what was changed.
    edited: BTreeMap<String, String>,
    /// When each snapshot was taken, in RFC 3339.
    taken: BTreeMap<String, String>,
    /// With `--local`, this machine's name in the inventory.
    own_name: Option<String>,
}

impl HostArgs {
    pub fn refuse_snapshots(&self, command: &str) -> Result<(), Diagnostic> {
        let refusal =
            || Diagnostic::error(format!("{command} needs real hosts, so it cannot take --snapshots"));
        if self.snapshots.is_some() { Err(refusal()) } else { Ok(()) }
    }

    /// Loads the inventory and makes the site. Fails if `diagnostics`, with the inventory's own added, hold
    /// any error, and otherwise prints their warnings.
    pub fn open(
        self,
        playbook_dir: Option<&Path>,
        mut diagnostics: Diagnostics,
    ) -> Result<Site, Diagnostics> {
        let mut inventory = self.inventory.load(playbook_dir, &mut diagnostics);
        let extra =
            self.inventory.extra().map_err(|errors| diagnostics.0.extend(errors.0)).unwrap_or_default();
        let listed = self.snapshots.as_deref().map(snapshot_files::list).transpose();
        let (mut snapshots, mut edited, mut taken) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        for (label, path) in
            listed.map_err(|errors| diagnostics.0.extend(errors.0)).into_iter().flatten().flatten()
        {
            label.known_groups.iter().for_each(|group| inventory.add_group(group));
            // An inventory that knows the host is more up to date than its snapshot.
            if !inventory.has_host(&label.host) {
                inventory.add_host(&label.host, &label.groups);
            }
            edited.extend(label.edited.map(|how| (label.host.clone(), how)));
            taken.insert(label.host.clone(), label.taken);
            snapshots.insert(label.host, path);
        }
        let own_name = self.local.then(|| self.own_name(&mut inventory)).transpose();
        let own_name = own_name.map_err(|errors| diagnostics.0.extend(errors.0)).unwrap_or_default();
        if !self.local && self.snapshots.is_none() && !self.inventory.has_sources() {
            diagnostics.push(
                Diagnostic::error("no hosts were given").help("add -i INVENTORY, --local or --snapshots DIR"),
            );
        }
        diagnostics.0.extend(inventory.file_problems().0);
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        show(&diagnostics);
        Ok(Site { snapshots, edited, taken, own_name, ..self.with_inventory(inventory, extra)? })
    }

    /// The site of an inventory that has been read already.
    pub fn with_inventory(self, inventory: Inventory, extra: Vars) -> Result<Site, Diagnostics> {
        let options = Options {
            choice: self.transport,
            local: self.local,
            user: self.user.clone(),
            private_key: self.private_key.clone(),
            ssh_config: self.ssh_config.clone(),
            use_sudo: self.sudo || self.ask_password,
            sudo_password: (self.ask_password && self.snapshots.is_none()).then(ask_password).transpose()?,
            connect_timeout: self.timeout,
        };
        let engine = Engine::new(&options, self.forks.into(), progress::start(self.verbose > 0));
        let (snapshots, edited, taken) = Default::default();
        Ok(Site { args: self, inventory, extra, engine, options, snapshots, edited, taken, own_name: None })
    }

    fn own_name(&self, inventory: &mut Inventory) -> Result<String, Diagnostics> {
        let uname = rustix::system::uname();
        let full = uname.nodename().to_string_lossy();
        let hosts = self.inventory.limit(inventory, inventory.select("all")?).unwrap_or_default();
        let by_name = |name: &str| hosts.iter().find(|host| *host == name);
        let alike: Vec<_> = hosts.iter().filter(|host| differ_by_domain_alone(host, &full)).collect();
        let only = match (&hosts[..], &alike[..]) {
            ([only], _) if self.inventory.limit.is_some() => Some(only),
            (_, [only]) => Some(*only),
            _ => None,
        };
        match by_name(&full).or(only).or(by_name("localhost")).or(by_name("127.0.0.1")) {
            Some(name) => Ok(name.clone()),
            None if self.inventory.limit.is_some() && hosts.len() > 1 => Err(Diagnostic::error(
                "--local is one machine, and --limit leaves several hosts that it could be",
            )
            .into()),
            None => {
                inventory.add_host("localhost", &[]);
                Ok("localhost".into())
            }
        }
    }
}

/// Whether one name is the other without its domain. `db1` matches `db1.prod`, but `db1.staging` does not.
fn differ_by_domain_alone(one: &str, other: &str) -> bool {
    let is_short_for = |short: &str, long: &str| long.split('.').next() == Some(short);
    is_short_for(one, other) || is_short_for(other, one)
}

fn ask_password() -> Result<String, Diagnostic> {
    let mut line = String::new();
    let asked = match std::io::IsTerminal::is_terminal(&std::io::stdin()) {
        true => rpassword::prompt_password("sudo password: "),
        false => std::io::stdin().read_line(&mut line).map(|_| line.trim_end_matches(['\r', '\n']).into()),
    };
    asked.map_err(|error| Diagnostic::error(format!("cannot read the sudo password: {error}")))
}

impl Site {
    pub fn view(&self) -> View {
        let columns = rustix::termios::tcgetwinsize(std::io::stdout()).map_or(0, |size| size.ws_col);
        View { width: if columns == 0 { usize::MAX } else { columns.into() }, verbose: self.args.verbose > 0 }
    }

    /// What a report has to say of a host whose snapshot was edited.
    pub fn snapshot_note(&self, host: &str) -> Option<String> {
        self.edited.get(host).map(|how| format!("Edited snapshot: {how}"))
    }

    /// How old the state of `machines` is, if it comes from snapshots.
    pub fn offline(&self, machines: &[Machine]) -> Option<Offline> {
        let taken = machines.iter().filter_map(|machine| self.taken.get(&machine.host.name));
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
        if names.is_empty() {
            self.refuse_no_hosts()?;
            let help = self
                .own_name
                .as_ref()
                .map(|own| format!("this machine is `{own}` here; --limit can name it otherwise"));
            show(&Diagnostic { help, ..Diagnostic::warning("no host is selected") }.into());
        }
        let mut problems = Diagnostics::default();
        let machines = names
            .iter()
            .filter_map(|name| self.machine(name).map_err(|error| problems.push(error)).ok())
            .collect();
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

    pub fn machine(&self, name: &str) -> Result<Machine, Diagnostic> {
        let host = self
            .inventory
            .host(name)
            .ok_or_else(|| Diagnostic::error(format!("the inventory has no host {name}")))?;
        let missing = |why: String| Access::Missing(ReasonCode::Unreachable.because(why));
        let access = match (&self.args.snapshots, self.snapshots.get(name)) {
            (Some(_), Some(path)) => Access::Snapshot(path.clone()),
            (Some(directory), None) => missing(format!("{} has no snapshot of it", directory.display())),
            (None, _) => {
                let lookup = |name: &str| variable(name, &host, &self.extra).map_err(|error| error.message);
                // A wrong connection variable makes only this host unreachable.
                Target::new(name, &self.options, &lookup)
                    .map_or_else(missing, |target| Access::Live(Box::new(target)))
            }
        };
        Ok(Machine { host, access })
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_host_of_another_domain_is_not_this_machine() {
        let names = [("db1", "db1.prod"), ("db1.prod", "db1"), ("db1.staging", "db1.prod"), ("db1", "db10")];
        let alike = names.map(|(one, other)| super::differ_by_domain_alone(one, other));
        assert_eq!(alike, [true, true, false, false]);
    }
}
