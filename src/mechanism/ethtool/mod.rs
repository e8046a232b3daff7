//! A NIC's driver settings, which ethtool reads and sets: features, private flags, rings, channels, coalescing
//! and pause frames.

mod at_boot;
mod by_tuned;
mod clashes;
mod dependencies;
mod drivers;
mod features;
mod forecast;
mod group;
mod knob;
mod knock_on;
mod limits;
pub mod listing;
mod lro;
mod maximum;
mod network_files;
mod observe;
mod obstacles;
mod order;
mod outlook;
mod output;
mod overlap;
mod persist;
mod prerequisites;
mod ring_forecast;
mod rule;

pub use drivers::{RSS_TABLE, name_of as driver_of};
pub use features::PARTLY_ON;
pub use group::NicGroup;
pub use knob::EthtoolKnob;
pub use maximum::MAX;
pub use order::RunEthtool;
pub use output::{shown_by_ethtool, table_queries};
pub use rule::EthtoolRule;

use super::Mechanism;

pub static MECHANISM: Mechanism = Mechanism {
    name: "ethtool",
    record_format: 1,
    snapshot_queries: observe::snapshot_queries,
    observe: observe::observe,
    refuse_clashes: clashes::refuse,
    steps: order::steps,
    persist: persist::persist,
    sysfs_files: &[],
};
