//! A host's addresses, routes and permanent neighbour entries, and which of them are static.

use std::fmt;
use std::net::IpAddr;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::mechanism::HostState;
use crate::script::probe::{PROBE, Query, Snapshot};
use crate::script::shell::{Call, Library};

pub static ROUTING: Library = Library { source: include_str!("routing.sh"), needs: &[] };

/// The keys of the probe's outputs.
const LISTING: &str = "addresses and static routes";
const FLOATING: &str = "floating addresses";
const LEARNT: &str = "learnt IPv6 routes";

pub const CHANGE_IP: &str = "kt_change_ip";

pub fn recorded(key: &str, call: Call) -> Query {
    Query::Call(PROBE.call("kt_record", [key]).around(call))
}

pub fn queries() -> Vec<Query> {
    let listings = [(LISTING, "kt_list_routing"), (FLOATING, "kt_list_floating_addresses")];
    listings.map(|(key, function)| recorded(key, ROUTING.call_bare(function))).into()
}

pub fn learnt_routes_query() -> Query {
    recorded(LEARNT, ROUTING.call_bare("kt_list_learnt_routes"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IpKind {
    Address,
    Route,
    Neighbour,
}

/// An address, a route or a neighbour entry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct IpObject {
    pub kind: IpKind,
    pub is_ipv6: bool,
    /// The arguments of `ip` that tell it from all others: `2001:db8::1/64 dev eth0`.
    pub name: String,
}

impl fmt::Display for IpObject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.noun(), self.name)
    }
}

impl IpObject {
    pub fn noun(&self) -> &'static str {
        match self.kind {
            IpKind::Address => "address",
            IpKind::Route => "route",
            IpKind::Neighbour => "neighbour",
        }
    }

    /// `None` for a route with several next hops.
    pub fn interface(&self) -> Option<&str> {
        word_after("dev", &self.name)
    }

    /// The kernel makes link-local addresses by itself, so a change can add one.
    pub fn is_link_local_address(&self) -> bool {
        self.kind == IpKind::Address && self.name.starts_with("fe80:")
    }

    /// The command that makes it with these attributes, or with `None` deletes it.
    pub fn call(&self, attributes: Option<&str>) -> Call {
        let verb = match attributes {
            None => "delete",
            // Another interface may have a route to the same place, which must stay.
            Some(_) if self.kind == IpKind::Route && self.interface().is_some() => "append",
            Some(_) => "replace",
        };
        let words = self.name.split_whitespace().chain(attributes.unwrap_or_default().split_whitespace());
        ROUTING.call(
            CHANGE_IP,
            [if self.is_ipv6 { "-6" } else { "-4" }, self.noun(), verb].into_iter().chain(words),
        )
    }
}

/// One line of the listing.
#[derive(Debug)]
pub struct IpEntry {
    pub object: IpObject,
    /// The further arguments of `ip` that make it again.
    pub attributes: String,
    pub line: String,
    /// False if the kernel or a daemon keeps it, and so decides when it is there.
    pub is_static: bool,
}

impl IpEntry {
    /// `ip` shows most encapsulations in other words than it takes.
    pub fn can_be_made_again(&self) -> bool {
        word_after("encap", &self.attributes).is_none_or(|kind| kind == "mpls")
    }
}

/// An address of an interface.
#[derive(Clone, Debug)]
pub struct OwnAddress {
    pub ip: IpAddr,
    pub prefix_length: u32,
    pub interface: String,
    /// It expires unless DHCP or a router's advertisement renews it.
    pub is_leased: bool,
    pub has_host_scope: bool,
}

impl OwnAddress {
    pub fn shares_subnet_with(&self, other: IpAddr) -> bool {
        let common_bits = match (self.ip, other) {
            (IpAddr::V4(own), IpAddr::V4(other)) => (own.to_bits() ^ other.to_bits()).leading_zeros(),
            (IpAddr::V6(own), IpAddr::V6(other)) => (own.to_bits() ^ other.to_bits()).leading_zeros(),
            _ => return false,
        };
        common_bits >= self.prefix_length
    }
}

