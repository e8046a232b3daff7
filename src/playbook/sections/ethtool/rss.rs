//! The `rss` of an `ethtool` rule.

use crate::base::diagnostic::{Diagnostic, Origin};
use crate::base::yaml::Node;
use crate::mechanism::Setting;
use crate::mechanism::rss::{FlowKind, RssKey, RssRule, canonical_fields};
use crate::mechanism::shared::nic::NicSelector;
use crate::playbook::sections::Lowering;
use crate::playbook::sections::shape::{COUNT, Placed, Shape, Text, mapping, schema, spelled};

mapping! {
    pub struct Rss {
        /// How many receive queues share the flows evenly, from the first on. `all` is the driver's default.
        queues: Placed<Queues>,
        /// The header fields that choose a flow's queue: `s` and `d` for the addresses, `f` and `n` for the ports,
        /// `m` for the destination MAC, `v` for the VLAN tag and `t` for the protocol.
        hash: HashFields,
    }
}

mapping! {
    pub struct HashFields {
        /// The fields for TCP over IPv4, like `sdfn`.
        tcp4: Text,
        /// The fields for UDP over IPv4.
        udp4: Text,
        /// The fields for TCP over IPv6.
        tcp6: Text,
        /// The fields for UDP over IPv6.
        udp6: Text,
    }
}

/// A number of queues, or `all`.
pub struct Queues(String);

schema!(Queues, |_| spelled(&format!("{COUNT}|all"), "a whole number or `all`"));

impl Shape for Queues {
    fn read(node: &Node) -> Option<Self> {
        node.text().filter(|text| *text == "all" || text.parse::<u32>().is_ok()).map(|text| Self(text.into()))
    }
}

impl Rss {
    pub(super) fn lower(self, selector: &NicSelector, lowering: &mut Lowering) {
        let require = |lowering: &mut Lowering, key: RssKey, value: String, origin: &Origin| {
            let rule = RssRule { selector: selector.clone(), key, value };
            lowering.require(key.playbook_keys().join("."), origin, Setting::Rss(rule));
        };
        match self.queues {
            Some(Placed(Queues(count), origin)) if count == "0" => {
                lowering.diagnostics.push(Diagnostic::error("flows need at least one queue").at(&origin));
            }
            Some(Placed(Queues(count), origin)) => require(lowering, RssKey::Queues, count, &origin),
            None => {}
        }
        let Some(HashFields { tcp4, udp4, tcp6, udp6 }) = self.hash else { return };
        for (flow, written) in FlowKind::ALL.into_iter().zip([tcp4, udp4, tcp6, udp6]) {
            let Some(written) = written else { continue };
            let fields = canonical_fields(&written.text).ok_or_else(|| {
                written
                    .error(format!("`{}` is not a set of hash fields", written.text))
                    .help("write letters out of `mvtsdfn`: `sd` for the addresses, or `sdfn` with the ports")
            });
            if let Some(fields) = lowering.check(fields) {
                require(lowering, RssKey::Hash(flow), fields, &written.origin);
            }
        }
    }
}
