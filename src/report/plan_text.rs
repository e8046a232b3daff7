//! A plan for a terminal. Hosts with the same changes are shown once, so that a fleet fits a screen and an
//! outlier stands out.

use indexmap::IndexMap;

use super::plan::{Group, HostReport, Report, Status, Summary};
use super::row_text::{rows, sentence};
use super::style::{BAD, BOLD, CHANGE, DIM, PLAIN, View, heading, paint, paragraph};
use super::{count, names, overview};
use crate::plan::waves::WaveKind;
use crate::plan::{BootPlan, FallbackLevel, State};

/// More groups than this give way to a line for each setting.
const FEW_GROUPS: usize = 3;
/// A fleet of at most this many hosts always shows its groups, and those lines lead only if it has `MANY_GROUPS`.
const FEW_HOSTS: usize = 10;
const MANY_GROUPS: usize = 6;

pub fn render(report: &Report, view: View) -> String {
    let mut text = String::from_iter(report.heading.iter().map(|line| paragraph(BOLD, 0, line, view.width)));
    text.extend(report.offline.iter().map(|offline| paragraph(CHANGE, 0, &offline.sentence(), view.width)));
    if !text.is_empty() {
        text += "\n";
    }
    let groups = report.groups(view.verbose);
    let shows_groups = groups.len() <= FEW_GROUPS || report.hosts.len() <= FEW_HOSTS || view.verbose;
    if groups.len() >= MANY_GROUPS || (groups.len() > FEW_GROUPS && report.hosts.len() > FEW_HOSTS) {
        let lines = overview::render(&report.overview(), view);
        text += &if lines.is_empty() { lines } else { lines + "\n" };
    }
    if shows_groups {
        text.extend(groups.iter().map(|group| render_group(group, view) + "\n"));
    } else {
        text += &remarks(report, view);
        text += &paragraph(
            DIM,
            0,
            &format!("-v shows the {} groups of hosts, and -l fewer hosts.", groups.len()),
            view.width,
        );
    }
    text + &waves(report, !shows_groups, view) + &paragraph(BOLD, 0, &summary(report), view.width)
}

/// What the groups would say besides their values, each text once with its hosts. What stops a host comes first.
fn remarks(report: &Report, view: View) -> String {
    let (mut stops, mut notes) = (IndexMap::<_, Vec<&str>>::new(), IndexMap::<_, Vec<&str>>::new());
    let mut own_reasons = IndexMap::new();
    for host in &report.hosts {
        let blocked = host.settings.iter().filter(|row| row.state == State::Blocked);
        let blocked = blocked
            .filter_map(|row| Some(format!("{}: {}", row.name, sentence(&row.reason.as_ref()?.message))));
        for why in host.common_reasons.iter().cloned().chain(blocked) {
            stops.entry(why).or_default().push(&host.name);
        }
        own_reasons.extend(host.common_reasons.iter().zip(&host.reasons));
        for (rank, note) in host_remarks(host) {
            notes.entry((rank, note)).or_default().push(&host.name);
        }
    }
    notes.sort_by_key(|(rank, _), _| *rank);
    let stops = stops.into_iter().map(|(why, hosts)| match own_reasons.get(&why) {
        Some(own) if hosts.len() == 1 => ((*own).clone(), hosts),
        _ => (why, hosts),
    });
    let notes = notes.into_iter().map(|((_, note), hosts)| (note, hosts));
    let text = by_hosts(stops.collect(), BAD, "reason", view) + &by_hosts(notes.collect(), DIM, "note", view);
    if text.is_empty() { text } else { text + "\n" }
}

/// A host's notes, each with its rank: those on its boot and on the host as a whole come first.
fn host_remarks(host: &HostReport) -> impl Iterator<Item = (usize, String)> {
    let rows = || host.settings.iter().filter(|_| host.status != Status::Blocked);
    let boot = host.boot.iter().filter(|_| host.status != Status::Blocked).map(|boot| (0, boot_plan(boot)));
    let of_rows = rows().flat_map(|row| {
        let skipped = row.reason.iter().map(|why| sentence(&why.message));
        skipped.chain(row.notes.iter().cloned()).map(|note| (2, format!("{}: {note}", row.name)))
    });
    let changed = rows().filter(|row| row.state.is_change()).filter_map(|row| row.tuning.as_ref());
    let tradeoffs =
        changed.filter_map(|it| Some((2, format!("Tradeoff of {}: {}", it.name, it.tradeoff.as_ref()?))));
    let advice = host.advice.iter().map(|advice| (3, format!("Advice: {}", advice.text)));
    boot.chain(host.notes.iter().map(|note| (1, note.clone()))).chain(of_rows).chain(tradeoffs).chain(advice)
}

