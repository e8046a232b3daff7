//! A fleet's status for a terminal. Each thing is said once, with the hosts that it is true of.

use indexmap::IndexMap;

use super::plan_text::by_hosts;
use super::row_text::{columns, sentence};
use super::status::{JudgedHost, Orphan, Report, StatusSummary};
use super::style::{BAD, BOLD, CHANGE, DIM, PLAIN, View, paint, paragraph};
use super::{count, names};
use crate::analysis::status::{HostCondition, HostStatus, LastRun, Orphaned};
use crate::plan::{Row, State};

/// Each text that `texts` gives for any host, with its hosts.
fn gather<'r, I: IntoIterator<Item = String>>(
    report: &'r Report,
    texts: impl Fn(&'r HostStatus) -> I,
) -> Vec<(String, Vec<&'r str>)> {
    let mut gathered = IndexMap::<_, Vec<&str>>::new();
    for JudgedHost { host, .. } in &report.hosts {
        texts(host).into_iter().for_each(|text| gathered.entry(text).or_default().push(&host.name));
    }
    gathered.into_iter().collect()
}

fn subject(row: &Row) -> String {
    let owner = row.playbook.as_ref().map(|playbook| format!(" ({playbook})")).unwrap_or_default();
    format!("{} {}{owner}", row.section, columns(row)[0])
}

fn describe(row: &Row) -> String {
    let [_, live, next_boot, wanted] = columns(row);
    let values = match (&row.reason, row.state) {
        (Some(why), _) => format!(": {}", sentence(&why.message)),
        _ if row.wanted.is_empty() && row.live.is_empty() => ".".into(),
        (_, State::InSync) => format!(" is {live}."),
        (_, State::ToPersist) => format!(" is {live}, but {next_boot} at the next boot."),
        (_, State::ToChange) => format!(" is {live}, and {next_boot} at the next boot, not {wanted}."),
        _ => format!(" is {live}, not {wanted}."),
    };
    [subject(row) + &values].into_iter().chain(row.notes.iter().cloned()).collect::<Vec<_>>().join(" ")
}

fn last_run(LastRun { stamp, outcome, detail }: &LastRun) -> String {
    let detail = detail.as_ref().map(|detail| format!(" ({detail})")).unwrap_or_default();
    format!("{}, {}{detail}: {}", stamp.kind.word(), outcome.words(), stamp.describe())
}

fn orphan(Orphan { playbook, why, hosts, command }: &Orphan, view: View) -> String {
    let why = match why {
        Orphaned::Gone => "is not among those given",
        Orphaned::NotSelected => "no longer applies there",
    };
    let hosts = names::compress(hosts.iter().map(String::as_str), view.most(4));
    let said = format!("{hosts}: {playbook} owns settings, but its playbook {why}. To take them back:");
    paragraph(CHANGE, 2, &said, view.width) + &paragraph(PLAIN, 4, command, usize::MAX)
}

pub fn render(report: &Report, view: View) -> String {
    let section = |title: &str, body: String| {
        if body.is_empty() { body } else { paint(BOLD, title) + "\n" + &body + "\n" }
    };
    // Settings are never left out, however many there are.
    let all = |texts, style| by_hosts(texts, style, "", View { verbose: true, ..view });
    let rows = |is_picked: fn(&Row) -> bool| {
        gather(report, move |host| {
            host.settings.iter().filter(move |row| is_picked(row)).map(|row| describe(row))
        })
    };
    let owners = gather(report, |host| {
        host.owners
            .iter()
            .map(|owner| format!("{} owns {}", owner.playbook, count(owner.settings, "setting")))
    });
    let mut reasons = gather(report, |host| host.common_reasons.clone());
    for (why, hosts) in reasons.iter_mut().filter(|(_, hosts)| hosts.len() == 1) {
        let own = report.hosts.iter().map(|it| &it.host).filter(|host| host.name == hosts[0]);
        let mut own = own.flat_map(|host| host.common_reasons.iter().zip(&host.reasons));
        *why = own.find(|(common, _)| *common == why).map_or(&*why, |(_, own)| own).clone();
    }
    let failures =
        gather(report, |host| host.failed_replay.iter().map(|why| format!("The replay failed: {why}")));
    let sections = [
        section("Owners", all(owners, PLAIN)),
        section(
            "In sync",
            if view.verbose { all(rows(|row| row.state == State::InSync), PLAIN) } else { String::new() },
        ),
        section(
            "Last run",
            by_hosts(gather(report, |host| host.last_run.as_ref().map(last_run)), PLAIN, "run", view),
        ),
        section("Drifted", all(rows(|row| row.state.is_change() || row.state == State::Blocked), CHANGE)),
        section("Awaiting a reboot", all(rows(|row| row.state == State::AwaitingReboot), CHANGE)),
        section("Skipped", all(rows(|row| row.state == State::Skipped), DIM)),
        section("Orphans", report.orphans.iter().flatten().map(|it| orphan(it, view)).collect()),
        section("Notes", all([failures, gather(report, |host| host.notes.clone())].concat(), CHANGE)),
        section("Problems", by_hosts(reasons, BAD, "reason", view)),
    ];
    let offline = report.offline.iter().map(|it| paragraph(CHANGE, 0, &it.sentence(), view.width) + "\n");
    String::from_iter(offline.chain(sections)) + &paragraph(BOLD, 0, &summary(report), view.width)
}

fn summary(report: &Report) -> String {
    let StatusSummary { hosts, in_sync, awaiting_reboot, needs_attention, drifted, unknown, unreachable } =
        report.summary;
    let is_unmanaged = |it: &&JudgedHost| it.status == HostCondition::InSync && it.host.owners.is_empty();
    let unmanaged = report.hosts.iter().filter(is_unmanaged).count();
    let parts = [
        (in_sync - unmanaged, "in sync"),
        (unmanaged, "with no settings"),
        (awaiting_reboot, "awaiting a reboot"),
        (needs_attention, "in need of attention"),
        (drifted, "drifted"),
        (unknown, "unknown"),
        (unreachable, "unreachable"),
    ];
    let parts =
        parts.iter().filter(|(number, _)| *number > 0).map(|(number, words)| format!("{number} {words}"));
    format!("{}: {}", count(hosts, "host"), Vec::from_iter(parts).join(", "))
}
