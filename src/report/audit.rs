//! A fleet's findings, as `audit --format json` prints them.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::caption::Caption;
use super::symptoms::{FleetSample, FleetSymptom, SampleStatus};
use super::{FORMAT, count, row_text};
use crate::analysis::audit::{self, CatalogEntry, Check, CheckResult, Fact};
use crate::base::sharing::SharedValues;
use crate::plan::{Row, RowKind, State};
use crate::playbook::desired::Tuning;
use crate::playbook::harm::Harm;

/// What `kerntune audit --format json` prints.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Audit")]
pub struct Report {
    /// The version of this JSON.
    pub format: u32,
    pub summary: AuditSummary,
    /// The findings: the most harmful first, and of those the one on the most hosts.
    pub findings: Vec<FleetFinding>,
    /// What could not be checked, and so is neither found nor ruled out.
    pub unchecked: Vec<AuditRemark>,
    /// Losses that a host may have, and gives no way to confirm or rule out. They never affect the exit code.
    pub cannot_tell: Vec<AuditRemark>,
    /// Why the other entries have nothing to report. Empty without `-v`.
    pub passed: Vec<AuditRemark>,
    pub hosts: Vec<AuditedHost>,
    /// What the hosts' counters showed, ranked as the findings are. It never changes a host's `status` or the `summary`.
    pub symptoms: Vec<FleetSymptom>,
    /// Null if no host was sampled.
    pub sample: Option<FleetSample>,
}

/// Numbers of hosts, each counted under its status.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Summary")]
pub struct AuditSummary {
    pub hosts: usize,
    pub with_findings: usize,
    pub partly_checked: usize,
    pub clean: usize,
    /// How many of the clean hosts are named in `cannot_tell`.
    pub clean_as_far_as_known: usize,
    pub blocked: usize,
    pub unreachable: usize,
}

/// How the audit of one host ended.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Status")]
pub enum AuditStatus {
    WithFindings,
    /// No finding, but an entry could not be checked.
    PartlyChecked,
    /// No finding, and nothing unchecked. See the host's `cannot_tell` too.
    Clean,
    /// Nothing could be checked: sudo refused, or its snapshot is damaged.
    Blocked,
    Unreachable,
}

/// One host of an audit.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Host")]
pub struct AuditedHost {
    pub name: String,
    pub status: AuditStatus,
    /// Its distribution and architecture.
    pub platform: String,
    /// Why it is blocked or unreachable.
    pub reason: Option<String>,
    /// How many tunings it is named for in the report's `cannot_tell`.
    pub cannot_tell: usize,
}

/// One tuning of a catalog entry.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[schemars(rename = "Subject")]
pub struct AuditedTuning {
    /// The entry's name.
    pub entry: String,
    /// What a playbook includes to get the entry: `builtin:NAME`, or a path.
    pub include: String,
    /// The tuning's name.
    pub title: String,
}

/// A known loss, and the hosts that have it.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Finding")]
pub struct FleetFinding {
    #[serde(flatten)]
    pub subject: AuditedTuning,
    pub harm: Harm,
    /// The effect as its source reports it.
    pub effect: Option<String>,
    /// That source.
    pub why: Option<String>,
    pub tradeoff: Option<String>,
    pub advice: Option<String>,
    /// False if the entry only reports it, and including it changes nothing.
    pub has_fix: bool,
    pub hosts: Vec<String>,
    /// Those hosts by what was read from them, the largest group first.
    pub groups: Vec<EvidenceGroup>,
}

/// The hosts that have a finding on the same evidence.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Group")]
pub struct EvidenceGroup {
    pub hosts: Vec<String>,
    #[serde(flatten)]
    pub evidence: Evidence,
}

/// What was read from a host that shows a finding.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Evidence {
    /// The settings that are wrong in the running kernel.
    pub settings: Vec<WrongSetting>,
    /// The facts that the entry's conditions read, and the build options that it names.
    pub facts: Vec<Fact>,
    /// What would block an apply of the entry now.
    pub obstacles: Vec<String>,
    /// A note, if the evidence comes from an edited snapshot.
    pub note: Option<String>,
}

