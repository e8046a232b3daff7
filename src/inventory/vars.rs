//! Variables with their places, and what happens when one is defined twice.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::diagnostic::Origin;
use crate::base::yaml::Var;

/// Variables by their names.
pub type Vars = BTreeMap<String, Variable>;

/// A variable's value, and the line that defines it if it comes from a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub value: Var,
    pub origin: Option<Arc<Origin>>,
}

impl Variable {
    pub fn at(value: Var, origin: &Origin) -> Self {
        Self { value, origin: Some(origin.clone().into()) }
    }

    /// The same variable, marked as having come out of a vault.
    pub fn concealed(&self) -> Self {
        Self {
            value: self.value.concealed(),
            origin: self.origin.as_ref().map(|it| it.without_text().into()),
        }
    }
}

impl From<Var> for Variable {
    fn from(value: Var) -> Self {
        Self { value, origin: None }
    }
}

/// Ansible's `hash_behaviour`: what a later mapping does to an earlier one of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HashBehaviour {
    #[default]
    Replace,
    Merge,
}

impl HashBehaviour {
    pub fn add(self, vars: &mut Vars, later: Vars) {
        if vars.is_empty() {
            return *vars = later;
        }
        for (name, variable) in later {
            let variable = match vars.get(&name) {
                Some(earlier) => self.combine(earlier, variable),
                None => variable,
            };
            vars.insert(name, variable);
        }
    }

    /// Combines layers of variables, given from the lowest precedence to the highest.
    pub fn fold(self, layers: impl IntoIterator<Item = Vars>) -> Vars {
        let mut vars = Vars::new();
        layers.into_iter().for_each(|layer| self.add(&mut vars, layer));
        vars
    }

    pub fn combine(self, earlier: &Variable, later: Variable) -> Variable {
        match self {
            Self::Replace => later,
            Self::Merge => Variable { value: merged(&earlier.value, &later.value), ..later },
        }
    }
}

fn merged(earlier: &Var, later: &Var) -> Var {
    let (Var::Map(earlier), Var::Map(later)) = (earlier, later) else { return later.clone() };
    let mut entries = (**earlier).clone();
    for (key, value) in later.iter() {
        entries.insert(key.clone(), earlier.get(key).map_or_else(|| value.clone(), |old| merged(old, value)));
    }
    Var::Map(Arc::new(entries))
}

/// Whether a variable says how Ansible reaches a host, as opposed to being a fact that it gathers.
pub fn is_connection_variable(name: &str) -> bool {
    const NAMES: &str = "ansible_connection ansible_host ansible_port ansible_user ansible_password ansible_timeout \
        ansible_host_key_checking ansible_private_key* ansible_ssh_* ansible_paramiko_* ansible_become ansible_become_* \
        ansible_sudo_* ansible_su_* ansible_doas_*";
    crate::base::glob::matches_any(NAMES, name) && !name.ends_with("_public") && !name.ends_with("_keytype")
}
