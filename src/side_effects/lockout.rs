//! Refuses a setting that would cut SSH off where the revert timer cannot help: the undo might not bring the address
//! back, or the harm comes after the confirmation, when a cache entry or a lease ends. Sources are in Linux 6.12.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::arp;
use super::neighbour::name_of;
use super::routing::{OwnAddress, Routing};
use super::ssh_path::{self, SshPath};
use crate::base::glob;
use crate::base::kernel_value::integer;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::HostState;
use crate::mechanism::kernel_file::resets::InterfaceKey;
use crate::script::probe::Snapshot;

/// The files that `harm` knows.
pub const HAZARDS: &[&str] = &[
    "/proc/sys/net/ipv4/conf/*/arp_filter",
    "/proc/sys/net/ipv4/conf/*/arp_ignore",
    "/proc/sys/net/ipv4/conf/*/rp_filter",
    "/proc/sys/net/ipv[46]/neigh/*/mcast_solicit",
    "/proc/sys/net/ipv[46]/neigh/default/gc_thresh3",
    "/proc/sys/net/ipv6/conf/*/accept_ra*",
    "/proc/sys/net/ipv6/conf/*/addr_gen_mode",
    "/proc/sys/net/ipv6/conf/*/autoconf",
    "/proc/sys/net/ipv6/conf/*/disable_ipv6",
    "/proc/sys/net/ipv6/conf/*/forwarding",
    "/proc/sys/net/ipv6/conf/*/max_addresses",
    "/proc/sys/net/ipv6/conf/*/router_solicitations",
    "/proc/sys/net/ipv6/conf/*/stable_secret",
    "/sys/class/net/*/flags",
];

/// A neighbour table that is full takes no new entry, not even the gateway's. net/core/neighbour.c, neigh_alloc
const LEAST_NEIGHBOURS: i128 = 32;

/// The values that kernel files will be kept at, by their canonical paths.
pub type Intended = BTreeMap<String, String>;

/// The other sysctls that the check of this file, or of the files of this pattern, consults.
pub fn files_read(pattern: &str) -> Vec<String> {
    let Some(own) = InterfaceKey::of(pattern) else { return vec![] };
    let others: &[&str] = if own.family == "ipv4" { &arp::KEYS } else { &["accept_ra", "forwarding"] };
    let others = others.iter().map(|key| InterfaceKey { table: "conf", key, ..own });
    others.chain([own]).map(|key| InterfaceKey { scope: "*", ..key }.path()).collect()
}

/// Refuses to change the file to `value`, or gives the note that this could not be checked.
pub fn check(
    path: &str,
    value: &str,
    intended: &Intended,
    host: &HostState,
) -> Result<Option<String>, Refusal> {
    if !HAZARDS.iter().any(|pattern| glob::matches_path(pattern, path)) {
        return Ok(None);
    }
    let refusal = |why| ReasonCode::Unsafe.because(why);
    if let Some(routing) = Routing::of(host) {
        let Some(way) = SshPath::of(&routing, host.snapshot) else { return Ok(None) };
        let connectivity =
            Connectivity { way, addresses: &routing.addresses, intended, snapshot: host.snapshot };
        return connectivity.harm(path, value).map_or(Ok(None), |why| Err(refusal(why)));
    }

    // With the path unknown, take the one that the setting would harm.
    let is_ipv6 = path.contains("/ipv6/");
    let way = worst_path(path, is_ipv6);
    let is_other_family =
        path.starts_with("/proc/") && ssh_path::is_over_ipv6(host.snapshot) == Some(!is_ipv6);
    if is_other_family
        || (Connectivity { way, addresses: &[], intended, snapshot: host.snapshot })
            .harm(path, value)
            .is_none()
    {
        Ok(None)
    } else if Routing::was_asked_for(host.snapshot) {
        Err(refusal("it may cut SSH off, and it takes `ip` from iproute2 to tell".into()))
    } else if is_ipv6 {
        Ok(Some(
            "Whether SSH depends on it was not checked: that is not in the snapshot. An apply checks it."
                .into(),
        ))
    } else {
        Err(refusal("it may cut SSH off, and the snapshot does not show which way SSH takes".into()))
    }
}

