//! A NIC's queueing discipline, which tc reads and sets. A NIC with several transmit queues gets one on each, under mq.
//!
//! A knob's value is one of these. What is in brackets comes from the device, and a plan leaves it out.
//!
//! - `fq maxrate 20Gbit (quantum 3028)`: this qdisc on each queue.
//! - `default fq_codel`: the kernel's own choice. It is `default` alone until the link first comes up.
//! - Any other text describes what someone else has set up. The value's parts are then tc's arguments to make it again.

mod at_boot;
mod kinds;
mod knob;
mod layout;
mod probe;
mod rule;
mod spec;
mod step;
mod units;

pub use kinds::KINDS;
pub use knob::QdiscKnob;
pub use rule::QdiscRule;
pub use spec::Qdisc;
pub use step::SetQdisc;

use super::Mechanism;

pub static MECHANISM: Mechanism = Mechanism {
    name: "qdisc",
    record_format: 2,
    snapshot_queries: probe::snapshot_queries,
    observe: knob::observe,
    refuse_clashes: |_, _| {},
    steps: step::steps,
    persist: rule::persist,
    sysfs_files: &[],
};
