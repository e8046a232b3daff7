//! A NIC's IRQ affinity, RPS and XPS. Documentation/networking/scaling.rst
//!
//! One knob stands for all of a NIC's files of one kind, in order, because their numbers and even their count change
//! when a driver restarts. Its value is the arguments of `kt_steer`: `[spread] [numa-local] LIST...`.
//!
//! Where interrupts do not map one to one to queues, the value has two parts, as in `0 1/3 of (0-3) 0 0 1 3`. First
//! come the CPUs of each queue, which a plan shows and compares with `spread`. Then come all files in order, by which
//! a value is restored; those in brackets are not steered.

mod by_tuned;
mod clashes;
mod cpus;
mod interrupts;
pub mod irqbalance;
mod knob;
mod observe;
mod placement;
mod probe;
mod rule;
mod step;

pub use cpus::{NUMA_LOCAL, SteeringKind};
pub use knob::SteeringKnob;
pub use rule::SteeringRule;
pub use step::{STEER, Steer};

use super::Mechanism;

pub static MECHANISM: Mechanism = Mechanism {
    name: "steering",
    record_format: 1,
    snapshot_queries: observe::snapshot_queries,
    observe: observe::observe,
    refuse_clashes: clashes::refuse,
    steps: step::steps,
    persist: rule::persist,
    sysfs_files: &[],
};
