//! A plan's page: a column for each setting.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use super::{Mark, Page, Tone};
use crate::mechanism::Impact;
use crate::plan::{Row, State};
use crate::report::caption::Caption;
use crate::report::plan::{HostReport, Report, Status};
use crate::report::{names, plan_text, row_text};

const IN_SYNC: Mark = Mark { label: "in sync", sign: "✓", tone: Tone::Good };
const TO_CHANGE: Mark = Mark { label: "to change", sign: "~", tone: Tone::Change };
const ONE_WAY: Mark = Mark { label: "one-way", sign: "→", tone: Tone::Disrupt };
const DISRUPTIVE: Mark = Mark { label: "disruptive", ..LINK_RESET };
const LINK_RESET: Mark = Mark { label: "link reset", sign: "⇅", tone: Tone::Disrupt };
const REBOOT: Mark = Mark { label: "reboot", sign: "R", tone: Tone::Reboot };
const TO_PERSIST: Mark = Mark { label: "to persist", sign: "+", tone: Tone::Change };
const TO_RESTORE: Mark = Mark { label: "to restore", sign: "−", tone: Tone::Change };
const AWAITING: Mark = Mark { label: "awaiting a reboot", sign: "↻", tone: Tone::Note };
const ADVICE: Mark = Mark { label: "advice", sign: "*", tone: Tone::Note };
const SKIPPED: Mark = Mark { label: "skipped", sign: "?", tone: Tone::Muted };
const BLOCKED: Mark = Mark { label: "blocked", sign: "!", tone: Tone::Bad };
const UNREACHABLE: Mark = Mark { label: "unreachable", sign: "×", tone: Tone::Bad };

pub fn render(report: &Report, commit: Option<&str>) -> String {
    let mut page = Page { noun: "setting", ..Page::default() };
    let mut known_cells = HashMap::new();
    for host in &report.hosts {
        add_host(&mut page, host, &mut known_cells);
    }
    let waves = (1..).zip(&report.waves).map(|(number, wave)| {
        let hosts = names::compress(wave.hosts.iter().map(String::as_str), usize::MAX);
        ("Waves", format!("{number}. {}: {hosts}", plan_text::stage_word(wave.stage)))
    });
    let soak =
        report.soak_seconds.map(|_| ("Waves", plan_text::soak_words(report).trim_start_matches(", ").into()));
    page.about = page.lines(waves.chain(soak));
    let made = humantime::format_rfc3339_seconds(SystemTime::now())
        .to_string()
        .replace('T', " ")
        .replace('Z', " UTC");
    let commit = commit.map(|commit| format!(", at commit {commit}")).unwrap_or_default();
    let offline = report.offline.iter().map(|offline| format!(" {}", offline.sentence()));
    let summary =
        format!("{}. Made {made}{commit}.", plan_text::summary(report)) + &String::from_iter(offline);
    page.render(&format!("kerntune plan: {}", report.playbook), &summary)
}

fn add_host<'r>(page: &mut Page, host: &'r HostReport, known_cells: &mut HashMap<&'r Row, usize>) {
    let cell = |row: &'r Arc<Row>| *known_cells.entry(row).or_insert_with(|| add_setting(page, row));
    let mut cells = Vec::from_iter(host.settings.iter().map(cell));
    for advice in &host.advice {
        let column = page.column("advice", &advice.tuning, vec![]);
        let why = advice.why.as_deref().unwrap_or_default();
        let lines = page.lines([
            ("Advice".into(), advice.text.as_str()),
            (Caption::Why, why),
            ("From".into(), &advice.source),
        ]);
        cells.push(page.cell(column, ADVICE, ADVICE.label, lines));
    }
    let mut lines = vec![("Platform", host.platform.clone())];
    lines.extend(host.reasons.iter().map(|reason| ("Reason", reason.clone())));
    let boot = host.boot.as_ref().filter(|_| host.status != Status::Blocked);
    lines.extend(boot.map(|boot| ("Boot", plan_text::boot_plan(boot))));
    lines.extend(host.notes.iter().map(|note| ("Note", note.clone())));
    lines.extend(host.files.iter().map(|file| ("Writes", file.clone())));
    let mark = match host.status {
        Status::ToChange if host.has(Impact::Reboot) => Mark { label: "to change, with a reboot", ..REBOOT },
        Status::ToChange if host.has(Impact::LinkReset) => {
            Mark { label: "to change, with a link reset", ..LINK_RESET }
        }
        Status::ToChange if host.has(Impact::Disruptive) => {
            Mark { label: "to change, which disturbs its services", ..DISRUPTIVE }
        }
        Status::ToChange => TO_CHANGE,
        Status::AwaitingReboot => AWAITING,
        Status::InSync => IN_SYNC,
        Status::Blocked => BLOCKED,
        Status::Unreachable => UNREACHABLE,
    };
    let lines = page.lines(lines);
    page.host(&host.name, mark, lines, cells);
}

fn add_setting(page: &mut Page, row: &Row) -> usize {
    let mark = match row.state {
        state if state.is_change() && row.impact == Some(Impact::Reboot) => REBOOT,
        state if state.is_change() && row.impact == Some(Impact::LinkReset) => LINK_RESET,
        state if state.is_change() && row.impact == Some(Impact::Disruptive) => DISRUPTIVE,
        state if state.is_change() && row.impact == Some(Impact::OneWay) => ONE_WAY,
        State::InSync => IN_SYNC,
        State::ToChange | State::Drifted => TO_CHANGE,
        State::ToPersist => TO_PERSIST,
        State::AwaitingReboot => AWAITING,
        State::ToRestore => TO_RESTORE,
        State::Blocked => BLOCKED,
        State::Skipped => SKIPPED,
    };
    let [_, live, next_boot, wanted] = row_text::columns(row);
    let brief = if live == wanted || row.state == State::InSync {
        live.clone()
    } else {
        format!("{live} → {wanted}")
    };
    let (devices, effect) =
        (names::compress(row.devices.iter().map(String::as_str), 16), row_text::effect(row));
    let mut lines =
        vec![("Devices", &devices), ("Live", &live), ("Next boot", &next_boot), ("Wanted", &wanted)];
    lines.push(("Change", &effect));
    lines.extend(row.reason.iter().map(|reason| ("Reason", &reason.message)));
    lines.extend(row.notes.iter().map(|note| ("Note", note)));
    lines.extend(row.next_boot_by.iter().map(|by| ("Boots from", by)));
    lines.extend(row.source.iter().map(|source| ("From", source)));
    let mut lines = page.lines(lines);
    if let Some(tuning) = &row.tuning {
        lines.extend(page.lines([("Tuning", &tuning.name)]));
        lines.extend(page.lines(tuning.why.iter().map(|why| (Caption::Why, why))));
        lines.extend(page.lines(tuning.tradeoff.iter().map(|tradeoff| ("Tradeoff", tradeoff))));
    }
    let column = page.column(&row.section, &row.name, vec![]);
    page.cell(column, mark, &brief, lines)
}
