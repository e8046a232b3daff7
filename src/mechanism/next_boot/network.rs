//! What else sets up NICs: systemd's .link files before our udev rule, and network managers and scripts after.

use super::{Order, Source, drop_ins};
use crate::base::glob;
use crate::facts::Nic;
use crate::mechanism::HostState;
use crate::mechanism::nic::{self, ethtool};
use crate::mechanism::want::NicGroup::{self, Channels, Coalesce, Features, Pause, Rings};
use crate::script::probe::{PROBE, Query, Snapshot};
use crate::script::shell::Library;

static NETWORK: Library = Library { source: include_str!("network.sh"), needs: &[&PROBE] };

const LINK_FILES: &str = "systemd/network/*.link";
const NETWORK_MANAGER: &str = "/etc/systemd/system/multi-user.target.wants/NetworkManager.service";

/// systemd.link(5)
const LINK_KEYS: &[(&str, NicGroup, &str)] = &[
    ("ReceiveChecksumOffload", Features, "rx"),
    ("TransmitChecksumOffload", Features, "tx"),
    ("TCPSegmentationOffload", Features, "tx-tcp-segmentation"),
    ("TCP6SegmentationOffload", Features, "tx-tcp6-segmentation"),
    ("GenericSegmentationOffload", Features, "gso"),
    ("GenericReceiveOffload", Features, "gro"),
    ("GenericReceiveOffloadHardware", Features, "rx-gro-hw"),
    ("LargeReceiveOffload", Features, "lro"),
    ("NTupleFilter", Features, "ntuple"),
    ("RxChannels", Channels, "rx"),
    ("TxChannels", Channels, "tx"),
    ("OtherChannels", Channels, "other"),
    ("CombinedChannels", Channels, "combined"),
    ("RxBufferSize", Rings, "rx"),
    ("RxMiniBufferSize", Rings, "rx-mini"),
    ("RxJumboBufferSize", Rings, "rx-jumbo"),
    ("TxBufferSize", Rings, "tx"),
    ("RxFlowControl", Pause, "rx"),
    ("TxFlowControl", Pause, "tx"),
    ("AutoNegotiationFlowControl", Pause, "autoneg"),
    ("UseAdaptiveRxCoalesce", Coalesce, "adaptive-rx"),
    ("UseAdaptiveTxCoalesce", Coalesce, "adaptive-tx"),
    ("RxMaxCoalescedFrames", Coalesce, "rx-frames"),
    ("TxMaxCoalescedFrames", Coalesce, "tx-frames"),
];

/// The prefixes of NetworkManager's `ethtool` settings. nm-settings-nmcli(5)
const PROFILE_PREFIXES: &[(&str, NicGroup)] = &[
    ("feature", Features),
    ("ring", Rings),
    ("coalesce", Coalesce),
    ("pause", Pause),
    ("channels", Channels),
];

struct Assignment {
    /// A name or a MAC address. `None` if the file decides that in a way that cannot be followed.
    nic: Option<String>,
    group: NicGroup,
    key: String,
    source: Source,
}

pub struct Files {
    assignments: Vec<Assignment>,
    unreadable: Option<String>,
}

pub fn queries() -> Vec<Query> {
    let own = [Query::Call(NETWORK.call_bare("kt_probe_network")), Query::list(NETWORK_MANAGER)];
    drop_ins::queries(LINK_FILES).into_iter().chain(own).collect()
}

pub fn fill(order: &mut Order, name: &str, group: NicGroup, key: &str, host: &HostState) {
    let Some(nic) = host.nic(name) else { return };
    order.before = from_link_file(nic, group, key, host.snapshot);
    let files = host.boot_files.network.get_or_init(|| Files::read(host));
    order.warnings.extend(files.unreadable.clone());
    for Assignment { nic: named, source, .. } in
        files.assignments.iter().filter(|a| a.group == group && a.key == key)
    {
        let is_udev_rule = source.by.ends_with(".rules");
        match named {
            Some(named) if named != name && Some(named) != nic.mac.as_ref() => {}
            Some(_) if !is_udev_rule && !source.by.ends_with(".service") => {
                order.after = Some(source.clone())
            }
            _ if is_udev_rule && drop_ins::name(&source.by) < "zz-kerntune" => {}
            _ => order.warnings.push(format!("{} may set it to {} at boot.", source.by, source.value)),
        }
    }
}

