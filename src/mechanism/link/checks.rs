//! Tells before a change whether an interface can take it, and what else it would affect.

use super::attribute::LinkAttribute;
use super::probe::{IPV6_ADDRESSES, MTU_RANGES, PING, UPPER_DEVICES, ipv6_sysctls};
use super::{offload_sizes, stack};
use crate::base::kernel_value::integer;
use crate::base::refusal::ReasonCode;
use crate::mechanism::kernel_file::sysctl_key;
use crate::mechanism::shared::nic::is_down;
use crate::mechanism::{HostState, Resolved};
use crate::script::probe::{Query, Snapshot};

/// Below these the kernel takes an interface's addresses, routes and sysctls away, and a larger MTU does not bring
/// them back. net/ipv4/devinet.c, inetdev_event; net/ipv6/addrconf.c, addrconf_notify
const IPV4_LEAST_MTU: u32 = 68;
pub const IPV6_LEAST_MTU: u32 = 1280;

const NOT_INSTALLED: i32 = 127;

pub fn number(text: &str) -> Option<u32> {
    integer(text)?.try_into().ok()
}

/// Adds the refusal and the notes for a change to `resolved`.
pub fn run(nic: &str, attribute: LinkAttribute, resolved: &mut Resolved, host: &HostState) {
    let Some(target) = number(&resolved.target) else {
        return resolved.refuse(ReasonCode::InvalidValue.because("it takes a whole number"));
    };
    resolved.target = target.to_string();
    let Some(now) = resolved.live_text().and_then(number) else {
        let lacks = if attribute.is_in_sysfs() { "it has no" } else { "its kernel or its ip is too old for" };
        return resolved.refuse(ReasonCode::Unsupported.because(format!("{lacks} {}", attribute.file())));
    };
    if resolved.live_is_right {
        return;
    }
    if !attribute.is_in_sysfs() {
        return offload_sizes::check(nic, attribute, target, resolved, host);
    }
    let snapshot = host.snapshot;
    if lacks_ip(snapshot) && snapshot.refused.contains(&attribute.path(nic)) && host.was_read_as_root() {
        resolved
            .refuse(ReasonCode::NotWritable.because("/sys is mounted read-only, and ip is not installed"));
    }
    if attribute == LinkAttribute::Mtu {
        check_range(nic, target, resolved, snapshot);
        check_addresses(nic, [now, target], resolved, snapshot);
        check_uppers(nic, target, resolved, snapshot);
        check_peer(nic, target > now, resolved, snapshot);
    }
}

fn lacks_ip(snapshot: &Snapshot) -> bool {
    snapshot.output(MTU_RANGES).is_some_and(|output| output.status == NOT_INSTALLED)
}

fn check_range(nic: &str, target: u32, resolved: &mut Resolved, snapshot: &Snapshot) {
    let range_of = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        [name, least, most] if name == nic => Some((number(least)?, number(most)?)),
        _ => None,
    };
    let Some(output) = snapshot.output(MTU_RANGES) else {
        return resolved
            .notes
            .push("The device's range of MTUs was not checked: it is not in the snapshot.".into());
    };
    match output.text.lines().find_map(range_of) {
        // A maximum of 0 is no limit.
        Some((least, most)) if target < least || (most != 0 && target > most) => {
            let range = if most == 0 { format!("at least {least}") } else { format!("{least} to {most}") };
            resolved.refuse(ReasonCode::OutOfRange.because(format!("the device takes {range}")));
        }
        Some(_) => {}
        None => resolved
            .notes
            .push("The device's range of MTUs was not checked: `ip -d link` does not give it.".into()),
    }
}

