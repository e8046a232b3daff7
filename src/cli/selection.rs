//! The flags that choose hosts and give them variables, as Ansible's do.

use std::collections::HashSet;
use std::path::Path;

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::cli::files::inventory::load;
use crate::cli::files::read_text;
use crate::inventory::{Inventory, Vars, is_encrypted, parse_extra, parse_vars, split_pattern};

/// The flags that name an inventory, narrow it and add variables.
#[derive(clap::Args, Clone, Default)]
pub struct InventoryArgs {
    /// An inventory file, directory or script, or hosts with commas (`a,b,`) [default: $ANSIBLE_INVENTORY]
    #[arg(short, long, value_name = "SOURCE", alias = "inventory-file")]
    pub inventory: Vec<String>,

    /// Only hosts that match this pattern too; `@FILE` has one term on each line
    #[arg(short, long, value_name = "PATTERN")]
    pub limit: Option<String>,

    /// Variables that override all others: `name=value ...`, a YAML or JSON mapping, or `@FILE`
    #[arg(short, long, value_name = "VARS")]
    pub extra_vars: Vec<String>,
}

impl InventoryArgs {
    pub fn sources(&self) -> Vec<String> {
        if !self.inventory.is_empty() {
            return self.inventory.clone();
        }
        let paths = std::env::var("ANSIBLE_INVENTORY").unwrap_or_default();
        paths.split(',').map(str::trim).filter(|path| !path.is_empty()).map(expand_home).collect()
    }

    pub fn has_sources(&self) -> bool {
        !self.sources().is_empty()
    }

    /// Loads the inventory. With no source it has no hosts, but those added later still get the playbook's
    /// variable files.
    pub fn load(&self, playbook_dir: Option<&Path>, diagnostics: &mut Diagnostics) -> Inventory {
        let mut inventory = load(&self.sources(), playbook_dir, diagnostics);
        for file in self.extra_vars.iter().filter_map(|text| text.strip_prefix('@')).map(expand_home) {
            // Look only into regular files. A pipe can be read only once, and `extra` must read it.
            let path = Path::new(&file);
            if path.is_file() && read_text(path).is_ok_and(|text| is_encrypted(&text)) {
                inventory.add_encrypted(&file);
            }
        }
        diagnostics.0.extend(inventory.file_problems().0);
        inventory
    }

    /// The variables of every `-e`; later ones win. Call it once: a file may be a pipe.
    pub fn extra(&self) -> Result<Vars, Diagnostics> {
        let mut vars = Vars::new();
        let mut problems = Diagnostics::default();
        for (index, text) in self.extra_vars.iter().enumerate() {
            let parsed = match text.strip_prefix('@') {
                Some(file) => vars_file(&expand_home(file)),
                None => parse_extra(text).map_err(|reason| {
                    let help = "write name=value, a mapping such as '{name: value}', or @FILE";
                    Diagnostic::error(format!("cannot read -e number {}: {reason}", index + 1))
                        .help(help)
                        .into()
                }),
            };
            match parsed {
                Ok(more) => vars.extend(more),
                Err(errors) => problems.0.extend(errors.0),
            }
        }
        if problems.has_errors() { Err(problems) } else { Ok(vars) }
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

fn vars_file(file: &str) -> Result<Vars, Diagnostics> {
    let text = read_text(Path::new(file))?;
    if is_encrypted(&text) { Ok(Vars::new()) } else { parse_vars(file, &text) }
}

/// Expands a leading `~/`, which a shell leaves alone after `@` and in a variable's list of paths.
fn expand_home(path: &str) -> String {
    match (path.strip_prefix("~/"), std::env::var("HOME")) {
        (Some(rest), Ok(home)) => format!("{home}/{rest}"),
        _ => path.to_owned(),
    }
}