/// Refuses to store a value that the file has already. One of `all` or `default` may be harmless only because SSH's
/// interface was given another afterwards, which a boot would not repeat.
pub fn check_stored(path: &str, value: &str, intended: &Intended, host: &HostState) -> Option<Refusal> {
    let key = InterfaceKey::of(path).filter(|key| key.interface().is_none())?;
    let way = SshPath::of(&*Routing::of(host)?, host.snapshot)?;
    let own = host.snapshot.value(&InterfaceKey { scope: &way.interface, ..key }.path());
    check(path, value, intended, host).err().filter(|_| own != Some(value))
}

fn worst_path(path: &str, is_ipv6: bool) -> SshPath {
    let scope = InterfaceKey::of(path).map_or(path.split('/').nth(4), InterfaceKey::interface);
    let interface = String::from(scope.unwrap_or("default"));
    let ip = if is_ipv6 { IpAddr::from(Ipv6Addr::UNSPECIFIED) } else { Ipv4Addr::UNSPECIFIED.into() };
    let address = OwnAddress {
        ip,
        prefix_length: 0,
        interface: interface.clone(),
        is_leased: true,
        has_host_scope: false,
    };
    SshPath { address, interface, next_hop: ip, is_advertised: true }
}

/// SSH's path, with the settings that it depends on.
struct Connectivity<'a> {
    way: SshPath,
    addresses: &'a [OwnAddress],
    intended: &'a Intended,
    snapshot: &'a Snapshot,
}

