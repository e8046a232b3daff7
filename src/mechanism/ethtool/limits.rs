//! The values that drivers refuse or round, although ethtool lets them through. Sources are functions in Linux 6.12.

use super::drivers::{BNXT, MLX5};
use super::group::NicGroup::{self, Channels, Coalesce, Pause, Rings};
use Accepted::{AsItIs, Multiples, OnlyOff, PowersOfTwo, UsecsOrModes};

/// What a driver takes for a key.
#[derive(Clone, Copy)]
enum Accepted {
    /// A step, the least and the most. The device's own maximum applies too.
    Multiples(u64, u64, u64),
    /// The least.
    PowersOfTwo(u64),
    /// 10 to 10000, or one of these small numbers, which name modes.
    UsecsOrModes(&'static [u64]),
    /// No change, with what decides the value.
    AsItIs(&'static str),
    OnlyOff,
}

const ANY: u64 = u64::MAX;
const RX_TX: &[&str] = &["rx", "tx"];
const USECS: &[&str] = &["rx-usecs", "tx-usecs"];

const LIMITS: &[(&[&str], NicGroup, &[&str], Accepted)] = &[
    // Each driver's `set_ringparam`
    (&["i40e", "iavf", "ice"], Rings, RX_TX, Multiples(32, 64, ANY)),
    (&["e1000e", "igb", "igc", "ixgbe", "ixgbevf"], Rings, RX_TX, Multiples(8, 64, ANY)),
    (&["e1000"], Rings, RX_TX, Multiples(8, 48, ANY)),
    (&["vmxnet3"], Rings, &["rx", "rx-jumbo", "tx"], Multiples(32, 32, ANY)),
    (&[BNXT], Rings, &["tx"], Multiples(1, 19, ANY)),
    (&["ena"], Rings, RX_TX, PowersOfTwo(256)),
    (&["ena"], Rings, &["tx-push"], AsItIs("the device decides it")),
    (&["gve"], Rings, RX_TX, PowersOfTwo(1)),
    (&[MLX5], Rings, &["rx"], PowersOfTwo(2)),
    (&[MLX5], Rings, &["tx"], PowersOfTwo(64)),
    // Each driver's `set_channels`
    (&["i40e", "iavf", "ice", "igb", "igc", "ixgbe"], Channels, &["other"], AsItIs("the driver decides it")),
    // Each driver's `set_coalesce`
    (&["igb", "igc"], Coalesce, USECS, UsecsOrModes(&[0, 1, 3])),
    (&["e1000", "e1000e"], Coalesce, &["rx-usecs"], UsecsOrModes(&[0, 1, 3, 4])),
    (&["i40e", "iavf"], Coalesce, USECS, Multiples(2, 0, 8160)),
    (&["i40e"], Coalesce, &["rx-usecs-high"], Multiples(4, 0, 236)),
    (&["i40e"], Coalesce, &["tx-usecs-high"], AsItIs("it follows rx-usecs-high")),
    (&["ice"], Coalesce, USECS, Multiples(1, 0, 8160)),
    (&["ice"], Coalesce, &["rx-usecs-high"], Multiples(1, 0, 236)),
    (&[MLX5], Coalesce, USECS, Multiples(1, 0, 4095)),
    (&[MLX5], Coalesce, &["rx-frames", "tx-frames"], Multiples(1, 0, 65535)),
    // Each driver's `set_pauseparam`
    (&["i40e", "ice"], Pause, &["autoneg"], AsItIs("it follows the link's own negotiation")),
    (&[MLX5], Pause, &["autoneg"], OnlyOff),
];

/// Why a driver would not change a key to `value`, with the values that it would take.
pub fn refusal(
    driver: &str,
    group: NicGroup,
    key: &str,
    value: &str,
    maximum: Option<u64>,
) -> Option<String> {
    let &(.., takes) =
        LIMITS.iter().find(|it| it.0.contains(&driver) && it.1 == group && it.2.contains(&key))?;
    let (number, maximum) = (value.parse::<u64>().ok(), maximum.unwrap_or(ANY));
    let (kind, least, most, around) = match takes {
        AsItIs(why) => return Some(format!("{driver} does not change it: {why}")),
        OnlyOff => return (value != "off").then(|| format!("{driver} takes only off")),
        UsecsOrModes(modes) => {
            number.filter(|usecs| !modes.contains(usecs) && !(10..=10_000).contains(usecs))?;
            let modes = Vec::from_iter(modes.iter().map(u64::to_string)).join(", ");
            return Some(format!("{driver} takes 10 to 10000, or one of its modes: {modes}"));
        }
        Multiples(step, least, most) => {
            let kind = if step == 1 { "a number".into() } else { format!("a multiple of {step}") };
            (
                kind,
                least,
                most,
                [number? / step * step, number?.checked_next_multiple_of(step).unwrap_or(ANY)],
            )
        }
        PowersOfTwo(least) => {
            let below = number?.checked_ilog2().map_or(0, |log| 1 << log);
            ("a power of two".into(), least, ANY, [below, number?.checked_next_power_of_two().unwrap_or(ANY)])
        }
    };
    let most = most.min(maximum);
    let mut nearest = Vec::from(around.map(|number| number.min(most).max(least)));
    if nearest.contains(&number?) {
        return None;
    }
    nearest.dedup();
    let nearest = Vec::from_iter(nearest.iter().map(u64::to_string)).join(" or ");
    let up_to = if most == ANY { "up".into() } else { format!("to {most}") };
    Some(format!("{driver} takes {kind} from {least} {up_to}; ask for {nearest}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taken(driver: &str, group: NicGroup, key: &str, up_to: u64) -> Vec<u64> {
        (0..=up_to)
            .filter(|number| refusal(driver, group, key, &number.to_string(), None).is_none())
            .collect()
    }

    #[test]
    fn a_number_is_taken_only_if_the_driver_keeps_it() {
        assert_eq!(taken("igb", Coalesce, "rx-usecs", 11), [0, 1, 3, 10, 11]);
        assert_eq!(taken("e1000e", Coalesce, "rx-usecs", 11), [0, 1, 3, 4, 10, 11]);
        assert_eq!(taken("e1000e", Coalesce, "rx-usecs", 10_001).last(), Some(&10_000));
        assert_eq!(taken("i40e", Coalesce, "rx-usecs", 5), [0, 2, 4]);
        assert_eq!(taken(MLX5, Coalesce, "tx-usecs", 5000).last(), Some(&4095));
        assert_eq!(taken("ice", Rings, "rx", 130), [64, 96, 128]);
        assert_eq!(taken("ena", Rings, "tx", 1500), [256, 512, 1024]);
        assert_eq!(taken("unheard_of", Rings, "rx", 2), [0, 1, 2]);
    }

    #[test]
    fn the_largest_number_and_a_word_are_no_trouble() {
        let huge = u64::MAX.to_string();
        assert!(refusal("ice", Rings, "rx", &huge, Some(8160)).unwrap().ends_with("ask for 8160"));
        assert!(refusal(MLX5, Rings, "rx", &huge, Some(8192)).unwrap().ends_with("ask for 8192"));
        assert_eq!(refusal(MLX5, Rings, "tx-push", "on", None), None);
    }
}