/// A setting whose live value is not the entry's.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[schemars(rename = "Setting")]
pub struct WrongSetting {
    pub section: String,
    pub name: String,
    /// The NICs or idle states that it is about.
    pub devices: Vec<String>,
    /// Several if devices differ, and none if it is unset.
    pub live: Vec<String>,
    pub wanted: Vec<String>,
    /// The setting and its values in one sentence.
    pub text: String,
}

/// Why a tuning was not checked, cannot be decided, or has nothing to report, on some hosts.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Remark")]
pub struct AuditRemark {
    #[serde(flatten)]
    pub subject: AuditedTuning,
    pub reason: String,
    pub hosts: Vec<String>,
}

/// A check as it is kept until the last host is done. Hosts with the same outcome share it.
pub struct KeptCheck<'e> {
    entry: &'e CatalogEntry,
    tuning: Arc<Tuning>,
    outcome: Arc<CheckResult<Evidence>>,
}

impl<'e> KeptCheck<'e> {
    pub fn of(Check { entry, tuning, outcome }: &Check<'e>, note: Option<&str>) -> Self {
        static OUTCOMES: SharedValues<CheckResult<Evidence>> = SharedValues::new();
        let outcome = match outcome {
            CheckResult::Found(finding) => {
                CheckResult::Found(Evidence { note: note.map(Into::into), ..Evidence::of(finding.clone()) })
            }
            CheckResult::Unchecked(why) => CheckResult::Unchecked(why.clone()),
            CheckResult::CannotTell(why) => CheckResult::CannotTell(why.clone()),
            CheckResult::Passed(why) => CheckResult::Passed(why.clone()),
        };
        Self { entry, tuning: tuning.clone(), outcome: OUTCOMES.share(outcome) }
    }
}

/// Builds an audit's report from each host's checks.
#[derive(Default)]
pub struct Collector {
    findings: IndexMap<(AuditedTuning, Harm, Explanation), FindingTally>,
    unchecked: Remarks,
    cannot_tell: Remarks,
    passed: Remarks,
    hosts: Vec<AuditedHost>,
}

/// A tuning's effect, why, tradeoff and advice. They are part of a finding's key, because templates can make
/// them differ by host.
type Explanation = [Option<String>; 4];
type Remarks = IndexMap<(AuditedTuning, String), Vec<String>>;

struct FindingTally {
    tuning: Arc<Tuning>,
    hosts: Vec<String>,
    groups: IndexMap<Evidence, Vec<String>>,
}

impl Collector {
    pub fn add(&mut self, host: &str, platform: String, checks: Vec<KeptCheck>) {
        let (mut status, mut cannot_tell) = (AuditStatus::Clean, 0);
        for KeptCheck { entry, tuning, outcome } in checks {
            let subject = AuditedTuning {
                entry: entry.playbook.name().into(),
                include: entry.include.clone(),
                title: tuning.name.clone(),
            };
            match Arc::unwrap_or_clone(outcome) {
                CheckResult::Found(evidence) => {
                    status = AuditStatus::WithFindings;
                    let prose =
                        [&tuning.effect, &tuning.why, &tuning.tradeoff, &tuning.advice].map(Clone::clone);
                    let harm = tuning.harm.unwrap_or_default();
                    let new = || FindingTally { tuning, hosts: vec![], groups: IndexMap::new() };
                    let found = self.findings.entry((subject, harm, prose)).or_insert_with(new);
                    found.hosts.push(host.into());
                    found.groups.entry(evidence).or_default().push(host.into());
                }
                CheckResult::Unchecked(why) => {
                    if status == AuditStatus::Clean {
                        status = AuditStatus::PartlyChecked;
                    }
                    self.unchecked.entry((subject, why)).or_default().push(host.into());
                }
                CheckResult::CannotTell(why) => {
                    cannot_tell += 1;
                    self.cannot_tell.entry((subject, why)).or_default().push(host.into());
                }
                CheckResult::Passed(why) => self.passed.entry((subject, why)).or_default().push(host.into()),
            }
        }
        self.hosts.push(AuditedHost { name: host.into(), status, platform, reason: None, cannot_tell });
    }

    pub fn add_unread(&mut self, host: &str, status: AuditStatus, reason: &str) {
        let reason = Some(reason.into());
        self.hosts.push(AuditedHost {
            name: host.into(),
            status,
            platform: String::new(),
            reason,
            cannot_tell: 0,
        });
    }

