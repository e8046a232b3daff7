//! What outside a NIC's own settings turns its LRO off. Frames that LRO has merged cannot be passed on as they came.

use super::forecast::Switches;
use super::outlook::Outlook;
use super::output::ETHTOOL_PROBE;
use crate::mechanism::shared::nic::NicSelector;
use crate::mechanism::{Knob, kernel_file::FileKnob};
use crate::script::probe::Query;

const FAMILIES: [(&str, &str); 2] = [("ipv4", "IPv4"), ("ipv6", "IPv6")];

pub fn queries(selector: &NicSelector) -> Vec<Query> {
    let masters = Query::Call(ETHTOOL_PROBE.call("kt_probe_masters", selector.probe_arguments()));
    FAMILIES.iter().map(|(family, _)| Query::read(forwarding_file(family, "*"))).chain([masters]).collect()
}

pub fn obstacle(nic: &str, outlook: &Outlook) -> Option<String> {
    // dev_disable_lro, which also goes down to every device below the one that forwards
    let master_of = |name: &&str| outlook.host.nic(name)?.master.as_deref();
    for device in std::iter::successors(Some(nic), master_of).take(MOST_NESTED) {
        if let Some((_, family)) = FAMILIES.iter().find(|(family, _)| forwards(family, device, outlook)) {
            return Some(format!(
                "{device} forwards {family}, and the kernel turns LRO off where packets are forwarded; use gro"
            ));
        }
    }
    // netdev_sync_upper_features
    let master = master_of(&nic)?;
    let switches = Switches::of(master, outlook.host).after(&outlook.settings_of(master));
    let above = switches.feature("lro").filter(|it| it.value == "off" && it.requested.is_none())?;
    let advice = if above.fixed { "use gro" } else { "turn it on there too" };
    Some(format!("the kernel keeps it off while it is off on {master}; {advice}"))
}

/// MAX_NEST_DEV, the kernel's limit on stacked devices.
const MOST_NESTED: usize = 8;

fn forwarding_file(family: &str, device: &str) -> String {
    format!("/proc/sys/net/{family}/conf/{device}/forwarding")
}

/// A change to `all` sets every device, and a device's own key then overrides it.
fn forwards(family: &str, device: &str, outlook: &Outlook) -> bool {
    let target = |path: &str| outlook.targets.get(&Knob::File(FileKnob(path.into())).identity(outlook.host));
    let own = forwarding_file(family, device);
    let set = target(&own).or_else(|| target(&forwarding_file(family, "all")).filter(|all| all.is_change));
    let value = set.map(|it| it.value.as_str()).or_else(|| outlook.host.snapshot.value(&own));
    value.and_then(|value| value.parse::<i64>().ok()).is_some_and(|value| value != 0)
}
