//! Which of a variable's definitions a host gets.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::{ALL, Host, Inventory, Keyring, LOCALHOST, Unopened, Vars, parse_secret_vars};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::yaml::Var;

/// For so few hosts, threads would cost more than they save.
const FEW_HOSTS: usize = 32;

/// Where a directory of variables is, from the lowest precedence to the highest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Beside {
    Inventory,
    /// In the directory of Ansible's plays.
    Play,
    Playbook,
}

/// One directory's `group_vars/` and `host_vars/`, by name. Kept whole, as hosts may be added later.
#[derive(Clone)]
pub struct VarsDirectory {
    pub beside: Beside,
    pub groups: BTreeMap<String, VarsFiles>,
    pub hosts: BTreeMap<String, VarsFiles>,
}

/// What one directory holds for one group or host.
#[derive(Clone, Default)]
pub struct VarsFiles {
    pub files: Vec<Arc<VarsFile>>,
    /// Errors in these files. They are reported only if the group or host exists.
    pub problems: Vec<Diagnostic>,
}

/// A file of variables. An encrypted one is opened only when a host needs it.
pub enum VarsFile {
    Plain(Vars),
    Encrypted { name: String, text: Arc<str>, opened: OnceLock<Result<Vars, Arc<Unopened>>> },
}

impl VarsFile {
    fn vars(&self, keyring: &Keyring) -> Result<&Vars, &Arc<Unopened>> {
        let (name, text, opened) = match self {
            Self::Plain(vars) => return Ok(vars),
            Self::Encrypted { name, text, opened } => (name, text, opened),
        };
        let open = || {
            let text = keyring.open(text).map_err(|why| Unopened::Shut { name: name.clone(), why })?;
            parse_secret_vars(name, &text).map_err(|errors| Unopened::Invalid(errors.0))
        };
        opened.get_or_init(|| open().map_err(Arc::new)).as_ref()
    }
}

impl Inventory {
    /// A host with its variables merged. As in Ansible, `localhost` always exists, in no group.
    pub fn host(&self, name: &str) -> Option<Host> {
        let groups = self.groups_by_precedence(name)?;
        let implicit = || Vars::from([("ansible_connection".into(), Var::text("local").into())]);
        let mut unread = vec![];
        // Ansible combines each of these stages by itself first, which matters where mappings are merged.
        let mut stages = vec![
            self.groups[ALL].vars.clone(),
            self.hash_behaviour.fold(groups.iter().map(|&group| self.groups[group].vars.clone())),
        ];
        for groups in [&[ALL], &groups[..]] {
            stages.extend(self.file_stages(&mut unread, |directory| {
                groups.iter().filter_map(|&id| directory.groups.get(self.group_name(id))).collect()
            }));
        }
        stages.push(self.hosts.get(name).map_or_else(implicit, |host| host.vars.clone()));
        stages.extend(self.file_stages(&mut unread, |directory| Vec::from_iter(directory.hosts.get(name))));
        let mut groups: Vec<String> = groups.iter().map(|&group| self.group_name(group).into()).collect();
        groups.sort();
        Some(Host { name: name.to_owned(), groups, vars: self.hash_behaviour.fold(stages), unread })
    }

    /// Does `work` with each of these hosts, on all cores: opening an encrypted file takes milliseconds.
    pub fn map_hosts<T: Send>(
        &self,
        names: &[String],
        work: impl Fn(&str, Option<Host>) -> T + Sync,
    ) -> Vec<T> {
        let one = |name: &String| work(name, self.host(name));
        let pool = (names.len() > FEW_HOSTS).then(|| rayon::ThreadPoolBuilder::new().build().ok()).flatten();
        pool.map_or_else(
            || names.iter().map(one).collect(),
            |pool| pool.install(|| names.par_iter().map(one).collect()),
        )
    }

