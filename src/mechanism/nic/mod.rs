//! NIC settings, through ethtool.

mod drivers;
pub mod ethtool;
pub mod order;

use ethtool::Entry;

use super::{HostState, Impact, Knob, Resolved, Value};
use crate::base::diagnostic::closest;
use crate::base::glob;
use crate::facts::{self, Nic};
use crate::mechanism::want::{DesiredValue, NicGroup, NicRule, NicSelector};
use crate::script::probe::{PROBE, Query, Reading, Snapshot};
use crate::script::shell::Library;

pub static SELECT: Library = Library { source: include_str!("select.sh"), needs: &[] };
static NIC_PROBE: Library = Library { source: include_str!("probe.sh"), needs: &[&PROBE, &SELECT] };

fn ask(selector: &NicSelector, flag: &str) -> Query {
    Query::Call(NIC_PROBE.call("kt_probe_nics", [&selector.name.join(" "), &selector.driver.join(" "), flag]))
}

pub fn queries(selector: &NicSelector, group: NicGroup) -> Vec<Query> {
    [selection_queries(selector), vec![ask(selector, ethtool::flags(group)[0])]].concat()
}

/// What `selected` reads.
pub fn selection_queries(selector: &NicSelector) -> Vec<Query> {
    let mut queries = facts::nic_queries();
    queries.extend((!selector.driver.is_empty()).then(|| ask(selector, "-i")));
    queries
}

pub fn queries_for_one(name: &str, group: NicGroup) -> Vec<Query> {
    queries(&NicSelector { name: vec![name.into()], ..NicSelector::default() }, group)
}

/// Everything about every NIC.
pub fn all_queries() -> Vec<Query> {
    let all = NicSelector { name: vec!["*".into(), "lo".into()], ..NicSelector::default() };
    ethtool::GROUPS.into_iter().flat_map(|group| queries(&all, group)).chain([ask(&all, "-i")]).collect()
}

/// Whether a selector is a list of literal names, and so cannot match a NIC of another name later.
pub fn names_only(selector: &NicSelector) -> bool {
    !selector.name.is_empty() && !selector.name.iter().any(|name| glob::is_pattern(name))
}

/// `ethtool -i` also names the driver of a device with no bus, such as a veth.
pub fn driver<'a>(nic: &'a Nic, snapshot: &'a Snapshot) -> Option<&'a str> {
    let asked = snapshot.success(&format!("ethtool -i {}", nic.name));
    asked
        .and_then(|text| text.lines().find_map(|line| line.strip_prefix("driver: ")))
        .or(nic.driver.as_deref())
}

pub fn selects(selector: &NicSelector, nic: &Nic, snapshot: &Snapshot) -> bool {
    let among = |patterns: &[String], text: Option<&str>| {
        patterns.is_empty()
            || text.is_some_and(|text| patterns.iter().any(|pattern| glob::matches(pattern, text)))
    };
    (nic.name != "lo" || selector.name.iter().any(|name| name == "lo"))
        && among(&selector.name, Some(&nic.name))
        && (selector.driver.is_empty() || among(&selector.driver, driver(nic, snapshot)))
        && among(&selector.pci_id, nic.pci_id.as_deref())
        && among(&selector.pci_address, nic.pci_address.as_deref())
        && among(&selector.mac, nic.mac.as_deref())
}

/// `Unsupported` if the device lacks the whole group, and `Unset` if there is no such device.
pub fn entries(name: &str, group: NicGroup, snapshot: &Snapshot) -> Reading<Vec<Entry>> {
    let command = format!("ethtool {} {name}", ethtool::flags(group)[0]);
    match snapshot.output(&command) {
        None if snapshot.seen(&format!("/sys/class/net/{name}/address")).is_empty() => Reading::Unset,
        None => Reading::Unreadable(format!("`{command}` is not in the snapshot")),
        Some(output) if output.status == 0 => Reading::Value(ethtool::parse(group, &output.text)),
        Some(output) if output.status == 127 => Reading::Unreadable("ethtool is not installed".into()),
        Some(output) if output.text.contains("not supported") || output.text.contains("No private flags") => {
            Reading::Unsupported
        }
        Some(output) => Reading::Unreadable(format!("`{command}` failed: {}", output.text.trim())),
    }
}

fn members<'e>(entries: &'e [Entry], key: &'e str) -> impl Iterator<Item = &'e Entry> {
    entries.iter().filter(move |entry| entry.parent.as_deref() == Some(key))
}

/// Each of a NIC's features that is a member of a group, with that group.
pub fn group_members(name: &str, snapshot: &Snapshot) -> impl Iterator<Item = (String, String)> {
    let features = entries(name, NicGroup::Features, snapshot).value().unwrap_or_default();
    features.into_iter().filter_map(|entry| Some((entry.key, entry.parent?)))
}

