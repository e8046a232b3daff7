//! Shows the facts that a condition reads as evidence, and says why one could not be read.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::facts::{self, Backports, Facts, FactsUsed};
use crate::script::probe::{Query, Snapshot};

/// One fact about a host, shown as evidence for a finding.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Fact {
    /// As a condition names it, without `facts.`: `kernel`, `kconfig.KASAN_GENERIC`.
    pub name: String,
    pub value: String,
}

impl Fact {
    /// `arch=s390x, virt=lpar`
    pub fn list<'f>(facts: impl IntoIterator<Item = &'f Self>) -> String {
        facts.into_iter().map(|fact| format!("{}={}", fact.name, fact.value)).collect::<Vec<_>>().join(", ")
    }
}

static OPTION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"kconfig(?:\.|\[["'])(\w+)|["'](\w+)["']\s+(?:not\s+)?in\s+facts\.kconfig"#).ok()
});

/// A host's facts together with the snapshot that they came from, which knows why one is missing.
pub struct FactsRead<'s> {
    facts: &'s Facts,
    /// Every fact but `kconfig`, by name.
    values: Value,
    snapshot: &'s Snapshot,
}

impl<'s> FactsRead<'s> {
    pub fn new(facts: &'s Facts, snapshot: &'s Snapshot) -> Self {
        let values = serde_json::to_value(Facts { kconfig: None, ..facts.clone() }).unwrap_or_default();
        Self { facts, values, snapshot }
    }

    /// The fact `name` as evidence. A long list, such as the CPU flags, is cut to the members that
    /// `condition` names.
    pub fn shown(&self, name: &str, condition: &str) -> Vec<Fact> {
        let facts = self.facts;
        let value = match (name, &self.values[name]) {
            ("kconfig", _) => {
                let found = OPTION.iter().flat_map(|pattern| pattern.captures_iter(condition));
                return found
                    .filter_map(|found| option(found.get(1).or(found.get(2))?.as_str(), facts))
                    .collect();
            }
            ("next_kernel", _) => return self.shown("kernel", condition),
            ("cpu_flags", _) => named_in(condition, facts.cpu_flags.iter().flatten()),
            ("modules", _) => named_in(condition, facts.modules.iter().flatten()),
            ("nics", _) => {
                named_in(condition, facts.nics.iter().flat_map(|nic| nic.driver.iter().chain(&nic.pci_id)))
            }
            (_, Value::Null) => Some("none".into()),
            (_, Value::String(text)) => Some(text.clone()),
            (_, Value::Array(items)) if items.iter().all(Value::is_string) => {
                let words = Vec::from_iter(items.iter().filter_map(Value::as_str));
                Some(if words.is_empty() { "none".into() } else { words.join(" ") })
            }
            (_, other) => Some(other.to_string()),
        };
        value.map(|value| Fact { name: name.into(), value }).into_iter().collect()
    }

    pub fn why_cannot_tell(&self) -> String {
        let release = self.facts.kernel.as_deref().unwrap_or_default();
        format!("the kernel {release} does not show whether its distribution has backported the fix")
    }

    /// Why a fact could not be read. `None` if it was read, or is empty only because it does not apply to the
    /// host.
    pub fn why_unknown(&self, name: &str) -> Option<String> {
        let is_none = match name {
            "kconfig" => return self.facts.kconfig_problem.clone(),
            "next_kernel" => return self.why_unknown("kernel"),
            "nics" => self.facts.nics.is_empty(),
            // Ubuntu does show its level, so here it may only have gone unread.
            "backports" => {
                self.facts.backports == Some(Backports::Unknown)
                    && self.facts.distro.as_deref() == Some("ubuntu")
            }
            _ => self.values[name].is_null(),
        };
        if !is_none {
            return None;
        }
        if let Some(why) = facts::split_lock_problem(self.snapshot).filter(|_| name == "split_locks") {
            return Some(why);
        }
        if ["arch", "kernel"].contains(&name) {
            return Some(format!("`facts.{name}` could not be read"));
        }
        let always = facts::queries(&FactsUsed::default());
        let mut own = facts::queries(&FactsUsed::named(&[name]));
        own.retain(|query| !always.contains(query));
        let why = own.iter().find_map(|query| why_unanswered(query, self.snapshot))?;
        Some(format!("`facts.{name}` is unknown: {why}"))
    }
}

fn why_unanswered(query: &Query, snapshot: &Snapshot) -> Option<String> {
    match query {
        Query::Read(pattern) => match snapshot.paths(pattern) {
            Ok(paths) => paths.iter().find_map(|path| snapshot.file(path).known().err()).map(Into::into),
            Err(why) => Some(why.into()),
        },
        Query::List(pattern) | Query::Links(pattern) => snapshot.paths(pattern).err().map(Into::into),
        Query::Call(_) => (!snapshot.answers(query)).then(|| "it is not in the snapshot".into()),
    }
}

pub fn option(name: &str, facts: &Facts) -> Option<Fact> {
    let name = name.strip_prefix("CONFIG_").unwrap_or(name);
    let value = facts.kconfig.as_ref()?.get(name).map_or("n", String::as_str);
    Some(Fact { name: format!("kconfig.{name}"), value: value.into() })
}

fn named_in<'m>(condition: &str, members: impl Iterator<Item = &'m String>) -> Option<String> {
    let quoted: Vec<_> = condition.split(['"', '\'']).skip(1).step_by(2).collect();
    let mut named: Vec<_> = members.map(String::as_str).filter(|member| quoted.contains(member)).collect();
    named.sort_unstable();
    named.dedup();
    (!named.is_empty()).then(|| named.join(" "))
}
