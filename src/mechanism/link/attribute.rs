//! The attributes of a link, and what each tool calls them.

use serde::{Deserialize, Serialize};

/// One attribute of a network interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkAttribute {
    Mtu,
    Txqueuelen,
}

impl LinkAttribute {
    pub const ALL: [Self; 2] = [Self::Mtu, Self::Txqueuelen];

    /// Its name in a playbook, in `ip link set` and in TuneD.
    pub fn key(self) -> &'static str {
        match self {
            Self::Mtu => "mtu",
            Self::Txqueuelen => "txqueuelen",
        }
    }

    /// Its file in an interface's sysfs directory.
    pub fn file(self) -> &'static str {
        match self {
            Self::Mtu => "mtu",
            Self::Txqueuelen => "tx_queue_len",
        }
    }

    pub fn path(self, nic: &str) -> String {
        format!("/sys/class/net/{nic}/{}", self.file())
    }

    /// Its key in systemd's .link files.
    pub fn systemd_key(self) -> &'static str {
        match self {
            Self::Mtu => "MTUBytes",
            Self::Txqueuelen => "TransmitQueueLength",
        }
    }
}
