//! MTUs that would not last, given the others that are wanted or there.

use std::collections::BTreeMap;

use super::attribute::LinkAttribute;
use super::checks::number;
use super::stack;
use crate::base::refusal::ReasonCode;
use crate::mechanism::shared::knob::Resolutions;
use crate::mechanism::shared::nic::Driver;
use crate::mechanism::{HostState, Knob, Resolved};

/// The wanted MTU of each interface that has one.
type Mtus = BTreeMap<String, u32>;

pub fn refuse(resolutions: &mut Resolutions, host: &HostState) {
    let targets: Mtus = resolutions.all().filter_map(link_mtu).collect();
    if targets.is_empty() {
        return;
    }
    let mut refusals = mismatched_stacks(&targets, host);
    for (nic, ipv6) in resolutions.all().filter_map(ipv6_mtu) {
        if let Some(link) = targets.get(&nic).filter(|link| **link != ipv6) {
            let why = format!(
                "the MTU of {nic} is set to {link} after sysctl.d is read, which undoes its IPv6 MTU of {ipv6}"
            );
            refusals.insert(nic, why);
        }
    }
    for resolved in &mut resolutions.wanted {
        let why = link_mtu(resolved).or_else(|| ipv6_mtu(resolved)).and_then(|(nic, _)| refusals.get(&nic));
        resolved.refuse(why.map(|why| ReasonCode::Conflict.because(why)));
    }
}

fn link_mtu(resolved: &Resolved) -> Option<(String, u32)> {
    match &resolved.knob {
        Knob::Link(knob) if knob.attribute == LinkAttribute::Mtu => {
            Some((knob.name.clone(), number(&resolved.target)?))
        }
        _ => None,
    }
}

/// The sysctl that each change of a link's MTU overwrites. net/ipv6/addrconf.c, addrconf_notify
fn ipv6_mtu(resolved: &Resolved) -> Option<(String, u32)> {
    let Knob::File(file) = &resolved.knob else { return None };
    let nic = file.0.strip_prefix("/proc/sys/net/ipv6/conf/")?.strip_suffix("/mtu")?;
    Some((nic.into(), number(&resolved.target)?))
}

/// Why an interface cannot keep its MTU, given those directly above and below it.
fn mismatched_stacks(targets: &Mtus, host: &HostState) -> BTreeMap<String, String> {
    let final_mtu = |nic: &str| {
        targets.get(nic).copied().or_else(|| number(host.snapshot.value(&LinkAttribute::Mtu.path(nic))?))
    };
    let mut refusals = BTreeMap::new();
    for lower in host.nics() {
        for upper in
            stack::direct_uppers(&lower.name, host.snapshot).into_iter().filter_map(|name| host.nic(name))
        {
            let (Some(below), Some(above)) = (final_mtu(&lower.name), final_mtu(&upper.name)) else {
                continue;
            };
            let (driver, is_master) =
                (Driver::of(upper, host.snapshot), lower.master.as_ref() == Some(&upper.name));
            let (lower, upper) = (&lower.name, &upper.name);
            // drivers/net/bonding/bond_main.c, bond_enslave and bond_change_mtu
            if is_master && driver.has_name("bond") {
                if targets.contains_key(lower) && below != above {
                    let why = format!(
                        "{upper} gives its members its own MTU, {above}, and {lower} is to have {below}"
                    );
                    refusals.extend(
                        [lower, upper].map(|nic| (nic.clone(), format!("{why}; give both the same"))),
                    );
                }
            // A DSA port raises the MTU of its switch's uplink by itself.
            } else if !is_master && !driver.has_name("dsa") && targets.contains_key(upper) && above > below {
                let why =
                    format!("{upper} cannot have an MTU of {above} on top of {lower}, which has {below}");
                refusals.extend([lower, upper].map(|nic| (nic.clone(), why.clone())));
            }
        }
    }
    refusals
}
