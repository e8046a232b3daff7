//! systemd-networkd's .network files. An interface gets the first one that matches it. systemd.network(5)

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::assignment::{Applies, LinkAssignment, bytes};
use crate::base::glob;
use crate::base::kernel_value::switch;
use crate::facts::Nic;
use crate::mechanism::link::probe::{NETWORKD_ROOTS, network_files};
use crate::mechanism::shared::boot_setters::config_lines::ConfigLines;
use crate::mechanism::shared::boot_setters::{Setter, drop_ins};
use crate::mechanism::shared::nic::link_file;
use crate::script::probe::Snapshot;

/// A file's path, and the section, key and value of one of its lines.
type NetworkLine<'l> = (&'l str, (&'l str, &'l str, &'l str));

/// One .network file with its drop-ins.
pub struct Network {
    /// The patterns for each key of its `[Match]` section.
    conditions: IndexMap<String, Vec<String>>,
    mtu: Option<LinkAssignment>,
}

/// In the order in which networkd tries them.
pub fn networks(lines: &ConfigLines, snapshot: &Snapshot) -> Vec<Network> {
    let mut drop_ins_of = BTreeMap::<&str, Vec<&str>>::new();
    for path in lines.files.keys() {
        let owner = path.rsplit('/').nth(1).and_then(|directory| directory.strip_suffix(".d"));
        drop_ins_of.entry(owner.unwrap_or_default()).or_default().push(path);
    }
    let network = |(name, path): (&str, &str)| {
        let drop_ins = by_name(drop_ins_of.get(name).into_iter().flatten().copied());
        let files = [path]
            .into_iter()
            .chain(drop_ins.into_values())
            .filter_map(|path| lines.files.get_key_value(path));
        let all: Vec<NetworkLine> = files
            .flat_map(|(path, text)| drop_ins::ini(text).map(move |line| (path.as_str(), line)))
            .collect();
        let mut conditions = IndexMap::<_, Vec<_>>::new();
        for &(_, (_, key, value)) in all.iter().filter(|(_, (section, ..))| *section == "Match") {
            conditions.entry(key.into()).or_default().extend(value.split_whitespace().map(String::from));
        }
        Network { conditions, mtu: mtu(&all) }
    };
    by_name(NETWORKD_ROOTS.iter().flat_map(|root| snapshot.seen(&network_files(root))))
        .into_iter()
        .map(network)
        .collect()
}

pub fn mtus(networks: &[Network], nic: &Nic, snapshot: &Snapshot) -> Vec<LinkAssignment> {
    let mut found = vec![];
    for network in networks {
        let Some(applies) = applies(network, nic, snapshot) else { continue };
        found.extend(network.mtu.clone().map(|(own, setter)| (own.max(applies), setter)));
        if applies == Applies::Surely {
            break;
        }
    }
    found
}

/// The files in force, in the order of their names. A file masks those of its name that come after it in `paths`.
fn by_name<'p>(paths: impl Iterator<Item = &'p str>) -> BTreeMap<&'p str, &'p str> {
    let mut by_name = BTreeMap::new();
    for path in paths {
        by_name.entry(drop_ins::name(path)).or_insert(path);
    }
    by_name
}

/// networkd ignores a file that has no condition.
fn applies(Network { conditions, .. }: &Network, nic: &Nic, snapshot: &Snapshot) -> Option<Applies> {
    let holds = |(key, patterns): (&String, &Vec<String>)| {
        let is_inverted = patterns.first()?.starts_with('!');
        let each =
            patterns.iter().map(|pattern| matches(key, pattern.trim_start_matches('!'), nic, snapshot));
        Some(each.collect::<Option<Vec<_>>>()?.contains(&true) != is_inverted)
    };
    Applies::given(conditions.iter().map(holds)).filter(|_| !conditions.is_empty())
}

fn matches(key: &str, pattern: &str, nic: &Nic, snapshot: &Snapshot) -> Option<bool> {
    if key != "Type" {
        return link_file::matches(key, pattern, nic, snapshot);
    }
    let uevent = snapshot.value(&format!("/sys/class/net/{}/uevent", nic.name))?;
    let is_ethernet = nic.name != "lo" && nic.mac.as_ref().is_some_and(|mac| mac.split(':').count() == 6);
    match uevent.lines().find_map(|line| line.strip_prefix("DEVTYPE=")) {
        Some(device_type) => Some(glob::matches(pattern, device_type)),
        None => is_ethernet.then(|| glob::matches(pattern, "ether")),
    }
}

fn mtu(network: &[NetworkLine]) -> Option<LinkAssignment> {
    let last = |section: &str, key: &str| {
        let line = network
            .iter()
            .rfind(|(_, (own_section, own_key, _))| own_section.starts_with(section) && *own_key == key);
        line.map(|&(path, (.., value))| (path, value)).filter(|(_, value)| !value.is_empty())
    };
    let is_on = |(_, value): &(&str, &str)| switch(value) == Some(true);
    match (last("Link", "MTUBytes"), last("DHCP", "UseMTU").filter(is_on)) {
        _ if last("Link", "Unmanaged").as_ref().is_some_and(is_on) => None,
        (Some((path, size)), _) => Some((Applies::Surely, Setter::new(&bytes(size), path))),
        (None, dhcp) => {
            dhcp.map(|(path, _)| (Applies::Perhaps, Setter::new("the DHCP server's value", path)))
        }
    }
}
