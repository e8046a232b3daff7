//! `kerntune audit`: checks hosts for known losses of performance.

use std::path::PathBuf;

use super::hosts::HostArgs;
use super::site::Site;
use super::{CommandResult, Exit, ReportFormat, print};
use crate::analysis::audit::{self, Catalog, Check};
use crate::base::diagnostic::Diagnostics;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::cli::files;
use crate::engine::{HostReader, Machine};
use crate::report::audit::{AuditStatus, Collector, Report};
use crate::report::plan::platform;
use crate::report::{audit_text, html, json, markdown};

/// The arguments of `kerntune audit`.
#[derive(clap::Args)]
pub struct Args {
    /// Only the hosts that match this pattern
    #[arg(default_value = "all")]
    pattern: String,

    /// Also check each playbook in this directory. May be repeated
    #[arg(long, value_name = "DIR")]
    catalog: Vec<PathBuf>,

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
    let site = args.hosts.open(None, diagnostics)?;
    let catalog = Catalog::bind(&entries, &site.inventory, &site.shared)?;
    let machines = site.select(&args.pattern)?;
    let checked = site.engine.read_all(&machines, |machine| check(&site, &catalog, machine));
    let exit = site.exit_after_reading(&checked);

    let mut collector = Collector::default();
    for (machine, checks) in machines.iter().zip(checked) {
        let name = &machine.host.name;
        match checks {
            Ok((platform, checks)) => collector.add(name, platform, site.snapshot_note(name), checks),
            Err(why) if why.code == ReasonCode::Unreachable => {
                collector.add_unread(name, AuditStatus::Unreachable, &why.message)
            }
            Err(why) => collector.add_unread(name, AuditStatus::Blocked, &why.message),
        }
    }
    let report = collector.finish();
    print(&match args.format {
        ReportFormat::Text => audit_text::render(&report, site.view()),
        ReportFormat::Json => json(&report),
        ReportFormat::Markdown => markdown::audit(&report),
        ReportFormat::Html => html::audit(&report),
    })?;
    Ok(if exit == Exit::Success && args.detailed_exitcode { detailed_exit(&report) } else { exit })
}

/// Audits one host in two round trips: the facts, and then the settings of the entries that apply.
fn check<'e>(
    site: &Site,
    catalog: &Catalog<'e>,
    machine: &Machine,
) -> Result<(String, Vec<Check<'e>>), Refusal> {
    let mut reader = HostReader::open(&site.engine, machine)?;
    let facts = reader.facts(&catalog.facts_used(&machine.host))?;
    let platform = platform(&facts, None);
    let selection = catalog.select(&machine.host, facts);
    reader.read(selection.needs(&reader.snapshot))?;
    let mut checks = selection.check(&reader.snapshot);
    if !site.view().verbose {
        checks.retain(|check| !matches!(check.outcome, audit::CheckResult::Passed(_)));
    }
    Ok((platform, checks))
}

fn detailed_exit(report: &Report) -> Exit {
    if !report.findings.is_empty() {
        Exit::Changes
    } else if !report.unchecked.is_empty() {
        Exit::Partial
    } else {
        Exit::Success
    }
}