/// The parsed listing.
#[derive(Default)]
pub struct Routing {
    /// In an order in which they can be made again.
    pub entries: Vec<IpEntry>,
    pub addresses: Vec<OwnAddress>,
}

impl Routing {
    /// `None` if the host has no iproute2, or the snapshot no listing.
    pub fn of(host: &HostState) -> Option<Rc<Self>> {
        host.parsed(|| Self::parse(host.snapshot).map(Rc::new)).as_ref().clone()
    }

    pub fn was_asked_for(snapshot: &Snapshot) -> bool {
        snapshot.output(LISTING).is_some()
    }

    fn parse(snapshot: &Snapshot) -> Option<Self> {
        let floating = snapshot.success(FLOATING).unwrap_or_default().lines();
        let floating = Vec::from_iter(floating.filter_map(|word| word.parse::<IpAddr>().ok()));
        let (mut routing, mut part) = (Self::default(), vec![]);
        for line in snapshot.success(LISTING)?.lines() {
            if let Some(heading) = line.strip_prefix("# ") {
                part = Vec::from_iter(heading.split(' '));
            }
            let entry = match part[..] {
                ["failed"] => return None,
                _ if line.starts_with('#') => None,
                ["route", family, origin] => routing.route(line, family == "-6", origin),
                _ => routing.address(line).or_else(|| neighbour_entry(line)),
            };
            routing.entries.extend(entry.map(|mut entry| {
                let subject = entry.object.name.split([' ', '/']).next().and_then(|word| word.parse().ok());
                entry.is_static &= !subject.is_some_and(|subject| floating.contains(&subject));
                entry
            }));
        }
        // The kernel lists an interface's newest IPv6 address first, and prefers it as a source.
        let is_address = |entry: &IpEntry| entry.object.kind == IpKind::Address;
        let addresses = routing.entries.partition_point(is_address);
        routing.entries[..addresses].sort_by_key(|entry| entry.object.is_ipv6);
        let ipv4 = routing.entries[..addresses].partition_point(|entry| !entry.object.is_ipv6);
        routing.entries[ipv4..addresses].reverse();
        // A gateway must be reachable before a route can go through it.
        routing.entries[addresses..].sort_by_key(|entry| entry.attributes.contains("via "));
        Some(routing)
    }

    /// `eth0 inet 192.0.2.1/24 brd 192.0.2.255 scope global eth0:1\ valid_lft forever preferred_lft forever`
    fn address(&mut self, line: &str) -> Option<IpEntry> {
        let words = Vec::from_iter(line.split("\\ ").next()?.split_whitespace());
        let [interface, family @ ("inet" | "inet6"), address, ref rest @ ..] = words[..] else { return None };
        let (is_ipv6, peer) = (family == "inet6", word_after("peer", line));
        let has = |flag| rest.contains(&flag);
        let own = OwnAddress {
            ip: address.split('/').next()?.parse().ok()?,
            prefix_length: peer.unwrap_or(address).split_once('/')?.1.parse().ok()?,
            interface: interface.into(),
            is_leased: word_after("valid_lft", line) != Some("forever"),
            has_host_scope: word_after("scope", line) == Some("host"),
        };

        let keys = ["brd", "metric"].into_iter().chain((!is_ipv6).then_some("scope"));
        let mut attributes =
            Vec::from_iter(keys.filter_map(|key| Some([key, word_after(key, line)?])).flatten());
        attributes.extend(
            ["nodad", "noprefixroute", "home", "mngtmpaddr", "autojoin"].into_iter().filter(|it| has(it)),
        );
        attributes.extend(has("deprecated").then_some(["preferred_lft", "0"]).into_iter().flatten());
        let label = rest.last().filter(|label| !is_ipv6 && **label != interface);
        attributes.extend(label.into_iter().flat_map(|label| ["label", label]));

        let peer = peer.map(|peer| format!(" peer {peer}")).unwrap_or_default();
        let object =
            IpObject { kind: IpKind::Address, is_ipv6, name: format!("{address}{peer} dev {interface}") };
        // NetworkManager marks its link-local address with noprefixroute, and keepalived deprecates a floating one.
        let is_marked = has("proto")
            || (object.is_link_local_address() && has("noprefixroute"))
            || (has("deprecated") && has("nodad") && address.ends_with("/128") && interface != "lo");
        let is_static = !own.is_leased && !is_marked;
        self.addresses.push(own);
        Some(IpEntry { object, attributes: attributes.join(" "), line: line.into(), is_static })
    }

