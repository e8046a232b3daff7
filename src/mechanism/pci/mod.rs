//! The driver that a PCI device is bound to, which `driver_override` chooses.

mod clashes;
mod drivers;
mod knob;
mod observe;
mod other_owners;
mod rule;
mod step;

pub use drivers::registered_name;
pub use knob::PciKnob;
pub use rule::{PciRule, PciSelector};
pub use step::BindDriver;

use super::Mechanism;

pub static MECHANISM: Mechanism = Mechanism {
    name: "pci",
    record_format: 2,
    snapshot_queries: knob::queries,
    observe: observe::observe,
    refuse_clashes: clashes::refuse,
    steps: step::steps,
    persist: rule::persist,
    sysfs_files: &[],
};
