//! The Ansible repository that a command runs in: its settings, vault passwords, inventory and variables.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::ansible_config::{self, ConfigFile, is_world_writable};
use super::files::inventory::{AnsibleInventory, InventoryLoader};
use super::files::read_text;
use super::files::vars::{play_directories, vars_directory, vars_plugin_in};
use super::selection::{InventoryArgs, VariableArgs};
use super::show;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity, printable};
use crate::base::yaml::Var;
use crate::inventory::config::{AnsibleConfig, ConnectionDefault};
use crate::inventory::{Beside, HashBehaviour, Inventory, Keyring, SharedVars, Vars, VaultPassword};

/// Ansible's settings, and the variables of the command line.
#[derive(Default)]
pub struct Repository {
    pub config: AnsibleConfig,
    file: Option<ConfigFile>,
    /// The defaults of connection variables, from the highest precedence to the lowest.
    pub defaults: Vec<ConnectionDefault>,
    keyring: Arc<Keyring>,
    given_passwords: Vec<VaultPassword>,
    hash_behaviour: HashBehaviour,
    extra: Vars,
}

/// The sources of a command's inventory.
#[derive(Default)]
pub struct Sources {
    pub paths: Vec<String>,
    pub named_by: NamedBy,
}

/// Who chose the sources.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum NamedBy {
    /// With `-i` or ANSIBLE_INVENTORY.
    #[default]
    User,
    /// ./ansible.cfg, or the file of ANSIBLE_CONFIG.
    Project,
    /// The ansible.cfg of the home directory or of /etc, which may be about quite other hosts.
    Machine,
}

/// How much of an inventory a command needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Thoroughness {
    Whole,
    /// No script or plugin is run, and what is missing gets a warning.
    FilesToRead,
    /// No script or plugin is run, and what is missing is an error, since a host would get other values.
    FilesToChange,
}

fn is_same_directory(one: &Path, other: &Path) -> bool {
    let real = |path: &Path| Path::new(".").join(path).canonicalize().ok();
    real(one).is_some_and(|one| Some(one) == real(other))
}

impl Repository {
    /// Reads ansible.cfg, which is `saved` if a saved plan names one, and says so. Errors in `-e` go to `problems`.
    pub fn open(
        args: &VariableArgs,
        saved: Option<&Path>,
        problems: &mut Diagnostics,
    ) -> Result<Self, Diagnostics> {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        let environment = BTreeMap::from_iter(std::env::vars_os().filter_map(text));
        let mut warnings = Diagnostics::default();
        let file = match saved {
            Some(path) => Some(ConfigFile { path: path.into(), is_of_project: true }),
            None => ansible_config::find(&AnsibleConfig::new(None, environment.clone())?, &mut warnings),
        };
        show(&warnings);
        let text = file.as_ref().map(|file| read_text(&file.path)).transpose()?;
        let config =
            AnsibleConfig::new(file.as_ref().map(|file| &*file.path).zip(text.as_deref()), environment)?;
        let (defaults, hash_behaviour) = (config.connection_defaults()?, config.hash_behaviour()?);
        if let Some(line) = announcement(file.as_ref(), &defaults) {
            let _ = writeln!(anstream::stderr(), "{}", printable(&line));
        }
        let (keyring, given_passwords) = args.vault.keyring(&config)?;
        let extra = args.extra(&keyring, hash_behaviour, problems);
        Ok(Self { config, file, defaults, keyring: keyring.into(), given_passwords, hash_behaviour, extra })
    }

    pub fn file(&self) -> Option<&Path> {
        self.file.as_ref().map(|file| &*file.path)
    }

    pub fn project_file(&self) -> Option<&Path> {
        self.file.as_ref().filter(|file| file.is_of_project).map(|file| &*file.path)
    }

    pub fn sources(&self, args: &InventoryArgs) -> Sources {
        let setting =
            self.config.get("ANSIBLE_INVENTORY defaults.inventory").filter(|_| args.inventory.is_empty());
        let Some(setting) = setting else {
            return Sources { paths: args.inventory.clone(), named_by: NamedBy::User };
        };
        Sources {
            paths: setting
                .items()
                .map(|path| self.config.resolve(&setting, path).to_string_lossy().into())
                .collect(),
            named_by: match (&setting.origin, self.project_file()) {
                (None, _) => NamedBy::User,
                (_, Some(_)) => NamedBy::Project,
                (_, None) => NamedBy::Machine,
            },
        }
    }

    /// Where Ansible's plays are, the likeliest last. With no project, a command that has no playbook takes the
    /// current directory.
    fn play_dirs(&self, playbook_dir: Option<&Path>) -> Vec<PathBuf> {
        let Some(top) = self.project_file().map(|file| file.with_file_name(".")) else {
            let here =
                Some(".".into()).filter(|it: &PathBuf| playbook_dir.is_none() && !is_world_writable(it));
            return Vec::from_iter(here);
        };
        let named = self.config.path("ANSIBLE_PLAYBOOK_DIR defaults.playbook_dir");
        let named = named.filter(|named| !is_same_directory(named, &top));
        [top].into_iter().chain(named).collect()
    }

