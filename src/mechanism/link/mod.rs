//! An interface's own attributes, which `ip link` sets: the MTU, the length of the transmit queue, and the sizes of
//! GSO and GRO.

mod attribute;
mod by_tuned;
mod checks;
mod clashes;
pub mod details;
mod knob;
mod managers;
mod offload_sizes;
mod probe;
mod rule;
mod stack;
mod step;

pub use attribute::LinkAttribute;
pub use knob::LinkKnob;
pub use rule::LinkRule;
pub use step::{PingPeer, SetLinks};

use super::Mechanism;
use super::shared::network_config::NETWORK_CONFIG;
use super::shared::traits::SysfsFile;
use crate::script::shell::Library;

static LINK_PROBE: Library = Library { source: include_str!("probe.sh"), needs: &[&NETWORK_CONFIG] };

pub static MECHANISM: Mechanism = Mechanism {
    name: "link",
    record_format: 2,
    snapshot_queries: probe::snapshot_queries,
    observe: knob::observe,
    refuse_clashes: clashes::refuse,
    steps: step::steps,
    persist: rule::persist,
    sysfs_files: &[
        SysfsFile { pattern: "/sys/class/net/*/mtu", knob_of: |name| LinkKnob::of(name, LinkAttribute::Mtu) },
        SysfsFile {
            pattern: "/sys/class/net/*/tx_queue_len",
            knob_of: |name| LinkKnob::of(name, LinkAttribute::Txqueuelen),
        },
    ],
};
