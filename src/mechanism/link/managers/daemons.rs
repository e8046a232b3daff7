//! The attributes that networkd and NetworkManager give a link.

use crate::facts::Nic;
use crate::mechanism::HostState;
use crate::mechanism::link::attribute::LinkAttribute;
use crate::mechanism::shared::boot_setters::Setter;
use crate::mechanism::shared::boot_setters::applies::Applies;
use crate::mechanism::shared::network_config::network_manager::{ConnectionProfile, Profiles};
use crate::mechanism::shared::network_config::networkd::{Network, Networks, bytes};

/// systemd.network(5)
pub fn networkd_mtus(nic: &Nic, host: &HostState) -> Vec<(Applies, Setter)> {
    let mtu = |(applies, network): (Applies, &Network)| match network.get("Link", "MTUBytes") {
        Some(size) => Some((applies, Setter::new(&bytes(&size.value), &size.by))),
        None => {
            let by_dhcp = network.get("DHCP", "UseMTU").filter(|_| network.is_on("DHCP", "UseMTU"))?;
            Some((Applies::Perhaps, Setter::new("the DHCP server's value", &by_dhcp.by)))
        }
    };
    Networks::of(host).of_nic(nic, host.snapshot).into_iter().filter_map(mtu).collect()
}

/// nm-settings-keyfile(5)
pub fn from_profiles(nic: &Nic, attribute: LinkAttribute, host: &HostState) -> Vec<(Applies, Setter)> {
    // 0 and -1 leave the link's value as it is.
    let (key, unset) = match attribute {
        LinkAttribute::Mtu => ("mtu", "0"),
        LinkAttribute::Txqueuelen => ("tx-queue-length", "-1"),
        LinkAttribute::GsoMaxSize => ("gso-max-size", "-1"),
        LinkAttribute::GroMaxSize => ("gro-max-size", "-1"),
        LinkAttribute::GsoIpv4MaxSize | LinkAttribute::GroIpv4MaxSize => return vec![],
    };
    let assignment = |(applies, profile): (Applies, ConnectionProfile)| {
        // The MTU under `ipv6` is the protocol's own.
        let lines = profile.lines().filter(|line| line.0 != "ipv6" && line.1 == key && line.2 != unset);
        Some((applies, profile.setter(lines.last()?.2)))
    };
    Profiles::of(host).of_nic(nic).filter_map(assignment).collect()
}
