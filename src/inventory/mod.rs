//! Ansible's hosts, groups, patterns and variable precedence.

mod address;
pub mod config;
mod document;
mod extra;
mod ini;
mod listing;
mod literal;
mod pattern;
mod precedence;
mod shared;
mod source;
mod unopened;
mod vars;
mod vault;

use std::path::Path;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::base::diagnostic::{Diagnostic, is_invisible, printable};
use crate::base::yaml::Var;

pub use extra::parse_extra;
pub use listing::{Listing, Secrets};
pub use pattern::split_pattern;
pub use precedence::{Beside, VarsDirectory, VarsFile, VarsFiles};
pub use shared::{GroupMembers, SharedVars};
pub use source::{SourceFormat, parse_secret_vars, parse_vars};
pub use unopened::Unopened;
pub use vars::{HashBehaviour, Variable, Vars, is_connection_variable};
pub use vault::{Keyring, VaultError, VaultPassword, VaultPasswords, is_encrypted};

/// A host with its variables merged by Ansible's precedence. Templates in them are not yet rendered.
#[derive(Clone, Debug, Default)]
pub struct Host {
    pub name: String,
    /// Every group that it is in, directly or not, except `all`.
    pub groups: Vec<String>,
    pub vars: Vars,
    /// Its encrypted files that could not be read. While there is one, `vars` must not be used.
    pub unread: Vec<Arc<Unopened>>,
}

/// The hosts, groups and variables of all sources. Hosts and groups refer to each other by index, and keep
/// the order in which patterns list them.
#[derive(Clone)]
pub struct Inventory {
    hosts: IndexMap<String, HostEntry>,
    groups: IndexMap<String, InventoryGroup>,
    directories: Vec<VarsDirectory>,
    keyring: Arc<Keyring>,
    hash_behaviour: HashBehaviour,
    /// Whether the source that is being read came out of a vault.
    source_is_secret: bool,
    /// `inventory_file` and `inventory_dir`, for the hosts that are being read.
    source_vars: Vars,
    /// How many more names ranges may stand for.
    range_names_left: usize,
}

#[derive(Clone, Debug, Default)]
struct HostEntry {
    groups: Vec<usize>,
    vars: Vars,
}

#[derive(Clone, Debug, Default)]
struct InventoryGroup {
    hosts: IndexSet<usize>,
    children: IndexSet<usize>,
    parents: Vec<usize>,
    vars: Vars,
    priority: i128,
    /// The length of the longest path from `all` to this group.
    depth: usize,
}

const ALL: usize = 0;
const UNGROUPED: usize = 1;
const LOCALHOST: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

impl Default for Inventory {
    fn default() -> Self {
        Self::new(Arc::default(), HashBehaviour::default())
    }
}

impl Inventory {
    pub fn new(keyring: Arc<Keyring>, hash_behaviour: HashBehaviour) -> Self {
        let mut inventory = Self {
            hosts: IndexMap::new(),
            groups: IndexMap::new(),
            directories: vec![],
            keyring,
            hash_behaviour,
            source_is_secret: false,
            source_vars: Vars::new(),
            range_names_left: address::MOST_HOSTS_IN_ALL,
        };
        inventory.group_id("all");
        inventory.add_group("ungrouped");
        inventory
    }

    /// Adds a host that is known from elsewhere (a snapshot, `--local`), or adds to one that is there.
    pub fn add_host(&mut self, name: &str, groups: &[String]) {
        let host = self.host_id(name);
        let inherited = self.with_ancestors(self.direct_groups(host));
        for name in groups {
            self.add_group(name);
            let group = self.group_id(name);
            if group != ALL && !inherited.contains(&group) {
                self.join(group, host);
            }
        }
        if self.is_ungrouped(host) {
            self.join(UNGROUPED, host);
        }
    }

    /// Makes a group known, even if it stays empty.
    pub fn add_group(&mut self, name: &str) {
        if !self.groups.contains_key(name) {
            let group = self.group_id(name);
            self.link(ALL, group);
        }
    }

