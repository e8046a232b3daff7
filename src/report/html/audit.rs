//! An audit's page: a column for each tuning that there is something to say about.

use std::collections::HashMap;

use super::{Mark, Page, Tone};
use crate::report::audit::{AuditStatus, CLEAN_AS_FAR_AS_KNOWN, Report};
use crate::report::caption::Caption;
use crate::report::symptoms::SampleStatus;

const FINDING: Mark = Mark { label: "finding", sign: "●", tone: Tone::Change };
const FIX_BLOCKED: Mark = Mark { label: "finding, fix blocked", sign: "!", tone: Tone::Bad };
const SYMPTOM: Mark = Mark { label: "symptom", sign: "▲", tone: Tone::Change };
const UNCHECKED: Mark = Mark { label: "not checked", sign: "?", tone: Tone::Note };
const CANNOT_TELL: Mark = Mark { label: "cannot tell", sign: "~", tone: Tone::Note };
const PASSED: Mark = Mark { label: "nothing to report", sign: "✓", tone: Tone::Good };

pub fn render(report: &Report) -> String {
    let mut page = Page { noun: "check", ..Page::default() };
    let mut columns = HashMap::new();
    let mut cells = HashMap::<&String, Vec<usize>>::new();
    for finding in &report.findings {
        let lines = page.lines(finding.fields());
        let column = page.column(&finding.subject.entry, &finding.subject.title, lines);
        columns.entry(&finding.subject).or_insert(column);
        for group in &finding.groups {
            let evidence = &group.evidence;
            let mut lines = page.lines(evidence.lines().into_iter().map(|line| ("Evidence", line)));
            lines.extend(page.lines(evidence.obstacles.iter().map(|why| ("Fix blocked", why))));
            let mark = if evidence.obstacles.is_empty() { FINDING } else { FIX_BLOCKED };
            let brief = evidence.settings.first().map_or("advice", |setting| &setting.text);
            let cell = page.cell(column, mark, brief, lines);
            for host in &group.hosts {
                cells.entry(host).or_default().push(cell);
            }
        }
    }
    add_symptoms(report, &mut page, &mut cells);
    for (remarks, mark) in
        [(&report.unchecked, UNCHECKED), (&report.cannot_tell, CANNOT_TELL), (&report.passed, PASSED)]
    {
        for remark in remarks {
            let subject = &remark.subject;
            let column = *columns
                .entry(subject)
                .or_insert_with(|| page.column(&subject.entry, &subject.title, vec![]));
            let lines = page.lines([("Reason", &remark.reason)]);
            let cell = page.cell(column, mark, mark.label, lines);
            for host in &remark.hosts {
                cells.entry(host).or_default().push(cell);
            }
        }
    }
    let sampled = report.sample.iter().flat_map(|sample| &sample.hosts);
    let sampled: HashMap<_, _> = sampled.map(|host| (&host.name, host.summary())).collect();
    let with_symptoms = report.hosts_with_symptoms();
    for host in &report.hosts {
        let (sign, tone) = match host.status {
            AuditStatus::WithFindings => (FINDING.sign, FINDING.tone),
            AuditStatus::PartlyChecked => (UNCHECKED.sign, UNCHECKED.tone),
            AuditStatus::Clean => (PASSED.sign, PASSED.tone),
            AuditStatus::Blocked => ("!", Tone::Bad),
            AuditStatus::Unreachable => ("×", Tone::Bad),
        };
        let reason = host.reason.as_deref().unwrap_or_default();
        let sample = sampled.get(&host.name).map_or("", String::as_str);
        let lines =
            page.lines([("Platform", host.platform.as_str()), ("Reason", reason), ("Sample", sample)]);
        let mark = match host.is_clean_as_far_as_known() {
            _ if host.status == AuditStatus::Clean && with_symptoms.contains(host.name.as_str()) => {
                Mark { label: SampleStatus::WithSymptoms.words(), ..SYMPTOM }
            }
            true => Mark { label: CLEAN_AS_FAR_AS_KNOWN, ..CANNOT_TELL },
            false => Mark { label: host.status.words(), sign, tone },
        };
        page.host(&host.name, mark, lines, cells.remove(&host.name).unwrap_or_default());
    }
    page.render("kerntune audit", &report.headline())
}

/// A column for each symptom, and one for each set of them that could not be looked for.
fn add_symptoms<'r>(report: &'r Report, page: &mut Page, cells: &mut HashMap<&'r String, Vec<usize>>) {
    for symptom in &report.symptoms {
        let lines = page.lines(symptom.fields());
        let column = page.column(&symptom.name, &symptom.title, lines);
        for seen in &symptom.seen {
            let mut lines = page.lines(seen.evidence.iter().map(|line| ("Evidence", line)));
            lines.extend(page.lines(seen.fix_lines().into_iter().map(|line| (Caption::Fix, line))));
            let cell = page.cell(column, SYMPTOM, seen.evidence.first().map_or("", String::as_str), lines);
            cells.entry(&seen.host).or_default().push(cell);
        }
    }
    let Some(sample) = &report.sample else { return };
    let about = page.lines([("Sample", sample.headline())]);
    page.about.extend(about);
    for unread in &sample.unread {
        let column = page.column("counters", &unread.subject(), vec![]);
        let lines = page.lines([("Reason", &unread.reason)]);
        let cell = page.cell(column, UNCHECKED, UNCHECKED.label, lines);
        unread.hosts.iter().for_each(|host| cells.entry(host).or_default().push(cell));
    }
}
