//! Which of a variable's definitions a host gets.

use std::collections::{BTreeMap, BTreeSet};

use super::{ALL, Host, Inventory, LOCALHOST, Vars};
use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::base::yaml::Var;

/// Where a directory of variables is. Those beside the playbook win over those beside an inventory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Beside {
    Inventory,
    Playbook,
}

/// One directory's `group_vars/` and `host_vars/`, by name. Kept whole, as hosts may be added later.
#[derive(Clone, Debug)]
pub struct VarsDirectory {
    pub beside: Beside,
    pub groups: BTreeMap<String, VarsFiles>,
    pub hosts: BTreeMap<String, VarsFiles>,
}

/// What one directory holds for one group or host.
#[derive(Clone, Debug, Default)]
pub struct VarsFiles {
    pub vars: Vars,
    pub encrypted: Vec<String>,
    /// Errors in these files. They are reported only if the group or host exists.
    pub problems: Vec<Diagnostic>,
}

impl Inventory {
    /// A host with its variables merged. As in Ansible, `localhost` always exists, in no group.
    pub fn host(&self, name: &str) -> Option<Host> {
        let groups = self.groups_by_precedence(name)?;
        let (group_files, host_files) = self.files_of(name, &groups);
        let implicit = Vars::from([("ansible_connection".into(), Var::Text("local".into()))]);
        let layers = std::iter::once(&self.groups[ALL].vars)
            .chain(groups.iter().map(|&group| &self.groups[group].vars))
            .chain(group_files.iter().map(|files| &files.vars))
            .chain([self.hosts.get(name).map_or(&implicit, |host| &host.vars)])
            .chain(host_files.iter().map(|files| &files.vars));
        let vars = layers.flatten().map(|(name, value)| (name.clone(), value.clone())).collect();
        let mut groups: Vec<String> = groups.iter().map(|&group| self.group_name(group).into()).collect();
        groups.sort();
        Some(Host { name: name.to_owned(), groups, vars })
    }

    /// Adds a directory of variables, which wins over those added before it.
    pub fn add_vars_directory(&mut self, directory: VarsDirectory) {
        self.directories.push(directory);
    }

    /// This inventory as another playbook sees it, which has `directory` beside it.
    pub fn for_playbook(&self, directory: Option<VarsDirectory>) -> Self {
        let mut inventory = self.clone();
        inventory.directories.retain(|directory| directory.beside != Beside::Playbook);
        inventory.directories.extend(directory);
        inventory
    }

    /// Remembers a source of variables that could not be read without a vault password.
    pub fn add_encrypted(&mut self, file: &str) {
        self.encrypted.push(file.to_owned());
    }

    /// What is wrong with the variable files of known groups and hosts. Ask again after `add_host`.
    pub fn file_problems(&self) -> Diagnostics {
        let mut problems = Diagnostics::default();
        let mut encrypted: BTreeSet<&String> = self.encrypted.iter().collect();
        for directory in &self.directories {
            let groups = directory.groups.iter().filter(|(name, _)| self.groups.contains_key(*name));
            let is_host = |name: &str| self.has_host(name) || LOCALHOST.contains(&name);
            for (_, files) in groups.chain(directory.hosts.iter().filter(|(name, _)| is_host(name))) {
                problems.0.extend(files.problems.iter().cloned());
                encrypted.extend(&files.encrypted);
            }
        }
        if let Some(first) = encrypted.first().map(|file| printable(file)) {
            let files = match encrypted.len() - 1 {
                0 => format!("{first} is"),
                more => format!("{first} and {more} more are"),
            };
            let message = format!("{files} encrypted by ansible-vault; the variables there are left out");
            let help = "if you need them, pass them in: -e @<(ansible-vault view FILE)";
            problems.push(Diagnostic::warning(message).help(help));
        }
        problems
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

    /// The variable files of a host's groups, and those of the host itself, each from the lowest precedence
    /// to the highest.
    fn files_of(&self, host: &str, groups: &[usize]) -> (Vec<&VarsFiles>, Vec<&VarsFiles>) {
        let mut files = vec![];
        for groups in [&[ALL], groups] {
            for beside in [Beside::Inventory, Beside::Playbook] {
                for directory in self.directories.iter().filter(|directory| directory.beside == beside) {
                    files.extend(groups.iter().filter_map(|&id| directory.groups.get(self.group_name(id))));
                }
            }
        }
        (files, self.directories.iter().filter_map(|directory| directory.hosts.get(host)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_that_is_added_later_gets_its_groups_variables_and_files() {
        let text = |text: &str| Var::Text(text.into());
        let files = |name: &str| VarsFiles {
            vars: [(name.to_owned(), text("file"))].into(),
            encrypted: vec![format!("{name}.vault")],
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
        assert_eq!(host.vars.into_values().collect::<Vec<_>>(), ["all", "prod", "file", "file"].map(text));
        assert!(inventory.file_problems().render().contains("c.vault and 1 more are encrypted"));
        assert!(inventory.file_problems().has_errors());
    }
}