    pub fn group_names(&self) -> Vec<String> {
        self.groups.keys().cloned().collect()
    }

    /// Whether a source or `add_host` named this host. The implicit localhost does not count.
    pub fn has_host(&self, name: &str) -> bool {
        self.hosts.contains_key(name)
    }

    /// A warning for each name that both a host and a group have.
    pub fn shared_names(&self) -> impl Iterator<Item = Diagnostic> {
        self.groups.keys().filter(|name| self.has_host(name)).map(|name| {
            Diagnostic::warning(format!("a group and a host are both named `{}`", printable(name)))
                .help("as in Ansible, the name alone selects the host, and after `!` or `&` the group")
        })
    }

    /// Sets `inventory_file` and `inventory_dir` for the hosts that are read next.
    pub fn begin_source(&mut self, file: Option<&Path>, directory: Option<&Path>) {
        let variable = |(name, path): (&str, Option<&Path>)| {
            Some((name.to_owned(), Var::Literal(path?.to_string_lossy().into()).into()))
        };
        self.source_vars = [("inventory_file", file), ("inventory_dir", directory)]
            .into_iter()
            .filter_map(variable)
            .collect();
    }

    /// Called after the last source: gives every group and host a place under `all`.
    pub fn finish(&mut self) {
        self.source_vars.clear();
        for group in UNGROUPED..self.groups.len() {
            if self.groups[group].parents.is_empty() {
                self.link(ALL, group);
            }
        }
        for host in 0..self.hosts.len() {
            if self.is_ungrouped(host) {
                self.join(UNGROUPED, host);
            }
        }
        let mut waiting: Vec<usize> = self.groups.values().map(|group| group.parents.len()).collect();
        let mut ready = vec![ALL];
        while let Some(parent) = ready.pop() {
            for child in self.groups[parent].children.clone() {
                self.groups[child].depth = self.groups[child].depth.max(self.groups[parent].depth + 1);
                waiting[child] -= 1;
                if waiting[child] == 0 {
                    ready.push(child);
                }
            }
        }
    }

    fn group_id(&mut self, name: &str) -> usize {
        self.groups.get_index_of(name).unwrap_or_else(|| {
            let group = InventoryGroup {
                priority: 1,
                depth: usize::from(name != "all"),
                ..InventoryGroup::default()
            };
            self.groups.insert_full(name.to_owned(), group).0
        })
    }

    fn host_id(&mut self, name: &str) -> usize {
        self.hosts.get_index_of(name).unwrap_or_else(|| {
            let host = HostEntry { groups: vec![], vars: self.source_vars.clone() };
            self.hosts.insert_full(name.to_owned(), host).0
        })
    }

    fn group_name(&self, group: usize) -> &str {
        self.groups.get_index(group).map_or("", |(name, _)| name)
    }

    fn host_name(&self, host: usize) -> &str {
        self.hosts.get_index(host).map_or("", |(name, _)| name)
    }

    /// Adds a host to a group. As in Ansible, a port counts only where the host is first named.
    fn declare_host(&mut self, group: usize, name: &str, port: Option<u16>) -> Result<usize, Diagnostic> {
        if name.is_empty()
            || name.starts_with('-')
            || name.contains(|c: char| c.is_control() || is_invisible(c))
        {
            return Err(Diagnostic::error(format!("`{}` cannot be a host's name", printable(name))));
        }
        let is_new = !self.has_host(name);
        let host = self.host_id(name);
        if let Some(port) = port.filter(|_| is_new) {
            let port = Var::Integer { value: port.into(), spelling: port.to_string().into() };
            self.hosts[host].vars.insert("ansible_port".into(), port.into());
        }
        self.join(group, host);
        Ok(host)
    }

