//! `kerntune capture`: prints a playbook of a host's tuning.

use super::hosts::HostArgs;
use super::{CommandResult, Exit, diff, print, show};
use crate::analysis::diff::capture::capture;
use crate::base::diagnostic::{Diagnostic, Diagnostics};

/// The arguments of `kerntune capture`.
#[derive(clap::Args)]
pub struct Args {
    /// A host, or a snapshot file
    host: String,

    /// Only what would make this other host, or snapshot file, like it
    #[arg(long, value_name = "HOST")]
    against: Option<String>,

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
    let captured = capture(&playbook_name(&machines[0].host.name), &snapshots[0], snapshots.get(1))?;

    let view = site.view();
    let mut notes = Diagnostics::default();
    for (why, settings) in &captured.left_out {
        let (shown, hidden) = settings.split_at(settings.len().min(view.most(5)));
        let more = if hidden.is_empty() { String::new() } else { format!(" and {} more (-v)", hidden.len()) };
        notes.push(Diagnostic::warning(format!("left out {}{more}: {why}", shown.join(", "))));
    }
    show(&notes);
    print(&captured.playbook)?;
    Ok(Exit::Success)
}

/// A valid playbook name made from a host's name.
fn playbook_name(host: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' };
    let name: String = "like-".chars().chain(host.chars()).map(allowed).take(100).collect();
    name.trim_end_matches(['-', '.']).into()
}
