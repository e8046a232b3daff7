//! An audit as one playbook: a tuning for each fix, and comments for all else.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use super::audit::{Evidence, Report, by_reason};
use super::{count, names};
use crate::analysis::fixes::{Fix, FixEvidence, FixSource, FixSubject};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::sharing::SharedValues;
use crate::base::{glob, secret, yaml};
use crate::inventory::split_pattern;
use crate::plan::records::versioned::digest;
use crate::playbook::Playbook;
use crate::playbook::imported::{self, comment, literal};

const WIDTH: usize = 116;
/// How many kinds of evidence a fix shows, and how many ranges of hosts a comment.
const MOST_GROUPS: usize = 5;
const MOST_RANGES: usize = 8;
/// More hosts than this are written as patterns, to keep a fleet's playbook within the limit of its size.
const MOST_LISTED: usize = 100;

const MEASURE: &str = "
# To compare the hosts with and without these fixes, fill this in and run `kerntune measure` on this file:
# measure:
#   command: iperf3 -c SERVER -J
#   parse: iperf3
";

/// A fix as it is kept until the last host is done. Hosts share it if all that is said of it is the same.
#[derive(PartialEq, Eq, Hash)]
pub struct KeptFix {
    subject: FixSubject,
    /// With their JSON, which tells their order too.
    sections: (Map<String, Value>, String),
    lines: Vec<String>,
}

impl KeptFix {
    pub fn of(Fix { subject, evidence, sections, notes }: Fix) -> Arc<Self> {
        static FIXES: SharedValues<KeptFix> = SharedValues::new();
        let (json, lines) = (json!(sections).to_string(), [evidence_lines(evidence), notes].concat());
        FIXES.share(Self { subject, sections: (sections, json), lines })
    }
}

/// The hosts that get the same tuning.
#[derive(Default)]
struct SharedFix<'h> {
    sections: Map<String, Value>,
    hosts: Vec<&'h str>,
    /// Those hosts by the lines that are said of them.
    groups: IndexMap<Vec<String>, Vec<&'h str>>,
}

/// `fixes` are those of each host, and `groups` the names of the inventory's groups.
pub fn render(
    report: &Report,
    fixes: Vec<(&str, Vec<Arc<KeptFix>>)>,
    groups: &[String],
) -> Result<String, Diagnostics> {
    let mut shared = BTreeMap::<(FixSubject, String), SharedFix>::new();
    let mut all_hosts = IndexSet::new();
    for (host, fixes) in fixes {
        for KeptFix { subject, sections: (sections, json), lines } in fixes.iter().map(|fix| &**fix) {
            all_hosts.extend((!sections.is_empty()).then_some(host));
            let fix = shared.entry((subject.clone(), json.clone())).or_default();
            fix.sections.clone_from(sections);
            if fix.hosts.last() != Some(&host) {
                fix.hosts.push(host);
            }
            fix.groups.entry(lines.clone()).or_default().push(host);
        }
    }
    let (mut tunings, mut settings, mut left_out) = (String::new(), String::new(), String::new());
    for ((subject, sections), fix) in &shared {
        if fix.sections.is_empty() {
            left_out += &(heading("Left out", &subject.title, subject.harm.word()) + &remarks(subject, fix));
        } else {
            let text = tuning(subject, fix, groups)?;
            let lines = remarks(subject, fix) + &text;
            tunings += &format!("\n{}", String::from_iter(lines.lines().map(|line| format!("  {line}\n"))));
            settings += &format!("{sections} {:?}\n", fix.hosts);
        }
    }

    let mut text = wrapped(0, &format!("Written by `kerntune audit`. {}.", report.headline()));
    // An apply takes back what its playbook no longer has, and a later audit no longer has the fixes that worked.
    let name = format!("audit-{:.8}", digest(&settings));
    if tunings.is_empty() {
        text += &format!("# There is nothing for a playbook to fix.\nname: {name}\ntunings: []\n");
    } else {
        text += "# The fixes are in order of harm. Read each tradeoff, and drop those that you do not want.\n\
            # Other fixes get another name, so that applying a later audit's playbook leaves these in place.\n";
        let hosts = flow_list(&exact_patterns(&Vec::from_iter(all_hosts), groups), "hosts:".len());
        text += &format!("name: {name}\nhosts:{hosts}\ntunings:\n{tunings}{MEASURE}");
    }
    text += &(left_out + &advice(report) + &gaps(report));

    let mut problems = Diagnostics::default();
    match Playbook::from_text("the playbook of the fixes", &text, &mut problems) {
        Some(_) => Ok(text),
        None => Err(problems),
    }
}

