//! `kerntune snapshot`: saves hosts' state, for planning without them.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::Serialize;

use super::hosts::HostArgs;
use super::{CommandResult, Exit, Format, playbooks, print, print_json, sample_length};
use crate::analysis::symptoms::{self, sample};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::base::refusal::Refusal;
use crate::engine::Sampler;
use crate::engine::snapshot_files;
use crate::facts::FactsUsed;
use crate::plan::Goal;
use crate::plan::records::full_snapshot::Label;
use crate::playbook::Scope;
use crate::report::style::{BAD, PLAIN, paint};
use crate::report::{FORMAT, count};

/// The arguments of `kerntune snapshot`.
#[derive(clap::Args)]
pub struct Args {
    /// Only the hosts that match this pattern
    #[arg(default_value = "all")]
    pattern: String,

    /// The directory for the snapshots: a file for each host, and a folder of their kernels' configs
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// Also save what this playbook reads, if it names files outside the usual ones
    #[arg(long, value_name = "PLAYBOOK")]
    playbook: Option<PathBuf>,

    /// Also keep a sample of the counters, for `audit --snapshots` to judge. Without a length, it takes 3s
    #[arg(long, value_name = "DURATION", value_parser = sample_length::parse)]
    sample: Option<Option<Duration>>,

    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    hosts: HostArgs,
}

/// What `kerntune snapshot --format json` prints.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Snapshots")]
pub struct Report {
    /// The version of this JSON.
    format: u32,
    hosts: Vec<Saved>,
}

#[derive(Serialize, JsonSchema)]
struct Saved {
    name: String,
    file: Option<String>,
    /// Why there is no file.
    error: Option<String>,
}

pub fn run(args: Args) -> CommandResult {
    args.hosts.refuse_snapshots("snapshot")?;
    let (playbook, site) = match &args.playbook {
        Some(path) => playbooks::open_one(path, args.hosts).map(|(playbook, site)| (Some(playbook), site))?,
        None => (None, args.hosts.open(None, Diagnostics::default())?),
    };
    let per_host =
        playbook.as_ref().map(|playbook| playbook.bind(&site.inventory, &site.shared)).transpose()?;
    let machines = site.select(&args.pattern)?;
    if let Some(per_host) = &per_host {
        playbooks::refuse_unopened(
            machines.iter().flat_map(|it| per_host.unopened(&it.host, &site.shared, false)),
        )?;
    }
    std::fs::create_dir_all(&args.out)
        .map_err(|error| Diagnostic::error(format!("cannot create {}: {error}", args.out.display())))?;
    let (taken, known_groups) =
        (humantime::format_rfc3339_seconds(SystemTime::now()).to_string(), site.inventory.group_names());

    let length = args.sample.map_or(Duration::ZERO, |length| length.unwrap_or(sample_length::USUAL));
    let for_symptoms = if length.is_zero() { vec![] } else { symptoms::needs(&symptoms::builtin()?) };
    let sampler = Sampler::begin(&site.engine, &machines, length);
    let results = site.engine.read_all(&machines, |machine| -> Result<_, Refusal> {
        let mut reader = sampler.open(machine)?;
        if let Some(why) = sample::failure(&reader.snapshot) {
            return Ok(Err(format!("it could not be sampled: {why}")));
        }
        reader.read_everything()?;
        reader.read(for_symptoms.clone())?;
        let scope = Scope {
            host: &machine.host,
            shared: &site.shared,
            facts: &reader.facts(&FactsUsed::everything())?,
        };
        // With no playbook this still reads what the host's ledger names.
        let mut problems = Diagnostics::default();
        let desired =
            per_host.as_ref().map(|per_host| per_host.desired(scope, &mut problems)).unwrap_or_default();
        if let Some(error) = problems.0.iter().find(|problem| problem.severity == Severity::Error) {
            return Ok(Err(format!("the playbook has an error: {}", error.message)));
        }
        reader.read_for(&Goal::to_have(desired, false))?;
        let (host, groups) = (machine.host.name.clone(), machine.host.groups.clone());
        let label = Label {
            host,
            groups,
            known_groups: known_groups.clone(),
            taken: taken.clone(),
            edited: None,
            kernel_configs: Default::default(),
        };
        Ok(snapshot_files::write(&args.out, label, reader.snapshot))
    });
    let exit = match results.iter().any(|result| matches!(result, Ok(Err(_)))) {
        true => Exit::Failed,
        false => site.exit_after_reading(&results),
    };
    let hosts = machines.iter().zip(results).map(|(machine, result)| {
        let written = result.unwrap_or_else(|error| Err(error.to_string()));
        Saved {
            name: machine.host.name.clone(),
            error: written.as_ref().err().cloned(),
            file: written.ok().map(|path| path.display().to_string()),
        }
    });
    let report = Report { format: FORMAT, hosts: hosts.collect() };
    match args.format {
        Format::Text => {
            let errors = report.hosts.iter().filter_map(|host| {
                Some(paint(BAD, &format!("{}: {}", host.name, host.error.as_ref()?)) + "\n")
            });
            let saved = count(report.hosts.iter().filter(|host| host.file.is_some()).count(), "snapshot");
            print(
                &errors
                    .chain([paint(PLAIN, &format!("{saved} in {}", args.out.display())) + "\n"])
                    .collect::<String>(),
            )
        }
        Format::Json => print_json(&report),
    }?;
    Ok(exit)
}
