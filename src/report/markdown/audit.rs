//! An audit in Markdown.

use super::text::{code, html_code, html_prose, prose, source};
use super::{FEW, MOST_BYTES, RESERVE, details, fit, fit_lines, hosts, left_out, ranges, table};
use crate::report::audit::{AuditRemark, EvidenceGroup, FleetFinding, Report, by_reason};
use crate::report::caption::Caption;
use crate::report::count;

/// How many bytes each part of the report may take.
const OVERVIEW_ROOM: usize = 6_000;
const EVIDENCE_ROOM: usize = 3_000;
const LIST_ROOM: usize = 6_000;

pub fn render(report: &Report) -> String {
    let mut text = format!("### kerntune audit\n\n**{}**\n\n", report.headline());
    let is_short = report.findings.len() <= FEW;
    if !is_short {
        let line = |finding: &FleetFinding| {
            vec![
                prose(&finding.subject.title),
                finding.harm.word().into(),
                finding.hosts.len().to_string(),
                code(&finding.subject.include),
            ]
        };
        text += &table(
            &["finding", "harm", "hosts", "entry"],
            report.findings.iter().map(line).collect(),
            OVERVIEW_ROOM,
        );
    }
    let lists = lists(report);
    let room = (MOST_BYTES - RESERVE).saturating_sub(text.len() + lists.len());
    let (shown, taken) = fit(report.findings.iter().map(|finding| render_finding(finding, is_short)), room);
    text += &shown;
    if taken < report.findings.len() {
        text += &left_out(&count(report.findings.len() - taken, "finding"));
    }
    text + &lists
}

fn render_finding(finding: &FleetFinding, is_open: bool) -> String {
    let line = |group: &EvidenceGroup| {
        let mut lines: Vec<_> = group.evidence.lines().iter().map(|line| code(line)).collect();
        let obstacles = group.evidence.obstacles.iter();
        lines.extend(obstacles.map(|why| format!("**The fix is blocked:** {}", prose(why))));
        vec![hosts(&group.hosts), lines.join("<br>")]
    };
    let mut body = table(&["hosts", "evidence"], finding.groups.iter().map(line).collect(), EVIDENCE_ROOM);
    for (caption, text) in finding.fields() {
        let text = match caption {
            Caption::Why | Caption::Source => source(&text),
            Caption::Fix | Caption::Entry => code(&text),
            Caption::Prose(_) => prose(&text),
        };
        body += &format!("- **{}:** {text}\n", caption.label());
    }
    let (title, number) = (html_prose(&finding.subject.title), count(finding.hosts.len(), "host"));
    details(
        &format!("<b>{title}</b>: {number}, {}", html_code(&ranges(&finding.hosts))),
        &(body + "\n"),
        is_open,
    )
}

fn undecided(remarks: &[AuditRemark]) -> Vec<String> {
    let lines = by_reason(remarks).into_iter().map(|(reason, entries, names)| {
        format!("- {} on {}: {}", code(&entries.join(", ")), hosts(names), prose(reason))
    });
    lines.collect()
}

fn lists(report: &Report) -> String {
    let unread =
        report.unread().into_iter().map(|(why, names)| format!("- {}: {}", hosts(&names), prose(&why)));
    let passed = report.passed.iter().map(|remark| {
        format!("- {} on {}: {}", code(&remark.subject.entry), hosts(&remark.hosts), code(&remark.reason))
    });
    let lists: [(&str, Vec<String>); 4] = [
        ("Not checked", undecided(&report.unchecked)),
        ("Cannot tell", undecided(&report.cannot_tell)),
        ("Not read", unread.collect()),
        ("Nothing to report", passed.collect()),
    ];
    let mut text = String::new();
    for (heading, lines) in lists.into_iter().filter(|(_, lines)| !lines.is_empty()) {
        let is_open = lines.len() <= FEW;
        text += &details(heading, &fit_lines(lines, LIST_ROOM), is_open);
    }
    text
}
