//! `kerntune history`: lists the runs on each host.

use super::hosts::PatternArgs;
use super::{CommandResult, Format, print, print_json};
use crate::base::diagnostic::Diagnostics;
use crate::engine::HostReader;
use crate::report::FORMAT;
use crate::report::history::{HostHistory, Report, TriedEdits};

pub fn run(args: PatternArgs) -> CommandResult {
    args.hosts.refuse_snapshots("history")?;
    let site = args.hosts.open(None, Diagnostics::default())?;
    let machines = site.select(&args.pattern)?;
    let histories = site.engine.read_all(&machines, |machine| {
        let mut reader = HostReader::open(&site.engine, machine)?;
        let history = reader.history()?;
        let (mut host, ids) =
            (HostHistory::new(&machine.host.name, &history), HostHistory::journals(&history));
        let mut tried = TriedEdits::default();
        reader.each_journal(&ids, |journal| host.add(journal, &history, &mut tried))?;
        Ok(host.finish())
    });
    let exit = site.exit_after_reading(&histories);
    let hosts = machines.iter().zip(histories).map(|(machine, history)| {
        history.unwrap_or_else(|why| HostHistory::unread(&machine.host.name, &why))
    });
    let report = Report { format: FORMAT, hosts: hosts.collect() };
    match args.format {
        Format::Text => print(&report.render(site.view())),
        Format::Json => print_json(&report),
    }?;
    Ok(exit)
}
