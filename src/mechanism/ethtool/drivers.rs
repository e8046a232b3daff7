//! What drivers do that ethtool's output does not tell. Sources are functions in Linux 6.1 and 6.12.

use super::group::NicGroup;
use crate::mechanism::shared::nic::Driver;
use crate::mechanism::{HostState, Impact};

pub const BNXT: &str = "bnxt_en";
pub const MLX5: &str = "mlx5_core";

/// Features that make common drivers rebuild their queues: `ndo_set_features` of igb, ixgbe, e1000e and mlx5.
const FEATURES_THAT_RESET: &[&str] = &["lro", "rx-gro-hw", "ntuple", "rxvlan", "rx-all", "rx-fcs"];

/// Empty if the driver is not known.
pub fn name_of<'h>(nic: &str, host: &'h HostState) -> &'h str {
    host.nic(nic).and_then(|nic| Driver::of(nic, host.snapshot).name()).unwrap_or_default()
}

/// Whether a coalescing key is a mode, which decides how the other keys' numbers are used.
pub fn is_coalescing_mode(key: &str) -> bool {
    key.starts_with("adaptive-") || key.starts_with("cqe-mode-")
}

/// i40e_alloc_rings and iavf_alloc_queues give new queues the default coalescing, which adapts.
pub fn channels_reset_coalescing(driver: &str) -> bool {
    ["i40e", "iavf"].contains(&driver)
}

/// Stands for the coalescing modes, which fewer changes reset than the numbers.
const COALESCING_MODES: &str = "coalescing modes";

/// Stands for the RSS table, which must fit the channels.
pub const RSS_TABLE: &str = "RSS table";

/// The set of keys that a driver resets together with this one, if any does.
pub fn reset_with(group: NicGroup, key: &str) -> Option<&'static str> {
    match group {
        NicGroup::Coalesce if is_coalescing_mode(key) => Some(COALESCING_MODES),
        NicGroup::Pause if key == "autoneg" => None,
        NicGroup::Features | NicGroup::PrivateFlags => None,
        _ => Some(group.playbook_key()),
    }
}

/// The sets of keys that some driver resets, or whose maximums it moves, when this key changes. Setting a value
/// again costs nothing where it has stayed, so this need not know the driver.
pub fn resets(group: NicGroup, key: &str) -> Vec<&'static str> {
    let [channels, rings, coalesce] =
        [NicGroup::Channels, NicGroup::Rings, NicGroup::Coalesce].map(NicGroup::playbook_key);
    match group {
        NicGroup::PrivateFlags if key.ends_with("_cqe_moder") => vec![coalesce],
        NicGroup::PrivateFlags | NicGroup::Features => vec![channels, rings],
        NicGroup::Channels => vec![rings, coalesce, COALESCING_MODES, RSS_TABLE],
        NicGroup::Coalesce if is_coalescing_mode(key) => vec![coalesce],
        NicGroup::Pause if key == "autoneg" => vec![group.playbook_key()],
        NicGroup::Rings | NicGroup::Coalesce | NicGroup::Pause => vec![],
    }
}

pub fn impact(driver: &str, group: NicGroup, key: &str) -> Impact {
    let resets = match (group, driver) {
        (NicGroup::PrivateFlags | NicGroup::Rings | NicGroup::Channels, _) => true,
        // A change renegotiates the link, except on mlx5, which has no pause autonegotiation.
        (NicGroup::Pause, _) => driver != MLX5,
        // e1000_set_features reinitialises the device for these as well.
        (NicGroup::Features, "e1000e") if ["rx", "txvlan", "rxhash"].contains(&key) => true,
        (NicGroup::Features, _) => FEATURES_THAT_RESET.contains(&key),
        // mlx5e_ethtool_set_coalesce reopens the channels in 6.1.
        (NicGroup::Coalesce, MLX5) => is_coalescing_mode(key),
        // ixgbe_set_coalesce resets when a delay crosses 10 us, or the bound for LRO.
        (NicGroup::Coalesce, "ixgbe") => true,
        (NicGroup::Coalesce, _) => false,
    };
    if resets { Impact::LinkReset } else { Impact::Live }
}

/// The switches of the same group that, while they are on, make the driver refuse or ignore a key.
pub fn overruled_by(driver: &str, group: NicGroup, key: &str) -> &'static [&'static str] {
    match (driver, group, key) {
        // Each driver's `set_pauseparam`
        ("e1000e" | "igb" | "igc" | "ixgbe", NicGroup::Pause, "rx" | "tx") => &["autoneg"],
        // Each driver's `set_coalesce`
        ("i40e" | "iavf" | "ice" | MLX5, NicGroup::Coalesce, "rx-usecs") => &["adaptive-rx"],
        ("i40e" | "iavf" | "ice" | MLX5, NicGroup::Coalesce, "tx-usecs") => &["adaptive-tx"],
        ("ice", NicGroup::Coalesce, "rx-usecs-high") => &["adaptive-rx", "adaptive-tx"],
        (MLX5, NicGroup::Coalesce, "rx-frames") => &["adaptive-rx"],
        (MLX5, NicGroup::Coalesce, "tx-frames") => &["adaptive-tx"],
        _ => &[],
    }
}
