//! The daemons that set what kerntune sets, and that a playbook takes over from.

mod knob;
mod rule;
mod step;

pub use knob::DaemonKnob;
pub use rule::TakeOverRule;
pub use step::StopDaemon;

use super::Mechanism;

pub static MECHANISM: Mechanism = Mechanism {
    name: "daemon",
    record_format: 2,
    snapshot_queries: knob::snapshot_queries,
    observe: knob::observe,
    refuse_clashes: |_, _| {},
    steps: step::steps,
    // A mask is a link, which plan/take_over.rs makes.
    persist: |_, _| {},
    sysfs_files: &[],
};
