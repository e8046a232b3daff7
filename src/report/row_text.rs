//! A plan's rows as text.

use std::sync::Arc;

use anstyle::Style;

use super::names;
use super::style::{BAD, BOLD, CHANGE, DIM, GOOD, PLAIN, TextTable, View, heading, paragraph};
use crate::mechanism::Impact;
use crate::plan::{Row, RowKind, State};

pub fn sign(state: State) -> (&'static str, Style) {
    match state {
        State::InSync => ("=", GOOD),
        State::ToChange | State::Drifted | State::AwaitingReboot => ("~", CHANGE),
        State::ToPersist => ("+", CHANGE),
        State::ToRestore => ("-", CHANGE),
        State::Blocked => ("!", BAD),
        State::Skipped => ("?", DIM),
    }
}

/// The words for a row's change: `live`, `reboot`, `persist`.
pub fn effect(row: &Row) -> String {
    let impact = row.impact.map(|impact| match impact {
        Impact::Live => "live",
        Impact::OneWay => "one-way",
        Impact::Disruptive => "disruptive",
        Impact::LinkReset => "link reset",
        Impact::Reboot => "reboot",
    });
    match (row.state, impact) {
        _ if row.kind == RowKind::Handover => "hand-over".into(),
        _ if row.kind == RowKind::Drain => String::new(),
        (State::AwaitingReboot, _) => "awaiting reboot".into(),
        (State::Drifted, Some(impact)) => format!("{impact}, drifted"),
        (State::ToRestore, Some(impact)) => format!("{impact}, restore"),
        (State::ToRestore, None) => "restore".into(),
        (State::ToPersist, _) => "persist".into(),
        (State::Skipped, _) => "skipped".into(),
        (_, impact) => impact.unwrap_or_default().into(),
    }
}

/// The row's name, and its live, next boot and wanted values.
pub fn columns(row: &Row) -> [String; 4] {
    let values = |values: &[String]| match values {
        [] if row.reason.is_some()
            || matches!(row.kind, RowKind::OwnFile | RowKind::Upgrade | RowKind::Lock | RowKind::Drain) =>
        {
            "-".into()
        }
        [] => "unset".into(),
        [one] if one.is_empty() => "\"\"".into(),
        [_] | [_, _] | [_, _, _] => values.join(" | "),
        [first, second, ..] => format!("{first} | {second} | ..."),
    };
    let devices = names::compress(row.devices.iter().map(String::as_str), 3);
    let name = match row.section.as_str() {
        _ if devices.is_empty() || row.name.to_lowercase().ends_with(&devices.to_lowercase()) => {
            row.name.clone()
        }
        "idle" => format!("{} ({devices})", row.name),
        _ => format!("{devices} {}", row.name),
    };
    [name, values(&row.live), values(&row.next_boot), values(&row.wanted)]
}

pub fn rows(rows: &[Row], view: View) -> String {
    let cells = |row: &Row| {
        let [name, live, next_boot, wanted] = columns(row);
        let section = format!("{} {}", sign(row.state).0, row.section);
        [section, name, live, next_boot, wanted, effect(row), row.source.clone().unwrap_or_default()]
    };
    let titles = ["", "", "live", "next boot", "wanted", "", ""].map(String::from);
    let lines: Vec<_> = rows.iter().map(cells).collect();
    let table = TextTable::fitting(lines.iter().chain([&titles]));
    let is_wide = table.width() <= view.width;
    let mut text = if is_wide && !rows.is_empty() { table.line(&titles, [DIM; 7]) } else { String::new() };
    for (index, (row, line)) in rows.iter().zip(&lines).enumerate() {
        let colour = sign(row.state).1;
        if is_wide {
            text += &table.line(line, [colour, PLAIN, PLAIN, PLAIN, BOLD, colour, DIM]);
        } else {
            let [section, name, live, next_boot, wanted, effect, source] = line;
            text +=
                &heading(&[(colour, section), (PLAIN, name), (colour, effect), (DIM, source)], view.width);
            text += &paragraph(
                PLAIN,
                6,
                &format!("live {live}, next boot {next_boot}, wanted {wanted}"),
                view.width,
            );
        }
        text.extend(
            row.reason.iter().map(|reason| paragraph(colour, 6, &sentence(&reason.message), view.width)),
        );
        for remark in remarks(rows, index, view.verbose) {
            let line = match remark {
                RowRemark::Note(note) => note,
                RowRemark::Why(why) => format!("Why: {why}"),
                RowRemark::Tradeoff(tradeoff) => format!("Tradeoff: {tradeoff}"),
            };
            text += &paragraph(DIM, 6, &line, view.width);
        }
    }
    text
}

/// A line under a row of a plan.
pub enum RowRemark {
    /// About the row itself.
    Note(String),
    /// The `why` of the row's tuning.
    Why(String),
    /// The `tradeoff` of the row's tuning.
    Tradeoff(String),
}

/// The lines under a row. A tuning's why and tradeoff follow its last row, if the tuning changes anything.
pub fn remarks(rows: &[Row], index: usize, verbose: bool) -> Vec<RowRemark> {
    let Some(row) = rows.get(index) else { return vec![] };
    let mut remarks: Vec<_> = row.notes.iter().cloned().map(RowRemark::Note).collect();
    let is_news = |by: &&String| {
        verbose || (!by.contains("kerntune") && row.reason.is_none() && !row.next_boot.is_empty())
    };
    remarks.extend(
        row.next_boot_by.as_ref().filter(is_news).map(|by| RowRemark::Note(format!("Next boot: {by}"))),
    );
    let Some(tuning) = &row.tuning else { return remarks };
    let is_sibling = |other: &&Row| other.tuning.as_ref().is_some_and(|other| Arc::ptr_eq(other, tuning));
    let is_last = rows.get(index + 1).filter(is_sibling).is_none();
    let has_effect = |other: &Row| verbose || other.state.is_change() || other.state.is_wrong_now();
    if is_last && rows[..=index].iter().rev().take_while(is_sibling).any(has_effect) {
        remarks.extend(tuning.why.clone().map(RowRemark::Why));
        remarks.extend(tuning.tradeoff.clone().map(RowRemark::Tradeoff));
    }
    remarks
}

/// Makes a reason a sentence. Only a common first word gets a capital, so that a name or a path keeps its
/// spelling.
pub fn sentence(reason: &str) -> String {
    let is_plain = [
        "it", "its", "the", "this", "there", "no", "a", "cannot", "someone", "booting", "that", "only",
        "with",
    ]
    .contains(&reason.split(' ').next().unwrap_or_default());
    let (first, rest) = reason.split_at(usize::from(is_plain));
    format!("{}{rest}{}", first.to_uppercase(), if reason.ends_with(['.', '?']) { "" } else { "." })
}
