//! The ethtool settings in NetworkManager's profiles, ifupdown's files and ifcfg files.

use std::collections::BTreeSet;

use super::group::NicGroup::{self, Channels, Coalesce, Features, Pause, Rings};
use crate::mechanism::HostState;
use crate::mechanism::shared::boot_setters::Setter;
use crate::mechanism::shared::boot_setters::applies::Applies;
use crate::mechanism::shared::boot_setters::config_lines::ConfigLines;
use crate::mechanism::shared::network_config::{NETWORK_CONFIG, is_unused_ifcfg, network_manager};
use crate::mechanism::shared::nic;
use crate::script::probe::Query;
use crate::script::shell::Library;

static NETWORK_PROBE: Library =
    Library { source: include_str!("network_files.sh"), needs: &[&NETWORK_CONFIG] };

/// The prefixes of NetworkManager's `ethtool` settings. nm-settings-nmcli(5)
const PROFILE_PREFIXES: &[(&str, NicGroup)] = &[
    ("feature", Features),
    ("ring", Rings),
    ("coalesce", Coalesce),
    ("pause", Pause),
    ("channels", Channels),
];

/// The prefixes of the options in /etc/network/interfaces. Debian's /etc/network/if-up.d/ethtool
const OPTION_PREFIXES: &[(&str, NicGroup)] = &[
    ("offload-", Features),
    ("hardware-dma-ring-", Rings),
    ("hardware-irq-coalesce-", Coalesce),
    ("ethernet-pause-", Pause),
];

pub struct NicAssignment {
    /// A name or a MAC address. `None` if the file decides that in a way that cannot be followed.
    pub nic: Option<String>,
    pub group: NicGroup,
    pub key: String,
    pub applies: Applies,
    pub setter: Setter,
}

pub struct NetworkFiles {
    pub assignments: Vec<NicAssignment>,
    pub paths: BTreeSet<String>,
    pub unreadable: Option<String>,
}

pub fn queries() -> Vec<Query> {
    vec![Query::Call(NETWORK_PROBE.call_bare("kt_probe_network")), nic::network_manager_query()]
}

/// A switch as ethtool shows it. Numbers stay numbers outside the groups that have only switches.
pub fn normalise(group: NicGroup, key: &str, value: &str) -> String {
    let is_switch = matches!(group, Features | Pause) || key.starts_with("adaptive-");
    match value.to_ascii_lowercase().as_str() {
        "true" | "yes" | "1" if is_switch => "on".into(),
        "false" | "no" | "0" if is_switch => "off".into(),
        other => other.into(),
    }
}

impl NetworkFiles {
    pub fn read(host: &HostState) -> Self {
        let text = host.snapshot.output("network configuration").map_or("", |output| &output.text);
        let ConfigLines { files, unreadable } = ConfigLines::parse(text);
        let manager_is_off = nic::network_manager_is_off(host);
        let mut assignments = vec![];
        // A snapshot from 0.1.0 has lines of udev rules too, which run before kerntune's.
        let is_used = |file: &str, text| !is_unused_ifcfg(file, text) && !file.ends_with(".rules");
        for (file, text) in files.iter().filter(|(file, text)| is_used(file, text)) {
            let lines: Vec<_> = text.lines().map(str::trim).collect();
            if !file.contains("/NetworkManager/") {
                assignments.extend(from_script(file, &lines));
            } else if !manager_is_off
                && !network_manager::is_ignored(file)
                && !lines.iter().any(|line| line.replace([' ', '\t'], "") == "autoconnect=false")
            {
                assignments.extend(from_profile(file, &lines));
            }
        }
        Self { assignments, paths: files.into_keys().collect(), unreadable }
    }
}

fn from_profile(file: &str, lines: &[&str]) -> Vec<NicAssignment> {
    let pairs =
        lines.iter().filter_map(|line| line.split_once('=')).map(|(key, value)| (key.trim(), value.trim()));
    let nic = pairs.clone().find_map(|(key, value)| match key {
        "interface-name" => Some(value.to_owned()),
        "mac-address" => Some(value.to_ascii_lowercase()),
        _ => None,
    });
    let assignment = |(key, value): (&str, &str)| {
        let (prefix, key) = key.split_once('-')?;
        let &(_, group) = PROFILE_PREFIXES.iter().find(|(known, _)| *known == prefix)?;
        let setter = Setter::new(&normalise(group, key, value), &format!("NetworkManager's profile {file}"));
        Some(NicAssignment {
            nic: nic.clone(),
            group,
            key: group.canonical(key).into(),
            applies: Applies::Surely,
            setter,
        })
    };
    pairs.filter_map(assignment).collect()
}

/// An option in one of ifupdown's stanzas, such as `offload-gro off`. ifupdown2 has `gro-offload off`.
fn from_option(line: &str) -> Option<(NicGroup, String, String)> {
    let (option, value) = line.split_once(char::is_whitespace)?;
    let option = option.replace('_', "-");
    let by_prefix =
        OPTION_PREFIXES.iter().find_map(|(prefix, group)| Some((*group, option.strip_prefix(prefix)?)));
    let (group, key) = by_prefix.or_else(|| Some((Features, option.strip_suffix("-offload")?)))?;
    Some((group, group.canonical(key).into(), normalise(group, key, value.trim())))
}

/// The options and ethtool commands in ifupdown's files and ifcfg files.
fn from_script(file: &str, lines: &[&str]) -> Vec<NicAssignment> {
    let first_word =
        |text: &'_ str| text.split([' ', '\t', '"', '\'']).find(|it| !it.is_empty()).map(String::from);
    let device = lines.iter().find_map(|line| first_word(line.strip_prefix("DEVICE=")?));
    let mut current = device.or_else(|| file.rsplit_once("/ifcfg-").map(|(_, name)| name.into()));
    let mut assignments = vec![];
    // A snapshot from 0.1.0 has lines of units too, which may not be enabled.
    let runs = if file.ends_with(".service") { Applies::Perhaps } else { Applies::Surely };
    let mut add = |nic, group, key, value: &str| {
        let (applies, setter) =
            Setter::computed(runs, Some(value).filter(|it| !it.contains(['$', '%'])), file);
        assignments.push(NicAssignment { nic, group, key, applies, setter });
    };
    for line in lines {
        if let Some(stanza) = line.strip_prefix("iface") {
            current = first_word(stanza);
        } else if let Some((group, key, value)) = from_option(line) {
            add(current.clone(), group, key, &value);
        }
        for command in line.split([';', '&', '|']) {
            let is_break = |c: char| c.is_whitespace() || "\"'=".contains(c);
            let mut words = command.split(is_break).filter(|word| !word.is_empty());
            let (Some(group), Some(device)) = (words.find_map(NicGroup::set_by), words.next()) else {
                continue;
            };
            let is_own = device.contains(['$', '%']) || device == "iface";
            let nic = if is_own { current.clone() } else { Some(device.into()) };
            while let (Some(key), Some(value)) = (words.next(), words.next()) {
                add(nic.clone(), group, group.canonical(key).into(), value);
            }
        }
    }
    assignments
}
