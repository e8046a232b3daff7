//! systemd-networkd's .network files. An interface gets the first one that matches it. systemd.network(5)

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::IndexMap;

use crate::base::glob;
use crate::base::kernel_value::switch;
use crate::facts::Nic;
use crate::mechanism::shared::boot_setters::applies::Applies;
use crate::mechanism::shared::boot_setters::config_lines::ConfigLines;
use crate::mechanism::shared::boot_setters::{Setter, drop_ins};
use crate::mechanism::shared::host::HostState;
use crate::mechanism::shared::nic::link_file;
use crate::script::probe::Snapshot;

/// The directories that networkd reads, in order of priority. At each boot, netplan fills the one in /run again.
const ROOTS: [&str; 5] = ["/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"];

/// One .network file with its drop-ins.
pub struct Network {
    pub path: String,
    /// The patterns for each key of its `[Match]` section.
    conditions: IndexMap<String, Vec<String>>,
    /// The section and key of each of its other lines.
    settings: Vec<(String, String, Setter)>,
    /// The name and file of each section, even one with no line that the probe takes.
    pub sections: Vec<(String, String)>,
}

/// A host's networks, in the order in which networkd tries them.
pub struct Networks {
    networks: Vec<Network>,
    pub unreadable: Option<String>,
}

pub fn file_patterns() -> impl Iterator<Item = String> {
    ROOTS.iter().map(|root| format!("{root}/systemd/network/*.network"))
}

impl Network {
    /// The last value of a key, in the sections whose names start with `section`.
    pub fn get(&self, section: &str, key: &str) -> Option<&Setter> {
        let (.., setter) = self.settings.iter().rfind(|line| line.0.starts_with(section) && line.1 == key)?;
        (!setter.value.is_empty()).then_some(setter)
    }

    pub fn is_on(&self, section: &str, key: &str) -> bool {
        self.get(section, key).is_some_and(|setter| switch(&setter.value) == Some(true))
    }

    fn read<'p>(path: &'p str, drop_ins: impl Iterator<Item = &'p str>, lines: &ConfigLines) -> Self {
        let mut network =
            Self { path: path.into(), conditions: IndexMap::new(), settings: vec![], sections: vec![] };
        for (file, text) in [path].into_iter().chain(drop_ins).filter_map(|it| lines.files.get_key_value(it))
        {
            let names = text.lines().filter_map(|line| line.split_once('[')?.1.strip_suffix(']'));
            network.sections.extend(names.map(|name| (name.into(), file.clone())));
            for (section, key, value) in drop_ins::ini(text) {
                if section == "Match" {
                    let patterns = network.conditions.entry(key.into()).or_default();
                    // An empty value resets the list.
                    if value.is_empty() {
                        patterns.clear();
                    }
                    patterns.extend(value.split_whitespace().map(String::from));
                } else {
                    network.settings.push((section.into(), key.into(), Setter::new(value, file)));
                }
            }
        }
        network
    }
}

impl Networks {
    pub fn of(host: &HostState) -> Rc<Self> {
        host.parsed(|| Self::read(host.snapshot))
    }

    fn read(snapshot: &Snapshot) -> Self {
        let lines =
            ConfigLines::parse(snapshot.output("links in networkd").map_or("", |output| &output.text));
        let mut drop_ins_of = BTreeMap::<&str, Vec<&str>>::new();
        for path in lines.files.keys() {
            let owner = path.rsplit('/').nth(1).and_then(|directory| directory.strip_suffix(".d"));
            drop_ins_of.entry(owner.unwrap_or_default()).or_default().push(path);
        }
        let network = |(name, path)| {
            let drop_ins = by_name(drop_ins_of.get(name).into_iter().flatten().copied());
            Network::read(path, drop_ins.into_values(), &lines)
        };
        let files = by_name(file_patterns().flat_map(|pattern| snapshot.seen(&pattern)));
        Self { networks: files.into_iter().map(network).collect(), unreadable: lines.unreadable.clone() }
    }

    /// The networks that may configure this NIC.
    pub fn of_nic(&self, nic: &Nic, snapshot: &Snapshot) -> Vec<(Applies, &Network)> {
        let mut found = vec![];
        for network in &self.networks {
            let Some(applies) = applies(network, nic, snapshot) else { continue };
            found.extend((!network.is_on("Link", "Unmanaged")).then_some((applies, network)));
            if applies == Applies::Surely {
                break;
            }
        }
        found
    }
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
    // The line goes on in the next, which the probe has left out.
    if pattern.ends_with('\\') {
        return None;
    }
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

/// A size as systemd reads it: `9K` is 9216.
pub fn bytes(size: &str) -> String {
    let kibibytes = size.strip_suffix('K').and_then(|number| number.trim().parse::<u32>().ok());
    kibibytes.map_or_else(|| size.into(), |number| (u64::from(number) << 10).to_string())
}
