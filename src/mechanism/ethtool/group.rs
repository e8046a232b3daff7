//! ethtool's groups of settings, with their flags and the names of their keys.

use serde::{Deserialize, Serialize};

/// The settings that one flag of ethtool shows, and another sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NicGroup {
    PrivateFlags,
    Features,
    Channels,
    Rings,
    Coalesce,
    Pause,
}

impl NicGroup {
    pub const ALL: [Self; 6] =
        [Self::PrivateFlags, Self::Features, Self::Channels, Self::Rings, Self::Coalesce, Self::Pause];

    /// The flag that shows the group, the one that sets it, and the latter's long form.
    pub fn flags(self) -> [&'static str; 3] {
        match self {
            Self::PrivateFlags => ["--show-priv-flags", "--set-priv-flags", "--set-priv-flags"],
            Self::Features => ["-k", "-K", "--offload"],
            Self::Channels => ["-l", "-L", "--set-channels"],
            Self::Rings => ["-g", "-G", "--set-ring"],
            Self::Coalesce => ["-c", "-C", "--coalesce"],
            Self::Pause => ["-a", "-A", "--pause"],
        }
    }

    /// The command that shows the group, which names its output in a snapshot.
    pub fn show_command(self, nic: &str) -> String {
        format!("ethtool {} {nic}", self.flags()[0])
    }

    /// The group that a flag sets.
    pub fn set_by(flag: &str) -> Option<Self> {
        let flag = if flag == "--features" { "-K" } else { flag };
        Self::ALL.into_iter().find(|group| group.flags()[1..].contains(&flag))
    }

    /// What a message calls the group.
    pub fn noun(self) -> &'static str {
        match self {
            Self::PrivateFlags => "private flags",
            Self::Coalesce => "coalescing",
            Self::Pause => "pause frames",
            Self::Features | Self::Channels | Self::Rings => self.playbook_key(),
        }
    }

    pub fn playbook_key(self) -> &'static str {
        match self {
            Self::PrivateFlags => "private_flags",
            Self::Features => "features",
            Self::Channels => "channels",
            Self::Rings => "rings",
            Self::Coalesce => "coalesce",
            Self::Pause => "pause",
        }
    }

    /// The one name for a key that every version of ethtool takes.
    pub fn canonical(self, key: &str) -> &str {
        let names = FEATURES.iter().find(|names| self == Self::Features && names.contains(&key));
        names.map_or(key, |[short, ..]| short)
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