    pub fn finish(self) -> Report {
        let mut findings = vec![];
        for ((subject, harm, [effect, why, tradeoff, advice]), FindingTally { tuning, hosts, groups }) in
            self.findings
        {
            let mut groups: Vec<_> =
                groups.into_iter().map(|(evidence, hosts)| EvidenceGroup { hosts, evidence }).collect();
            groups.sort_by_key(|group| Reverse(group.hosts.len()));
            let has_fix = !tuning.requirements.is_empty();
            findings.push(FleetFinding {
                subject,
                harm,
                effect,
                why,
                tradeoff,
                advice,
                has_fix,
                hosts,
                groups,
            });
        }
        findings.sort_by_key(|finding| (finding.harm, Reverse(finding.hosts.len())));
        let with = |status| self.hosts.iter().filter(|host| host.status == status).count();
        let summary = AuditSummary {
            hosts: self.hosts.len(),
            with_findings: with(AuditStatus::WithFindings),
            partly_checked: with(AuditStatus::PartlyChecked),
            clean: with(AuditStatus::Clean),
            clean_as_far_as_known: self.hosts.iter().filter(|host| host.is_clean_as_far_as_known()).count(),
            blocked: with(AuditStatus::Blocked),
            unreachable: with(AuditStatus::Unreachable),
        };
        let [unchecked, cannot_tell, passed] = [self.unchecked, self.cannot_tell, self.passed].map(by_entry);
        Report {
            format: FORMAT,
            summary,
            findings,
            unchecked,
            cannot_tell,
            passed,
            hosts: self.hosts,
            symptoms: vec![],
            sample: None,
        }
    }
}

fn by_entry(remarks: Remarks) -> Vec<AuditRemark> {
    let mut remarks: Vec<_> = remarks
        .into_iter()
        .map(|((subject, reason), hosts)| AuditRemark { subject, reason, hosts })
        .collect();
    remarks
        .sort_by(|a, b| (&a.subject.include, &a.subject.title).cmp(&(&b.subject.include, &b.subject.title)));
    remarks
}

impl Evidence {
    pub fn of(finding: audit::Finding) -> Self {
        let settings = finding.rows.into_iter().map(WrongSetting::of).collect();
        Self { settings, facts: finding.facts, obstacles: finding.obstacles, note: None }
    }

    /// A line for each setting, and one for all the facts.
    pub fn lines(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.settings.iter().map(|setting| setting.text.clone()).collect();
        if !self.facts.is_empty() {
            lines.push(Fact::list(&self.facts));
        }
        lines.extend(self.note.clone());
        lines
    }
}

impl WrongSetting {
    fn of(mut row: Row) -> Self {
        // Take the reason out first. With one, `columns` would show a missing value as `-` and not as
        // `unset`.
        let reason = row.reason.take().map(String::from);
        let [name, live, _, wanted] = row_text::columns(&row);
        let is_stored = matches!(row.state, State::AwaitingReboot | State::Drifted);
        let text = match reason.filter(|_| row.kind == RowKind::Expectation) {
            Some(reading) => reading,
            None if is_stored => {
                format!("{name} is {live} (wanted: {wanted}, as the next boot will have it)")
            }
            None => format!("{name} is {live} (wanted: {wanted})"),
        };
        let Row { section, name, devices, live, wanted, .. } = row;
        Self { section, name, devices, live, wanted, text }
    }
}

impl FleetFinding {
    /// What the entry says, under the labels that every view gives it.
    pub fn fields(&self) -> Vec<(Caption, String)> {
        let entry = if self.has_fix {
            (Caption::Fix, self.include_line())
        } else {
            (Caption::Entry, self.subject.include.clone())
        };
        let prose = [
            (Caption::Prose("Effect"), &self.effect),
            (Caption::Source, &self.why),
            (Caption::Prose("Tradeoff"), &self.tradeoff),
            (Caption::Prose("Advice"), &self.advice),
        ];
        let prose = prose.into_iter().filter_map(|(caption, text)| Some((caption, text.clone()?)));
        [(Caption::Prose("Harm"), self.harm.word().into())].into_iter().chain(prose).chain([entry]).collect()
    }

