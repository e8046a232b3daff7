//! `kerntune diff`: compares two hosts or snapshots, or finds a fleet's outliers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use super::hosts::HostArgs;
use super::site::Site;
use super::{CommandResult, Exit, Format, print, print_json, show};
use crate::analysis::audit::{self, Catalog};
use crate::analysis::diff::{Observed, Profile, differences, outliers};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::refusal::Refusal;
use crate::engine::snapshot_files;
use crate::engine::{Access, HostReader, Machine};
use crate::inventory::Host;
use crate::plan::Goal;
use crate::report::FORMAT;
use crate::report::diff::{FleetReport, Report, Side};
use crate::script::probe::{Query, Snapshot};

/// The arguments of `kerntune diff`.
#[derive(clap::Args)]
pub struct Args {
    /// A host, or a snapshot file. With --outliers, a pattern of hosts
    #[arg(required_unless_present = "outliers")]
    a: Option<String>,

    /// Another host or snapshot file
    #[arg(required_unless_present = "outliers", conflicts_with = "outliers")]
    b: Option<String>,

    /// Group hosts by their hardware, and show who differs from the rest of their group
    #[arg(long)]
    outliers: bool,

    /// Exit with 2 if there are differences
    #[arg(long)]
    detailed_exitcode: bool,

    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    hosts: HostArgs,
}

pub fn run(args: Args) -> CommandResult {
    let (Some(a), Some(b)) = (&args.a, &args.b) else { return find_outliers(args) };
    let (site, machines) = open(args.hosts.clone(), &[a, b])?;
    let entries = audit::builtin()?;
    let catalog = Catalog::bind(&entries, &site.inventory, &site.shared)?;
    let snapshots = match read(&site, &machines) {
        Ok(snapshots) => snapshots,
        Err(exit) => return Ok(exit),
    };
    let profiles = [0, 1].map(|side| Profile::of(&snapshots[side]));
    let sides = [(a, &profiles[0]), (b, &profiles[1])]
        .map(|(name, profile)| Side { name: name.clone(), description: profile.description.clone() });
    let checks = [0, 1].map(|side| catalog.check(&machines[side].host, &snapshots[side]));
    let report = Report::new(sides, checks, differences(&profiles[0], &profiles[1]));
    match args.format {
        Format::Text => print(&report.render(site.view())),
        Format::Json => print_json(&report),
    }?;

    let is_read = |state: &Observed| !matches!(state, Observed::Unreadable(_));
    let is_one_sided = report
        .unread
        .iter()
        .filter(|it| !it.is_of_facts)
        .any(|unread| is_read(&unread.a) || is_read(&unread.b));
    Ok(match args.detailed_exitcode {
        true if report.differs() => Exit::Changes,
        true if is_one_sided => Exit::Partial,
        _ => Exit::Success,
    })
}

