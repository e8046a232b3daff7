//! How many SR-IOV virtual functions a device has.

mod knob;
mod managers;
mod rule;
mod step;

pub use knob::VfsKnob;
pub use rule::VfsRule;
pub use step::SetVfs;

use super::Mechanism;
use super::shared::traits::SysfsFile;

pub static MECHANISM: Mechanism = Mechanism {
    name: "sriov",
    record_format: 2,
    snapshot_queries: || knob::queries("*"),
    observe: knob::observe,
    refuse_clashes: knob::refuse_clashes,
    steps: step::steps,
    persist: rule::persist,
    sysfs_files: &[
        SysfsFile { pattern: "/sys/class/net/*/device/sriov_numvfs", knob_of: VfsKnob::of },
        SysfsFile { pattern: "/sys/bus/pci/devices/*/sriov_numvfs", knob_of: VfsKnob::of },
        SysfsFile {
            pattern: "/sys/class/infiniband/*/device/sriov_numvfs",
            knob_of: |name| VfsKnob::of(&format!("infiniband/{name}")),
        },
        SysfsFile {
            pattern: "/sys/class/drm/*/device/sriov_numvfs",
            knob_of: |name| VfsKnob::of(&format!("drm/{name}")),
        },
    ],
};