fn tuning(subject: &FixSubject, fix: &SharedFix, groups: &[String]) -> Result<String, Diagnostic> {
    let FixSubject { harm, title, why, effect, tradeoff, advice, .. } = subject;
    let prose = [("why", why), ("effect", effect), ("tradeoff", tradeoff), ("advice", advice)];
    let mut keys = Map::from_iter([("harm".into(), harm.word().into())]);
    keys.extend(
        prose.into_iter().filter_map(|(key, text)| Some((key.into(), literal(text.as_ref()?).into()))),
    );
    keys.extend(fix.sections.clone());
    let body = String::from_iter(imported::yaml(keys.into())?.lines().map(|line| format!("  {line}\n")));
    let hosts = flow_list(&exact_patterns(&fix.hosts, groups), "    hosts:".len());
    Ok(format!("{}  hosts:{hosts}\n{body}", imported::yaml(json!([{"name": literal(title)}]))?))
}

/// Patterns that select these hosts and no others, whatever their names look like.
pub(super) fn exact_patterns(hosts: &[&str], groups: &[String]) -> Vec<String> {
    let escaped = |text: &str| {
        let escape = |c: char| match c {
            '.' => r"\.".into(),
            _ if c.is_ascii_alphanumeric() || "_-".contains(c) => c.to_string(),
            _ => format!(r"\x{{{:x}}}", u32::from(c)),
        };
        String::from_iter(text.chars().map(escape))
    };
    let groups = BTreeSet::from_iter(groups.iter().map(String::as_str));
    let (mut patterns, mut numbered) = (vec![], IndexMap::<_, Vec<&str>>::new());
    for &host in hosts {
        // A host's name means that host, where a regular expression would also match a group of that name.
        let is_plain = split_pattern(host) == [host]
            && !host.starts_with(['!', '&', '~'])
            && !glob::is_pattern(host)
            && !yaml::is_template(host)
            && host.chars().all(|c| c.is_ascii_graphic());
        match host.find(|c: char| c.is_ascii_digit()) {
            Some(at) if hosts.len() > MOST_LISTED && !groups.contains(host) => {
                let suffix = host[at..].trim_start_matches(|c: char| c.is_ascii_digit());
                numbered.entry((&host[..at], suffix)).or_default().push(&host[at..host.len() - suffix.len()]);
            }
            _ if is_plain => patterns.push(host.into()),
            _ => patterns.push(format!("~{}$", escaped(host))),
        }
    }
    for ((prefix, suffix), numbers) in numbered {
        let pattern =
            |numbers: &[&str]| format!("~{}({}){}$", escaped(prefix), numbers.join("|"), escaped(suffix));
        patterns.extend(numbers.chunks(MOST_LISTED).map(pattern));
    }
    patterns
}

/// ` [a, b]`, on as many lines as it takes. The items are printable ASCII.
fn flow_list(items: &[String], start: usize) -> String {
    let (mut text, mut used) = (String::from(" ["), start + 2);
    for (index, item) in items.iter().enumerate() {
        let is_word = item.starts_with(|c: char| c.is_ascii_alphabetic())
            && item.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
            && !item.eq_ignore_ascii_case("null");
        let item = if is_word { item.clone() } else { format!("'{}'", item.replace('\'', "''")) };
        if index > 0 && used + item.len() + 2 > WIDTH {
            text += ",\n    ";
            used = 6;
        } else if index > 0 {
            text += ", ";
        }
        used += item.len() + 2;
        text += &item;
    }
    text + "]"
}

fn evidence_lines(evidence: FixEvidence) -> Vec<String> {
    match evidence {
        FixEvidence::Sampled(lines) => lines,
        FixEvidence::Read(finding) => {
            let evidence = Evidence::of(finding);
            let obstacles = evidence.obstacles.iter().map(|why| format!("In the way: {why}"));
            evidence.lines().into_iter().chain(obstacles).collect()
        }
    }
}

/// Comment lines. Whatever the text holds, it cannot end the comment.
fn wrapped(indent: usize, text: &str) -> String {
    let text = secret::mask(text).split_whitespace().collect::<Vec<_>>().join(" ");
    let (first, rest) = (" ".repeat(indent), " ".repeat(indent + 2));
    let options = textwrap::Options::new(WIDTH - 2)
        .initial_indent(&first)
        .subsequent_indent(if indent == 0 { "" } else { &rest })
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .word_separator(textwrap::WordSeparator::AsciiSpace);
    textwrap::wrap(&text, options).iter().map(|line| comment(line)).collect()
}

