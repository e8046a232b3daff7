//! How two hosts differ, and which hosts of a fleet differ from others with the same hardware.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::audit::Evidence;
use super::style::View;
use super::style::{BAD, BOLD, CHANGE, DIM, GOOD, PLAIN, TextTable, paint, paragraph};
use super::{FORMAT, count, names};
use crate::analysis::audit::{Check, CheckResult};
use crate::analysis::diff::outliers::HardwareGroup;
use crate::analysis::diff::{Area, Difference, Observed};

/// How many differences each area shows without `-v`.
const MOST_LINES: usize = 20;
/// How many reasons for not comparing are shown, and how many settings for each.
const MOST_REASONS: usize = 10;
const MOST_UNREAD: usize = 3;
const MOST_OUTLIERS: usize = 10;
const WIDEST_VALUE: usize = 40;

/// What `kerntune diff --format json` prints.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Diff")]
pub struct Report {
    /// The version of this JSON.
    pub format: u32,
    pub a: Side,
    pub b: Side,
    /// The catalog's findings that only one side has.
    pub findings: Vec<OneSidedFinding>,
    pub differences: Vec<Difference>,
    /// How the hosts and their devices differ in what they are. These do not count as differences.
    pub facts: Vec<Difference>,
    /// The settings that one side could not read, which may or may not differ.
    pub unread: Vec<Difference>,
}

/// One of the two hosts or snapshots that are compared.
#[derive(Serialize, JsonSchema)]
pub struct Side {
    /// The name or path from the command line.
    pub name: String,
    /// Its distribution and hardware.
    pub description: String,
}

/// A known loss that only one side has.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Finding")]
pub struct OneSidedFinding {
    /// The side that has it: `a` or `b`.
    #[schemars(with = "String")]
    pub side: SideLetter,
    /// What a playbook includes to get the entry.
    pub include: String,
    pub title: String,
    pub evidence: Evidence,
    /// Why the other side does not have it, or could not be checked.
    pub other_side: String,
    /// The effect as its source reports it.
    pub effect: Option<String>,
    /// That source.
    pub why: Option<String>,
    pub tradeoff: Option<String>,
    pub advice: Option<String>,
}

/// Which of the two compared hosts is meant.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SideLetter {
    A,
    B,
}

impl Report {
    pub fn new([a, b]: [Side; 2], checks: [Vec<Check>; 2], differences: Vec<Difference>) -> Self {
        let mut findings = vec![];
        for (side, own, others) in
            [(SideLetter::A, &checks[0], &checks[1]), (SideLetter::B, &checks[1], &checks[0])]
        {
            findings.extend(own.iter().filter_map(|check| OneSidedFinding::of(side, check, others)));
        }
        // Findings with wrong settings come before those that follow from a version alone.
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.evidence.settings.len()));
        let (unread, read): (_, Vec<_>) = differences.into_iter().partition(Difference::is_unread);
        let (facts, differences) = read.into_iter().partition(|it| it.is_of_facts);
        Self { format: FORMAT, a, b, findings, differences, facts, unread }
    }

    pub fn differs(&self) -> bool {
        !self.differences.is_empty()
    }

    pub fn render(&self, view: View) -> String {
        let mut text = String::new();
        for (letter, side) in [("A", &self.a), ("B", &self.b)] {
            text += &format!("{letter}  {}  {}\n", paint(BOLD, &side.name), paint(DIM, &side.description));
        }
        text.extend(self.findings.iter().map(|finding| finding.render(view)));
        if self.differs() {
            text += &format!("\n{}", table(&self.differences.iter().collect::<Vec<_>>(), ["A", "B"], view));
        }
        if !self.facts.is_empty() {
            text += &format!("\n{}", facts(&self.facts, ["A", "B"], view));
        }
        if !self.unread.is_empty() {
            text += &format!("\n{}", unread(self.unread.iter().collect(), ["on A, ", "on B, "], view));
        }
        let summary = match (self.differences.len(), self.unread.is_empty()) {
            (0, true) if self.facts.is_empty() => "No differences.".into(),
            (0, true) => "No differences in settings.".into(),
            (0, false) if !self.facts.is_empty() => {
                "No differences in the settings that could be read.".into()
            }
            (0, false) => "No differences in what could be read.".into(),
            (number, _) => format!("{}.", count(number, "difference")),
        };
        format!("{text}\n{}\n", paint(BOLD, &summary))
    }
}

