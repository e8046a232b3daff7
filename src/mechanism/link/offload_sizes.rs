//! Checks the largest packets that GSO and GRO may build. net/core/rtnetlink.c, validate_linkmsg

use super::attribute::LinkAttribute;
use super::details;
use crate::base::refusal::ReasonCode;
use crate::mechanism::{HostState, Resolved};
use crate::script::probe::Reading;

/// The most before BIG TCP. A size up to this also becomes the IPv4 size. net/core/dev.h, netif_set_gso_max_size
const LEGACY_MAX_SIZE: u32 = 65_536;
/// include/linux/netdevice.h
const GRO_MAX_SIZE: u32 = 8 * 65_535;
/// TCP subtracts its headers from the GSO size, and older kernels let that wrap. net/core/sock.c, sk_dst_gso_max_size
const LEAST_GSO_SIZE: u32 = 1024;

pub fn check(nic: &str, attribute: LinkAttribute, target: u32, resolved: &mut Resolved, host: &HostState) {
    let is_gso = matches!(attribute, LinkAttribute::GsoMaxSize | LinkAttribute::GsoIpv4MaxSize);
    // Linux 5.19 brought BIG TCP and `tso_max_size` together.
    let (most, whose) = match details::number(nic, "tso_max_size", host).value() {
        Some(most) if is_gso => (most, "the device's tso_max_size"),
        Some(_) => (GRO_MAX_SIZE, "the kernel's maximum"),
        None => (LEGACY_MAX_SIZE, "the host shows no tso_max_size, so the maximum"),
    };
    if target > most {
        resolved.refuse(ReasonCode::OutOfRange.because(format!("{whose} is {most}")));
    }
    if is_gso && target < LEAST_GSO_SIZE {
        let why = format!("a size below {LEAST_GSO_SIZE} leaves TCP no room beside its headers");
        resolved.refuse(ReasonCode::Unsafe.because(why));
    }
    let Some(ipv4) = attribute.for_ipv4().map(LinkAttribute::key) else { return };
    resolved.notes.extend(match details::number(nic, ipv4, host) {
        Reading::Value(now) if target <= LEGACY_MAX_SIZE => (now != target)
            .then(|| format!("It also sets {ipv4}, unless a playbook does. An undo restores that.")),
        Reading::Value(_) => Some(format!("Above {LEGACY_MAX_SIZE} it is for IPv6 only; IPv4 has {ipv4}.")),
        _ => has_ipv4_sizes(host).then(|| {
            format!("It or its undo may overwrite {ipv4}, which this host's ip can neither read nor restore.")
        }),
    });
}

/// Linux 6.3 brought them.
fn has_ipv4_sizes(host: &HostState) -> bool {
    let release = host.snapshot.value(super::probe::RELEASE).unwrap_or_default();
    let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(|number| number.parse::<u32>().ok());
    (numbers.next().flatten(), numbers.next().flatten()) >= (Some(6), Some(3))
}