    /// The variables of the files that `pick` takes: those beside the inventory, and then the others.
    fn file_stages<'a>(
        &'a self,
        unread: &mut Vec<Arc<Unopened>>,
        pick: impl Fn(&'a VarsDirectory) -> Vec<&'a VarsFiles>,
    ) -> [Vars; 2] {
        let mut of_directory = |directory| {
            let files = pick(directory).into_iter().flat_map(|files| &files.files);
            let opened =
                files.filter_map(|file| file.vars(&self.keyring).map_err(|it| unread.push(it.clone())).ok());
            self.hash_behaviour.fold(opened.cloned())
        };
        [true, false].map(|is_of_inventory| {
            let directories =
                self.directories.iter().filter(|it| (it.beside == Beside::Inventory) == is_of_inventory);
            self.hash_behaviour.fold(directories.map(&mut of_directory))
        })
    }

    /// Adds a directory of variables, which wins over those added before it.
    pub fn add_vars_directory(&mut self, directory: VarsDirectory) {
        self.directories.push(directory);
    }

    /// Replaces the directory that is beside the playbook.
    pub fn set_playbook_vars(&mut self, directory: Option<VarsDirectory>) {
        self.directories.retain(|directory| directory.beside != Beside::Playbook);
        self.directories.extend(directory);
    }

    /// What is wrong with the variable files of known groups and hosts. Ask again after `add_host`.
    pub fn file_problems(&self) -> Diagnostics {
        let files = self.directories.iter().flat_map(|directory| self.known_files(directory));
        Diagnostics(files.flat_map(|files| files.problems.iter().cloned()).collect())
    }

    /// The files in `directory` that are for a group or a host of this inventory.
    pub fn known_files<'a>(&'a self, directory: &'a VarsDirectory) -> impl Iterator<Item = &'a VarsFiles> {
        let groups = directory.groups.iter().filter(|(name, _)| self.groups.contains_key(*name));
        let hosts =
            directory.hosts.iter().filter(|(name, _)| self.has_host(name) || LOCALHOST.contains(&&***name));
        groups.chain(hosts).map(|(_, files)| files)
    }

    /// A host's groups apart from `all`, from the lowest precedence to the highest.
    fn groups_by_precedence(&self, name: &str) -> Option<Vec<usize>> {
        let Some(host) = self.hosts.get_index_of(name) else {
            return LOCALHOST.contains(&name).then(Vec::new);
        };
        let mut groups: Vec<usize> = self.with_ancestors(self.direct_groups(host)).into_iter().collect();
        groups.retain(|&group| group != ALL);
        groups.sort_by_key(|&id| (self.groups[id].depth, self.groups[id].priority, self.group_name(id)));
        Some(groups)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_that_is_added_later_gets_its_groups_variables_and_files() {
        let files = |name: &str| VarsFiles {
            files: vec![VarsFile::Plain([(name.to_owned(), Var::text("file").into())].into()).into()],
            problems: vec![Diagnostic::error("broken")],
        };
        let mut inventory = Inventory::default();
        let ini = "[all:vars]\na=all\nb=all\n[web]\n[prod:children]\nweb\n[prod:vars]\nb=prod";
        inventory.read_file("hosts", ini, &mut Diagnostics::default());
        inventory.add_vars_directory(VarsDirectory {
            beside: Beside::Playbook,
            groups: [("new".into(), files("c"))].into(),
            hosts: [("late".into(), files("d"))].into(),
        });
        inventory.finish();
        assert!(inventory.file_problems().0.is_empty());

        inventory.add_host("late", &[]);
        assert_eq!(inventory.select("ungrouped").unwrap(), ["late"]);
        inventory.add_host("late", &["web".into(), "new".into()]);
        assert!(inventory.select("ungrouped").unwrap().is_empty());
        assert_eq!(inventory.select("all:&prod").unwrap(), ["late"]);
        let host = inventory.host("late").unwrap();
        assert_eq!(host.groups, ["new", "prod", "web"]);
        let values = Vec::from_iter(host.vars.into_values().map(|variable| variable.value));
        assert_eq!(values, ["all", "prod", "file", "file"].map(Var::text));
        assert!(inventory.file_problems().has_errors());
    }
}
