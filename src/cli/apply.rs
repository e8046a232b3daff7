//! `kerntune apply`: converges hosts on playbooks, or carries out a saved plan.

use std::path::PathBuf;

use super::execute::{RunArgs, RunDescription, execute};
use super::hosts::HostArgs;
use super::playbooks::{self, PlaybookSet};
use super::{CommandResult, saved_plans};
use crate::base::diagnostic::Diagnostic;
use crate::cli::files::{git, read_text};
use crate::engine::planning::{Purpose, plan_fleet};
use crate::plan::records::saved_plan::SavedPlan;

/// The arguments of `kerntune apply`.
#[derive(clap::Args)]
pub struct Args {
    /// Playbook files or builtin:NAME, for one run; or a file from `plan --out`
    #[arg(value_name = "PLAYBOOK|PLANFILE", required = true)]
    playbooks: Vec<PathBuf>,

    #[command(flatten)]
    run: RunArgs,

    /// Ansible's flag for a dry run, which is taken only to name the command that does that.
    #[arg(short = 'C', long, alias = "dry-run", hide = true)]
    check: bool,

    #[command(flatten)]
    hosts: HostArgs,
}

pub fn run(args: Args) -> CommandResult {
    if args.check {
        let error = Diagnostic::error("apply has no dry run");
        return Err(error.help("use `kerntune plan`, which writes nothing on any host").into());
    }
    let hosts = args.hosts.to_change("apply")?;
    // Only a regular file is tested for being a saved plan. A pipe can be read only once, so it is taken for
    // a playbook.
    for path in args.playbooks.iter().filter(|path| path.is_file()) {
        let Some(text) = read_text(path).ok().filter(|text| SavedPlan::is_one(text)) else { continue };
        if args.playbooks.len() > 1 {
            let error =
                Diagnostic::error(format!("{} is a saved plan, which is applied alone", path.display()));
            return Err(error.help("`plan --out` takes several playbooks").into());
        }
        let saved = SavedPlan::parse(&path.to_string_lossy(), &text).map_err(Diagnostic::error)?;
        return saved_plans::apply(&saved, &args.run, hosts);
    }
    let (playbooks, site) = playbooks::open(&args.playbooks, hosts)?;
    let playbooks = PlaybookSet::bind(&args.playbooks, &playbooks, &site)?;
    let machines = playbooks.machines(&site)?;
    let planned = plan_fleet(&site.engine, &machines, Purpose::Apply, |machine, reader, diagnostics| {
        playbooks.request(machine, (args.run.reboot, true), reader, diagnostics)
    });
    let commit = planned
        .iter()
        .any(|host| host.queued.is_some())
        .then(|| git::commit_of(&args.playbooks[0]))
        .flatten();
    let description = RunDescription::of_apply(playbooks.title(), commit);
    execute(&site, &machines, planned, &playbooks.rollout(&machines), description, &args.run)
}
