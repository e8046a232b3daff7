//! The daemons that kerntune can stop, and start again.

use serde::{Deserialize, Serialize};

use super::FILES;
use crate::script::shell::{Call, Library};

static DAEMON: Library = Library { source: include_str!("daemon.sh"), needs: &[&FILES] };

/// A daemon that tunes the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Daemon {
    Tuned,
    Irqbalance,
}

impl Daemon {
    pub const ALL: [Self; 2] = [Self::Tuned, Self::Irqbalance];

    /// Its name in a playbook, which is that of its process and of its unit.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tuned => "tuned",
            Self::Irqbalance => "irqbalance",
        }
    }

    /// The path of the link that masks its unit.
    pub fn mask(self) -> String {
        format!("/etc/systemd/system/{}.service", self.name())
    }

    /// Stops it, and masks it for the rest of this boot.
    pub fn stop(self) -> Call {
        DAEMON.call("kt_stop_daemon", [self.name()])
    }

    /// Takes that mask away, and starts it if `start` is set.
    pub fn release(self, start: bool) -> Call {
        DAEMON.call(if start { "kt_start_daemon" } else { "kt_unmask_daemon" }, [self.name()])
    }
}
