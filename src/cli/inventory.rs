//! `kerntune inventory`: shows the inventory as kerntune reads it.

use std::path::PathBuf;

use serde_json::Value;

use super::selection::InventoryArgs;
use super::{CommandResult, Exit, print, show};
use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::inventory::{Inventory, Secrets, Vars};

/// The arguments of `kerntune inventory`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    query: InventoryQuery,

    #[command(flatten)]
    selection: InventoryArgs,

    /// Also read the group_vars/ and host_vars/ of this directory, as for a playbook in it
    #[arg(long, value_name = "DIR", default_value = ".")]
    playbook_dir: PathBuf,

    /// Print connection passwords instead of masking them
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
    let (inventory, extra) = load(&args)?;
    let secrets = if args.show_secrets { Secrets::Show } else { Secrets::Mask };
    let select = |pattern: &str| args.selection.limit(&inventory, inventory.select(pattern)?);
    let text = if let Some(pattern) = &args.query.list_hosts {
        select(pattern)?.iter().map(|host| printable(host) + "\n").collect()
    } else if let Some(pattern) = &args.query.host {
        match &inventory.select(pattern)?[..] {
            [host] => format!("{:#}\n", Value::Object(inventory.listed_vars(host, &extra, secrets))),
            hosts => {
                let (pattern, count) = (printable(pattern), hosts.len());
                return Err(Diagnostic::error(format!(
                    "--host takes one host, and `{pattern}` names {count}"
                ))
                .into());
            }
        }
    } else {
        format!("{:#}\n", inventory.listing(&select("all")?, &extra, secrets))
    };
    print(&text)?;
    Ok(Exit::Success)
}

fn load(args: &Args) -> Result<(Inventory, Vars), Diagnostics> {
    if !args.selection.has_sources() {
        return Err(Diagnostic::error("no inventory was given")
            .help("use -i, or set ANSIBLE_INVENTORY")
            .into());
    }
    let mut diagnostics = Diagnostics::default();
    if !args.playbook_dir.is_dir() {
        let directory = printable(&args.playbook_dir.to_string_lossy());
        diagnostics.push(Diagnostic::error(format!("--playbook-dir: {directory} is not a directory")));
    }
    let directory = args.playbook_dir.strip_prefix(".").unwrap_or(&args.playbook_dir);
    let inventory = args.selection.load(Some(directory), &mut diagnostics);
    let extra = args.selection.extra().unwrap_or_else(|errors| {
        diagnostics.0.extend(errors.0);
        Vars::new()
    });
    if diagnostics.has_errors() {
        return Err(diagnostics);
    }
    show(&diagnostics);
    Ok((inventory, extra))
}