/// The first few of `texts`, each after its hosts, and a count of the rest.
pub(super) fn by_hosts(
    texts: Vec<(String, Vec<&str>)>,
    style: anstyle::Style,
    noun: &str,
    view: View,
) -> String {
    let (shown, hidden) = texts.split_at(texts.len().min(view.most(5)));
    let line = |(text, hosts): &(String, Vec<&str>)| {
        format!("{}: {text}", names::compress(hosts.iter().copied(), view.most(2)))
    };
    let more = (!hidden.is_empty()).then(|| {
        let hosts = names::compress(hidden.iter().flat_map(|(_, hosts)| hosts.iter().copied()), 2);
        format!("{hosts}: {}, which -v shows.", count(hidden.len(), &format!("more {noun}")))
    });
    shown.iter().map(line).chain(more).map(|line| paragraph(style, 2, &line, view.width)).collect()
}

pub fn status_words(group: &Group) -> &'static str {
    match group.hosts[0].status {
        // A rollback does not look at the settings that it leaves, and they may have drifted.
        Status::InSync if group.is_rollback => "with nothing to restore",
        Status::ToChange => "to change",
        Status::AwaitingReboot => "awaiting a reboot",
        Status::InSync => "in sync",
        Status::Blocked => "blocked",
        Status::Unreachable => "unreachable",
    }
}

/// A group's size, platform and status: `44 hosts, ubuntu 24.04 s390x, zipl`.
pub fn describe_group(group: &Group) -> String {
    let mut parts = vec![count(group.hosts.len(), "host")];
    parts.extend(match group.platforms.len() {
        0 | 1 => group.platforms.first().map(ToString::to_string),
        several => Some(count(several, "platform")),
    });
    parts.extend((group.hosts[0].status != Status::ToChange).then(|| status_words(group).into()));
    parts.join(", ")
}

fn render_group(group: &Group, view: View) -> String {
    let first = group.hosts[0];
    let hosts = names::compress(group.hosts.iter().map(|host| host.name.as_str()), view.most(6));
    let mut text = format!("{}  {}\n", paint(BOLD, &hosts), paint(PLAIN, &describe_group(group)));
    text.extend(group.reasons().iter().map(|reason| paragraph(BAD, 2, reason, view.width)));
    text += &rows(&group.rows(), view);
    for advice in &first.advice {
        text += &heading(&[(CHANGE, "* advice"), (PLAIN, &advice.tuning), (DIM, &advice.source)], view.width);
        text += &paragraph(PLAIN, 6, &advice.text, view.width);
        text.extend(advice.why.iter().map(|why| paragraph(DIM, 6, &format!("Why: {why}"), view.width)));
    }
    let boot = first.boot.as_ref().filter(|_| first.status != Status::Blocked).map(boot_plan);
    let files =
        (view.verbose && !first.files.is_empty()).then(|| format!("Files: {}", first.files.join(", ")));
    text.extend(
        boot.iter().chain(&first.notes).chain(&files).map(|note| paragraph(DIM, 2, note, view.width)),
    );
    text
}

pub fn boot_plan(boot_plan: &BootPlan) -> String {
    let limit = boot_plan.limit.as_ref().map(|limit| format!(" ({limit})")).unwrap_or_default();
    let level = if boot_plan.fallback == FallbackLevel::Full { "full" } else { "partial" };
    let route = match boot_plan {
        BootPlan { fallback: FallbackLevel::None, .. } => {
            format!("Stored for the next boot. Fall-back: none{limit}.")
        }
        BootPlan { unattended: true, .. } => {
            format!("On trial at the next boot, whoever starts it. Fall-back: {level}{limit}.")
        }
        BootPlan { trial: true, .. } => {
            format!("Boots once as a trial before it is kept. Fall-back: {level}{limit}.")
        }
        _ => format!(
            "Stored for the next boot with no fall-back. With --reboot it is tried first; fall-back: {level}{limit}."
        ),
    };
    match &boot_plan.kernel {
        Some(kernel) if boot_plan.trial && boot_plan.fallback == FallbackLevel::Full => {
            format!(
                "{route} That boot also changes the kernel, to {kernel}; the fall-back is the running kernel."
            )
        }
        Some(kernel) => format!("{route} That boot also changes the kernel, to {kernel}."),
        None => route,
    }
}

