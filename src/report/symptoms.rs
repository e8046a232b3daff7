//! The part of an audit that comes from samples of the hosts' counters.

use std::cmp::Reverse;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::caption::Caption;
use super::count;
use crate::analysis::symptoms::sample::SampleLoad;
use crate::analysis::symptoms::{Diagnosis, SymptomSighting};
use crate::playbook::harm::Harm;

/// A symptom with one cause, and the hosts that show it.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Symptom")]
pub struct FleetSymptom {
    pub name: String,
    pub title: String,
    pub harm: Harm,
    /// The source that says what the counter or the setting means.
    pub why: Option<String>,
    pub tradeoff: Option<String>,
    pub advice: Option<String>,
    /// False if the limit is not a setting of the host, or that setting is at its bound.
    pub has_fix: bool,
    pub hosts: Vec<String>,
    /// What each of those hosts showed.
    pub seen: Vec<HostSymptom>,
}

/// A symptom on one host.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Seen")]
pub struct HostSymptom {
    pub host: String,
    /// The counters' rates, and the settings that they point to.
    pub evidence: Vec<String>,
    /// The sections of a tuning, with this host's sizes.
    pub fix: Option<Value>,
}

/// How the hosts' samples went.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Sample")]
pub struct FleetSample {
    /// Whether `--sample` was given. Only then do symptoms and unread counters affect the exit code.
    pub affects_exit_code: bool,
    /// The symptoms that could not be looked for, and so are neither found nor ruled out.
    pub unread: Vec<UnreadSymptoms>,
    pub hosts: Vec<SampledHost>,
}

/// Why some symptoms could not be looked for on some hosts.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Unread")]
pub struct UnreadSymptoms {
    /// Empty if the hosts have no sample at all.
    pub symptoms: Vec<String>,
    pub reason: String,
    pub hosts: Vec<String>,
}

/// One host's sample.
#[derive(Serialize, JsonSchema)]
pub struct SampledHost {
    pub name: String,
    pub status: SampleStatus,
    pub load: Option<SampleLoad>,
}

/// What a host's sample showed. A host has the first of these that fits.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SampleStatus {
    NotSampled,
    WithSymptoms,
    /// There was no load to learn from.
    Idle,
    /// No symptom, but some could not be looked for.
    PartlyRead,
    /// The CPUs were busy and showed no symptom. Nothing was learnt about the network.
    NetworkIdle,
    NoSymptoms,
}

impl SampleStatus {
    const ALL: [Self; 6] = [
        Self::WithSymptoms,
        Self::NoSymptoms,
        Self::NetworkIdle,
        Self::Idle,
        Self::PartlyRead,
        Self::NotSampled,
    ];

    pub fn words(self) -> &'static str {
        match self {
            Self::NotSampled => "not sampled",
            Self::WithSymptoms => "with symptoms",
            Self::Idle => "idle",
            Self::PartlyRead => "not fully read",
            Self::NetworkIdle => "with an idle network",
            Self::NoSymptoms => "under load with no symptom",
        }
    }
}

/// A symptom's name and title, its tradeoff and advice, and whether it has a fix.
type Cause = ([String; 2], [Option<String>; 2], bool);

/// Builds the symptoms of a fleet from each host's.
#[derive(Default)]
pub struct SymptomCollector {
    symptoms: IndexMap<Cause, FleetSymptom>,
    unread: IndexMap<(Vec<String>, String), Vec<String>>,
    hosts: Vec<SampledHost>,
}

impl SymptomCollector {
    pub fn add(&mut self, host: &str, diagnosis: Result<Diagnosis, String>) {
        let Diagnosis { load, sightings, unread } = match diagnosis {
            Ok(diagnosis) => diagnosis,
            Err(why) => {
                self.unread.entry((vec![], why)).or_default().push(host.into());
                return self.hosts.push(SampledHost {
                    name: host.into(),
                    status: SampleStatus::NotSampled,
                    load: None,
                });
            }
        };
        let status = match () {
            () if !sightings.is_empty() => SampleStatus::WithSymptoms,
            () if load.is_idle() => SampleStatus::Idle,
            () if !unread.is_empty() => SampleStatus::PartlyRead,
            () if load.network_idle => SampleStatus::NetworkIdle,
            () => SampleStatus::NoSymptoms,
        };
        self.hosts.push(SampledHost { name: host.into(), status, load: Some(load) });
        let mut by_reason = IndexMap::<_, Vec<_>>::new();
        for (symptom, why) in unread {
            by_reason.entry(why).or_default().push(symptom.name.clone());
        }
        for (why, symptoms) in by_reason {
            self.unread.entry((symptoms, why)).or_default().push(host.into());
        }
        sightings.into_iter().for_each(|sighting| self.add_sighting(host, sighting));
    }

