//! `kerntune capture`: prints a playbook of a host's tuning.

use super::hosts::HostArgs;
use super::{CommandResult, Exit, diff, print, show};
use crate::analysis::diff::capture::{Captured, capture, capture_all};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::report::style::View;
use crate::report::{count, names};

/// The arguments of `kerntune capture`.
#[derive(clap::Args)]
pub struct Args {
    /// A host, or a snapshot file
    host: String,

    /// Only what would make this other host, or snapshot file, like it
    #[arg(long, value_name = "HOST")]
    against: Option<String>,

    /// Also write the values that are known to be the kernel's defaults
    #[arg(long, conflicts_with = "against")]
    all: bool,

    #[command(flatten)]
    hosts: HostArgs,
}

pub fn run(args: Args) -> CommandResult {
    let names: Vec<_> = [&args.host].into_iter().chain(&args.against).collect();
    let (site, machines) = diff::open(args.hosts, &names)?;
    let snapshots = match diff::read(&site, &machines) {
        Ok(snapshots) => snapshots,
        Err(exit) => return Ok(exit),
    };
    let name = playbook_name(&machines[0].host.name);
    let captured = match args.all {
        true => capture_all(&name, &snapshots[0])?,
        false => capture(&name, &snapshots[0], snapshots.get(1))?,
    };
    show(&warnings(&captured, site.view()));
    if captured.defaults > 0 {
        let left_out = count(captured.defaults, "setting");
        print(&format!(
            "# Left out as the kernel's defaults: {left_out}. `capture --all` writes them too.\n"
        ))?;
    }
    print(&captured.playbook)?;
    Ok(Exit::Success)
}

/// Where the playbook falls short of the host.
pub fn warnings(captured: &Captured, view: View) -> Diagnostics {
    let listed = |settings: &[String]| names::first_few(settings, view.most(5));
    let mut messages =
        Vec::from_iter(captured.left_out.iter().map(|(why, all)| format!("left out {}: {why}", listed(all))));
    if !captured.approximate.is_empty() {
        messages
            .push(format!("wrote the nearest that a playbook can set for {}", listed(&captured.approximate)));
    }
    // A long message is cut short, and any of these may be the one that was tuned.
    for some in captured.sized_by_memory.chunks(8) {
        messages.push(format!("left out as sized by memory, even if set by hand: {}", some.join(", ")));
    }
    messages.extend(
        captured.why_no_defaults.iter().map(|why| format!("most of this kernel's defaults are kept: {why}")),
    );
    Diagnostics(messages.into_iter().map(Diagnostic::warning).collect())
}

/// A valid playbook name made from a host's name.
pub fn playbook_name(host: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' };
    let name: String = "like-".chars().chain(host.chars()).map(allowed).take(100).collect();
    name.trim_end_matches(['-', '.']).into()
}
