//! The cpu, acpi, disk and net plugins.

use serde_json::{Map, Value, json};

use super::{Converted, Item, NO_EQUIVALENT, always, bounded, kernel};
use crate::tuned::Devices;
use crate::tuned::values::{choices, energy_bias, net_words};

const CPU: &str = "/sys/devices/system/cpu";

pub fn cpu(key: &str, value: &str, devices: &Devices, changes: &mut Vec<String>) -> Converted {
    let choices: Vec<_> = choices(value).collect();
    let per_cpu = |file: &str, value: &str| {
        let names = if devices.is_all() { &["cpu[0-9]*".into()] } else { names(devices)? };
        Ok(files(names.iter().map(|name| format!("{CPU}/{name}/{file}")), value))
    };
    let scaling = |key: &str, file: &str| match (devices.is_all(), choices.as_slice()) {
        (true, _) => Ok(vec![always(json!({ "cpu": { key: one_or_list(&choices) } }))]),
        (false, [only]) => per_cpu(&format!("cpufreq/{file}"), only),
        (false, _) => Err("a list of fall-backs can only be for all CPUs".into()),
    };
    match key {
        "governor" => scaling("governor", "scaling_governor"),
        "energy_performance_preference" => scaling("energy_preference", key),
        "energy_perf_bias" => {
            per_cpu("power/energy_perf_bias", &energy_bias(value).ok_or("it names no known bias")?)
        }
        "pm_qos_resume_latency_us" if value.starts_with("cstate") => Err("only a number carries over".into()),
        "pm_qos_resume_latency_us" => per_cpu("power/pm_qos_resume_latency_us", value),
        "min_perf_pct" | "max_perf_pct" => kernel::sysfs(&format!("{CPU}/intel_pstate/{key}"), value),
        "no_turbo" => {
            kernel::sysfs(&format!("{CPU}/intel_pstate/no_turbo"), if switch(value)? { "1" } else { "0" })
        }
        "boost" if devices.is_all() => Ok(vec![always(json!({ "cpu": { "boost": switch(value)? } }))]),
        "sampling_down_factor" if devices.is_all() => kernel::sysfs(&format!("{CPU}/cpufreq/*/{key}"), value),
        "force_latency" => force_latency(&choices, changes),
        _ => Err(NO_EQUIVALENT.into()),
    }
}

/// TuneD holds /dev/cpu_dma_latency open, which keeps CPUs out of the same states as an idle limit does.
fn force_latency(choices: &[&str], changes: &mut Vec<String>) -> Converted {
    let is_none = |choice: &str| choice.eq_ignore_ascii_case("none");
    match choices.iter().position(|choice| choice.parse::<u32>().is_ok() || is_none(choice)) {
        Some(0) if is_none(choices[0]) => Ok(vec![]),
        Some(at) if !is_none(choices[at]) => {
            let (first, limit) = (choices[0], choices[at]);
            changes.extend(
                (at > 0).then(|| format!("`{first}` differs by CPU, so the limit is its fall-back, {limit}")),
            );
            Ok(vec![always(json!({ "idle": { "max_latency_us": limit } }))])
        }
        _ => Err("it has no number to fall back on; set `idle.max_latency_us` or `idle.states`".into()),
    }
}

/// tuned/plugins/plugin_acpi.py
pub fn platform_profile(value: &str, changes: &mut Vec<String>) -> Converted {
    let first = choices(value).next().unwrap_or(value);
    changes.extend(value.contains('|').then(|| format!("a file takes no fall-backs, so it gets `{first}`")));
    kernel::sysfs("/sys/firmware/acpi/platform_profile", first)
}

pub fn disk(key: &str, value: &str, devices: &Devices) -> Converted {
    let mut rule = json!({ "match": { "name": one_or_list(&devices.names) } });
    if !devices.except.is_empty() {
        rule["match"]["except"] = one_or_list(&devices.except);
    }
    match (key, value.split_whitespace().collect::<Vec<_>>().as_slice()) {
        ("elevator", _) => rule["scheduler"] = value.into(),
        ("readahead", [sectors, unit]) if unit.starts_with('s') => {
            let number = sectors.trim_start_matches(['<', '>']);
            let kb = number.parse::<u32>().map_err(|_| format!("`{number}` is not a whole number"))? / 2;
            rule["read_ahead_kb"] = bounded(&sectors.replace(number, &kb.to_string()));
        }
        ("readahead", [kb, unit]) if unit.starts_with(char::is_alphabetic) => {
            rule["read_ahead_kb"] = bounded(kb)
        }
        ("readahead", _) => rule["read_ahead_kb"] = bounded(value),
        _ => return Err(NO_EQUIVALENT.into()),
    }
    Ok(vec![always(json!({ "disk": [rule] }))])
}

/// TuneD leaves virtual interfaces alone.
pub fn net(key: &str, value: &str, devices: &Devices) -> Converted {
    let group = match key {
        "nf_conntrack_hashsize" => {
            return kernel::sysfs("/sys/module/nf_conntrack/parameters/hashsize", value);
        }
        "mtu" | "txqueuelen" => {
            let rule =
                |name: &String| always(json!({ "link": [{ "match": nic_selector(name), key: value }] }));
            return Ok(names(devices)?.iter().map(rule).collect());
        }
        "ring" => "rings",
        "features" | "coalesce" | "pause" | "channels" => key,
        _ => return Err(NO_EQUIVALENT.into()),
    };
    let words = net_words(value);
    if words.len() % 2 == 1 {
        return Err("it is not pairs of a name and a value".into());
    }
    let mut items = vec![];
    // One rule for each name: a NIC that is missing must not take the others with it.
    for name in names(devices)? {
        let selector = nic_selector(name);
        for pair in words.chunks(2) {
            items.push(always(json!({ "ethtool": [{ "match": selector, group: { pair[0]: pair[1] } }] })));
        }
    }
    Ok(items)
}

fn nic_selector(name: &str) -> Value {
    if name == "*" { json!({ "pci_address": "*" }) } else { json!({ "name": name }) }
}

pub fn names(devices: &Devices) -> Result<&[String], String> {
    match devices.except.as_slice() {
        [] => Ok(&devices.names),
        except => {
            Err(format!("a playbook cannot say \"all but {}\" here; name the devices", except.join(", ")))
        }
    }
}

pub fn files(paths: impl Iterator<Item = String>, value: &str) -> Vec<Item> {
    vec![always(json!({ "sysfs": paths.map(|path| (path, value.into())).collect::<Map<_, _>>() }))]
}

fn one_or_list(items: &[impl AsRef<str>]) -> Value {
    match items {
        [only] => only.as_ref().into(),
        _ => items.iter().map(AsRef::as_ref).collect(),
    }
}

pub fn switch(value: &str) -> Result<bool, String> {
    crate::playbook::sections::shape::Switch::parse(value)
        .map(|switch| switch.0)
        .ok_or_else(|| format!("`{value}` is not on or off"))
}
