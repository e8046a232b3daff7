//! What the kernel and drivers need before they let a feature be on. Sources are functions in Linux 6.12.

use super::drivers::{BNXT, MLX5};
use super::group::NicGroup::{self, Features, PrivateFlags};

/// Features that are off while a switch of the same NIC has a certain value.
pub struct Dependency {
    /// Empty for every driver.
    drivers: &'static [&'static str],
    features: &'static [&'static str],
    pub group: NicGroup,
    /// The switch, as a playbook would name it.
    pub switch: &'static str,
    /// The members of `switch` that count, of which one is enough. Empty if it is no group.
    members: &'static [&'static str],
    /// The switch's value that turns the features off.
    pub bars_when: &'static str,
    /// Whether the driver refuses that value while one of the features is on, rather than turn the feature off.
    pub is_refused: bool,
}

const GENERIC: &str = "tx-checksum-ip-generic";
const IPV4_CHECKSUM: &[&str] = &[GENERIC, "tx-checksum-ipv4"];
const IPV6_CHECKSUM: &[&str] = &[GENERIC, "tx-checksum-ipv6"];
const SEGMENTING: &[&str] = &[
    "tx-tcp-segmentation",
    "tx-tcp6-segmentation",
    "tx-tcp-ecn-segmentation",
    "tx-tcp-mangleid-segmentation",
    "gso",
];
const MERGING: &[&str] = &["lro", "rx-gro-hw"];

const fn needs(features: &'static [&'static str], switch: &'static str) -> Dependency {
    Dependency {
        drivers: &[],
        features,
        group: Features,
        switch,
        members: &[],
        bars_when: "off",
        is_refused: false,
    }
}

const fn excluded_by(features: &'static [&'static str], switch: &'static str) -> Dependency {
    Dependency { bars_when: "on", ..needs(features, switch) }
}

const fn mlx5_flag(dependency: Dependency, is_refused: bool) -> Dependency {
    Dependency { drivers: &[MLX5], group: PrivateFlags, is_refused, ..dependency }
}

/// In the order in which the kernel applies them, so that one pass settles every feature.
const DEPENDENCIES: &[Dependency] = &[
    // mlx5e_fix_features, set_pflag_rx_striding_rq and mlx5e_modify_rx_cqe_compression_locked
    mlx5_flag(needs(MERGING, "rx_striding_rq"), true),
    mlx5_flag(excluded_by(&["rx-gro-hw"], "rx_cqe_compress"), true),
    mlx5_flag(excluded_by(&["rxhash"], "rx_cqe_compress"), false),
    // bnxt_fix_features
    Dependency { drivers: &[BNXT], ..needs(&["rx-gro-hw"], "gro") },
    // ixgbe_fix_features and vmxnet3_fix_features
    Dependency { drivers: &["ixgbe", "vmxnet3"], ..needs(&["lro"], "rx") },
    // netdev_fix_features
    excluded_by(&["tx-checksum-ipv4", "tx-checksum-ipv6"], GENERIC),
    Dependency { members: &["tx-scatter-gather"], ..needs(SEGMENTING, "sg") },
    Dependency {
        members: IPV4_CHECKSUM,
        ..needs(
            &["tx-tcp-segmentation", "tx-tcp-ecn-segmentation", "tx-udp-segmentation", "tls-hw-tx-offload"],
            "tx",
        )
    },
    Dependency {
        members: IPV6_CHECKSUM,
        ..needs(&["tx-tcp6-segmentation", "tx-udp-segmentation", "tls-hw-tx-offload"], "tx")
    },
    needs(&["tx-tcp-mangleid-segmentation"], "tx-tcp-segmentation"),
    Dependency {
        members: &["tx-tcp-segmentation", "tx-tcp6-segmentation"],
        ..needs(&["tx-tcp-ecn-segmentation"], "tso")
    },
    needs(&["rx-gro-hw", "tls-hw-rx-offload"], "rx"),
    excluded_by(MERGING, "rx-fcs"),
    excluded_by(&["lro"], "rx-gro-hw"),
];

impl Dependency {
    pub fn of_driver(driver: &str) -> impl Iterator<Item = &'static Self> {
        DEPENDENCIES.iter().filter(move |it| it.drivers.is_empty() || it.drivers.contains(&driver))
    }

    pub fn covers(&self, feature: &str) -> bool {
        self.features.contains(&feature)
    }

    /// The keys whose values decide.
    pub fn keys(&self) -> &[&'static str] {
        if self.members.is_empty() { std::slice::from_ref(&self.switch) } else { self.members }
    }
}

/// The other group that, on some driver, depends on this key or decides it.
pub fn linked_group(group: NicGroup, key: &str) -> Option<NicGroup> {
    let mut flags = DEPENDENCIES.iter().filter(|it| it.group == PrivateFlags);
    match group {
        Features => flags.any(|it| it.covers(key)).then_some(PrivateFlags),
        PrivateFlags => flags.any(|it| it.switch == key).then_some(Features),
        _ => None,
    }
}
