//! An audit for a terminal.

use anstyle::Style;

use super::audit::{AuditRemark, FleetFinding, Report, by_reason};
use super::caption::Caption;
use super::style::View;
use super::style::{BAD, BOLD, CHANGE, DIM, GOOD, PLAIN, paint, paragraph};
use super::symptoms::{FleetSample, FleetSymptom};
use super::{count, names};

/// How many groups of hosts a finding shows without `-v`, and how many reasons a list does.
const MOST_GROUPS: usize = 3;
const MOST_REASONS: usize = 8;
const LABEL_WIDTH: usize = 12;

pub fn render(report: &Report, view: View) -> String {
    let mut blocks: Vec<_> = report.findings.iter().map(|finding| render_finding(finding, view)).collect();
    blocks.extend(report.symptoms.iter().map(|symptom| render_symptom(symptom, view)));
    blocks.extend([
        undecided("Not checked", &report.unchecked, view),
        undecided("Cannot tell", &report.cannot_tell, view),
        passed(report, view),
        unread(report, view),
    ]);
    blocks.extend(report.sample.iter().flat_map(|sample| render_sample(sample, view)));
    blocks.push(paragraph(BOLD, 0, &report.headline(), view.width));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

fn hosts(names: &[String], view: View) -> String {
    names::compress(names.iter().map(String::as_str), view.most(6))
}

/// A paragraph with a label in its first line's indent.
fn field(label: &str, style: Style, text: &str, view: View) -> String {
    let lines = paragraph(style, LABEL_WIDTH, text, view.width);
    let Some(lines) = lines.get(LABEL_WIDTH..) else { return lines };
    format!("  {}{lines}", paint(DIM, &format!("{label:0$}", LABEL_WIDTH - 2)))
}

fn render_finding(finding: &FleetFinding, view: View) -> String {
    let mut text = paragraph(CHANGE.bold(), 0, &finding.subject.title, view.width);
    text += &field(&count(finding.hosts.len(), "host"), BOLD, &hosts(&finding.hosts, view), view);
    let (shown, hidden) = finding.groups.split_at(finding.groups.len().min(view.most(MOST_GROUPS)));
    for group in shown {
        let mut label = "Evidence";
        if finding.groups.len() > 1 {
            text +=
                &field(std::mem::take(&mut label), BOLD, &format!("on {}", hosts(&group.hosts, view)), view);
        }
        for line in group.evidence.lines() {
            text += &field(std::mem::take(&mut label), PLAIN, &line, view);
        }
        for obstacle in &group.evidence.obstacles {
            text += &field("", BAD, &format!("The fix is blocked: {obstacle}"), view);
        }
    }
    if !hidden.is_empty() {
        let number = hidden.iter().map(|group| group.hosts.len()).sum();
        let blocked = hidden.iter().filter(|group| !group.evidence.obstacles.is_empty());
        let blocked = match blocked.map(|group| group.hosts.len()).sum::<usize>() {
            0 => String::new(),
            number => format!(" The fix is blocked on {number} of them."),
        };
        text += &field(
            "",
            DIM,
            &format!("-v shows the evidence of {}.{blocked}", count(number, "more host")),
            view,
        );
    }
    for (caption, words) in finding.fields() {
        let label = caption.label();
        text += &match caption {
            // The fix is never wrapped, so that it can be copied.
            Caption::Fix => field(label, GOOD, &words, View { width: usize::MAX, ..view }),
            _ => field(label, PLAIN, &words, view),
        };
    }
    text
}

fn render_symptom(symptom: &FleetSymptom, view: View) -> String {
    let mut text = paragraph(CHANGE.bold(), 0, &symptom.title, view.width);
    text += &field(&count(symptom.hosts.len(), "host"), BOLD, &hosts(&symptom.hosts, view), view);
    for seen in symptom.seen.iter().take(view.most(MOST_GROUPS)) {
        let mut label = "Evidence";
        if symptom.seen.len() > 1 {
            text += &field(std::mem::take(&mut label), BOLD, &format!("on {}", seen.host), view);
        }
        for line in &seen.evidence {
            text += &field(std::mem::take(&mut label), PLAIN, line, view);
        }
        for line in seen.fix_lines() {
            text += &field(Caption::Fix.label(), GOOD, &line, View { width: usize::MAX, ..view });
        }
    }
    if let hidden @ 1.. = symptom.seen.len().saturating_sub(view.most(MOST_GROUPS)) {
        text += &field("", DIM, &format!("-v shows the evidence of {}.", count(hidden, "more host")), view);
    }
    text.extend(symptom.fields().iter().map(|(caption, words)| field(caption.label(), PLAIN, words, view)));
    text
}

/// What could not be read, and then how much load there was to learn from.
fn render_sample(sample: &FleetSample, view: View) -> [String; 2] {
    let unread = sample.unread.iter().map(|unread| {
        let subject = format!("{} on {}", unread.subject(), hosts(&unread.hosts, view));
        paragraph(PLAIN, 2, &subject, view.width) + &paragraph(CHANGE, 6, &unread.reason, view.width)
    });
    let mut load = paragraph(BOLD, 0, &sample.headline(), view.width);
    for (words, names) in sample.without_load() {
        load += &paragraph(PLAIN, 2, &format!("{}: {words}", hosts(&names, view)), view.width);
    }
    for host in sample.hosts.iter().filter(|_| view.verbose) {
        load += &paragraph(DIM, 2, &format!("{}: {}", host.name, host.summary()), view.width);
    }
    [section("Counters not read", unread.collect(), view), load]
}

/// A heading, and under it as many items as the view has room for.
fn section(heading: &str, items: Vec<String>, view: View) -> String {
    if items.is_empty() {
        return String::new();
    }
    let mut text = paint(BOLD, heading) + "\n";
    let hidden = items.len().saturating_sub(view.most(MOST_REASONS));
    text.extend(items.into_iter().take(view.most(MOST_REASONS)));
    if hidden > 0 {
        text += &paragraph(DIM, 2, &format!("-v shows {hidden} more."), view.width);
    }
    text
}

fn undecided(heading: &str, remarks: &[AuditRemark], view: View) -> String {
    let items = by_reason(remarks).into_iter().map(|(reason, entries, names)| {
        let subject = format!("{} on {}", entries.join(", "), hosts(names, view));
        paragraph(PLAIN, 2, &subject, view.width) + &paragraph(CHANGE, 6, reason, view.width)
    });
    section(heading, items.collect(), view)
}

fn passed(report: &Report, view: View) -> String {
    let mut items = vec![];
    for remarks in report.passed.chunk_by(|a, b| a.subject == b.subject) {
        let subject = &remarks[0].subject;
        let mut item = paragraph(PLAIN, 2, &format!("{} ({})", subject.title, subject.include), view.width);
        for remark in remarks {
            item +=
                &paragraph(DIM, 6, &format!("{}: {}", hosts(&remark.hosts, view), remark.reason), view.width);
        }
        items.push(item);
    }
    section("Nothing to report", items, view)
}

fn unread(report: &Report, view: View) -> String {
    let items = report.unread().into_iter().map(|(reason, names)| {
        paragraph(PLAIN, 2, &hosts(&names, view), view.width) + &paragraph(BAD, 6, &reason, view.width)
    });
    section("Not read", items.collect(), view)
}