    /// Loads the inventory. With no source it has no hosts, but those added later still get their variable files.
    pub fn inventory(
        &self,
        sources: &[String],
        thoroughness: Thoroughness,
        playbook_dir: Option<&Path>,
        problems: &mut Diagnostics,
    ) -> Inventory {
        let mut inventory = Inventory::new(self.keyring.clone(), self.hash_behaviour);
        let play_dirs = self.play_dirs(playbook_dir);
        if !sources.is_empty() || self.project_file().is_some() {
            problems.extend(self.config.unsupported());
            let setting = self.config.get("ANSIBLE_VARS_PLUGINS defaults.vars_plugins");
            let directories =
                setting.iter().flat_map(|it| it.text.split(':').map(|path| self.config.resolve(it, path)));
            problems.0.extend(directories.filter_map(|directory| vars_plugin_in(&directory)));
        }
        match self.config.source_rules() {
            Err(problem) => problems.push(problem),
            Ok(rules) => {
                let ansible = (thoroughness == Thoroughness::Whole).then(|| AnsibleInventory {
                    config_file: self.file(),
                    play_dir: play_dirs.last().map(PathBuf::as_path).or(playbook_dir),
                    passwords: &self.given_passwords,
                    has_extra_vars: !self.extra.is_empty(),
                    plugins_use_extra_vars: rules.plugins_use_extra_vars,
                });
                let when_incomplete = if thoroughness == Thoroughness::FilesToRead {
                    Severity::Warning
                } else {
                    Severity::Error
                };
                InventoryLoader { rules, keyring: &self.keyring, ansible, when_incomplete }.load(
                    &mut inventory,
                    sources,
                    problems,
                );
            }
        }
        play_dirs
            .iter()
            .for_each(|it| inventory.add_vars_directory(vars_directory(it, Beside::Play, problems)));
        inventory.finish();
        problems.0.extend(inventory.shared_names());
        let beside_sources = sources.iter().map(Path::new).filter(|it| it.exists());
        let beside_sources = beside_sources.filter_map(|it| if it.is_dir() { Some(it) } else { it.parent() });
        let read =
            Vec::from_iter(play_dirs.iter().map(PathBuf::as_path).chain(playbook_dir).chain(beside_sources));
        problems.0.extend(self.unread_vars(&inventory, &read));
        self.add_playbook_vars(&mut inventory, playbook_dir, problems);
        inventory
    }

    /// A warning for each directory that is not among `read`, may be that of Ansible's plays, and has variables for
    /// these hosts.
    fn unread_vars(&self, inventory: &Inventory, read: &[&Path]) -> Vec<Diagnostic> {
        let of_project = self.project_file().map(|file| play_directories(&file.with_file_name(".")));
        let mut unread =
            Vec::from_iter([PathBuf::from(".")].into_iter().chain(of_project.unwrap_or_default()));
        unread.retain(|directory| {
            let vars = || vars_directory(directory, Beside::Play, &mut Diagnostics::default());
            !read.iter().any(|other| is_same_directory(directory, other))
                && inventory.known_files(&vars()).next().is_some()
        });
        let help = match self.project_file() {
            Some(_) => "if your plays are there, name it as `playbook_dir` in ansible.cfg",
            None => {
                "if your plays are there, an ansible.cfg beside them, even an empty one, makes them count"
            }
        };
        let warning = |directory: &PathBuf| {
            let directory = printable(&directory.to_string_lossy());
            Diagnostic::warning(format!("{directory}/group_vars and {directory}/host_vars do not count"))
                .help(help)
        };
        unread.iter().map(warning).collect()
    }

    /// Gives the inventory the variable files beside a playbook, in place of those of any other playbook.
    pub fn add_playbook_vars(
        &self,
        inventory: &mut Inventory,
        directory: Option<&Path>,
        problems: &mut Diagnostics,
    ) {
        let is_new = |it: &&Path| !self.play_dirs(directory).iter().any(|plays| is_same_directory(plays, it));
        inventory.set_playbook_vars(
            directory.filter(is_new).map(|it| vars_directory(it, Beside::Playbook, problems)),
        );
        problems.extend(inventory.file_problems());
    }

    pub fn shared(&self, inventory: Option<Arc<Inventory>>, playbook_dir: Option<&Path>) -> Arc<SharedVars> {
        let directory =
            self.play_dirs(playbook_dir).pop().or(playbook_dir.map(PathBuf::from)).unwrap_or(".".into());
        let directory = Path::new(".").join(&directory).canonicalize().unwrap_or(directory);
        let mut implied =
            Vars::from([("playbook_dir".into(), Var::Literal(directory.to_string_lossy().into()).into())]);
        for name in ["ansible_user", "ansible_port", "ansible_connection"] {
            let default = self.defaults.iter().find(|default| default.variable == name);
            implied.extend(default.map(|default| (name.into(), Var::from_plain(&default.value.text).into())));
        }
        implied.entry("ansible_connection".into()).or_insert(Var::text("ssh").into());
        let (extra, keyring, hash_behaviour) =
            (self.extra.clone(), self.keyring.clone(), self.hash_behaviour);
        Arc::new(SharedVars { extra, implied, inventory, keyring, hash_behaviour, ..SharedVars::default() })
    }
}

/// The line that says which file is in use, and what turns host key checking off.
fn announcement(file: Option<&ConfigFile>, defaults: &[ConnectionDefault]) -> Option<String> {
    let is_in_force = |(at, it): &(usize, &ConnectionDefault)| {
        defaults[..*at].iter().all(|other| other.variable != it.variable)
    };
    let mut in_force = defaults.iter().enumerate().filter(is_in_force).map(|(_, default)| default);
    let off = in_force.find(|default| default.turns_host_key_checking_off()).map(|default| &default.value);
    Some(match (file.map(|file| file.path.display()), off) {
        (Some(file), None) => format!("Using {file}"),
        (Some(file), Some(off)) if off.origin.is_some() => {
            format!("Using {file}, which turns host key checking off")
        }
        (Some(file), Some(off)) => format!("Using {file}; {} turns host key checking off", off.name),
        (None, off) => format!("{} turns host key checking off", off?.name),
    })
}
