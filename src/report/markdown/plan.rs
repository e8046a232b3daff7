//! A plan in Markdown.

use super::text::{code, html_code, html_prose, prose, source};
use super::{FEW, MOST_BYTES, RESERVE, details, fit, fit_lines, hosts, left_out, ranges, table};
use crate::plan::{Row, State};
use crate::report::overview::SettingLine;
use crate::report::plan::{Group, Report, Status};
use crate::report::row_text::RowRemark;
use crate::report::{count, plan_text, row_text};

/// How many bytes each part of the report may take.
const OVERVIEW_ROOM: usize = 10_000;
const WAVES_ROOM: usize = 2_000;
const ROWS_ROOM: usize = 5_000;
const NOTES_ROOM: usize = 3_500;

pub fn render(report: &Report, verbose: bool) -> String {
    let summary = plan_text::summary(report);
    let mut text = format!("### kerntune plan: {}\n\n**{summary}**\n\n", code(&report.playbook));
    text.extend(report.offline.iter().map(|offline| format!("{}\n\n", offline.sentence())));
    let groups = report.groups(verbose);
    let is_short = groups.len() <= FEW;
    if !is_short {
        text += &overview(report);
    }
    let waves = waves(report);
    let statuses: Vec<_> = groups.chunk_by(|a, b| a.hosts[0].status == b.hosts[0].status).collect();
    for (index, alike) in statuses.iter().enumerate() {
        // Each status gets a share, so that many changes cannot crowd out one blocked host.
        let room = (MOST_BYTES - RESERVE).saturating_sub(text.len() + waves.len()) / (statuses.len() - index);
        let (shown, taken) = fit(alike.iter().map(|group| render_group(group, is_short, verbose)), room);
        text += &shown;
        if let [first, ..] = &alike[taken..] {
            let names: Vec<_> =
                alike[taken..].iter().flat_map(|group| &group.hosts).map(|host| &host.name).collect();
            let status = plan_text::status_words(first);
            text += &left_out(&format!("{} {status} ({})", count(names.len(), "host"), hosts(names)));
        }
    }
    text + &waves
}

/// A line for each setting that is not in sync somewhere.
fn overview(report: &Report) -> String {
    let mut lines = report.overview();
    lines.sort_by_key(|line| line.row.state != State::Blocked);
    let cells = |SettingLine { row, hosts, .. }: &SettingLine| {
        let [name, live, _, wanted] = row_text::columns(row);
        vec![
            code(&format!("{} {name}", row.section)),
            code(&live),
            code(&wanted),
            change(row),
            hosts.len().to_string(),
        ]
    };
    table(&["setting", "live", "wanted", "change", "hosts"], lines.iter().map(cells).collect(), OVERVIEW_ROOM)
}

fn change(row: &Row) -> String {
    match row.state {
        State::Blocked => "**blocked**".into(),
        State::InSync => "in sync".into(),
        _ => row_text::effect(row),
    }
}

fn render_group(group: &Group, is_open: bool, verbose: bool) -> String {
    let first = group.hosts[0];
    let line = |row: &Row| {
        let [name, live, next_boot, wanted] = row_text::columns(row);
        let place = row.source.as_deref().map(code).unwrap_or_default();
        let name = code(&format!("{} {name}", row.section));
        vec![name, code(&live), code(&next_boot), code(&wanted), change(row), place]
    };
    let headings = ["setting", "live", "next boot", "wanted", "change", "from"];
    let rows = group.rows();
    let body = table(&headings, rows.iter().map(line).collect(), ROWS_ROOM)
        + &fit_lines(notes(group, &rows, verbose), NOTES_ROOM);
    let names = html_code(&ranges(group.hosts.iter().map(|host| &host.name)));
    let status = if first.status == Status::ToChange { ", to change" } else { "" };
    details(&format!("{names} {}{status}", html_prose(&plan_text::describe_group(group))), &body, is_open)
}

/// List items, with what blocks the hosts first.
fn notes(group: &Group, rows: &[Row], verbose: bool) -> Vec<String> {
    let first = group.hosts[0];
    let name = |row| code(&row_text::columns(row)[0]);
    let mut notes: Vec<_> =
        group.reasons().iter().map(|why| format!("- **Reason:** {}", prose(why))).collect();
    for row in rows {
        notes.extend(row.reason.iter().map(|why| format!("- {}: {}", name(row), prose(&why.message))));
    }
    for (index, row) in rows.iter().enumerate() {
        for remark in row_text::remarks(rows, index, verbose) {
            notes.push(match remark {
                RowRemark::Why(why) => format!("- **Why:** {}", source(&why)),
                RowRemark::Tradeoff(tradeoff) => format!("- **Tradeoff:** {}", prose(&tradeoff)),
                RowRemark::Note(note) => format!("- {}: {}", name(row), prose(&note)),
            });
        }
    }
    for advice in &first.advice {
        let why = advice.why.as_deref().map(|why| format!(" Why: {}", source(why))).unwrap_or_default();
        notes.push(format!("- **Advice:** {}: {}{why}", prose(&advice.tuning), prose(&advice.text)));
    }
    let boot = first.boot.as_ref().filter(|_| first.status != Status::Blocked).map(plan_text::boot_plan);
    notes.extend(boot.iter().chain(&first.notes).map(|note| format!("- **Note:** {}", prose(note))));
    notes
}

fn waves(report: &Report) -> String {
    if report.waves.len() < 2 {
        return String::new();
    }
    let lines = (1..).zip(&report.waves);
    let lines = lines.map(|(number, wave)| {
        format!("{number}. {}: {}", plan_text::stage_word(wave.stage), hosts(&wave.hosts))
    });
    details(
        &(count(report.waves.len(), "wave") + &plan_text::soak_words(report)),
        &fit_lines(lines.collect(), WAVES_ROOM),
        false,
    )
}
