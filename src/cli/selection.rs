//! The flags that choose hosts and give them variables, as Ansible's do.

use std::collections::HashSet;
use std::path::Path;

use super::passwords::VaultArgs;
use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::base::home::expand_home;
use crate::cli::files::read_text;
use crate::inventory::{
    HashBehaviour, Inventory, Keyring, Vars, is_encrypted, parse_extra, parse_secret_vars, parse_vars,
    split_pattern,
};

/// The flags that name an inventory, narrow it and add variables.
#[derive(clap::Args, Clone, Default)]
pub struct InventoryArgs {
    /// An inventory file, directory or script, or hosts with commas (`a,b,`) [default: $ANSIBLE_INVENTORY, or
    /// that of ansible.cfg]
    #[arg(short, long, value_name = "SOURCE", alias = "inventory-file")]
    pub inventory: Vec<String>,

    /// Only hosts that match this pattern too; `@FILE` has one term on each line
    #[arg(short, long, value_name = "PATTERN")]
    pub limit: Option<String>,

    #[command(flatten)]
    pub variables: VariableArgs,
}

/// The flags that add variables, and open encrypted ones.
#[derive(clap::Args, Clone, Default)]
pub struct VariableArgs {
    /// Variables that override all others: `name=value ...`, a YAML or JSON mapping, or `@FILE`
    #[arg(short, long, value_name = "VARS")]
    extra_vars: Vec<String>,

    #[command(flatten)]
    pub vault: VaultArgs,
}

impl VariableArgs {
    /// The variables of every `-e`; later ones win. Call it once: a file may be a pipe.
    pub fn extra(
        &self,
        keyring: &Keyring,
        hash_behaviour: HashBehaviour,
        problems: &mut Diagnostics,
    ) -> Vars {
        let parse = |(index, text): (usize, &String)| match text.strip_prefix('@') {
            Some(file) => vars_file(&expand_home(file), keyring),
            None => parse_extra(text).map_err(|reason| {
                let help = "write name=value, a mapping such as '{name: value}', or @FILE";
                Diagnostic::error(format!("cannot read -e number {}: {reason}", index + 1)).help(help).into()
            }),
        };
        let parsed = self.extra_vars.iter().enumerate().map(parse);
        hash_behaviour.fold(parsed.filter_map(|vars| vars.map_err(|errors| problems.extend(errors)).ok()))
    }
}

impl InventoryArgs {
    /// Whether the user named an inventory, with the flag or in the environment.
    pub fn has_sources(&self) -> bool {
        !self.inventory.is_empty()
            || std::env::var("ANSIBLE_INVENTORY").is_ok_and(|paths| !paths.trim().is_empty())
    }

    /// Those of `hosts` that `--limit` lets through, in the same order.
    pub fn limit(&self, inventory: &Inventory, mut hosts: Vec<String>) -> Result<Vec<String>, Diagnostics> {
        let Some(pattern) = &self.limit else { return Ok(hosts) };
        let mut terms = vec![];
        for term in split_pattern(pattern) {
            match term.strip_prefix('@') {
                Some(file) => {
                    let text = read_text(Path::new(&expand_home(file)))?;
                    let lines = text.lines().map(str::trim);
                    terms.extend(
                        lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from),
                    );
                }
                None => terms.push(term.to_owned()),
            }
        }
        let terms: Vec<&str> = terms.iter().map(String::as_str).collect();
        let allowed = inventory.select_terms(&terms).map_err(|mut problems| {
            problems.0.iter_mut().for_each(|problem| problem.message.insert_str(0, "--limit: "));
            problems
        })?;
        let allowed: HashSet<String> = allowed.into_iter().collect();
        hosts.retain(|host| allowed.contains(host));
        Ok(hosts)
    }
}

fn vars_file(file: &str, keyring: &Keyring) -> Result<Vars, Diagnostics> {
    let text = read_text(Path::new(file))?;
    if !is_encrypted(&text) {
        return parse_vars(file, &text);
    }
    parse_secret_vars(file, &keyring.open(&text.into()).map_err(|why| why.about(&printable(file)))?)
}