    /// Declares the hosts that `web[01:20]:2222` stands for.
    fn declare_hosts(&mut self, group: usize, written: &str, vars: &Vars) -> Result<(), Diagnostic> {
        let (name, port) = address::split_port(written)?;
        for name in address::expand(name, &mut self.range_names_left)? {
            let host = self.declare_host(group, &name, port)?;
            self.set_host_vars(host, vars.clone());
        }
        Ok(())
    }

    fn of_source(&self, mut vars: Vars) -> Vars {
        vars.values_mut()
            .filter(|_| self.source_is_secret)
            .for_each(|variable| *variable = variable.concealed());
        vars
    }

    fn set_host_vars(&mut self, host: usize, vars: Vars) {
        let vars = self.of_source(vars);
        self.hash_behaviour.add(&mut self.hosts[host].vars, vars);
    }

    fn set_group_var(&mut self, group: usize, name: &str, variable: Variable) -> Result<(), Diagnostic> {
        if name != "ansible_group_priority" {
            let vars = self.of_source([(name.to_owned(), variable)].into());
            self.hash_behaviour.add(&mut self.groups[group].vars, vars);
            return Ok(());
        }
        let priority = match variable.value {
            Var::Integer { value, .. } => Some(value),
            Var::Float { value, .. } => Some(value as i128),
            Var::Text(text) | Var::Literal(text) => text.trim().parse().ok(),
            _ => None,
        };
        self.groups[group].priority =
            priority.ok_or_else(|| Diagnostic::error("ansible_group_priority must be a whole number"))?;
        Ok(())
    }

    fn join(&mut self, group: usize, host: usize) {
        if self.groups[group].hosts.insert(host) {
            self.hosts[host].groups.push(group);
        }
    }

    fn link(&mut self, parent: usize, child: usize) {
        if self.groups[parent].children.insert(child) {
            self.groups[child].parents.push(parent);
        }
    }

    fn add_child(&mut self, parent: usize, child: usize) -> Result<(), Diagnostic> {
        let may_loop = !self.groups[child].children.is_empty() || parent == child;
        if may_loop && (child == ALL || self.with_ancestors([parent]).contains(&child)) {
            let (parent, child) = (printable(self.group_name(parent)), printable(self.group_name(child)));
            return Err(Diagnostic::error(format!(
                "groups form a loop: `{child}` cannot be a child of `{parent}`, which it contains"
            )));
        }
        self.link(parent, child);
        Ok(())
    }

    fn is_ungrouped(&self, host: usize) -> bool {
        self.hosts[host].groups.iter().all(|&group| group == ALL || group == UNGROUPED)
    }

    /// The groups that list a host. `ungrouped` counts only while the host is in no other group.
    fn direct_groups(&self, host: usize) -> impl Iterator<Item = usize> {
        let ungrouped = self.is_ungrouped(host);
        self.hosts[host].groups.iter().copied().filter(move |&group| group != UNGROUPED || ungrouped)
    }

    fn direct_hosts(&self, group: usize) -> impl Iterator<Item = usize> {
        let hosts = self.groups[group].hosts.iter().copied();
        hosts.filter(move |&host| group != UNGROUPED || self.is_ungrouped(host))
    }

    fn with_ancestors(&self, groups: impl IntoIterator<Item = usize>) -> IndexSet<usize> {
        breadth_first(groups, |group| self.groups[group].parents.iter().copied())
    }

    /// A group's own hosts, then its children's, then its grandchildren's.
    fn members(&self, group: usize) -> IndexSet<usize> {
        let family = breadth_first([group], |group| self.groups[group].children.iter().copied());
        family.into_iter().flat_map(|group| self.direct_hosts(group)).collect()
    }
}

fn breadth_first<Next: Iterator<Item = usize>>(
    start: impl IntoIterator<Item = usize>,
    next: impl Fn(usize) -> Next,
) -> IndexSet<usize> {
    let mut found: IndexSet<usize> = start.into_iter().collect();
    let mut visited = 0;
    while let Some(&group) = found.get_index(visited) {
        found.extend(next(group));
        visited += 1;
    }
    found
}
