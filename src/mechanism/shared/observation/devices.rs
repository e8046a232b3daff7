//! The roles by which one host's NICs and disks are paired with another's: kind, model, and order among those.

use std::collections::BTreeMap;

use crate::mechanism::shared::host::HostState;
use crate::mechanism::shared::nic::Driver;
use crate::script::probe::Snapshot;

/// Each device's role, by its name.
pub type Roles = BTreeMap<String, String>;

/// Each NIC's role. A host with real NICs leaves out interfaces with no driver or type: they are the veths and taps
/// of containers and guests, which come and go.
pub fn nics(host: &HostState) -> Roles {
    let has_hardware = host.nics().iter().any(|nic| Driver::of(nic, host.snapshot).is_on_a_bus());
    let mut nics = vec![];
    for nic in host.nics() {
        let kind = match (&nic.driver, &nic.pci_id) {
            _ if nic.name == "lo" => "loopback".into(),
            (Some(driver), Some(model)) => format!("{driver} {model}"),
            (Some(driver), None) => driver.clone(),
            (None, _) if has_hardware => continue,
            (None, _) => "virtual".into(),
        };
        nics.push((nic.pci_address.clone(), nic.name.as_str(), kind));
    }
    numbered(nics)
}

pub fn disks(snapshot: &Snapshot) -> Roles {
    let mut disks = vec![];
    for path in snapshot.seen("/sys/block/*/queue/read_ahead_kb") {
        let name = path.split('/').nth(3).unwrap_or_default();
        let lettered = ["sd", "vd", "xvd", "dasd"].into_iter().find(|kind| name.starts_with(kind));
        let kind = lettered.or(name.split(|c: char| !c.is_ascii_alphabetic()).next()).unwrap_or(name);
        if ["loop", "ram", "nbd", "sr", "fd"].contains(&kind) {
            continue;
        }
        let model = snapshot.value(&format!("/sys/block/{name}/device/model"));
        disks.push((None, name, model.map_or_else(|| kind.into(), |model| format!("{kind} {model}"))));
    }
    numbered(disks)
}

/// Numbers the devices of each kind, in the order of their bus addresses and names.
fn numbered(mut devices: Vec<(Option<String>, &str, String)>) -> Roles {
    // eth2 comes before eth10, and sdz before sdaa.
    devices.sort_by_key(|(address, name, _)| (address.clone(), name.len(), *name));
    let mut counts = BTreeMap::<String, usize>::new();
    let mut roles = Roles::new();
    for (_, name, kind) in devices {
        let count = counts.entry(kind.clone()).or_default();
        *count += 1;
        roles.insert(name.into(), if *count == 1 { kind } else { format!("{kind} #{count}") });
    }
    roles
}
