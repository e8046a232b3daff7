//! CPU isolation: one statement that expands into boot parameters, workqueue masks, and the housekeeping CPUs of
//! interrupts and services. Documentation/admin-guide/kernel-per-CPU-kthreads.rst

mod expansion;
mod housekeeping;
mod knob;
mod observe;
mod on_cpus;
mod partition;
mod readout;
mod step;

pub use expansion::{IsolationRule, Unbalanced};
pub use housekeeping::HousekeepingRule;
pub use knob::HousekeepingKnob;
pub use on_cpus::{CpuScope, OnCpusRule};
pub use partition::PartitionBy;
pub use step::Confine;

use super::Mechanism;
use super::steering::STEER;
use crate::script::shell::Library;

/// `kt_confine_interrupts` and `kt_confine_services`, for the step, the replay script and the probe.
static CONFINE: Library = Library { source: include_str!("confine.sh"), needs: &[&STEER] };

pub static MECHANISM: Mechanism = Mechanism {
    name: "isolation",
    record_format: 2,
    snapshot_queries: observe::snapshot_queries,
    observe: observe::observe,
    refuse_clashes: |_, _| {},
    steps: step::steps,
    persist: |owned, files| {
        on_cpus::persist(owned, files);
        housekeeping::persist(owned, files);
    },
    sysfs_files: &[],
};
