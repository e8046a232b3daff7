//! Fuzzes a sample of a host's counters, from what the host printed to the symptoms' report. The input's parts are
//! laid over a host on which every counter rises.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde_json::Value;

use super::parts::{self, part, parts};
use super::{assert_printable, sample};
use crate::analysis::symptoms::sample::CounterSample;
use crate::analysis::symptoms::{self, Symptom};
use crate::playbook::imported;
use crate::report::audit::{Collector, Report};
use crate::report::audit_text;
use crate::report::style::View;
use crate::report::symptoms::SymptomCollector;
use crate::script::probe::Snapshot;
use crate::script::shell::bytes;

/// Each edge, and the uptime at it.
const EDGES: [(&str, &str); 2] = [("start", "500.25"), ("end", "503.25")];

static SYMPTOMS: LazyLock<Vec<Symptom>> = LazyLock::new(|| symptoms::builtin().unwrap());
static QUIET: LazyLock<Value> = LazyLock::new(|| yaml("quiet.yaml"));

/// The counter files at each edge.
static FILES: LazyLock<[String; 2]> = LazyLock::new(|| {
    let start = sample("tests/samples/x86_64/counters.txt");
    let end = start.replace(" 0", " 90").replace("00000000", "00000900");
    [start, end]
});

static HOST: LazyLock<Snapshot> = LazyLock::new(|| {
    let setting = |(key, value): (&String, &Value)| {
        part(&format!("/proc/sys/{}", key.replace('.', "/")), &value.to_string().replace('"', ""))
    };
    let settings = String::from_iter(QUIET["settings"].as_object().unwrap().iter().map(setting));
    parts::snapshot(&(settings + &String::from_iter(lists().map(|list| readings(list, ["", ""])))))
});

fn yaml(name: &str) -> Value {
    serde_yaml::from_str(&sample(&format!("tests/symptoms/{name}"))).unwrap()
}

fn lists() -> impl Iterator<Item = &'static str> {
    QUIET["lists"].as_str().unwrap().split(' ')
}

fn readings(source: &str, texts: [&str; 2]) -> String {
    let reading =
        |((edge, uptime), text)| part(&format!("$sample {edge} {source}"), &format!("{uptime}\n{text}"));
    EDGES.into_iter().zip(texts).map(reading).collect()
}

fn path_of(line: &str) -> &str {
    line.split(':').next().unwrap_or_default()
}

pub fn seeds() -> Vec<String> {
    let mut seeds = vec![];
    for path in BTreeSet::from_iter(FILES[0].lines().map(path_of)) {
        let own = |text: &String| {
            String::from_iter(text.split_inclusive('\n').filter(|line| path_of(line) == path))
        };
        seeds.push(readings("files", [&own(&FILES[0]), &own(&FILES[1])]));
    }
    let counter = regex::Regex::new(r"\b(dropped|drops|sent|received|rx_packets)=\d+").unwrap();
    for case in yaml("cases.yaml").as_object().unwrap().values() {
        for (list, row) in lists().filter_map(|list| Some((list, case["host"][list][0].as_str()?))) {
            seeds.push(readings(
                list,
                [&format!("0 {}\n", counter.replace_all(row, "$1=0")), &format!("0 {row}\n")],
            ));
        }
    }
    seeds
}

/// What the input has of the files at one edge, and then the files that it does not name.
fn files_at(edge: usize, input: &str) -> String {
    let (name, uptime) = EDGES[edge];
    let given = parts(input).find(|(part, _)| *part == format!("$sample {name} files"));
    let given = given.map_or(format!("{uptime}\n"), |(_, text)| text.into());
    let named = BTreeSet::from_iter(given.lines().map(path_of));
    let others = FILES[edge].split_inclusive('\n').filter(|line| !named.contains(path_of(line)));
    format!("{given}\n{}", String::from_iter(others))
}

fn assert_nothing_rises_between_like_readings(files: &str) {
    let files = files.split_once('\n').unwrap_or_default().1;
    let CounterSample { load, names } =
        CounterSample::of(&parts::snapshot(&readings("files", [files; 2]))).unwrap();
    assert!(load.packets_per_second.is_none_or(|packets| packets == 0.0), "{load:?}");
    for table in ["ip", "udp", "vm", "softnet"].map(|name| &names[name]) {
        for name in table.try_iter().into_iter().flatten() {
            let rise = table.get_item(&name).ok().and_then(|rise| u64::try_from(rise).ok());
            assert!(rise.is_none_or(|rise| rise == 0), "{name} rises");
        }
    }
}

pub fn check(data: &[u8]) -> bool {
    let (text, mut host) = (bytes::to_text(data), HOST.clone());
    let (start, end) = (files_at(0, &text), files_at(1, &text));
    assert_nothing_rises_between_like_readings(&end);
    parts::add(
        &[text, part("$sample start files", &start), part("$sample end files", &end)].concat(),
        &mut host,
    );

    let diagnosis = symptoms::diagnose(&SYMPTOMS, &host);
    if let Ok(diagnosis) = &diagnosis {
        let mut load = [diagnosis.load.busy_cpus, diagnosis.load.packets_per_second].into_iter().flatten();
        assert!(load.all(|load| load.is_finite() && load >= 0.0), "{:?}", diagnosis.load);
        for fix in diagnosis.sightings.iter().filter_map(|sighting| sighting.fix.as_ref()) {
            assert_eq!(imported::check(fix), Ok(()), "the fix {fix} is no valid tuning");
        }
    }
    let (is_judged, mut sampled) = (diagnosis.is_ok(), SymptomCollector::default());
    sampled.add("web1", diagnosis);
    let (symptoms, sample) = sampled.finish(true);
    let report = Report { symptoms, sample, ..Collector::default().finish() };
    assert_printable(&audit_text::render(&report, View { width: 60, verbose: true }));
    is_judged
}