    /// `2001:db8:1::/48 via 2001:db8::fe dev eth0 table 7 metric 1024 pref medium`. Next hops follow a backslash.
    fn route(&self, line: &str, is_ipv6: bool, origin: &str) -> Option<IpEntry> {
        const TYPES: &str = "local anycast broadcast multicast blackhole unreachable prohibit throw";
        let (own, next_hops) = line.split_once("\\\t").unwrap_or((line, ""));
        let mut words = own.split_whitespace();
        let mut name = vec![words.next()?];
        if TYPES.split(' ').any(|kind| name == [kind]) {
            name.push(words.next()?);
        }
        let mut attributes = vec!["proto", origin];
        while let Some(word) = words.next() {
            let is_key = ["from", "tos", "dev", "table", "metric"].contains(&word);
            if is_key { name.extend([word, words.next()?]) } else { attributes.push(word) }
        }
        attributes.extend(next_hops.split_whitespace().filter(|word| *word != "\\"));
        // `ip` locks this metric by itself, and does not take the word that it shows for that.
        attributes.dedup_by(|next, earlier| (*earlier, *next) == ("rto_min", "lock"));
        let object = IpObject { kind: IpKind::Route, is_ipv6, name: name.join(" ") };

        // dhclient does not mark its routes. Only daemons use nexthop objects.
        let mut sources =
            self.addresses.iter().filter(|it| it.ip.is_ipv4() && Some(&*it.interface) == object.interface());
        let is_from_dhcp =
            !is_ipv6 && name[0] == "default" && sources.next().is_some_and(|first| first.is_leased);
        let is_static = !is_from_dhcp && !attributes.iter().any(|word| ["expires", "nhid"].contains(word));
        Some(IpEntry { object, attributes: attributes.join(" "), line: line.into(), is_static })
    }
}

/// `192.0.2.9 dev eth0 lladdr 02:00:00:00:00:09 PERMANENT`, or `2001:db8::9 dev eth0 proxy`
fn neighbour_entry(line: &str) -> Option<IpEntry> {
    let (ip, interface) = (line.split(' ').next()?.parse::<IpAddr>().ok()?, word_after("dev", line)?);
    let has = |flag| line.split(' ').any(|word| word == flag);
    let (name, attributes) = if has("proxy") {
        (format!("proxy {ip} dev {interface}"), String::new())
    } else {
        // The kernel makes entries that need no ARP for groups, and on links that have no addresses.
        let is_of_one_peer = |mac: &&str| {
            let is_group = mac
                .get(..2)
                .and_then(|first| u8::from_str_radix(first, 16).ok())
                .is_none_or(|it| it & 1 != 0);
            mac.len() == 17 && !is_group && interface != "lo"
        };
        let link_address = word_after("lladdr", line).filter(|mac| !has("NOARP") || is_of_one_peer(mac))?;
        let (state, router) =
            (if has("NOARP") { "noarp" } else { "permanent" }, if has("router") { " router" } else { "" });
        (format!("{ip} dev {interface}"), format!("lladdr {link_address} nud {state}{router}"))
    };
    let object = IpObject { kind: IpKind::Neighbour, is_ipv6: ip.is_ipv6(), name };
    Some(IpEntry { object, attributes, line: line.into(), is_static: !has("proto") && !has("extern_learn") })
}

/// An IPv6 route that a router's advertisement or a daemon made.
pub struct LearntRoute<'s> {
    pub destination: &'s str,
    pub interface: &'s str,
    pub is_advertised: bool,
}