/// A switch as ethtool shows it. Numbers stay numbers outside the groups that have only switches.
fn normalise(group: NicGroup, key: &str, value: &str) -> String {
    let is_switch = matches!(group, Features | Pause) || key.starts_with("adaptive-");
    match value.to_ascii_lowercase().as_str() {
        "true" | "yes" | "1" if is_switch => "on".into(),
        "false" | "no" | "0" if is_switch => "off".into(),
        other => other.into(),
    }
}

/// Only the first .link file that matches applies. One with a condition that we cannot test is passed over.
fn from_link_file(nic: &Nic, group: NicGroup, key: &str, snapshot: &Snapshot) -> Option<Source> {
    let (link_key, ..) =
        LINK_KEYS.iter().find(|(_, link_group, name)| (*link_group, *name) == (group, key))?;
    let holds = |(_, condition, patterns): (&str, &str, &str)| {
        let subject = match condition {
            "OriginalName" => Some(nic.name.as_str()),
            "Driver" => nic::driver(nic, snapshot),
            "MACAddress" | "PermanentMACAddress" => nic.mac.as_deref(),
            _ => None,
        };
        let matches =
            |pattern: &str| subject.is_some_and(|text| glob::matches(&pattern.to_ascii_lowercase(), text));
        patterns.split_whitespace().any(matches)
    };
    let applies = |text| drop_ins::ini(text).filter(|(section, ..)| *section == "Match").all(holds);
    let (file, text) =
        drop_ins::read(LINK_FILES, snapshot).ok()?.into_iter().find(|(_, text)| applies(text))?;
    let (.., value) =
        drop_ins::ini(text).filter(|(section, name, _)| (*section, name) == ("Link", link_key)).last()?;
    Some(Source::new(&normalise(group, key, value), file))
}

impl Files {
    fn read(host: &HostState) -> Self {
        let text = host.snapshot.output("network configuration").map_or("", |output| &output.text);
        let mut by_file = indexmap::IndexMap::<&str, Vec<&str>>::new();
        for (file, line) in text.lines().filter_map(|line| line.split_once(':')) {
            by_file.entry(file).or_default().push(line.trim());
        }
        let denied = by_file.shift_remove("grep").and_then(|complaints| complaints.first().copied());
        let manager_is_off = host.runs_systemd() && !host.snapshot.exists(NETWORK_MANAGER);
        let mut assignments = vec![];
        for (file, lines) in by_file.into_iter().filter(|(file, _)| !file.contains("kerntune")) {
            if !file.starts_with("/etc/NetworkManager/") {
                assignments.extend(from_script(file, &lines));
            } else if !manager_is_off && !lines.contains(&"autoconnect=false") {
                assignments.extend(from_profile(file, &lines));
            }
        }
        Self {
            assignments,
            unreadable: denied.map(|why| format!("This may differ at boot: cannot read {why}.")),
        }
    }
}

fn from_profile(file: &str, lines: &[&str]) -> Vec<Assignment> {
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
        let source = Source::new(&normalise(group, key, value), &format!("NetworkManager's profile {file}"));
        Some(Assignment { nic: nic.clone(), group, key: ethtool::canonical(group, key).into(), source })
    };
    pairs.filter_map(assignment).collect()
}

/// The ethtool commands in ifupdown's and ifcfg files, rc.local, units and udev rules.
fn from_script(file: &str, lines: &[&str]) -> Vec<Assignment> {
    let mut assignments = vec![];
    let mut current = file.rsplit_once("/ifcfg-").map(|(_, name)| name);
    for line in lines {
        if let Some(stanza) = line.strip_prefix("iface").or_else(|| line.strip_prefix("DEVICE=")) {
            current = stanza.split([' ', '\t', '"', '\'']).find(|word| !word.is_empty());
            continue;
        }
        for command in line.split([';', '&', '|']) {
            let is_break = |c: char| c.is_whitespace() || "\"'=".contains(c);
            let mut words = command.split(is_break).filter(|word| !word.is_empty());
            let (Some(group), Some(device)) = (words.find_map(ethtool::group_set_by), words.next()) else {
                continue;
            };
            let nic = if device.contains(['$', '%']) || device == "iface" { current } else { Some(device) };
            while let (Some(key), Some(value)) = (words.next(), words.next()) {
                let key = ethtool::canonical(group, key).into();
                assignments.push(Assignment {
                    nic: nic.map(Into::into),
                    group,
                    key,
                    source: Source::new(value, file),
                });
            }
        }
    }
    assignments
}
