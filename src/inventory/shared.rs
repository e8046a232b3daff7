//! What templates see on every host, besides the host's own variables.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use indexmap::{IndexMap, IndexSet};

use super::{HashBehaviour, Host, Inventory, Keyring, Variable, Vars};

/// Gives a variable of a host, by the names of both, from an inventory that another program holds.
pub type AskHostVariable = Box<dyn Fn(&str, &str) -> Result<Option<Variable>, String> + Send + Sync>;

/// Each group's hosts, in order.
pub type GroupMembers = IndexMap<String, Arc<IndexSet<String>>>;

/// The variables that do not depend on the host, and what `groups` and `hostvars` are read from.
#[derive(Default)]
pub struct SharedVars {
    /// From `-e`: these override all others.
    pub extra: Vars,
    /// What Ansible would define by itself, such as `playbook_dir`. All others override these.
    pub implied: Vars,
    /// `None` where a command is given no hosts.
    pub inventory: Option<Arc<Inventory>>,
    /// Takes the inventory's place for `hostvars`.
    pub ask_host_variable: Option<AskHostVariable>,
    pub hash_behaviour: HashBehaviour,
    pub keyring: Arc<Keyring>,
    pub cache: InventoryCache,
}

/// The parts of an inventory that templates have asked for. Every host may ask for the same ones.
#[derive(Default)]
pub struct InventoryCache {
    groups: OnceLock<Arc<GroupMembers>>,
    hosts: Mutex<HashMap<String, Option<Arc<Host>>>>,
}

impl SharedVars {
    pub fn groups(&self) -> Option<&Arc<GroupMembers>> {
        let inventory = self.inventory.as_ref()?;
        let members = |(id, name): (usize, &String)| {
            (name.clone(), Arc::new(inventory.member_names(id).map(String::from).collect()))
        };
        Some(
            self.cache
                .groups
                .get_or_init(|| Arc::new(inventory.groups.keys().enumerate().map(members).collect())),
        )
    }

    pub fn host(&self, name: &str) -> Option<Arc<Host>> {
        let mut hosts = self.cache.hosts.lock().unwrap_or_else(PoisonError::into_inner);
        hosts.entry(name.into()).or_insert_with(|| self.inventory.as_ref()?.host(name).map(Arc::new)).clone()
    }
}
