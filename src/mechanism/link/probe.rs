//! What is read from a host for its links.

use super::LINK_PROBE;
use super::attribute::LinkAttribute;
use super::details;
use crate::mechanism::shared::boot_setters::{suspects, sysfs, tuned, udev};
use crate::mechanism::shared::network_config::{hooks, manager_queries};
use crate::mechanism::shared::nic::{NicSelector, flags_query, link_file};
use crate::script::probe::Query;

/// The keys of the probe's outputs.
pub const MTU_RANGES: &str = "MTU ranges";
pub const PING: &str = "ping from iputils";

pub const RELEASE: &str = "/proc/sys/kernel/osrelease";
pub const IPV6_ADDRESSES: &str = "/proc/net/if_inet6";
pub const UPPER_DEVICES: &str = "/sys/class/net/*/upper_*";

/// All that an attribute takes, on every NIC: a change to one NIC's MTU also concerns those above and below it.
pub fn queries(selector: &NicSelector, attribute: LinkAttribute) -> Vec<Query> {
    let mut queries = [selector.queries_with_drivers(), link_file::queries(), sysfs::queries()].concat();
    queries.extend([
        if attribute.is_in_sysfs() { Query::Read(attribute.path("*")) } else { details::query() },
        tuned::query(),
        hooks::query(),
        udev::query(),
        suspects::query(),
    ]);
    queries.extend(manager_queries());
    queries.extend(
        ["kt_probe_mtu_ranges", "kt_probe_link_managers"].map(|it| Query::Call(LINK_PROBE.call_bare(it))),
    );
    queries.extend(attribute.for_ipv4().map(|_| Query::read(RELEASE)));
    if attribute == LinkAttribute::Mtu {
        queries.extend([Query::read(IPV6_ADDRESSES), flags_query(), Query::list(UPPER_DEVICES)]);
    }
    queries
}

/// The IPv6 sysctls, which only an MTU below 1280 needs.
pub fn ipv6_query() -> Query {
    Query::read(ipv6_sysctls("*"))
}

pub fn ipv6_sysctls(nic: &str) -> String {
    format!("/proc/sys/net/ipv6/conf/{nic}/*")
}

pub fn ping_query() -> Query {
    Query::Call(LINK_PROBE.call_bare("kt_probe_ping"))
}

pub fn snapshot_queries() -> Vec<Query> {
    let all =
        LinkAttribute::ALL.into_iter().flat_map(|attribute| queries(&NicSelector::default(), attribute));
    all.chain([ping_query(), ipv6_query()]).collect()
}
