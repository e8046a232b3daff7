//! Network interfaces, from /sys/class/net.

use schemars::JsonSchema;
use serde::Serialize;

use crate::script::probe::{Query, Snapshot};

pub const NET: &str = "/sys/class/net";

/// A network interface.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Nic {
    /// The interface's name: `ens1`.
    pub name: String,
    /// The device's driver: `mlx5_core`. For an interface without a device, its type if it has one: `bridge`.
    pub driver: Option<String>,
    /// The PCI vendor and device, in lower case: `15b3:1013`.
    pub pci_id: Option<String>,
    /// The PCI address: `0000:3b:00.0`.
    pub pci_address: Option<String>,
    /// The current hardware address, in lower case.
    pub mac: Option<String>,
    /// The bond or bridge that this NIC is a member of.
    pub master: Option<String>,
}

pub fn nic_queries() -> Vec<Query> {
    let reads = ["address", "uevent", "device/uevent", "device/../uevent"];
    let reads = reads.map(|file| Query::read(format!("{NET}/*/{file}")));
    let links = ["device/driver", "master"].map(|link| Query::links(format!("{NET}/*/{link}")));
    reads.into_iter().chain(links).collect()
}

/// Every network interface, `lo` too, by name.
pub fn nics(snapshot: &Snapshot) -> Vec<Nic> {
    // Find interfaces by their `address` file, because the directory also holds plain files such as
    // bonding_masters.
    let addresses = snapshot.seen(&format!("{NET}/*/address"));
    let mut names: Vec<_> = addresses.iter().filter_map(|path| path.rsplit('/').nth(1)).collect();
    names.sort_unstable();
    names.into_iter().map(|name| describe(snapshot, name)).collect()
}

fn describe(snapshot: &Snapshot, name: &str) -> Nic {
    let path = |file: &str| format!("{NET}/{name}/{file}");
    let property = |file: &str, key: &str| {
        snapshot.value(&path(file))?.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
    };
    // A virtio device is one level below its PCI function. Look no higher: that would find a controller, not
    // the NIC.
    let pci = |key| property("device/uevent", key).or_else(|| property("device/../uevent", key));
    let driver = snapshot.link_name(&path("device/driver")).or_else(|| property("uevent", "DEVTYPE"));
    Nic {
        name: name.into(),
        driver: driver.map(Into::into),
        pci_id: pci("PCI_ID").map(str::to_ascii_lowercase),
        pci_address: pci("PCI_SLOT_NAME").map(str::to_ascii_lowercase),
        mac: snapshot.value(&path("address")).filter(|mac| !mac.is_empty()).map(str::to_ascii_lowercase),
        master: snapshot.link_name(&path("master")).map(Into::into),
    }
}