impl Connectivity<'_> {
    fn harm(&self, path: &str, value: &str) -> Option<String> {
        let SshPath { address, interface, next_hop, .. } = &self.way;
        let Some(key) = InterfaceKey::of(path) else {
            let nic = [interface, &address.interface]
                .into_iter()
                .find(|nic| path.split('/').nth(4) == Some(nic))?;
            return Some(format!("SSH uses {nic}, and its flags can take it down or stop its ARP"));
        };
        let number = integer(value).unwrap_or(1);
        let is_next_hops_family = next_hop.is_ipv6() == (key.family == "ipv6");
        match (key.family, key.key) {
            ("ipv6", "disable_ipv6") if number != 0 => {
                let used = [(&address.interface, address.ip), (interface, *next_hop)].into_iter();
                let nic = used
                    .filter(|(_, ip)| ip.is_ipv6())
                    .map(|(nic, _)| nic)
                    .find(|nic| self.reaches(key, nic, true))?;
                Some(format!("SSH uses IPv6 on {nic}, and this would remove its addresses and routes"))
            }
            ("ipv4", name) if arp::KEYS.contains(&name) && is_next_hops_family && self.silences_arp(path) => Some(
                "the host would stop answering ARP for the address that SSH uses, and be lost once its peers' entries expire"
                    .into(),
            ),
            (_, "mcast_solicit")
                if is_next_hops_family && self.reaches(key, interface, false) && number == 0 =>
            {
                Some(format!(
                    "{interface} could no longer find the next hop that SSH uses, once its entry expires"
                ))
            }
            (_, "gc_thresh3") if is_next_hops_family && number < LEAST_NEIGHBOURS => Some(format!(
                "a neighbour table this small fills up, and then has no room for the next hop that SSH uses; allow at least {LEAST_NEIGHBOURS}"
            )),
            ("ipv6", _) if key.table == "conf" => self.harm_to_autoconfiguration(key, number),
            _ => None,
        }
    }

    /// Whether a key acts on this interface. `default` does at the next boot, unless the interface's own key is kept.
    fn reaches(&self, key: InterfaceKey, nic: &str, does_all_count: bool) -> bool {
        match key.scope {
            "all" => does_all_count,
            "default" => {
                nic == "default" || !self.intended.contains_key(&InterfaceKey { scope: nic, ..key }.path())
            }
            scope => scope == nic,
        }
    }

    /// Whether ARP is answered now and would not be with the intended values, and this file has a part in that.
    fn silences_arp(&self, path: &str) -> bool {
        let is_answered = |counts: &dyn Fn(&str) -> bool| {
            arp::is_answered(&self.way, self.addresses, |nic, key| {
                let at = |scope| InterfaceKey { family: "ipv4", table: "conf", scope, key }.path();
                let intended =
                    |scope| self.intended.get(&at(scope)).filter(|_| counts(&at(scope))).map(String::as_str);
                let inherited = || intended("default").filter(|_| nic != "all");
                intended(nic)
                    .or_else(inherited)
                    .or_else(|| self.snapshot.value(&at(nic)))
                    .and_then(integer)
                    .unwrap_or(0)
            })
        };
        let has_a_part = || is_answered(&|other| other != path) || !is_answered(&|other| other == path);
        is_answered(&|_| false) && !is_answered(&|_| true) && has_a_part()
    }

    /// Documentation/networking/ip-sysctl.rst. A network manager that reads advertisements itself sets accept_ra to 0,
    /// and then none of these keys matters.
    fn harm_to_autoconfiguration(&self, key: InterfaceKey, number: i128) -> Option<String> {
        let SshPath { address, interface, is_advertised, .. } = &self.way;
        let own = |name| InterfaceKey { scope: interface, key: name, ..key }.path();
        let now = |name| self.snapshot.value(&own(name)).and_then(integer);
        let then = |name, scope| {
            self.intended.get(&InterfaceKey { scope, key: name, ..key }.path()).and_then(|it| integer(it))
        };
        let takes_them =
            |accept_ra, forwarding| accept_ra == Some(2) || (accept_ra != Some(0) && forwarding == Some(0));

        let is_learning = takes_them(now("accept_ra"), now("forwarding"));
        let has_route = is_learning && *is_advertised;
        let has_address =
            is_learning && address.ip.is_ipv6() && address.is_leased && address.prefix_length < 128;
        let is_link_local = matches!(address.ip, IpAddr::V6(ip) if ip.is_unicast_link_local());
        let is_reached = self.reaches(key, interface, ["forwarding", "addr_gen_mode"].contains(&key.key));

        let what = if has_route { "route" } else { "address" };
        let is_harmed = match key.key {
            // Turning it on anywhere deletes the advertised routes of all interfaces. rt6_purge_dflt_routers
            "forwarding" if number != 0 && then("accept_ra", interface).or(now("accept_ra")) != Some(2) => {
                let is_lost =
                    (is_reached && has_address) || (has_route && (is_reached || key.scope != "default"));
                let cure = name_of(&own("accept_ra"));
                return is_lost.then(|| format!("SSH's {what} on {interface} comes from router advertisements, which a host that forwards ignores; set {cure} to 2 as well"));
            }
            "addr_gen_mode" | "stable_secret" if is_reached && (has_address || is_link_local) => {
                return Some(format!(
                    "the kernel made the address that SSH uses on {interface}, and would make another at the next boot"
                ));
            }
            "accept_ra" => {
                let forwarding =
                    then("forwarding", interface).or(then("forwarding", "all")).or(now("forwarding"));
                (has_route || has_address) && !takes_them(Some(number), forwarding)
            }
            "accept_ra_defrtr" => has_route && number == 0,
            "accept_ra_pinfo" | "autoconf" => has_address && number == 0,
            "accept_ra_min_lft" => (has_route || has_address) && Some(number) > now(key.key),
            "accept_ra_rt_info_max_plen" => has_route && Some(number) < now(key.key),
            "accept_ra_rt_info_min_plen" => has_route && Some(number) > now(key.key),
            "router_solicitations" => (has_route || has_address) && number == 0,
            // The interface's other addresses count too, and it has at least a link-local one.
            "max_addresses" => {
                let own =
                    self.addresses.iter().filter(|it| it.ip.is_ipv6() && it.interface == address.interface);
                has_address && (1..own.count().max(2) as i128).contains(&number)
            }
            // With no link-local address, the interface solicits no router.
            "addr_gen_mode" => has_route && number == 1,
            _ => false,
        };
        let what = if has_route && !["accept_ra_pinfo", "autoconf", "max_addresses"].contains(&key.key) {
            what
        } else {
            "address"
        };
        (is_reached && is_harmed).then(|| {
            format!("SSH's {what} on {interface} comes from router advertisements, and the host would be lost once it expires")
        })
    }
}
