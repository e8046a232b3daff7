//! Steps that run a bootloader's own tools.

use serde::{Deserialize, Serialize};

use crate::script::shell::{Call, Library};

static BOOT: Library = Library { source: include_str!("boot.sh"), needs: &[&super::FILES] };

/// Turns a loader's configuration into what really boots. Safe to repeat; undone by running it again.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BootRefresh {
    Grub { config: String },
    Zipl,
}

impl BootRefresh {
    /// One word, which also names the marker file that stays on the host while the refresh is pending.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Grub { .. } => "grub",
            Self::Zipl => "zipl",
        }
    }

    pub fn call(&self) -> Call {
        match self {
            Self::Grub { config } => BOOT.call("kt_grub_refresh", [config]),
            Self::Zipl => BOOT.call_bare("kt_zipl_refresh"),
        }
    }
}

/// A part of arming a trial boot that is not a plain file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrialStep {
    /// Only its undo acts: it takes the trial's `panic=` out of the running kernel.
    PanicTimeout {
        during: u32,
        after: i32,
    },
    /// Writes an extra initrd that resets the host after this long. Its undo also stops a running timer.
    RescueImage {
        path: String,
        seconds: u64,
    },
    /// Has the GRUB whose files are here read the trial entry, and allows that one boot.
    Grub {
        directory: String,
    },
    SystemdBoot {
        entry: String,
    },
    /// Writes the boot map of `config`, and picks its second entry for the next IPL.
    Zipl {
        config: String,
        on_panic: String,
    },
}

impl TrialStep {
    pub fn call(&self) -> Call {
        match self {
            Self::PanicTimeout { .. } => BOOT.call_bare("true"),
            Self::RescueImage { path, seconds } => BOOT.call("kt_rescue_arm", [path, &seconds.to_string()]),
            Self::Grub { directory } => BOOT.call("kt_grub_arm", [directory]),
            Self::SystemdBoot { entry } => BOOT.call("kt_oneshot_arm", [entry]),
            Self::Zipl { config, .. } => BOOT.call("kt_zipl_arm", [config]),
        }
    }

    /// The undo. It can be repeated, and works before the reboot, in the trial boot and after a fall-back.
    pub fn undo(&self) -> Call {
        match self {
            Self::PanicTimeout { during, after } => {
                BOOT.call("kt_panic_reset", [during.to_string(), after.to_string()])
            }
            Self::RescueImage { path, .. } => BOOT.call("kt_rescue_disarm", [path]),
            Self::Grub { directory } => BOOT.call("kt_grub_disarm", [directory]),
            Self::SystemdBoot { entry } => BOOT.call("kt_oneshot_disarm", [entry]),
            Self::Zipl { on_panic, .. } => BOOT.call("kt_zipl_disarm", [on_panic]),
        }
    }
}
