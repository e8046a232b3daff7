//! `kerntune history`: lists the runs on each host.

use super::hosts::PatternArgs;
use super::{CommandResult, Format, print};
use crate::base::diagnostic::Diagnostics;
use crate::engine::HostReader;
use crate::plan::records::journal::History;
use crate::report::history::{HostHistory, Report};
use crate::report::{FORMAT, json};

pub fn run(args: PatternArgs) -> CommandResult {
    args.hosts.refuse_snapshots("history")?;
    let site = args.hosts.open(None, Diagnostics::default())?;
    let machines = site.select(&args.pattern)?;
    let histories = site.engine.read_all(&machines, |machine| {
        let mut reader = HostReader::open(&site.engine, machine)?;
        reader.read(vec![History::query()])?;
        History::read(&reader.snapshot)
    });
    let hosts = machines.iter().zip(&histories).map(|(machine, history)| {
        HostHistory::new(&machine.host.name, history.as_ref().map_err(|why| why.message.as_str()))
    });
    let report = Report { format: FORMAT, hosts: hosts.collect() };
    print(&match args.format {
        Format::Text => report.render(site.view()),
        Format::Json => json(&report),
    })?;
    Ok(site.exit_after_reading(&histories))
}