    fn include_line(&self) -> String {
        let include = &self.subject.include;
        let is_plain = include.chars().all(|c| c.is_ascii_alphanumeric() || "/._-:".contains(c));
        match is_plain {
            true => format!("include: [{include}]"),
            false => format!("include: [{}]", serde_json::Value::from(include.as_str())),
        }
    }
}

/// What a clean host is called if it may have a loss that it does not show.
pub const CLEAN_AS_FAR_AS_KNOWN: &str = "clean as far as can be told";

impl AuditedHost {
    pub fn is_clean_as_far_as_known(&self) -> bool {
        self.status == AuditStatus::Clean && self.cannot_tell > 0
    }
}

impl AuditStatus {
    pub fn words(self) -> &'static str {
        match self {
            Self::WithFindings => "with findings",
            Self::PartlyChecked => "not fully checked",
            Self::Clean => "clean",
            Self::Blocked => "blocked",
            Self::Unreachable => "unreachable",
        }
    }
}

impl Report {
    /// The summary line: `2 findings. 50 hosts: 44 with findings, 6 clean`.
    pub fn headline(&self) -> String {
        let AuditSummary {
            hosts,
            with_findings,
            partly_checked,
            clean,
            clean_as_far_as_known,
            blocked,
            unreachable,
        } = self.summary;
        // A host with a symptom is not called clean.
        let with_symptoms = self.hosts_with_symptoms();
        let only_symptoms =
            Vec::from_iter(self.hosts.iter().filter(|host| {
                host.status == AuditStatus::Clean && with_symptoms.contains(host.name.as_str())
            }));
        let clean = clean - only_symptoms.len();
        let clean_as_far_as_known = clean_as_far_as_known
            - only_symptoms.iter().filter(|host| host.is_clean_as_far_as_known()).count();
        let numbers = [
            (with_findings, AuditStatus::WithFindings.words()),
            (only_symptoms.len(), SampleStatus::WithSymptoms.words()),
            (partly_checked, AuditStatus::PartlyChecked.words()),
            (clean_as_far_as_known, CLEAN_AS_FAR_AS_KNOWN),
            (clean - clean_as_far_as_known, AuditStatus::Clean.words()),
            (blocked, AuditStatus::Blocked.words()),
            (unreachable, AuditStatus::Unreachable.words()),
        ];
        let numbers = numbers.iter().filter(|(number, _)| *number > 0);
        let parts: Vec<_> = numbers.map(|(number, words)| format!("{number} {words}")).collect();
        let findings = if hosts > 0 && blocked + unreachable == hosts {
            "Nothing was checked".into()
        } else if self.findings.is_empty() {
            "No findings".into()
        } else {
            count(self.findings.len(), "finding")
        };
        let findings = match self.symptoms.len() {
            0 => findings,
            number => format!("{findings}, {}", count(number, "symptom")),
        };
        let parts = if parts.is_empty() { "nothing to check".into() } else { parts.join(", ") };
        format!("{findings}. {}: {parts}", count(hosts, "host"))
    }

    pub fn hosts_with_symptoms(&self) -> HashSet<&str> {
        self.symptoms.iter().flat_map(|symptom| &symptom.hosts).map(String::as_str).collect()
    }

    /// The hosts that could not be read at all, by the reason.
    pub fn unread(&self) -> IndexMap<String, Vec<String>> {
        let mut unread = IndexMap::<_, Vec<_>>::new();
        for host in &self.hosts {
            if let Some(reason) = &host.reason {
                unread
                    .entry(format!("{}: {reason}", host.status.words()))
                    .or_default()
                    .push(host.name.clone());
            }
        }
        unread
    }
}

/// For each reason that these remarks give, the entries and the hosts.
pub fn by_reason(remarks: &[AuditRemark]) -> Vec<(&str, Vec<&str>, &[String])> {
    let mut reasons = IndexMap::<_, Vec<&str>>::new();
    for remark in remarks {
        let entries = reasons.entry((remark.reason.as_str(), remark.hosts.as_slice())).or_default();
        if !entries.contains(&remark.subject.entry.as_str()) {
            entries.push(&remark.subject.entry);
        }
    }
    reasons.into_iter().map(|((reason, hosts), entries)| (reason, entries, hosts)).collect()
}
