//! What a host is, for comparing it with another. A fact is compared unless it is listed here.

use serde_json::Value;

use crate::base::glob::matches_any;
use crate::facts::{self, Facts, FactsUsed};
use crate::mechanism::shared::observation::{Area, Observed, Observer, Place, SettingKey};
use crate::script::probe::{Query, Snapshot};

/// The facts that the lines about settings stand for.
const AMONG_SETTINGS: &str = "arch kernel distro distro_version kconfig nics boot_thp local_sysctls thp hugetlb_bytes \
    cpufreq_driver iommu modules zoned_disks multiqueue_nics";
/// The facts that move with the load.
const COUNTERS: &str = "split_locks";
/// The lines of /proc/cpuinfo that no other fact holds, and that like hosts share.
const CPUINFO: [&str; 5] = ["model name", "stepping", "microcode", "cache size", "revision"];
pub const MEMORY: &str = "memory";

pub fn observe(observer: &mut Observer) {
    let (facts, snapshot) = (observer.facts, observer.host.snapshot);
    let all = serde_json::to_value(Facts { kconfig: None, ..facts.clone() }).unwrap_or_default();
    for &name in
        facts::NAMES.iter().filter(|name| !matches_any(AMONG_SETTINGS, name) && !matches_any(COUNTERS, name))
    {
        // An older snapshot has a part of cpuinfo, and may not have looked for irqbalance.
        let may_be_unread = matches!(all[name], Value::Null | Value::Bool(false)) || name == "cpuinfo";
        if let Some(why) = may_be_unread.then(|| why_unread(name, snapshot)).flatten() {
            let name = if name == "memory_bytes" { MEMORY } else { name };
            observer.add_unknown(Area::Facts, SettingKey::new("", name), why);
            continue;
        }
        for (name, value) in lines(name, &all[name], facts) {
            observer.add(Area::Facts, SettingKey::new("", &name), Observed::Value(value), Place::Fact);
        }
    }
}

fn lines(name: &str, value: &Value, facts: &Facts) -> Vec<(String, String)> {
    let one = |text: String| vec![(name.to_owned(), text)];
    match (name, value) {
        (_, Value::Null) => vec![],
        ("next_kernel", _) if facts.next_kernel == facts.kernel => one("the running one".into()),
        ("memory_bytes", bytes) => {
            vec![(MEMORY.into(), format!("{:.2} GiB", bytes.as_f64().unwrap_or(0.0) / f64::from(1 << 30)))]
        }
        ("cpu_flags", _) => facts
            .cpu_flags
            .iter()
            .flatten()
            .map(|flag| (format!("{name} {flag}"), "present".into()))
            .collect(),
        ("cpuinfo", Value::String(text)) => {
            let fields = text.lines().filter_map(|line| line.split_once(':'));
            let fields = fields.filter(|(field, _)| CPUINFO.contains(&field.trim()));
            fields.map(|(field, value)| (format!("{name} {}", field.trim()), value.trim().into())).collect()
        }
        ("nodes", _) => {
            let sizes = facts.nodes.iter().flatten().map(|node| node.cpus.len().to_string());
            one(format!("{} CPUs", Vec::from_iter(sizes).join(" + ")))
        }
        ("sockets" | "cores", Value::Array(all)) => one(all.len().to_string()),
        (_, Value::Array(all)) if all.iter().all(Value::is_string) => {
            let mut words = Vec::from_iter(all.iter().filter_map(Value::as_str));
            words.sort_unstable();
            one(words.join(" "))
        }
        (_, Value::String(text)) => one(text.clone()),
        (_, other) => one(other.to_string()),
    }
}

fn why_unread(name: &str, snapshot: &Snapshot) -> Option<String> {
    let always = facts::queries(&FactsUsed::default());
    let mut own = facts::queries(&FactsUsed::named(&[name])).into_iter().filter(|it| !always.contains(it));
    own.find_map(|query| match &query {
        _ if !snapshot.answers(&query) => Some("it is not in the snapshot".into()),
        Query::Read(path) => snapshot.unreadable.get(path).map(|why| format!("cannot read {path}: {why}")),
        _ => None,
    })
}