fn value_of(entries: &[Entry], key: &str) -> Reading<Value> {
    let Some(entry) = entries.iter().find(|entry| entry.key == key) else { return Reading::Unsupported };
    // Turning a group back on would also turn on the members that were off.
    let asked_for = |member: &Entry| member.requested.clone().unwrap_or_else(|| member.value.clone());
    let parts = members(entries, key).filter(|member| !member.fixed).map(|m| (m.key.clone(), asked_for(m)));
    Reading::Value(Value { text: entry.value.clone(), parts: parts.collect() })
}

pub fn read(name: &str, group: NicGroup, key: &str, snapshot: &Snapshot) -> Reading<Value> {
    match entries(name, group, snapshot) {
        Reading::Value(entries) => value_of(&entries, key),
        other => other.map(|_| Value::plain("")),
    }
}

fn driver_of<'h>(name: &str, host: &'h HostState) -> &'h str {
    host.nic(name).and_then(|nic| nic.driver.as_deref()).unwrap_or_default()
}

pub fn impact(name: &str, group: NicGroup, key: &str, host: &HostState) -> Impact {
    drivers::impact(driver_of(name, host), group, key)
}

/// The switch that is on now, and keeps the driver from taking a new value for this key.
pub fn overruled_by(name: &str, group: NicGroup, key: &str, host: &HostState) -> Option<&'static str> {
    drivers::overruled_by(driver_of(name, host), group, key).filter(|switch| {
        read(name, group, switch, host.snapshot).value().is_some_and(|live| live.text == "on")
    })
}

pub fn resolve(rule: &NicRule, host: &HostState) -> Result<Vec<Resolved>, String> {
    Ok(selected(&rule.selector, host)?.into_iter().map(|nic| instance(rule, nic, host)).collect())
}

pub fn selected<'h>(selector: &NicSelector, host: &'h HostState) -> Result<Vec<&'h Nic>, String> {
    host.snapshot.paths("/sys/class/net/*/address")?;
    let literal = selector.name.iter().filter(|name| !glob::is_pattern(name));
    if let Some(missing) = literal.into_iter().find(|name| host.nic(name).is_none()) {
        let hint = closest(missing, host.nics().iter().map(|nic| nic.name.as_str()));
        let hint = hint.map(|name| format!("; did you mean {name}?")).unwrap_or_default();
        return Err(format!("this host has no NIC named {missing}{hint}"));
    }
    Ok(host.nics().iter().filter(|nic| selects(selector, nic, host.snapshot)).collect())
}

fn instance(rule: &NicRule, nic: &Nic, host: &HostState) -> Resolved {
    let (name, group, key) = (&nic.name, rule.group, ethtool::canonical(rule.group, &rule.key));
    let (live, target) = match entries(name, group, host.snapshot) {
        Reading::Value(entries) => (value_of(&entries, key), target(rule, key, &entries, nic)),
        Reading::Unreadable(why) => (Reading::Unreadable(why.clone()), Err(why)),
        Reading::Unset | Reading::Unsupported => {
            (Reading::Unsupported, Err(format!("its driver does not support {}", ethtool::noun(group))))
        }
    };
    let problem = target.as_ref().err().cloned();
    let target = target.unwrap_or_else(|_| rule.value.clone());
    Resolved {
        knob: Knob::Nic { name: name.clone(), group, key: key.into() },
        live_is_right: matches!(&live, Reading::Value(value) if value.text == target),
        live,
        wanted: DesiredValue::Exactly(target.clone()),
        target,
        impact: impact(name, group, key, host),
        problem,
    }
}

/// The value to set, or why the device cannot take it.
fn target(rule: &NicRule, key: &str, entries: &[Entry], nic: &Nic) -> Result<String, String> {
    let Some(entry) = entries.iter().find(|entry| entry.key == key) else {
        let hint = closest(key, entries.iter().map(|entry| entry.key.as_str()));
        let hint = hint.map(|name| format!("; did you mean {name}?")).unwrap_or_default();
        return Err(format!("its driver lists no {} under {}{hint}", rule.key, ethtool::noun(rule.group)));
    };
    let value = match (rule.value.as_str(), entry.maximum) {
        ("max", Some(maximum)) => maximum.to_string(),
        ("max", None) => return Err("its driver states no maximum".into()),
        (value, _) => value.to_owned(),
    };
    let mut group = members(entries, key).peekable();
    let fixed = match (group.peek(), value.as_str()) {
        (None, _) => entry.fixed,
        (Some(_), "on") => group.all(|member| member.fixed),
        (Some(_), _) => group.any(|member| member.fixed && member.value == "on"),
    };
    let number = value.parse::<u64>().ok();
    match (number, entry.maximum) {
        _ if value == entry.value => Ok(value),
        _ if fixed => Err(format!("it is fixed at {} on this device", entry.value)),
        (Some(number), Some(maximum)) if number > maximum => {
            Err(format!("the device's maximum is {maximum}"))
        }
        _ => drivers::refusal(nic.driver.as_deref().unwrap_or_default(), rule.group, key, &value)
            .map_or(Ok(value), Err),
    }
}
