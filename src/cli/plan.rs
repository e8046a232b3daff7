//! `kerntune plan`: shows what an apply would change.

use std::path::PathBuf;

use super::hosts::HostArgs;
use super::playbooks::{self, PlaybookSet};
use super::{CommandResult, Exit, print, print_json, saved_plans, scheduling};
use crate::cli::files::git;
use crate::engine::planning::{Purpose, plan_fleet};
use crate::report::plan::{Report, Summary};
use crate::report::{html, markdown, plan_text, prometheus};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum PlanFormat {
    #[default]
    Text,
    Json,
    /// For a comment on a pull request
    Markdown,
    /// One page that needs nothing else, with a map of the hosts
    Html,
    /// Gauges for node_exporter's textfile collector
    Prometheus,
}

/// The arguments of `kerntune plan`.
#[derive(clap::Args)]
pub struct Args {
    /// Playbook files or builtin:NAME, for one run
    #[arg(value_name = "PLAYBOOK", required = true)]
    playbooks: Vec<PathBuf>,

    /// Save the plan, for `kerntune apply FILE`
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Exit with 2 if there are changes, and with 3 if only reboots are outstanding
    #[arg(long)]
    detailed_exitcode: bool,

    /// Plan as for `apply --reboot`: with trial boots, in waves
    #[arg(long)]
    reboot: bool,

    #[arg(long, value_enum, default_value_t)]
    format: PlanFormat,

    #[command(flatten)]
    hosts: HostArgs,
}

pub fn run(args: Args) -> CommandResult {
    let (playbooks, site) = playbooks::open(&args.playbooks, args.hosts)?;
    let playbooks = PlaybookSet::bind(&args.playbooks, &playbooks, &site)?;
    let machines = playbooks.machines(&site)?;
    let purpose = match args.format {
        _ if args.out.is_some() => Purpose::Save,
        PlanFormat::Text if !site.view().verbose => Purpose::ShowBrief,
        _ => Purpose::Show,
    };
    let mut planned = plan_fleet(&site.engine, &machines, purpose, |machine, reader, diagnostics| {
        playbooks.request(machine, (args.reboot, false), reader, diagnostics)
    });
    let rollout = playbooks.rollout(&machines);
    let waves = scheduling::check(&site, &machines, &mut planned, &rollout)?;
    for host in &mut planned {
        host.report.notes.extend(site.snapshot_note(&host.report.name));
    }
    if let Some(out) = &args.out {
        saved_plans::save(out, &site, &playbooks, &machines, &planned)?;
    }
    let report = Report {
        offline: site.offline(&machines),
        soak_seconds: rollout.soak.map(|soak| soak.as_secs()),
        ..Report::new(&playbooks.title(), planned.into_iter().map(|host| host.report).collect(), waves)
    };
    match args.format {
        PlanFormat::Text => print(&plan_text::render(&report, site.view())),
        PlanFormat::Json => print_json(&report),
        PlanFormat::Markdown => print(&markdown::plan(&report, site.view().verbose)),
        PlanFormat::Html => print(&html::plan(&report, git::commit_of(&args.playbooks[0]).as_deref())),
        PlanFormat::Prometheus => print(&prometheus::plan(&report)),
    }?;
    Ok(exit(&report.summary, site.args.ignore_unreachable, args.detailed_exitcode))
}

fn exit(summary: &Summary, ignore_unreachable: bool, detailed: bool) -> Exit {
    if summary.blocked > 0 || (summary.unreachable > 0 && !ignore_unreachable) {
        Exit::Partial
    } else if detailed && summary.to_change > 0 {
        Exit::Changes
    } else if detailed && summary.awaiting_reboot > 0 {
        Exit::RebootsOnly
    } else {
        Exit::Success
    }
}
