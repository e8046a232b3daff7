//! Whether a host answers the ARP requests that SSH's packets depend on. net/ipv4/arp.c in Linux 6.12, arp_process

use super::routing::OwnAddress;
use super::ssh_path::SshPath;

/// The keys that decide it. Each counts as the larger of the interface's own value and that of `all`.
pub const KEYS: [&str; 3] = ["arp_ignore", "arp_filter", "rp_filter"];

/// The mode of arp_ignore that answers nothing.
const SILENT: i128 = 8;

/// `value` gives a key for an interface, or for `all`.
pub fn is_answered(way: &SshPath, addresses: &[OwnAddress], value: impl Fn(&str, &str) -> i128) -> bool {
    let SshPath { address, interface: outgoing, next_hop, .. } = way;
    let effective = |nic: &str, key: &str| value(nic, key).max(value("all", key));
    let on = |nic| addresses.iter().chain([address]).filter(move |it| it.interface == nic);
    let is_on_link = |it: &OwnAddress| it.interface != "lo" && it.shares_subnet_with(*next_hop);

    // The next hop asks for SSH's address if that is on their link. Otherwise it routes to the interface's own.
    let is_asked_for =
        is_on_link(address) || on(outgoing.as_str()).any(|it| it.shares_subnet_with(address.ip));
    let asked = on(outgoing).find(|it| !is_asked_for && is_on_link(it)).unwrap_or(address);
    let answers = |nic: &str| {
        let holds_it = asked.interface == nic;
        let is_ignored = match effective(nic, "arp_ignore") {
            1 => !holds_it,
            2 => {
                !holds_it
                    || !addresses.iter().chain([address]).any(|it| it.interface == nic && is_on_link(it))
            }
            3 => asked.has_host_scope,
            mode => mode == SILENT,
        };
        // Both filters drop a request that comes in by another interface than its answer would leave by.
        let is_filtered =
            nic != outgoing && (effective(nic, "arp_filter") != 0 || effective(nic, "rp_filter") == 1);
        !is_ignored && !is_filtered
    };
    let mut hearers = addresses.iter().filter(|it| is_on_link(it)).map(|it| &it.interface).chain([outgoing]);

    // Packets may also come in by the address's own link, while the answers leave by another.
    let has_own_link = !is_asked_for && address.interface != "lo" && address.prefix_length < 32;
    hearers.any(|nic| answers(nic))
        && !(has_own_link && effective(&address.interface, "arp_ignore") == SILENT)
}