pub fn learnt_routes(snapshot: &Snapshot) -> impl Iterator<Item = LearntRoute<'_>> {
    snapshot.output(LEARNT).into_iter().flat_map(|output| output.text.lines()).filter_map(|line| {
        let is_advertised = word_after("proto", line)? == "ra";
        Some(LearntRoute {
            destination: line.split(' ').next()?,
            interface: word_after("dev", line)?,
            is_advertised,
        })
    })
}

pub fn word_after<'l>(key: &str, line: &'l str) -> Option<&'l str> {
    line.split_whitespace().skip_while(|word| *word != key).nth(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTED: &str = "# addresses and neighbours
eth0    inet 192.0.2.7/24 brd 192.0.2.255 scope global dynamic eth0\\       valid_lft finite preferred_lft finite
eth1    inet 198.51.100.1 peer 198.51.100.2/32 scope global eth1:a\\       valid_lft forever preferred_lft forever
eth1    inet 198.51.100.9/32 scope global eth1\\       valid_lft forever preferred_lft forever
eth0    inet6 2001:db8::2/64 metric 7 scope global nodad deprecated \\       valid_lft forever preferred_lft 0sec
eth0    inet6 2001:db8::1/64 scope global \\       valid_lft forever preferred_lft forever
eth0    inet6 2001:db8::99/128 scope global nodad deprecated \\       valid_lft forever preferred_lft 0sec
eth0    inet6 fe80::1/64 scope link noprefixroute \\       valid_lft forever preferred_lft forever
2001:db8::9 dev eth0 lladdr 02:00:00:00:00:09 router PERMANENT
192.0.2.9 dev eth0 lladdr 02:00:00:00:00:09 PERMANENT proto zebra
ff02::16 dev eth0 lladdr 33:33:00:00:00:16 NOARP
2001:db8::8 dev eth0 proxy
# route -4 boot
default via 192.0.2.254 dev eth0
blackhole 203.0.113.0/24 table 7
# route -6 static
2001:db8:1::/48 metric 5 pref medium\\\tnexthop via fe80::a dev eth0 weight 1 \\\tnexthop via fe80::b dev eth1 weight 2
2001:db8:3::/48 dev a\\b metric 1024 rto_min lock 50ms pref medium
2001:db8:2::/48 dev eth0 metric 1024 expires finite pref medium";

    #[test]
    fn only_static_entries_are_made_again_and_gateways_come_last() {
        let snapshot =
            Snapshot::default().with_output(LISTING, 0, LISTED).with_output(FLOATING, 0, "198.51.100.9");
        let entries = Routing::parse(&snapshot).unwrap().entries.into_iter().filter(|entry| entry.is_static);
        let calls = entries.map(|entry| entry.object.call(Some(&entry.attributes)).to_string());
        assert_eq!(
            Vec::from_iter(calls.map(|call| call.replace("kt_change_ip ", ""))),
            [
                "-4 address replace 198.51.100.1 peer 198.51.100.2/32 dev eth1 scope global label eth1:a",
                "-6 address replace 2001:db8::1/64 dev eth0",
                "-6 address replace 2001:db8::2/64 dev eth0 metric 7 nodad preferred_lft 0",
                "-6 neighbour replace 2001:db8::9 dev eth0 lladdr 02:00:00:00:00:09 nud permanent router",
                "-6 neighbour replace proxy 2001:db8::8 dev eth0",
                "-4 route replace blackhole 203.0.113.0/24 table 7 proto boot",
                "-6 route append 2001:db8:3::/48 dev 'a\\b' metric 1024 proto static rto_min 50ms pref medium",
                "-6 route replace 2001:db8:1::/48 metric 5 proto static pref medium \
                 nexthop via fe80::a dev eth0 weight 1 nexthop via fe80::b dev eth1 weight 2",
            ]
        );
    }

    #[test]
    fn a_listing_that_failed_in_part_is_not_taken_for_an_empty_one() {
        let snapshot = Snapshot::default().with_output(LISTING, 0, &format!("{LISTED}\n# failed"));
        assert!(Routing::parse(&snapshot).is_none());
    }
}
