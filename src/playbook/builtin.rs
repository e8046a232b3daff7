//! The playbooks that are compiled in.

use crate::base::diagnostic::{Diagnostic, closest};

pub const PREFIX: &str = "builtin:";

/// A playbook that is compiled into kerntune.
pub struct Builtin {
    pub name: &'static str,
    /// Relative to playbooks/.
    pub path: &'static str,
    pub text: &'static str,
}

/// The built-in playbooks, sorted by name.
pub fn builtins() -> &'static [Builtin] {
    include!(concat!(env!("OUT_DIR"), "/builtins.rs"))
}

pub fn find(name: &str) -> Result<&'static Builtin, Diagnostic> {
    builtins().iter().find(|builtin| builtin.name == name).ok_or_else(|| {
        let names: Vec<_> = builtins().iter().map(|builtin| builtin.name).collect();
        let help = match closest(name, names.iter().copied()) {
            Some(close) => format!("did you mean `{PREFIX}{close}`?"),
            None => format!("the built-in playbooks are: {}", names.join(", ")),
        };
        Diagnostic::error(format!("there is no built-in playbook `{name}`")).help(help)
    })
}
