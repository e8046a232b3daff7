//! The attributes of a link, and what each tool calls them.

use serde::{Deserialize, Serialize};

/// One attribute of a network interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkAttribute {
    Mtu,
    Txqueuelen,
    GsoMaxSize,
    GroMaxSize,
    GsoIpv4MaxSize,
    GroIpv4MaxSize,
}

impl LinkAttribute {
    /// In the order in which they are set: an IPv4 size comes after the one that may overwrite it.
    pub const ALL: [Self; 6] = [
        Self::Mtu,
        Self::Txqueuelen,
        Self::GsoMaxSize,
        Self::GroMaxSize,
        Self::GsoIpv4MaxSize,
        Self::GroIpv4MaxSize,
    ];

    /// Its name in a playbook, in `ip link set` and in TuneD.
    pub fn key(self) -> &'static str {
        match self {
            Self::Mtu => "mtu",
            Self::Txqueuelen => "txqueuelen",
            Self::GsoMaxSize => "gso_max_size",
            Self::GroMaxSize => "gro_max_size",
            Self::GsoIpv4MaxSize => "gso_ipv4_max_size",
            Self::GroIpv4MaxSize => "gro_ipv4_max_size",
        }
    }

    pub fn is_in_sysfs(self) -> bool {
        matches!(self, Self::Mtu | Self::Txqueuelen)
    }

    /// The IPv4 size that the kernel overwrites when this one is set to 65536 or less.
    pub fn for_ipv4(self) -> Option<Self> {
        match self {
            Self::GsoMaxSize => Some(Self::GsoIpv4MaxSize),
            Self::GroMaxSize => Some(Self::GroIpv4MaxSize),
            _ => None,
        }
    }

    /// Its file in an interface's sysfs directory, or its key if it has none.
    pub fn file(self) -> &'static str {
        match self {
            Self::Txqueuelen => "tx_queue_len",
            _ => self.key(),
        }
    }

    pub fn path(self, nic: &str) -> String {
        format!("/sys/class/net/{nic}/{}", self.file())
    }

    /// Its key in systemd's .link files.
    pub fn systemd_key(self) -> Option<&'static str> {
        match self {
            Self::Mtu => Some("MTUBytes"),
            Self::Txqueuelen => Some("TransmitQueueLength"),
            Self::GsoMaxSize => Some("GenericSegmentOffloadMaxBytes"),
            _ => None,
        }
    }
}
