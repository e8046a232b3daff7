//! `kerntune rollback`: takes back a run, a playbook's settings, or everything, from the hosts' own records.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::execute::{RunArgs, RunDescription, execute};
use super::hosts::HostArgs;
use super::site::Site;
use super::{CommandResult, playbooks, show};
use crate::base::diagnostic::Diagnostics;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::engine::planning::{HostRequest, Purpose, plan_fleet};
use crate::engine::{Access, Hooks, HostReader, Machine};
use crate::mechanism::HostState;
use crate::plan::records::history::History;
use crate::plan::records::journal::RunKind;
use crate::plan::records::ledger::Ledger;
use crate::plan::rollback_choice::{FleetRecords, RollbackChoice};
use crate::plan::{Goal, Operation, RollbackScope, basics};
use crate::playbook;
use crate::playbook::desired::Rollout;

/// The arguments of `kerntune rollback`.
#[derive(clap::Args)]
pub struct Args {
    /// Take back this run, as `history` names it [default: the last apply, unless it was undone at the time]
    #[arg(long, value_name = "ID", group = "scope")]
    run: Option<String>,

    /// Take back all that the playbook of this name owns
    #[arg(long, value_name = "NAME", group = "scope")]
    playbook: Option<String>,

    /// Take back everything, and leave only the history
    #[arg(long, group = "scope")]
    all: bool,

    /// Use this playbook's rollout and hooks [default: the pacing of the run, with no hooks]
    #[arg(long, value_name = "PLAYBOOK")]
    rollout: Option<PathBuf>,

    #[command(flatten)]
    run_args: RunArgs,

    #[command(flatten)]
    hosts: HostArgs,
}

pub fn run(args: Args) -> CommandResult {
    let hosts = args.hosts.to_change("rollback")?;
    let (playbook, site) = match &args.rollout {
        Some(path) => playbooks::open_one(path, hosts).map(|(playbook, site)| (Some(playbook), site))?,
        None => (None, hosts.open(None, Diagnostics::default())?),
    };
    let per_host =
        playbook.as_ref().map(|playbook| playbook.bind(&site.inventory, &site.shared)).transpose()?;
    let asked = match (&args.run, &args.playbook) {
        (Some(id), _) => Some(RollbackScope::Run(id.clone())),
        (_, Some(name)) => Some(RollbackScope::Playbook(name.clone())),
        _ => args.all.then_some(RollbackScope::All),
    };
    let mut machines = site.select("all")?;
    if let Some(playbook) = &playbook {
        playbooks::refuse_unopened(
            machines.iter().flat_map(|it| playbook.unopened_in_commands(&it.host, &site.shared)),
        )?;
    }
    let records = read_records(&site, &mut machines, asked.as_ref());
    let RollbackChoice { scope, runs, pacing, heading, warnings } = records.choose(asked)?;
    show(&warnings);
    let rollout = match &playbook {
        Some(playbook) => playbook.rollout(&site.shared)?,
        None => pacing,
    };
    // A soak is there to find what a new value breaks.
    let rollout = Rollout { soak: None, ..rollout };
    let names = playbook
        .iter()
        .flat_map(|it| [it.name()].into_iter().chain(it.formerly().iter().map(String::as_str)));
    let goal = Goal {
        hooks_of: names.map(String::from).collect(),
        ..Goal::new(Operation::Rollback(scope), args.run_args.reboot, &rollout)
    };
    let planned = plan_fleet(&site.engine, &machines, Purpose::Apply, |machine, reader, diagnostics| {
        let mut hooks = Hooks::default();
        if let Some(per_host) = &per_host {
            let facts = reader.facts(&per_host.facts_used(&machine.host, &site.shared))?;
            let scope = playbook::Scope { host: &machine.host, shared: &site.shared, facts: &facts };
            hooks = Hooks::render(&rollout, per_host.playbook.vars(), scope, diagnostics);
        }
        Ok(HostRequest { goal: goal.clone(), hooks, fingerprint: None })
    });
    let description = RunDescription {
        kind: RunKind::Rollback,
        title: "rollback".into(),
        playbook: args.playbook,
        commit: None,
        heading,
        takes_back: runs,
    };
    execute(&site, &machines, planned, &rollout, description, &args.run_args)
}

/// Reads each host's history and ledger. An unreachable host is marked, so that planning does not wait for it
/// again.
fn read_records(site: &Site, machines: &mut [Machine], asked: Option<&RollbackScope>) -> FleetRecords {
    let records = Mutex::new(FleetRecords::default());
    let read =
        site.engine.read_all_as("Reading the history of", machines, |machine| -> Result<(), Refusal> {
            let mut reader = HostReader::open(&site.engine, machine)?;
            let queries = || [basics(), vec![History::query()]].concat();
            reader.read(queries())?;
            // A locked host's history still counts: the run that holds the lock may be the last apply.
            let lock = match reader.take_over() {
                Err(why) if why.code != ReasonCode::Locked => return Err(why),
                lock => lock,
            };
            reader.read(queries())?;
            let history = History::read(&reader.snapshot)?;
            let newest =
                asked.unwrap_or(&RollbackScope::All).runs(&history).last().map(|run| run.stamp.id.as_str());
            let mut header = None;
            reader.each_journal(newest.as_slice(), |journal| header = journal.ok())?;
            let ledger = Ledger::read(&HostState::new(&reader.snapshot)).unwrap_or_default();
            records.lock().unwrap_or_else(PoisonError::into_inner).add(&history, &ledger, asked, header);
            lock
        });
    let mut records = records.into_inner().unwrap_or_else(PoisonError::into_inner);
    for (machine, error) in
        machines.iter_mut().zip(read).filter_map(|(machine, read)| Some((machine, read.err()?)))
    {
        records.has_unread_hosts |= error.code != ReasonCode::Locked;
        if error.code == ReasonCode::Unreachable {
            machine.access = Access::Missing(error);
        }
    }
    records
}