impl OneSidedFinding {
    fn of(side: SideLetter, check: &Check, others: &[Check]) -> Option<Self> {
        let Check { entry, tuning, outcome: CheckResult::Found(found) } = check else { return None };
        let other = others
            .iter()
            .find(|other| other.entry.include == entry.include && other.tuning.origin == tuning.origin)?;
        let other_side = match &other.outcome {
            CheckResult::Found(_) => return None,
            CheckResult::Passed(why) => format!("does not have it: {why}"),
            CheckResult::Unchecked(why) => format!("could not be checked: {why}"),
            CheckResult::CannotTell(why) => format!("may have it too: {why}"),
        };
        Some(Self {
            side,
            include: entry.include.clone(),
            title: tuning.name.clone(),
            evidence: Evidence::of(found.clone()),
            other_side,
            effect: tuning.effect.clone(),
            why: tuning.why.clone(),
            tradeoff: tuning.tradeoff.clone(),
            advice: tuning.advice.clone(),
        })
    }

    fn render(&self, view: View) -> String {
        let (own, other) = if self.side == SideLetter::A { ("A", "B") } else { ("B", "A") };
        let mut text = format!(
            "\n{}",
            paragraph(CHANGE.bold(), 0, &format!("Known loss on {own}: {}", self.title), view.width)
        );
        text.extend(self.evidence.lines().iter().map(|line| paragraph(PLAIN, 2, line, view.width)));
        text += &paragraph(PLAIN, 2, &format!("{other} {}", self.other_side), view.width);
        let prose = [
            ("Effect", &self.effect),
            ("Source", &self.why),
            ("Tradeoff", &self.tradeoff),
            ("Advice", &self.advice),
        ];
        for (label, words) in prose {
            text.extend(
                words.iter().map(|words| paragraph(DIM, 2, &format!("{label}: {words}"), view.width)),
            );
        }
        text + &paragraph(GOOD, 2, &format!("Entry: {}", self.include), view.width)
    }
}

fn subject(difference: &Difference) -> String {
    let Difference { device, device_names, name, .. } = difference;
    match (device, device_names.join("/")) {
        (None, _) => name.clone(),
        (Some(module), names) if names.is_empty() => format!("{module}.{name}").trim_end_matches('.').into(),
        (Some(role), names) if name.is_empty() => format!("{names} ({role})"),
        (Some(_), names) => format!("{names} {name}"),
    }
}

fn value(state: &Observed, area: Area, view: View) -> String {
    match state {
        Observed::Value(text) if text.is_empty() => "empty".into(),
        Observed::Value(text) if text.chars().count() > view.most(WIDEST_VALUE) => {
            format!("{text:.0$}...", WIDEST_VALUE - 3)
        }
        Observed::Value(text) => text.clone(),
        Observed::Absent if area == Area::Kconfig => "n".into(),
        Observed::Absent if area == Area::Cmdline => "unset".into(),
        Observed::Absent => "absent".into(),
        Observed::Unreadable(_) => "unknown".into(),
    }
}

fn table(differences: &[&Difference], sides: [&str; 2], view: View) -> String {
    let heading = ["", "", sides[0], sides[1]].map(String::from);
    let mut areas = vec![];
    for alike in differences.chunk_by(|a, b| a.area == b.area) {
        let (area, mut alike) = (alike[0].area, alike.to_vec());
        alike.sort_by_key(|difference| rank(difference));
        let cells =
            |it: &&Difference| [area.word(), subject(it), value(&it.a, area, view), value(&it.b, area, view)];
        let lines: Vec<_> = alike.iter().take(view.most(MOST_LINES)).map(cells).collect();
        areas.push((alike.len() - lines.len(), lines));
    }
    let table = TextTable::fitting(areas.iter().flat_map(|(_, lines)| lines).chain([&heading]));
    let mut text = table.line(&heading, [DIM; 4]);
    for (hidden, lines) in &areas {
        text.extend(lines.iter().map(|line| table.line(line, [DIM, PLAIN, PLAIN, CHANGE])));
        if *hidden > 0 {
            text += &paragraph(DIM, 2, &format!("-v shows {hidden} more in {}.", lines[0][0]), view.width);
        }
    }
    text
}

fn facts(facts: &[Difference], sides: [&str; 2], view: View) -> String {
    format!("  {}\n{}", paint(BOLD, "Hardware and platform"), table(&Vec::from_iter(facts), sides, view))
}

/// The sort key of a difference. Changed values come first, then keys that only one side has, and last
/// drivers built as modules, of which a new kernel brings many.
fn rank(difference: &Difference) -> (bool, bool) {
    let is_module = |state: &Observed| matches!(state, Observed::Value(value) if value == "m");
    let states = [&difference.a, &difference.b];
    (
        difference.area == Area::Kconfig && states.into_iter().any(is_module),
        states.contains(&&Observed::Absent),
    )
}

