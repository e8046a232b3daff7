//! `kerntune audit`: checks hosts for known losses of performance, and watches their counters for symptoms.

use std::path::PathBuf;
use std::time::Duration;

use super::hosts::HostArgs;
use super::sample_length;
use super::site::Site;
use super::{CommandResult, Exit, ReportFormat, print, print_json, show};
use crate::analysis::audit::{self, Catalog, Check, HostCatalog};
use crate::analysis::fixes::DraftFixes;
use crate::analysis::symptoms::{self, SettingCensus, sample};
use crate::base::diagnostic::Diagnostics;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::cli::files;
use crate::engine::{Access, HostReader, Machine, Sampler};
use crate::report::audit::{AuditStatus, Collector, KeptCheck, Report};
use crate::report::audit_playbook::KeptFix;
use crate::report::plan::platform;
use crate::report::symptoms::SymptomCollector;
use crate::report::{audit_playbook, audit_text, html, markdown};
use crate::script::probe::Query;

/// The arguments of `kerntune audit`.
#[derive(clap::Args)]
pub struct Args {
    /// Only the hosts that match this pattern
    #[arg(default_value = "all")]
    pattern: String,

    /// Also check each playbook in this directory, and each symptom in its folder `symptoms`. May be repeated
    #[arg(long, value_name = "DIR")]
    catalog: Vec<PathBuf>,

    /// How long to watch the counters of live hosts, or 0 for not at all. Symptoms affect the exit code only if this is given [default: 3s]
    #[arg(long, value_name = "DURATION", value_parser = sample_length::parse)]
    sample: Option<Duration>,

    /// Exit with 2 if there are findings, and with 4 if there are none but an entry could not be checked
    #[arg(long)]
    detailed_exitcode: bool,

    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,

    #[command(flatten)]
    hosts: HostArgs,
}

pub fn run(args: Args) -> CommandResult {
    let mut diagnostics = Diagnostics::default();
    let mut entries = audit::builtin()?;
    entries.extend(files::catalog::load(&args.catalog, &mut diagnostics));
    let length = args.sample.unwrap_or(sample_length::USUAL);
    let (mut symptoms, mut built_in) = (vec![], 0);
    if !length.is_zero() {
        symptoms = symptoms::builtin()?;
        built_in = symptoms.len();
        symptoms.extend(files::catalog::load_symptoms(&args.catalog, &mut diagnostics));
    }
    let census = SettingCensus::of(&symptoms[built_in..]);
    let for_symptoms = [symptoms::needs(&symptoms), census.needs()].concat();
    let site = args.hosts.open(None, diagnostics)?;
    let catalog = Catalog::bind(&entries, &site.inventory, &site.shared)?;
    let machines = site.select(&args.pattern)?;
    let sampler = Sampler::begin(&site.engine, &machines, length);
    let checked = site.engine.read_all(&machines, |machine| {
        let mut reader = sampler.open(machine)?;
        let (platform, selection, checks) = check(&site, &catalog, &for_symptoms, machine, &mut reader)?;
        // A snapshot without a sample is worth a word only to someone who asks for one.
        let is_sampled = !length.is_zero() && (args.sample.is_some() || sample::was_tried(&reader.snapshot));
        let diagnosis = is_sampled.then(|| symptoms::diagnose(&symptoms, &reader.snapshot));
        if is_sampled {
            census.count(&reader.snapshot);
        }
        let mut fixes = vec![];
        if args.format == ReportFormat::Playbook {
            let sightings = diagnosis.iter().flatten().next().map_or(&[][..], |it| &it.sightings);
            let mut draft = DraftFixes::new(&selection, &checks, sightings);
            reader.read(draft.needs(&reader.snapshot))?;
            fixes.extend(draft.settle(&reader.snapshot).into_iter().map(KeptFix::of));
        }
        let note = site.snapshot_note(&machine.host.name);
        let checks = Vec::from_iter(checks.iter().map(|check| KeptCheck::of(check, note.as_deref())));
        Ok::<_, Refusal>((platform, checks, diagnosis, fixes))
    });
    let exit = site.exit_after_reading(&checked);
    show(&census.warnings());

    let (mut collector, mut sampled) = (Collector::default(), SymptomCollector::default());
    let mut all_fixes = vec![];
    for (machine, checks) in machines.iter().zip(checked) {
        let name = &machine.host.name;
        match checks {
            Ok((platform, checks, diagnosis, fixes)) => {
                all_fixes.push((name.as_str(), fixes));
                collector.add(name, platform, checks);
                diagnosis.into_iter().for_each(|diagnosis| sampled.add(name, diagnosis));
            }
            Err(why) if why.code == ReasonCode::Unreachable => {
                collector.add_unread(name, AuditStatus::Unreachable, &why.message)
            }
            Err(why) => collector.add_unread(name, AuditStatus::Blocked, &why.message),
        }
    }
    let (symptoms, sample) = sampled.finish(args.sample.is_some());
    let report = Report { symptoms, sample, ..collector.finish() };
    match args.format {
        ReportFormat::Text => print(&audit_text::render(&report, site.view())),
        ReportFormat::Json => print_json(&report),
        ReportFormat::Markdown => print(&markdown::audit(&report)),
        ReportFormat::Html => print(&html::audit(&report)),
        ReportFormat::Playbook => {
            print(&audit_playbook::render(&report, all_fixes, &site.inventory.group_names())?)
        }
    }?;
    Ok(if exit == Exit::Success && args.detailed_exitcode { detailed_exit(&report) } else { exit })
}

/// Audits one host in two round trips: the facts, and then the settings of the entries that apply.
fn check<'e>(
    site: &Site,
    catalog: &'e Catalog<'e>,
    for_symptoms: &[Query],
    machine: &'e Machine,
    reader: &mut HostReader,
) -> Result<(String, HostCatalog<'e>, Vec<Check<'e>>), Refusal> {
    let facts = reader.facts(&catalog.facts_used(&machine.host))?;
    let platform = platform(&facts, None);
    let selection = catalog.select(&machine.host, facts);
    if matches!(machine.access, Access::Live(_)) {
        reader.read([&selection.needs(&reader.snapshot), for_symptoms].concat())?;
    }
    let mut checks = selection.check(&reader.snapshot);
    if !site.view().verbose {
        checks.retain(|check| !matches!(check.outcome, audit::CheckResult::Passed(_)));
    }
    Ok((platform, selection, checks))
}

fn detailed_exit(report: &Report) -> Exit {
    let sample = report.sample.as_ref().filter(|sample| sample.affects_exit_code);
    if !report.findings.is_empty() || (sample.is_some() && !report.symptoms.is_empty()) {
        Exit::Changes
    } else if !report.unchecked.is_empty() || sample.is_some_and(|sample| !sample.unread.is_empty()) {
        Exit::Partial
    } else {
        Exit::Success
    }
}
