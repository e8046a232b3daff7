//! Who else gives a NIC ethtool settings at boot. systemd's .link files come before kerntune's udev rule, and network
//! managers, scripts and TuneD after it.

use super::group::NicGroup::{self, Channels, Coalesce, Features, Pause, Rings};
use super::output::ETHTOOL_PROBE;
use crate::facts::Nic;
use crate::mechanism::HostState;
use crate::mechanism::shared::boot_setters::config_lines::ConfigLines;
use crate::mechanism::shared::boot_setters::{BootSetters, Setter, drop_ins, tuned};
use crate::mechanism::shared::nic::{self, link_file};
use crate::script::probe::{Query, Snapshot};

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

struct NicAssignment {
    /// A name or a MAC address. `None` if the file decides that in a way that cannot be followed.
    nic: Option<String>,
    group: NicGroup,
    key: String,
    setter: Setter,
}

struct NetworkFiles {
    assignments: Vec<NicAssignment>,
    unreadable: Option<String>,
}

pub fn queries() -> Vec<Query> {
    let own = [
        Query::Call(ETHTOOL_PROBE.call_bare("kt_probe_network")),
        nic::network_manager_query(),
        tuned::query(),
    ];
    link_file::queries().into_iter().chain(own).collect()
}

pub fn setters(
    name: &str,
    group: NicGroup,
    key: &str,
    replayed: Option<&str>,
    host: &HostState,
) -> BootSetters {
    let mut setters = BootSetters::replaying(replayed);
    let Some(nic) = host.nic(name) else { return setters };
    setters.before = from_link_file(nic, group, key, host.snapshot);
    let files = host.parsed(|| NetworkFiles::read(host));
    setters.warnings.extend(files.unreadable.clone());
    for NicAssignment { nic: named, setter, .. } in
        files.assignments.iter().filter(|it| it.group == group && it.key == key)
    {
        let is_udev_rule = setter.by.ends_with(".rules");
        match named {
            Some(named) if named != name && Some(named) != nic.mac.as_ref() => {}
            Some(_) if !is_udev_rule && !setter.by.ends_with(".service") => {
                setters.after = Some(setter.clone())
            }
            _ if is_udev_rule && drop_ins::name(&setter.by) < "zz-kerntune" => {}
            _ => setters.warnings.push(format!("{} may set it to {} at boot.", setter.by, setter.value)),
        }
    }
    setters.tuned = super::by_tuned::writes(name, group, key, host);
    setters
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

fn from_link_file(nic: &Nic, group: NicGroup, key: &str, snapshot: &Snapshot) -> Option<Setter> {
    let (link_key, ..) =
        LINK_KEYS.iter().find(|(_, link_group, name)| (*link_group, *name) == (group, key))?;
    let setter = link_file::setter(nic, link_key, snapshot)?;
    Some(Setter { value: normalise(group, key, &setter.value), ..setter })
}

impl NetworkFiles {
    fn read(host: &HostState) -> Self {
        let text = host.snapshot.output("network configuration").map_or("", |output| &output.text);
        let ConfigLines { files, unreadable } = ConfigLines::parse(text);
        let manager_is_off = nic::network_manager_is_off(host);
        let mut assignments = vec![];
        for (file, text) in files.iter().filter(|(file, _)| !file.contains("kerntune")) {
            let lines: Vec<_> = text.lines().map(str::trim).collect();
            if !file.starts_with("/etc/NetworkManager/") {
                assignments.extend(from_script(file, &lines));
            } else if !manager_is_off && !lines.contains(&"autoconnect=false") {
                assignments.extend(from_profile(file, &lines));
            }
        }
        Self {
            assignments,
            unreadable: unreadable.map(|why| format!("This may differ at boot: cannot read {why}.")),
        }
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
        Some(NicAssignment { nic: nic.clone(), group, key: group.canonical(key).into(), setter })
    };
    pairs.filter_map(assignment).collect()
}

/// The ethtool commands in ifupdown's and ifcfg files, rc.local, units and udev rules.
fn from_script(file: &str, lines: &[&str]) -> Vec<NicAssignment> {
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
            let (Some(group), Some(device)) = (words.find_map(NicGroup::set_by), words.next()) else {
                continue;
            };
            let nic = if device.contains(['$', '%']) || device == "iface" { current } else { Some(device) };
            while let (Some(key), Some(value)) = (words.next(), words.next()) {
                let key = group.canonical(key).into();
                assignments.push(NicAssignment {
                    nic: nic.map(Into::into),
                    group,
                    key,
                    setter: Setter::new(value, file),
                });
            }
        }
    }
    assignments
}