fn check_addresses(nic: &str, [now, target]: [u32; 2], resolved: &mut Resolved, snapshot: &Snapshot) {
    if target < IPV4_LEAST_MTU {
        let why =
            format!("the kernel removes an interface's IPv4 addresses below an MTU of {IPV4_LEAST_MTU}");
        resolved.refuse(ReasonCode::Unsafe.because(why));
    }
    if target >= IPV6_LEAST_MTU || now < IPV6_LEAST_MTU {
        return;
    }
    // Each line of either file ends with an interface's name. An older snapshot has only the routes.
    let table =
        snapshot.file(IPV6_ADDRESSES).known().or_else(|_| snapshot.file("/proc/net/ipv6_route").known());
    let Ok(table) = table else {
        return resolved
            .notes
            .push("Whether IPv6 is in use was not checked: that is not in the snapshot.".into());
    };
    let uppers = stack::uppers(nic, snapshot);
    let mut users = table.unwrap_or_default().lines().filter_map(|line| line.split_whitespace().next_back());
    if let Some(user) = users.find(|user| *user == nic || uppers.contains(user)) {
        let why = format!(
            "IPv6 is in use on {user}, and below {IPV6_LEAST_MTU} the kernel removes its addresses and routes"
        );
        resolved.refuse(ReasonCode::Unsafe.because(why).caused_by("IPv6 is in use"));
    }
    if let Some(path) = [nic].into_iter().chain(uppers).find_map(|name| own_ipv6_sysctl(name, snapshot)) {
        let key = sysctl_key(path.trim_start_matches("/proc/sys/"));
        let why = format!(
            "the kernel forgets an interface's IPv6 sysctls below {IPV6_LEAST_MTU}, and {key} is not the default"
        );
        resolved.refuse(ReasonCode::Unsafe.because(why).caused_by("IPv6 sysctls"));
    }
}

/// An IPv6 sysctl of the interface that it would not get back from the defaults. The kernel works out `mtu` anew, and
/// the -1 of an interface that has no use for a sysctl.
fn own_ipv6_sysctl<'s>(nic: &str, snapshot: &'s Snapshot) -> Option<&'s str> {
    let is_own = |path: &&str| {
        let name = path.rsplit('/').next().unwrap_or_default();
        let default = snapshot.value(&ipv6_sysctls("default").replace('*', name));
        name != "mtu" && snapshot.value(path).is_some_and(|value| value != "-1" && Some(value) != default)
    };
    snapshot.seen(&ipv6_sysctls(nic)).into_iter().find(is_own)
}

fn check_uppers(nic: &str, target: u32, resolved: &mut Resolved, snapshot: &Snapshot) {
    if !snapshot.answers(&Query::list(UPPER_DEVICES)) {
        return resolved
            .notes
            .push("The interfaces above it were not checked: they are not in the snapshot.".into());
    }
    let is_above =
        |upper: &&str| snapshot.value(&LinkAttribute::Mtu.path(upper)).and_then(number) > Some(target);
    let is_lowering = resolved.live_text().and_then(number) > Some(target);
    let lowered: Vec<_> = stack::uppers(nic, snapshot).into_iter().filter(is_above).collect();
    if is_lowering && !lowered.is_empty() {
        resolved
            .notes
            .push(format!("It may also lower the MTU of {}. An undo restores that.", lowered.join(", ")));
    }
}

/// TCP agrees on a segment size that both ends can take, so a new SSH connection works over a path that drops every
/// full-size packet.
fn check_peer(nic: &str, is_raising: bool, resolved: &mut Resolved, snapshot: &Snapshot) {
    let Some(peer) = resolved.peer.clone() else {
        let note =
            "The path is unverified: SSH does not prove a larger MTU. Under `link`, `peer: ADDRESS` would.";
        return resolved.notes.extend(is_raising.then(|| note.into()));
    };
    let why = match snapshot.output(PING) {
        _ if is_down(nic, snapshot) => format!("the interface is down, so the peer {peer} could not answer"),
        Some(output) if output.status != 0 || lacks_ip(snapshot) => {
            "it takes ip, and ping from iputils, to prove the path to the peer".into()
        }
        output => {
            let note = format!("{peer} must answer a full-size, unfragmented ping, or the run is undone.");
            let unchecked =
                "Whether the host has ping from iputils was not checked: that is not in the snapshot.";
            return resolved
                .notes
                .extend([note].into_iter().chain(output.is_none().then(|| unchecked.into())));
        }
    };
    resolved.refuse(ReasonCode::Unsupported.because(why));
}
