//! What drivers do that ethtool's output does not tell. Sources are functions in Linux 6.1 and 6.12.

use super::group::NicGroup;
use crate::mechanism::Impact;

const MLX5: &str = "mlx5_core";

/// Features that make common drivers rebuild their queues: `ndo_set_features` of igb, ixgbe, e1000e and mlx5.
const FEATURES_THAT_RESET: &[&str] = &["lro", "rx-gro-hw", "ntuple", "rxvlan", "rx-all", "rx-fcs"];

/// Whether a coalescing key is a mode, which decides how the other keys' numbers are used.
pub fn is_coalescing_mode(key: &str) -> bool {
    key.starts_with("adaptive-") || key.starts_with("cqe-mode-")
}

/// The group in which a driver may go back to its defaults when this key changes.
pub fn resets(group: NicGroup, key: &str) -> Option<NicGroup> {
    match group {
        NicGroup::Coalesce if is_coalescing_mode(key) => Some(group),
        NicGroup::PrivateFlags if key.ends_with("_cqe_moder") => Some(NicGroup::Coalesce),
        NicGroup::Pause if key == "autoneg" => Some(group),
        _ => None,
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

/// Why a driver would not end up with a value that ethtool lets through.
pub fn refusal(driver: &str, group: NicGroup, key: &str, value: &str) -> Option<String> {
    let number = value.parse::<u64>().ok();
    // In the `set_coalesce` of Intel's older drivers, small numbers name modes.
    let delay_unless = |modes: &[u64], named: &str| {
        let refused = number.filter(|usecs| !modes.contains(usecs) && !(10..=10_000).contains(usecs));
        refused.map(|_| format!("{driver} takes 10 to 10000, or one of its modes: {named}"))
    };
    match (driver, group, key) {
        // mlx5e_ethtool_set_ringparam stores the logarithm.
        (MLX5, NicGroup::Rings, _) => {
            let rounded = number?.checked_next_power_of_two().filter(|rounded| Some(*rounded) != number)?;
            Some(format!("mlx5 would round it to {rounded}; ask for that"))
        }
        // mlx5e_ethtool_set_pauseparam
        (MLX5, NicGroup::Pause, "autoneg") if value == "on" => {
            Some("mlx5 does not negotiate pause frames".into())
        }
        ("igb" | "igc", NicGroup::Coalesce, "rx-usecs" | "tx-usecs") => delay_unless(&[0, 1, 3], "0, 1 or 3"),
        ("e1000" | "e1000e", NicGroup::Coalesce, "rx-usecs") => delay_unless(&[0, 1, 3, 4], "0, 1, 3 or 4"),
        _ => None,
    }
}

/// The switch of the same group that, while it is on, makes the driver refuse or ignore a key.
pub fn overruled_by(driver: &str, group: NicGroup, key: &str) -> Option<&'static str> {
    match (driver, group, key) {
        // Each driver's `set_pauseparam`
        ("e1000e" | "igb" | "igc" | "ixgbe", NicGroup::Pause, "rx" | "tx") => Some("autoneg"),
        // Each driver's `set_coalesce`
        ("i40e" | "iavf" | "ice" | MLX5, NicGroup::Coalesce, "rx-usecs") => Some("adaptive-rx"),
        ("i40e" | "iavf" | "ice" | MLX5, NicGroup::Coalesce, "tx-usecs") => Some("adaptive-tx"),
        (MLX5, NicGroup::Coalesce, "rx-frames") => Some("adaptive-rx"),
        (MLX5, NicGroup::Coalesce, "tx-frames") => Some("adaptive-tx"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delay_is_refused_only_where_the_driver_refuses_it() {
        let refused = |driver| {
            let is_refused =
                |usecs: &u64| refusal(driver, NicGroup::Coalesce, "rx-usecs", &usecs.to_string());
            Vec::from_iter((0..=10_001).filter(|usecs| is_refused(usecs).is_some()))
        };
        assert_eq!(refused("igb"), [2, 4, 5, 6, 7, 8, 9, 10_001]);
        assert_eq!(refused("e1000e"), [2, 5, 6, 7, 8, 9, 10_001]);
        assert_eq!(refused("virtio_net"), [0; 0]);
    }

    #[test]
    fn mlx5_takes_rings_of_a_power_of_two_and_negotiates_no_pause() {
        assert_eq!(refusal(MLX5, NicGroup::Rings, "rx", "1024"), None);
        assert!(refusal(MLX5, NicGroup::Rings, "rx", "1000").unwrap().contains("1024"));
        assert_eq!(refusal(MLX5, NicGroup::Rings, "tx-push", "on"), None);
        assert_eq!(refusal(MLX5, NicGroup::Pause, "autoneg", "off"), None);
        assert!(refusal(MLX5, NicGroup::Pause, "autoneg", "on").is_some());
    }
}
