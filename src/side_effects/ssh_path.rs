//! The address and the route by which SSH reaches a host.

use std::net::IpAddr;

use super::routing::{self, OwnAddress, ROUTING, Routing, word_after};
use crate::mechanism::shared::ssh_connection::SSH_CONNECTION;
use crate::script::probe::{Query, Snapshot};
use crate::script::shell::Library;

pub static SSH_PATH: Library =
    Library { source: include_str!("ssh_path.sh"), needs: &[&ROUTING, &SSH_CONNECTION] };

const KEY: &str = "path of SSH";

pub fn query() -> Query {
    routing::recorded(KEY, SSH_PATH.call_bare("kt_list_ssh_path"))
}

pub struct SshPath {
    /// The host's end of the connection.
    pub address: OwnAddress,
    /// The interface that answers leave by, which need not hold the address.
    pub interface: String,
    /// The gateway, or else the client.
    pub next_hop: IpAddr,
    /// Whether the route came from a router's advertisement.
    pub is_advertised: bool,
}

fn line<'s>(name: &str, snapshot: &'s Snapshot) -> Option<&'s str> {
    snapshot.output(KEY)?.text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))
}

/// The client's address and the host's, unless the connection comes through a tunnel that ends on the host.
fn ends(snapshot: &Snapshot) -> Option<[IpAddr; 2]> {
    let (client, server) = line("ends", snapshot)?.split_once(' ')?;
    let [client, server] = [client, server].map(|end| end.split('%').next()?.parse::<IpAddr>().ok());
    Some([client?.to_canonical(), server?.to_canonical()]).filter(|[_, server]| !server.is_loopback())
}

/// Whether SSH runs over IPv6, which is known even on a host with no iproute2.
pub fn is_over_ipv6(snapshot: &Snapshot) -> Option<bool> {
    ends(snapshot).map(|[_, server]| server.is_ipv6())
}

impl SshPath {
    /// With `--local`, or through a tunnel, it is the way that the host is most likely reached: by its default
    /// route, or else by its first address. IPv4 goes first.
    pub fn of(routing: &Routing, snapshot: &Snapshot) -> Option<Self> {
        let Some([client, server]) = ends(snapshot) else {
            let by_default_route =
                [("default-4", false), ("default-6", true)].into_iter().find_map(|(name, is_ipv6)| {
                    let route = line(name, snapshot)?;
                    let address = first_address(routing, is_ipv6, Some(word_after("dev", route)?));
                    let address = address.or_else(|| first_address(routing, is_ipv6, None))?;
                    Some(Self::by_route(address, route, address.ip))
                });
            let first = || first_address(routing, false, None).or_else(|| first_address(routing, true, None));
            return by_default_route
                .or_else(|| first().map(|address| Self::by_route(address, "", address.ip)));
        };
        // A link-local address names its interface, and takes no route.
        let zone = line("ends", snapshot)?.rsplit_once('%').map(|(_, zone)| zone);
        let route = line("route", snapshot).filter(|_| zone.is_none()).unwrap_or_default();
        let holds_it = |it: &&OwnAddress| it.ip == server && zone.is_none_or(|zone| zone == it.interface);
        // An address that a `local` route provides is on no interface.
        let unlisted = OwnAddress {
            ip: server,
            prefix_length: 128,
            interface: "lo".into(),
            is_leased: false,
            has_host_scope: false,
        };
        Some(Self::by_route(routing.addresses.iter().find(holds_it).unwrap_or(&unlisted), route, client))
    }

    fn by_route(address: &OwnAddress, route: &str, client: IpAddr) -> Self {
        // A gateway of the other family reads `via inet6 ADDRESS`.
        let gateway = ["via", "inet6"].into_iter().find_map(|key| word_after(key, route)?.parse().ok());
        Self {
            address: address.clone(),
            interface: word_after("dev", route).unwrap_or(&address.interface).into(),
            next_hop: gateway.unwrap_or(client),
            is_advertised: word_after("proto", route) == Some("ra"),
        }
    }
}

fn first_address<'r>(routing: &'r Routing, is_ipv6: bool, interface: Option<&str>) -> Option<&'r OwnAddress> {
    routing.addresses.iter().find(|it| {
        let is_link_local = matches!(it.ip, IpAddr::V6(ip) if ip.is_unicast_link_local());
        it.ip.is_ipv6() == is_ipv6
            && !it.has_host_scope
            && !is_link_local
            && interface.is_none_or(|name| name == it.interface)
    })
}
