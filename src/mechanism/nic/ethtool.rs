//! ethtool's flags, names and text output. Its JSON lacks private flags and channels, and is new for the rest.

use crate::mechanism::want::NicGroup;

pub const GROUPS: [NicGroup; 6] = {
    use NicGroup::*;
    [PrivateFlags, Features, Channels, Rings, Coalesce, Pause]
};

/// The flag that shows a group, the one that sets it, and its long form.
pub fn flags(group: NicGroup) -> [&'static str; 3] {
    match group {
        NicGroup::PrivateFlags => ["--show-priv-flags", "--set-priv-flags", "--set-priv-flags"],
        NicGroup::Features => ["-k", "-K", "--offload"],
        NicGroup::Channels => ["-l", "-L", "--set-channels"],
        NicGroup::Rings => ["-g", "-G", "--set-ring"],
        NicGroup::Coalesce => ["-c", "-C", "--coalesce"],
        NicGroup::Pause => ["-a", "-A", "--pause"],
    }
}

/// The group that a flag sets.
pub fn group_set_by(flag: &str) -> Option<NicGroup> {
    let flag = if flag == "--features" { "-K" } else { flag };
    GROUPS.into_iter().find(|group| flags(*group)[1..].contains(&flag))
}

pub fn noun(group: NicGroup) -> &'static str {
    match group {
        NicGroup::PrivateFlags => "private flags",
        NicGroup::Features => "features",
        NicGroup::Channels => "channels",
        NicGroup::Rings => "rings",
        NicGroup::Coalesce => "coalescing",
        NicGroup::Pause => "pause frames",
    }
}

/// A feature's short name, the name that ethtool shows, and the kernel's. ethtool 6.14, common.c
const FEATURES: &[[&str; 3]] = &[
    ["rx", "rx-checksumming", "rx-checksum"],
    ["tx", "tx-checksumming", "tx-checksumming"],
    ["sg", "scatter-gather", "scatter-gather"],
    ["tso", "tcp-segmentation-offload", "tcp-segmentation-offload"],
    ["ufo", "udp-fragmentation-offload", "tx-udp-fragmentation"],
    ["gso", "generic-segmentation-offload", "tx-generic-segmentation"],
    ["gro", "generic-receive-offload", "rx-gro"],
    ["lro", "large-receive-offload", "rx-lro"],
    ["rxvlan", "rx-vlan-offload", "rx-vlan-hw-parse"],
    ["txvlan", "tx-vlan-offload", "tx-vlan-hw-insert"],
    ["ntuple", "ntuple-filters", "rx-ntuple-filter"],
    ["rxhash", "receive-hashing", "rx-hashing"],
];

/// The one name for a key that every version of ethtool takes.
pub fn canonical(group: NicGroup, key: &str) -> &str {
    let names = FEATURES.iter().find(|names| group == NicGroup::Features && names.contains(&key));
    names.map_or(key, |[short, ..]| short)
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub key: String,
    pub value: String,
    pub maximum: Option<u64>,
    pub fixed: bool,
    /// What was asked for, where the kernel holds it back.
    pub requested: Option<String>,
    /// The feature group that this is a member of.
    pub parent: Option<String>,
}

/// The entries that a device supports: `n/a` is left out.
pub fn parse(group: NicGroup, text: &str) -> Vec<Entry> {
    let mut entries: Vec<Entry> = vec![];
    let mut maximums = vec![];
    let (mut in_maximums, mut last_parent) = (false, String::new());
    for line in text.lines() {
        for (label, rest) in fields(line) {
            let key = key_of(group, &label);
            let value = rest.split_whitespace().next().unwrap_or_default();
            match (key.as_str(), value) {
                ("pre-set-maximums", _) => in_maximums = true,
                ("current-hardware-settings", _) => in_maximums = false,
                (_, "" | "n/a") => {}
                _ if key.ends_with("-negotiated") => {}
                _ if in_maximums => maximums.push((key, value.parse().ok())),
                _ => {
                    let is_member = line.starts_with(char::is_whitespace);
                    if !is_member {
                        last_parent.clone_from(&key);
                    }
                    entries.push(Entry {
                        value: value.into(),
                        maximum: maximums
                            .iter()
                            .find(|(name, _)| *name == key)
                            .and_then(|(_, maximum)| *maximum),
                        fixed: rest.contains("[fixed]"),
                        requested: rest
                            .split_once("[requested ")
                            .map(|(_, state)| state.trim_end_matches(']').into()),
                        parent: is_member.then(|| last_parent.clone()),
                        key,
                    });
                }
            }
        }
    }
    entries
}