/// A line for each reason, so that many files of one kind hide no other.
fn unread(mut differences: Vec<&Difference>, [on_a, on_b]: [&str; 2], view: View) -> String {
    differences.sort_by_key(|difference| (!difference.name.is_empty(), difference.a == difference.b));
    let mut reasons = IndexMap::<String, Vec<String>>::new();
    for difference in differences {
        let why = match [&difference.a, &difference.b].map(cause) {
            [Some(a), Some(b)] if a == b => a.into(),
            [Some(a), Some(b)] => format!("{on_a}{a}; {on_b}{b}"),
            [Some(why), None] => format!("{on_a}{why}"),
            [None, Some(why)] => format!("{on_b}{why}"),
            [None, None] => continue,
        };
        let subject = format!("{} {}", difference.area.word(), subject(difference));
        reasons.entry(why).or_default().push(subject.trim_end().into());
    }
    let mut text = format!("  {}\n", paint(BOLD, "Not compared"));
    for (why, subjects) in reasons.iter().take(view.most(MOST_REASONS)) {
        let subjects = names::first_few(subjects, view.most(MOST_UNREAD));
        text += &paragraph(PLAIN, 4, &format!("{subjects}: {why}"), view.width);
    }
    let hidden: usize = reasons.values().skip(view.most(MOST_REASONS)).map(Vec::len).sum();
    if hidden > 0 {
        text += &paragraph(DIM, 4, &format!("-v shows {hidden} more."), view.width);
    }
    text
}

/// Why something was not read, without the path or command that is its own.
fn cause(state: &Observed) -> Option<&str> {
    let Observed::Unreadable(why) = state else { return None };
    Some(match why.strip_prefix("cannot read /").and_then(|rest| rest.split_once(": ")) {
        Some((_, "Permission denied")) => "permission denied",
        Some((_, error)) => error,
        None if why.ends_with(" is not in the snapshot") => "not in the snapshot",
        None => why,
    })
}

/// What `kerntune diff --outliers --format json` prints.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FleetDiff")]
pub struct FleetReport {
    /// The version of this JSON.
    pub format: u32,
    pub groups: Vec<HardwareGroup>,
    /// Why some hosts could not be read, by their names.
    pub errors: std::collections::BTreeMap<String, String>,
}

impl FleetReport {
    pub fn outliers(&self) -> usize {
        let all = self.groups.iter().flat_map(|group| &group.outliers);
        all.filter(|it| !it.differences.iter().all(Difference::is_unread)).map(|it| it.hosts.len()).sum()
    }

    pub fn render(&self, view: View) -> String {
        let hosts = |hosts: &[String]| names::compress(hosts.iter().map(String::as_str), view.most(6));
        let mut text = String::new();
        for group in &self.groups {
            let size =
                if group.hosts.len() == 1 { "the only one".into() } else { count(group.hosts.len(), "host") };
            text += &format!(
                "{}  {size}: {}\n",
                paint(BOLD, &hosts(&group.hosts)),
                paint(PLAIN, &group.hardware)
            );
            for outliers in group.outliers.iter().take(view.most(MOST_OUTLIERS)) {
                text += &format!("\n  {}\n", paint(CHANGE.bold(), &hosts(&outliers.hosts)));
                let (unknown, known): (Vec<_>, Vec<_>) =
                    outliers.differences.iter().partition(|it| it.is_unread());
                text.extend((!known.is_empty()).then(|| table(&known, ["usual", "here"], view)));
                text.extend(
                    (!outliers.facts.is_empty()).then(|| facts(&outliers.facts, ["usual", "here"], view)),
                );
                text.extend((!unknown.is_empty()).then(|| unread(unknown, ["", ""], view)));
            }
            let hidden = group.outliers.iter().skip(view.most(MOST_OUTLIERS)).map(|it| it.hosts.len()).sum();
            if hidden > 0 {
                text += &paragraph(DIM, 2, &format!("-v shows {}.", count(hidden, "more host")), view.width);
            }
            if !group.unread.is_empty() {
                text += &format!("\n{}", unread(group.unread.iter().collect(), ["", ""], view));
            }
            text += "\n";
        }
        text.extend(
            self.errors.iter().map(|(host, why)| paragraph(BAD, 0, &format!("{host}: {why}"), view.width)),
        );
        let size = self.groups.iter().map(|group| group.hosts.len()).sum();
        let (hosts, groups) = (count(size, "host"), count(self.groups.len(), "group"));
        text + &paint(BOLD, &format!("{hosts} in {groups}: {}.", count(self.outliers(), "outlier"))) + "\n"
    }
}
