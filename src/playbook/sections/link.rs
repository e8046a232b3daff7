//! `link`: an interface's MTU and transmit queue.

use std::net::IpAddr;

use super::selectors::NicMatch;
use super::shape::{Count, List, Text, mapping, require, section};
use super::{Lowering, Section};
use crate::base::diagnostic::Diagnostic;
use crate::mechanism::Setting;
use crate::mechanism::link::{LinkAttribute, LinkRule};
use crate::mechanism::sriov::VfsRule;

section! {
    /// Interface settings: a list of rules, each for the NICs that it matches.
    pub struct LinkSection(List<LinkRuleKeys>);
}

mapping! {
    #[schemars(transform = require(&["match"]), extend("dependencies" = { "peer": ["mtu"] }))]
    struct LinkRuleKeys {
        /// Which NICs, as in `ethtool`.
        r#match: NicMatch,
        /// The largest packet, in bytes. A change resets the link.
        mtu: Count,
        /// An IP address that must answer a full-size, unfragmented ping once `mtu` has changed.
        peer: Text,
        /// Packets that the transmit queue holds.
        txqueuelen: Count,
        /// How many SR-IOV virtual functions it has. A change passes through none, and resets the link.
        vfs: Count,
    }
}

impl Section for LinkSection {
    fn lower(self, lowering: &mut Lowering) {
        for keys in self.0.0 {
            let selector = keys.r#match.map(|selector| selector.lower(lowering)).unwrap_or_default();
            let peer = keys.peer.and_then(|peer| lowering.check(checked_peer(&peer)));
            lowering.in_document_order(|lowering| {
                if let Some(Count(count, origin)) = keys.vfs {
                    let rule = VfsRule { selector: selector.clone(), count };
                    lowering.require("vfs", &origin, Setting::Vfs(rule));
                }
                for (attribute, count, peer) in
                    [(LinkAttribute::Mtu, keys.mtu, peer), (LinkAttribute::Txqueuelen, keys.txqueuelen, None)]
                {
                    if let Some(Count(value, origin)) = count {
                        let rule = LinkRule { selector: selector.clone(), attribute, value, peer };
                        lowering.require(attribute.key(), &origin, Setting::Link(rule));
                    }
                }
            });
        }
    }
}

/// Takes only another host's IP address. A name would depend on DNS, and a loopback or multicast address would be
/// answered without crossing the link.
fn checked_peer(written: &Text) -> Result<String, Diagnostic> {
    let address: IpAddr = written.line()?.parse().map_err(|_| {
        written
            .error(format!("`{}` is not an IP address", written.text))
            .help("write it like `192.0.2.1` or `2001:db8::1`")
    })?;
    match address.to_canonical() {
        address if address.is_loopback() || address.is_unspecified() || address.is_multicast() => {
            Err(written.error(format!("`{}` is not the address of another host", written.text)))
        }
        address => Ok(address.to_string()),
    }
}