/// `Adaptive RX: on  TX: off` is two fields on one line.
fn fields(line: &str) -> Vec<(String, &str)> {
    // Some versions leave out the colon after `tx-aggr-time-usecs`.
    let Some((label, rest)) = line.split_once(':').or_else(|| line.split_once('\t')) else { return vec![] };
    match (label.strip_suffix(" RX"), rest.split_once("TX:")) {
        (Some(stem), Some((rx, tx))) => vec![(label.into(), rx), (format!("{stem} TX"), tx)],
        _ => vec![(label.trim().into(), rest.trim())],
    }
}

fn key_of(group: NicGroup, label: &str) -> String {
    if matches!(group, NicGroup::PrivateFlags | NicGroup::Features) {
        return canonical(group, label).into();
    }
    // ethtool prints `rx-frame-low`, and takes `rx-frames-low`.
    let key = label.to_ascii_lowercase().replace(' ', "-").replace("-frame-", "-frames-");
    key.replace("autonegotiate", "autoneg").replace("buff-len", "buf-len")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(text: &str, group: NicGroup) -> Vec<Entry> {
        let section = text.split("$ ethtool ").find(|section| section.starts_with(flags(group)[0])).unwrap();
        parse(group, section)
    }

    fn find<'e>(entries: &'e [Entry], key: &str) -> &'e Entry {
        entries.iter().find(|entry| entry.key == key).unwrap_or_else(|| panic!("no {key} in {entries:?}"))
    }

    #[test]
    fn old_and_new_ethtool_are_read_alike() {
        for text in [
            include_str!("../../../tests/samples/ethtool-6.1/igb.txt"),
            include_str!("../../../tests/samples/ethtool-6.14/igb.txt"),
        ] {
            let rings = sample(text, NicGroup::Rings);
            assert_eq!((find(&rings, "rx").value.as_str(), find(&rings, "rx").maximum), ("256", Some(4096)));
            assert!(rings.iter().all(|entry| entry.key != "rx-jumbo"));
            let features = sample(text, NicGroup::Features);
            assert!(find(&features, "lro").fixed && !find(&features, "gro").fixed);
            assert_eq!(find(&features, "tx-tcp6-segmentation").parent.as_deref(), Some("tso"));
            assert_eq!(find(&sample(text, NicGroup::Channels), "combined").maximum, Some(8));
            assert_eq!(find(&sample(text, NicGroup::Coalesce), "rx-usecs").value, "3");
            assert_eq!(find(&sample(text, NicGroup::Pause), "autoneg").value, "on");
            assert_eq!(sample(text, NicGroup::PrivateFlags)[0].key, "legacy-rx");
        }
    }

    #[test]
    fn each_driver_offers_only_what_it_supports() {
        let keys = |text, group| sample(text, group).into_iter().map(|entry| entry.key).collect::<Vec<_>>();
        let virtio = include_str!("../../../tests/samples/ethtool-6.14/virtio_net.txt");
        let coalesce = ["adaptive-rx", "rx-usecs", "rx-frames", "tx-usecs", "tx-frames"];
        assert_eq!(keys(virtio, NicGroup::Coalesce), coalesce);
        let vmxnet3 = include_str!("../../../tests/samples/ethtool-6.14/vmxnet3.txt");
        assert_eq!(find(&sample(vmxnet3, NicGroup::Rings), "rx-jumbo").maximum, Some(4096));
        assert_eq!(keys(vmxnet3, NicGroup::Channels), ["other", "combined"]);
    }

    #[test]
    fn two_fields_on_a_line_and_padded_flags_are_split() {
        let coalesce =
            parse(NicGroup::Coalesce, "Adaptive RX: on  TX: off\nrx-frame-low: 2\ntx-aggr-time-usecs\t9\n");
        let pairs: Vec<_> = coalesce.iter().map(|entry| format!("{}={}", entry.key, entry.value)).collect();
        assert_eq!(pairs, ["adaptive-rx=on", "adaptive-tx=off", "rx-frames-low=2", "tx-aggr-time-usecs=9"]);
        let flags = parse(NicGroup::PrivateFlags, "Private flags for ens1:\nrx_striding_rq     : off\n");
        assert_eq!((flags[0].key.as_str(), flags[0].value.as_str()), ("rx_striding_rq", "off"));
    }
}
