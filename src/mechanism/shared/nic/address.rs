//! The address by which `match: {mac}` knows a NIC. `kt_has_mac` in replay.sh applies the same rule on a host.

use crate::base::refusal::Refusal;
use crate::facts::Nic;
use crate::mechanism::shared::host::HostState;
use crate::script::probe::{Query, Snapshot};

/// What `own` and `selectable` read.
pub fn query() -> Query {
    Query::read(file("*"))
}

/// The address that udev sees when the NIC appears. A bond then gives its members the address of one of them.
pub fn own(nic: &Nic, snapshot: &Snapshot) -> Option<String> {
    snapshot.value(&file(&nic.name)).map(str::to_ascii_lowercase).or_else(|| nic.mac.clone())
}

/// `own`, but none for a bond or a bridge that has taken a member's: it does not have that one when it appears.
pub fn selectable(nic: &Nic, host: &HostState) -> Result<Option<String>, Refusal> {
    let master = nic.master.as_deref().and_then(|master| host.nic(master));
    if master.is_some_and(|master| master.driver.as_deref() == Some("bond")) {
        host.snapshot.file(&file(&nic.name)).known()?;
    }
    let mut members = host.nics().iter().filter(|other| other.master.as_ref() == Some(&nic.name));
    Ok(own(nic, host.snapshot)
        .filter(|address| !members.any(|member| own(member, host.snapshot).as_ref() == Some(address))))
}

fn file(nic: &str) -> String {
    format!("/sys/class/net/{nic}/bonding_slave/perm_hwaddr")
}
