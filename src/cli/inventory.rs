//! `kerntune inventory`: shows the inventory as kerntune reads it.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::repository::{Repository, Thoroughness};
use super::selection::InventoryArgs;
use super::{CommandResult, Exit, print, show};
use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::inventory::{Secrets, SharedVars};

/// The arguments of `kerntune inventory`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    query: InventoryQuery,

    #[command(flatten)]
    selection: InventoryArgs,

    /// Also read the group_vars/ and host_vars/ of this directory, as for a playbook in it
    #[arg(long, value_name = "DIR")]
    playbook_dir: Option<PathBuf>,

    /// Print connection passwords and what vaults hold, instead of masking them
    #[arg(long)]
    show_secrets: bool,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct InventoryQuery {
    /// Print all groups, hosts and variables, as `ansible-inventory --list` does
    #[arg(long)]
    list: bool,

    /// Print one host's variables
    #[arg(long, value_name = "NAME")]
    host: Option<String>,

    /// Print the hosts that a pattern selects, one on each line
    #[arg(long, value_name = "PATTERN", num_args = 0..=1, default_missing_value = "all")]
    list_hosts: Option<String>,
}

pub fn run(args: Args) -> CommandResult {
    let shared = load(&args)?;
    let (inventory, extra) = (shared.inventory.clone().unwrap_or_default(), &shared.extra);
    let secrets = if args.show_secrets { Secrets::Show } else { Secrets::Mask };
    let select = |pattern: &str| args.selection.limit(&inventory, inventory.select(pattern)?);
    let text = if let Some(pattern) = &args.query.list_hosts {
        select(pattern)?.iter().map(|host| printable(host) + "\n").collect()
    } else if let Some(pattern) = &args.query.host {
        match &inventory.select(pattern)?[..] {
            host @ [_] => {
                format!("{:#}\n", Value::Object(inventory.listed_vars(host, extra, secrets)?.remove(0)))
            }
            hosts => {
                let (pattern, count) = (printable(pattern), hosts.len());
                return Err(Diagnostic::error(format!(
                    "--host takes one host, and `{pattern}` names {count}"
                ))
                .into());
            }
        }
    } else {
        format!("{:#}\n", inventory.listing(&select("all")?, extra, secrets)?)
    };
    print(&text)?;
    Ok(Exit::Success)
}

fn load(args: &Args) -> Result<Arc<SharedVars>, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    let repository = Repository::open(&args.selection.variables, None, &mut diagnostics)?;
    let (sources, directory) = (repository.sources(&args.selection).paths, args.playbook_dir.as_deref());
    if sources.is_empty() {
        let help = "use -i, ANSIBLE_INVENTORY, or `inventory` in ansible.cfg";
        return Err(Diagnostic::error("no inventory was given").help(help).into());
    }
    if let Some(directory) = directory.filter(|directory| !directory.is_dir()) {
        let directory = printable(&directory.to_string_lossy());
        diagnostics.push(Diagnostic::error(format!("--playbook-dir: {directory} is not a directory")));
    }
    let inventory = repository.inventory(&sources, Thoroughness::Whole, directory, &mut diagnostics);
    if diagnostics.has_errors() {
        return Err(diagnostics);
    }
    show(&diagnostics);
    Ok(repository.shared(Some(inventory.into()), directory))
}
