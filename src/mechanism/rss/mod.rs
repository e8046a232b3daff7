//! Receive-side scaling: which queues a NIC spreads flows over, and which header fields it hashes to choose one.
//! Documentation/networking/scaling.rst

mod clashes;
mod hash;
mod knob;
mod rule;
mod spread;
mod step;

pub use hash::{FlowKind, canonical_fields};
pub use knob::{RssKey, RssKnob};
pub use rule::RssRule;
pub use step::SetRss;

use super::Mechanism;

pub static MECHANISM: Mechanism = Mechanism {
    name: "rss",
    record_format: 2,
    snapshot_queries: knob::snapshot_queries,
    observe: knob::observe,
    refuse_clashes: clashes::refuse,
    steps: step::steps,
    persist: rule::persist,
    sysfs_files: &[],
};
