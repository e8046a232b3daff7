//! An audit in Markdown.

use super::text::{code, html_code, html_prose, prose, source};
use super::{FEW, MOST_BYTES, RESERVE, details, fit, fit_lines, hosts, left_out, ranges, table};
use crate::report::audit::{AuditRemark, EvidenceGroup, FleetFinding, Report, by_reason};
use crate::report::caption::Caption;
use crate::report::count;
use crate::report::symptoms::{FleetSample, FleetSymptom, HostSymptom};

/// How many bytes each part of the report may take.
const OVERVIEW_ROOM: usize = 6_000;
const EVIDENCE_ROOM: usize = 3_000;
const SYMPTOM_ROOM: usize = 15_000;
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
    let lists = symptoms(report) + &lists(report);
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
    let body = table(&["hosts", "evidence"], finding.groups.iter().map(line).collect(), EVIDENCE_ROOM);
    block(&finding.subject.title, &finding.hosts, body, finding.fields(), is_open)
}

fn symptoms(report: &Report) -> String {
    let is_open = report.symptoms.len() <= FEW;
    let (mut text, taken) =
        fit(report.symptoms.iter().map(|symptom| render_symptom(symptom, is_open)), SYMPTOM_ROOM);
    if taken < report.symptoms.len() {
        text += &left_out(&count(report.symptoms.len() - taken, "symptom"));
    }
    text + &report.sample.as_ref().map(render_sample).unwrap_or_default()
}

fn render_symptom(symptom: &FleetSymptom, is_open: bool) -> String {
    let cell = |lines: &[String]| Vec::from_iter(lines.iter().map(|line| code(line))).join("<br>");
    let line = |seen: &HostSymptom| vec![code(&seen.host), cell(&seen.evidence), cell(&seen.fix_lines())];
    let body = table(&["host", "evidence", "fix"], symptom.seen.iter().map(line).collect(), EVIDENCE_ROOM);
    block(&symptom.title, &symptom.hosts, body, symptom.fields(), is_open)
}

fn render_sample(sample: &FleetSample) -> String {
    let unread = sample.unread.iter().map(|unread| {
        format!(
            "- Not read: {} on {}: {}",
            code(&unread.subject()),
            hosts(&unread.hosts),
            prose(&unread.reason)
        )
    });
    let idle =
        sample.without_load().into_iter().map(|(words, names)| format!("- {}: {words}", hosts(&names)));
    match Vec::from_iter(idle.chain(unread)) {
        lines if lines.is_empty() => format!("{}\n\n", sample.headline()),
        lines => details(&sample.headline(), &fit_lines(lines, EVIDENCE_ROOM), true),
    }
}

/// A finding or a symptom: its table of evidence, and then what is said of it.
fn block(
    title: &str,
    names: &[String],
    mut body: String,
    fields: Vec<(Caption, String)>,
    is_open: bool,
) -> String {
    for (caption, text) in fields {
        let text = match caption {
            Caption::Why | Caption::Source => source(&text),
            Caption::Fix | Caption::Entry => code(&text),
            Caption::Prose(_) => prose(&text),
        };
        body += &format!("- **{}:** {text}\n", caption.label());
    }
    let (title, number) = (html_prose(title), count(names.len(), "host"));
    details(&format!("<b>{title}</b>: {number}, {}", html_code(&ranges(names))), &(body + "\n"), is_open)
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