pub fn stage_word(stage: WaveKind) -> &'static str {
    match stage {
        WaveKind::Canary => "canary",
        WaveKind::Together => "together",
        WaveKind::Batch => "batch",
    }
}

/// `, each with a soak of 5m`
pub fn soak_words(report: &Report) -> String {
    let time = report
        .soak_seconds
        .map(|seconds| humantime::format_duration(std::time::Duration::from_secs(seconds)));
    time.map(|time| format!(", each with a soak of {time}")).unwrap_or_default()
}

/// `4 waves: first h1, then 8, 36, 5 at a time`
fn waves_in_one_line(report: &Report) -> String {
    let (canaries, rest): (Vec<_>, Vec<_>) =
        report.waves.iter().partition(|wave| wave.stage == WaveKind::Canary);
    let names = names::compress(canaries.iter().flat_map(|wave| &wave.hosts).map(String::as_str), 3);
    let sizes = Vec::from_iter(rest.iter().map(|wave| wave.hosts.len()));
    let run = |alike: &[usize]| match alike {
        [size, _, _, ..] => format!("{size} ({} times)", alike.len()),
        few => Vec::from_iter(few.iter().map(usize::to_string)).join(", "),
    };
    let mut runs = Vec::from_iter(sizes.chunk_by(|a, b| a == b).map(run));
    if runs.len() > 8 {
        runs = vec![format!("up to {}", sizes.iter().max().unwrap_or(&0))];
    }
    let first = (!canaries.is_empty()).then(|| format!("first {names}"));
    let parts = Vec::from_iter(
        first.into_iter().chain((!runs.is_empty()).then(|| format!("{} at a time", runs.join(", ")))),
    );
    format!("{}{}: {}", count(report.waves.len(), "wave"), soak_words(report), parts.join(", then "))
}

fn waves(report: &Report, is_brief: bool, view: View) -> String {
    if report.waves.len() + usize::from(report.soak_seconds.is_some()) < 2 {
        return String::new();
    } else if is_brief {
        return paragraph(PLAIN, 0, &waves_in_one_line(report), view.width);
    }
    let mut text = paint(BOLD, &format!("Waves{}", soak_words(report))) + "\n";
    for (number, wave) in (1..).zip(&report.waves).take(view.most(6)) {
        let stage = stage_word(wave.stage);
        let hosts = names::compress(wave.hosts.iter().map(String::as_str), view.most(4));
        text += &format!("  {number}. {stage:8}  {}\n", paint(PLAIN, &hosts));
    }
    if let Some(more) = report.waves.len().checked_sub(view.most(6)).filter(|more| *more > 0) {
        text += &format!("  and {more} more\n");
    }
    text + "\n"
}

pub fn summary(report: &Report) -> String {
    let summary: &Summary = &report.summary;
    let (in_sync, to_change) = match report.is_rollback {
        true => ("with nothing to restore", "to roll back"),
        false => ("in sync", "to change"),
    };
    let costs = [
        (summary.reboots, "reboot"),
        (summary.link_resets, "link reset"),
        (summary.disruptions, "disruption"),
    ];
    let costs: Vec<_> =
        costs.iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(*number, noun)).collect();
    let costs = if costs.is_empty() { String::new() } else { format!(" ({})", costs.join(", ")) };
    let parts = [
        (summary.in_sync, in_sync.into()),
        (summary.to_change, format!("{to_change}{costs}")),
        (summary.awaiting_reboot, "awaiting a reboot".into()),
        (summary.blocked, "blocked".into()),
        (summary.unreachable, "unreachable".into()),
    ];
    let parts: Vec<_> = parts
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, words)| format!("{number} {words}"))
        .collect();
    format!(
        "{}: {}{}",
        count(summary.hosts, "host"),
        if parts.is_empty() { "nothing to do".into() } else { parts.join(", ") },
        summary.skipped.words().map(|words| format!("; {words}")).unwrap_or_default()
    )
}