fn find_outliers(args: Args) -> CommandResult {
    let site = args.hosts.open(None, Diagnostics::default())?;
    let machines = site.select(args.a.as_deref().unwrap_or("all"))?;
    let pool = Mutex::new(BTreeSet::new());
    let read = site.engine.read_all(&machines, |machine| {
        let mut profile = Profile::of(&full_snapshot(&site, machine)?);
        profile.share(&mut pool.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(profile)
    });
    let exit = site.exit_after_reading(&read);
    let (mut profiles, mut errors) = (vec![], BTreeMap::new());
    for (machine, result) in machines.iter().zip(read) {
        match result {
            Ok(profile) => profiles.push((machine.host.name.as_str(), profile)),
            Err(error) => drop(errors.insert(machine.host.name.clone(), error.to_string())),
        }
    }
    let report = FleetReport { format: FORMAT, groups: outliers::groups(&profiles), errors };
    match args.format {
        Format::Text => print(&report.render(site.view())),
        Format::Json => print_json(&report),
    }?;
    Ok(if exit == Exit::Success && args.detailed_exitcode && report.outliers() > 0 {
        Exit::Changes
    } else {
        exit
    })
}

/// A machine for each name, which is a host's or a snapshot file's. Files alone need no inventory.
pub fn open(mut args: HostArgs, names: &[&String]) -> Result<(Site, Vec<Machine>), Diagnostics> {
    let has_hosts = args.local || args.snapshots.is_some() || args.inventory.has_sources();
    let is_file = |name: &str| names_a_file(name) || (!has_hosts && Path::new(name).is_file());
    if !has_hosts && names.iter().all(|name| is_file(name)) {
        args.snapshots = names.first().map(Into::into);
    }
    let site = args.open(None, Diagnostics::default())?;
    let machine = |name: &&String| {
        if is_file(name) { from_file(&site, Path::new(name)) } else { one_host(site.select(name)?, name) }
    };
    let machines = names.iter().map(machine).collect::<Result<_, _>>()?;
    Ok((site, machines))
}

pub fn names_a_file(name: &str) -> bool {
    name.contains('/') || name.ends_with(".json")
}

pub fn from_file(site: &Site, path: &Path) -> Result<Machine, Diagnostics> {
    let label = snapshot_files::label(path).map_err(Diagnostic::error)?;
    let host = site.inventory.host(&label.host);
    let host = host.unwrap_or(Host { name: label.host, groups: label.groups, ..Host::default() });
    super::playbooks::refuse_unopened(host.unread.iter().cloned())?;
    Ok(Machine { host, access: Access::Snapshot(path.into()) })
}

/// The one machine that `name` has selected.
pub fn one_host(mut machines: Vec<Machine>, name: &str) -> Result<Machine, Diagnostics> {
    match (machines.pop(), machines.len()) {
        (Some(machine), 0) => Ok(machine),
        (None, _) => Err(Diagnostic::error(format!("`{name}` is not among the selected hosts")).into()),
        (_, more) => {
            Err(Diagnostic::error(format!("`{name}` is {} hosts, and one is needed", more + 1)).into())
        }
    }
}

fn full_snapshot(site: &Site, machine: &Machine) -> Result<Snapshot, Refusal> {
    let mut reader = HostReader::open(&site.engine, machine)?;
    reader.read_everything()?;
    // Also read the settings in the host's ledger, which any plan on this snapshot needs.
    reader.read_for(&Goal::to_have(Default::default(), false))?;
    Ok(reader.snapshot)
}

/// Adds the files that a playbook has had read from the other hosts alone, so that they can be compared.
fn read_files_of_others(
    site: &Site,
    machine: &Machine,
    paths: &[String],
    snapshot: &mut Snapshot,
) -> Result<(), Refusal> {
    let missing = Vec::from_iter(paths.iter().map(Query::read).filter(|query| !snapshot.answers(query)));
    if matches!(machine.access, Access::Live(_)) && !missing.is_empty() {
        let mut reader = HostReader::open(&site.engine, machine)?;
        reader.snapshot = std::mem::take(snapshot);
        reader.read(missing)?;
        *snapshot = reader.snapshot;
    }
    Ok(())
}

/// Reads every machine. If one fails, prints why and returns the exit code.
pub fn read(site: &Site, machines: &[Machine]) -> Result<Vec<Snapshot>, Exit> {
    let read = site.engine.read_all(machines, |machine| full_snapshot(site, machine));
    let files_of = |snapshot| Vec::from_iter(Profile::of(snapshot).other_files().map(String::from));
    let can_read_more = machines.len() > 1 && machines.iter().any(|it| matches!(it.access, Access::Live(_)));
    let paths = Vec::from_iter(read.iter().flatten().filter(|_| can_read_more).flat_map(files_of));
    let mut snapshots = vec![];
    let mut exit = None;
    for (machine, result) in machines.iter().zip(read) {
        match result.and_then(|mut it| read_files_of_others(site, machine, &paths, &mut it).map(|()| it)) {
            Ok(snapshot) => snapshots.push(snapshot),
            Err(error) => {
                show(&Diagnostic::error(format!("{}: {}", machine.host.name, error.message)).into());
                let is_bad_input =
                    matches!(machine.access, Access::Snapshot(_)) || exit == Some(Exit::Failed);
                exit = Some(if is_bad_input { Exit::Failed } else { Exit::Partial });
            }
        }
    }
    exit.map_or(Ok(snapshots), Err)
}