    fn add_sighting(
        &mut self,
        host: &str,
        SymptomSighting { symptom, evidence, fix, tradeoff, advice }: SymptomSighting,
    ) {
        let (name, title, has_fix) = (symptom.name.clone(), symptom.title.clone(), fix.is_some());
        let cause = ([name.clone(), title.clone()], [tradeoff.clone(), advice.clone()], has_fix);
        let (harm, why) = (symptom.harm, symptom.why.clone());
        let new =
            FleetSymptom { name, title, harm, why, tradeoff, advice, has_fix, hosts: vec![], seen: vec![] };
        let found = self.symptoms.entry(cause).or_insert(new);
        found.hosts.push(host.into());
        found.seen.push(HostSymptom { host: host.into(), evidence, fix });
    }

    /// There is no `FleetSample` if no host was added.
    pub fn finish(self, affects_exit_code: bool) -> (Vec<FleetSymptom>, Option<FleetSample>) {
        let mut symptoms = Vec::from_iter(self.symptoms.into_values());
        symptoms.sort_by_key(|symptom| (symptom.harm, Reverse(symptom.hosts.len())));
        let unread = self.unread.into_iter().map(|((symptoms, reason), hosts)| UnreadSymptoms {
            symptoms,
            reason,
            hosts,
        });
        let sample = FleetSample { affects_exit_code, unread: unread.collect(), hosts: self.hosts };
        (symptoms, Some(sample).filter(|sample| !sample.hosts.is_empty()))
    }
}

impl FleetSymptom {
    /// What is the same on all its hosts, under the labels that every view gives it.
    pub fn fields(&self) -> Vec<(Caption, String)> {
        let fields = [
            (Caption::Prose("Harm"), Some(self.harm.word().to_owned())),
            (Caption::Source, self.why.clone()),
            (Caption::Prose("Tradeoff"), self.tradeoff.clone()),
            (Caption::Prose("Advice"), self.advice.clone()),
            (Caption::Prose("Symptom"), Some(self.name.clone())),
        ];
        fields.into_iter().filter_map(|(caption, text)| Some((caption, text?))).collect()
    }
}

impl HostSymptom {
    /// A line of YAML for each section of the fix, to copy into a tuning.
    pub fn fix_lines(&self) -> Vec<String> {
        self.fix.iter().filter_map(Value::as_object).flatten().map(flow_entry).collect()
    }
}

fn flow_entry((key, value): (&String, &Value)) -> String {
    format!("{}: {}", flow(&key.as_str().into()), flow(value))
}

/// YAML on one line. Text that might not stay as it is gets JSON's quotes, which YAML reads too.
fn flow(value: &Value) -> String {
    let is_plain = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-=".contains(c))
            && !text.eq_ignore_ascii_case("null")
    };
    match value {
        Value::Object(entries) => {
            format!("{{{}}}", Vec::from_iter(entries.iter().map(flow_entry)).join(", "))
        }
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::String(text) if is_plain(text) => text.clone(),
        other => other.to_string(),
    }
}

impl UnreadSymptoms {
    pub fn subject(&self) -> String {
        if self.symptoms.is_empty() { "every symptom".into() } else { self.symptoms.join(", ") }
    }
}

impl SampledHost {
    /// `idle, in 3.01 s: 0.02 CPUs busy, 4 packets/s`
    pub fn summary(&self) -> String {
        let Some(load) = self.load else { return self.status.words().into() };
        let figure = |number: Option<f64>| number.map_or("?".into(), |number| number.to_string());
        let (cpus, packets) = (figure(load.busy_cpus), figure(load.packets_per_second));
        format!("{}, in {} s: {cpus} CPUs busy, {packets} packets/s", self.status.words(), load.seconds)
    }
}

impl FleetSample {
    pub fn hosts_with(&self, status: SampleStatus) -> Vec<String> {
        self.hosts.iter().filter(|host| host.status == status).map(|host| host.name.clone()).collect()
    }

    /// The hosts that taught little or nothing, with the words for each kind.
    pub fn without_load(&self) -> Vec<(&'static str, Vec<String>)> {
        let kinds = [
            (SampleStatus::Idle, "idle, so nothing was learnt; sample it under load"),
            (SampleStatus::NetworkIdle, "the network was idle, so nothing was learnt about it"),
        ];
        kinds
            .map(|(status, words)| (words, self.hosts_with(status)))
            .into_iter()
            .filter(|(_, hosts)| !hosts.is_empty())
            .collect()
    }

    /// `Sample of 3 hosts: 1 with symptoms, 2 idle`
    pub fn headline(&self) -> String {
        let numbers = SampleStatus::ALL.map(|status| (self.hosts_with(status).len(), status.words()));
        let parts = numbers
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, words)| format!("{number} {words}"));
        format!("Sample of {}: {}", count(self.hosts.len(), "host"), Vec::from_iter(parts).join(", "))
    }
}
