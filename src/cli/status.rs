//! `kerntune status`: what the hosts own, and whether they have it, from their own records.

use std::path::PathBuf;

use super::hosts::HostArgs;
use super::playbooks::{self, PlaybookSet};
use super::{CommandResult, Exit, print, print_json};
use crate::analysis::status::{self, HostCondition, HostStatus, Orphaned};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::engine::{HostReader, Machine};
use crate::mechanism::HostState;
use crate::plan::basics;
use crate::plan::records::history::{History, RunStatus};
use crate::plan::records::ledger::Ledger;
use crate::playbook::desired::Desired;
use crate::report::status::Report;
use crate::report::{prometheus, status_text};
use crate::script::shell::quote;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum StatusFormat {
    #[default]
    Text,
    Json,
    /// Gauges for node_exporter's textfile collector
    Prometheus,
}

/// The arguments of `kerntune status`.
#[derive(clap::Args)]
pub struct Args {
    /// All of the fleet's playbooks, to find the settings that none of them accounts for
    #[arg(value_name = "PLAYBOOK")]
    playbooks: Vec<PathBuf>,

    /// Exit with 2 if a host needs attention, and with 3 if only reboots are outstanding
    #[arg(long)]
    detailed_exitcode: bool,

    #[arg(long, value_enum, default_value_t)]
    format: StatusFormat,

    #[command(flatten)]
    hosts: HostArgs,
}

pub fn run(args: Args) -> CommandResult {
    let (playbooks, site) = playbooks::open(&args.playbooks, args.hosts)?;
    let playbooks = PlaybookSet::bind(&args.playbooks, &playbooks, &site)?;
    let machines = site.select("all")?;
    let hosts = site.engine.read_all(&machines, |machine| {
        let name = &machine.host.name;
        let read = HostReader::open(&site.engine, machine).and_then(|mut reader| read(name, &mut reader));
        let mut host = read.unwrap_or_else(|why| HostStatus::unread(name, &why));
        host.notes.extend(site.snapshot_note(name));
        for owner in host.owners.iter_mut().filter(|_| !playbooks.0.is_empty()) {
            owner.orphaned = why_orphaned(&owner.playbook, machine, &playbooks);
        }
        host
    });
    let reach = reach(&site.args, hosts.iter().any(|host| host.lacks_root));
    let report = Report::new(hosts, !playbooks.0.is_empty(), &reach, site.offline(&machines));
    match args.format {
        StatusFormat::Text => print(&status_text::render(&report, site.view())),
        StatusFormat::Json => print_json(&report),
        StatusFormat::Prometheus => print(&prometheus::status(&report)),
    }?;
    let summary = &report.summary;
    Ok(if summary.unknown > 0 || (summary.unreachable > 0 && !site.args.ignore_unreachable) {
        Exit::Partial
    } else if args.detailed_exitcode && summary.drifted + summary.needs_attention > 0 {
        Exit::Changes
    } else if args.detailed_exitcode && summary.awaiting_reboot > 0 {
        Exit::RebootsOnly
    } else {
        Exit::Success
    })
}

fn read(name: &str, reader: &mut HostReader) -> Result<HostStatus, Refusal> {
    reader.read([basics(), vec![History::query()]].concat())?;
    // A plan for nothing reads all that the ledger names, and rebuilds one that is lost.
    reader.read_for(&crate::plan::Goal::to_have(Desired::default(), false))?;
    let goal = status::goal(&Ledger::read(&HostState::new(&reader.snapshot))?);
    let plan = reader.plan(&goal)?;
    let host = HostStatus::of(name, plan, &reader.snapshot);
    let is_unfinished = host.last_run.as_ref().is_some_and(|run| run.outcome == RunStatus::Unfinished);
    let is_alarming = matches!(host.condition(), HostCondition::Drifted | HostCondition::NeedsAttention);
    if host.condition() > HostCondition::Unknown
        && (is_unfinished || (is_alarming && reader.has_met_a_run()?))
    {
        return Err(ReasonCode::Locked.because("a run was changing it while it was read"));
    }
    Ok(host)
}

fn why_orphaned(owner: &str, machine: &Machine, playbooks: &PlaybookSet) -> Option<Orphaned> {
    let mut named = playbooks.0.iter().filter(|bound| {
        let playbook = bound.per_host.playbook;
        playbook.name() == owner || playbook.formerly().iter().any(|former| former == owner)
    });
    match named.clone().next() {
        None => Some(Orphaned::Gone),
        Some(_) => (!named.any(|bound| bound.selects(&machine.host.name))).then_some(Orphaned::NotSelected),
    }
}

/// The flags by which another command reaches the same hosts, as root. Those that may hold a secret are left out.
fn reach(args: &HostArgs, lacks_root: bool) -> String {
    let path = |path: &PathBuf| path.to_string_lossy().into_owned();
    let valued = args.inventory.inventory.iter().map(|source| ("-i", source.clone()));
    let valued = valued
        .chain(args.user.clone().map(|user| ("-u", user)))
        .chain(args.private_key.as_ref().map(|key| ("--private-key", path(key))))
        .chain(args.become_method.clone().map(|method| ("--become-method", method)))
        .chain(args.ssh_config.as_ref().map(|config| ("-F", path(config))));
    let switches = [
        (args.local, " --local"),
        (args.ask_login_password, " -k"),
        (args.sudo || lacks_root, " -b"),
        (args.ask_password, " -K"),
    ];
    let switches = switches.into_iter().filter(|(is_given, _)| *is_given).map(|(_, flag)| flag.to_owned());
    valued.map(|(flag, value)| format!(" {flag} {}", quote(&value))).chain(switches).collect()
}
