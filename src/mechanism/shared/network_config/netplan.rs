//! netplan's YAML, of which the probe sends the nested keys and a few values. What is written in flow style is seen
//! in the files that netplan generates for networkd or NetworkManager.

use std::collections::BTreeMap;

use crate::facts::Nic;
use crate::mechanism::shared::boot_setters::applies::Applies;
use crate::mechanism::shared::boot_setters::config_lines::ConfigLines;
use crate::mechanism::shared::boot_setters::{Setter, drop_ins};
use crate::mechanism::shared::nic::link_file;
use crate::script::probe::Snapshot;

/// One device's definition, merged from all files.
#[derive(Default)]
pub struct NetplanDevice {
    /// Its own keys that have a value.
    values: BTreeMap<String, Setter>,
    set_name: Option<String>,
    has_match: bool,
    /// Its `match`, by the keys that a .link file would use.
    conditions: BTreeMap<&'static str, String>,
}

/// What the definitions that may be of this NIC give one of their own keys.
pub fn assignments(
    key: &str,
    devices: &BTreeMap<String, NetplanDevice>,
    nic: &Nic,
    snapshot: &Snapshot,
) -> Vec<(Applies, Setter)> {
    let assignment = |(id, device): (&String, &NetplanDevice)| {
        let applies = match &device.set_name {
            Some(name) => Applies::given([Some(*name == nic.name)]),
            None if !device.has_match => Applies::given([Some(*id == nic.name)]),
            None if device.conditions.is_empty() => Some(Applies::Perhaps),
            None => Applies::given(
                device.conditions.iter().map(|(key, it)| link_file::matches(key, it, nic, snapshot)),
            ),
        };
        Some((applies?, device.values.get(key)?.clone()))
    };
    devices.iter().filter_map(assignment).collect()
}

/// The devices by their ids. Files are read in the order of their names, and a later value replaces an earlier one.
pub fn devices(lines: &ConfigLines) -> BTreeMap<String, NetplanDevice> {
    let files: BTreeMap<_, _> =
        lines.files.iter().map(|(path, text)| (drop_ins::name(path), (path, text))).collect();
    let mut devices = BTreeMap::<String, NetplanDevice>::new();
    for (path, text) in files.into_values() {
        let mut parents: Vec<(usize, &str)> = vec![];
        for line in text.lines() {
            let indent = line.len() - line.trim_start().len();
            let Some((key, value)) = line.split_once(':') else { continue };
            let [key, value] = [key, value].map(|word| word.trim_matches([' ', '#', '"', '\'']));
            parents.retain(|(depth, _)| *depth < indent);
            parents.push((indent, key));
            let keys: Vec<_> = parents.iter().map(|(_, key)| *key).collect();
            let ["network", _, id, below @ ..] = keys.as_slice() else { continue };
            let device = devices.entry((*id).into()).or_default();
            let condition = match below {
                ["set-name"] => {
                    device.set_name = Some(value.into());
                    None
                }
                [own] if !value.is_empty() => {
                    device.values.insert((*own).into(), Setter::new(value, path));
                    None
                }
                ["match", "name"] => Some("Name"),
                ["match", "macaddress"] => Some("MACAddress"),
                ["match", "driver"] if !value.is_empty() && !value.starts_with('[') => Some("Driver"),
                ["match", _] => Some("a list of drivers"),
                _ => None,
            };
            device.has_match |= below.first() == Some(&"match");
            device.conditions.extend(condition.map(|key| (key, value.into())));
        }
    }
    devices
}