fn compressed(hosts: &[impl AsRef<str>]) -> String {
    names::compress(hosts.iter().map(AsRef::as_ref), MOST_RANGES)
}

fn heading(kind: &str, title: &str, harm: &str) -> String {
    format!("\n{}", wrapped(0, &format!("{kind}: {title} ({harm} harm)")))
}

fn by_hosts(groups: impl ExactSizeIterator<Item = (String, Vec<String>)>) -> String {
    let hidden = groups.len().saturating_sub(MOST_GROUPS);
    let mut text = String::new();
    for (hosts, lines) in groups.take(MOST_GROUPS) {
        text += &wrapped(0, &format!("On {hosts}:"));
        text.extend(lines.iter().map(|line| wrapped(2, line)));
    }
    text.extend(
        (hidden > 0).then(|| wrapped(0, &format!("`--format json` has {} more.", count(hidden, "reading")))),
    );
    text
}

fn remarks(subject: &FixSubject, fix: &SharedFix) -> String {
    let source = match &subject.source {
        FixSource::Symptom(name) => format!("Symptom: {name}"),
        FixSource::Entry(include) => format!("Entry: {include}"),
    };
    wrapped(0, &source)
        + &by_hosts(fix.groups.iter().map(|(lines, hosts)| (compressed(hosts), lines.clone())))
}

/// The findings and symptoms that no setting mends, or for which no fix could be worked out.
fn advice(report: &Report) -> String {
    let prose = |advice: &Option<String>, why: &Option<String>| {
        let fields = [("Advice", advice), ("Source", why)].into_iter();
        String::from_iter(
            fields.filter_map(|(label, text)| Some(wrapped(0, &format!("{label}: {}", text.as_ref()?)))),
        )
    };
    let mut all = vec![];
    for it in report.symptoms.iter().filter(|symptom| !symptom.has_fix) {
        let seen = by_hosts(it.seen.iter().map(|seen| (seen.host.clone(), seen.evidence.clone())));
        all.push((it.harm, &it.title, seen + &prose(&it.advice, &it.why)));
    }
    for it in report.findings.iter().filter(|finding| !finding.has_fix) {
        let read = by_hosts(it.groups.iter().map(|group| (compressed(&group.hosts), group.evidence.lines())));
        all.push((it.harm, &it.subject.title, read + &prose(&it.advice, &it.why)));
    }
    all.sort_by_key(|(harm, ..)| *harm);
    all.into_iter().map(|(harm, title, text)| heading("No fix here", title, harm.word()) + &text).collect()
}

/// What the audit could not see, so that the playbook is not taken to be complete.
fn gaps(report: &Report) -> String {
    let mut lines = Vec::from_iter(
        report.unread().into_iter().map(|(why, hosts)| format!("{}: {why}", compressed(&hosts))),
    );
    for (words, remarks) in [("not checked", &report.unchecked), ("cannot tell", &report.cannot_tell)] {
        for (why, entries, hosts) in by_reason(remarks) {
            lines.push(format!("{}: {words}: {}: {why}", compressed(hosts), entries.join(", ")));
        }
    }
    if let Some(sample) = &report.sample {
        let unread = sample.unread.iter();
        lines.extend(
            unread.map(|it| {
                format!("{}: not looked for: {}: {}", compressed(&it.hosts), it.subject(), it.reason)
            }),
        );
        lines.extend(
            sample
                .without_load()
                .into_iter()
                .map(|(words, hosts)| format!("{}: {words}", compressed(&hosts))),
        );
    }
    match lines.is_empty() {
        true => String::new(),
        false => format!(
            "\n# There may be more to fix:\n{}",
            String::from_iter(lines.iter().map(|line| wrapped(2, line)))
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inventory::Inventory;

    #[test]
    fn many_hosts_are_written_as_short_patterns_that_select_no_other() {
        let names = Vec::from_iter((0..3000).map(|number| format!("web{number}.example")));
        let mut inventory = Inventory::default();
        for name in
            names.iter().map(String::as_str).chain(["web3xexample", "web3.example.org", "aweb3.example"])
        {
            inventory.add_host(name, &[]);
        }
        let wanted = Vec::from_iter(names.iter().step_by(3).map(String::as_str));
        let patterns = exact_patterns(&wanted, &[]).join(",");
        assert!(patterns.len() < 6 * wanted.len(), "{patterns}");
        assert_eq!(inventory.select(&patterns).unwrap(), wanted);
    }
}
