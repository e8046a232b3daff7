//! Changes that pass every check at the time, and cut a host off later.

use crate::script::probe::{Query, Snapshot};

const FORWARDING: &str = "/proc/sys/net/ipv6/conf/*/forwarding";
const ROUTES: &str = "/proc/net/ipv6_route";
/// RTF_GATEWAY, RTF_ADDRCONF and RTF_EXPIRES, from include/uapi/linux/ipv6_route.h and route.h.
const LEARNT_OR_ROUTED: u32 = 0x2 | 0x4_0000 | 0x40_0000;

fn accept_ra(nic: &str) -> String {
    format!("/proc/sys/net/ipv6/conf/{nic}/accept_ra")
}

pub fn queries(pattern: &str) -> Vec<Query> {
    if crate::base::glob::matches(FORWARDING, pattern) {
        vec![Query::read(ROUTES), Query::Read(accept_ra("*"))]
    } else {
        vec![]
    }
}

/// A router ignores advertisements unless accept_ra is 2. Documentation/networking/ip-sysctl.rst
pub fn hazard(path: &str, value: &str, snapshot: &Snapshot) -> Option<String> {
    let scope = path.strip_prefix("/proc/sys/net/ipv6/conf/")?.strip_suffix("/forwarding")?;
    let at_risk = |route: &str| {
        let mut fields = route.split_whitespace().rev();
        let (nic, flags) = (fields.next()?, u32::from_str_radix(fields.next()?, 16).ok()?);
        let affected = value != "0" && [nic, "all"].contains(&scope) && flags & LEARNT_OR_ROUTED != 0;
        (affected && snapshot.value(&accept_ra(nic)) == Some("1")).then(|| nic.to_owned())
    };
    let nic = snapshot.value(ROUTES)?.lines().find_map(at_risk)?;
    Some(format!(
        "With forwarding on, {nic} ignores router advertisements, and what it learnt from them will expire, which \
         can cut SSH long after the change is confirmed. Set net.ipv6.conf.{nic}.accept_ra to 2 first."
    ))
}
