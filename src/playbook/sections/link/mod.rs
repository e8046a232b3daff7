//! `link`: an interface's packet sizes, transmit queues and virtual functions.

mod qdisc;

use std::net::IpAddr;

use super::selectors::NicMatch;
use super::shape::{Count, List, Text, mapping, require, section};
use super::{Lowering, Section};
use crate::base::diagnostic::Diagnostic;
use crate::mechanism::Setting;
use crate::mechanism::link::{LinkAttribute, LinkRule};
use crate::mechanism::qdisc::QdiscRule;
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
        /// The queueing discipline of each transmit queue: a name like `fq`, or a mapping of `kind` and its parameters.
        qdisc: qdisc::QdiscKeys,
        /// The largest packet that the stack hands over to be segmented, in bytes. Above 65536 it is for IPv6 only.
        gso_max_size: Count,
        /// The largest packet that received ones are merged into, in bytes. Above 65536 it is for IPv6 only.
        gro_max_size: Count,
        /// `gso_max_size` for IPv4. It needs Linux 6.3 and iproute2 6.3.
        gso_ipv4_max_size: Count,
        /// `gro_max_size` for IPv4. It needs Linux 6.3 and iproute2 6.3.
        gro_ipv4_max_size: Count,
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
                if let Some(written) = keys.qdisc
                    && let Some(qdisc) = lowering.check(written.checked())
                {
                    let rule = QdiscRule { selector: selector.clone(), qdisc: qdisc.to_string() };
                    lowering.require("qdisc", written.origin(), Setting::Qdisc(rule));
                }
                for (attribute, count, peer) in [
                    (LinkAttribute::Mtu, keys.mtu, peer),
                    (LinkAttribute::Txqueuelen, keys.txqueuelen, None),
                    (LinkAttribute::GsoMaxSize, keys.gso_max_size, None),
                    (LinkAttribute::GroMaxSize, keys.gro_max_size, None),
                    (LinkAttribute::GsoIpv4MaxSize, keys.gso_ipv4_max_size, None),
                    (LinkAttribute::GroIpv4MaxSize, keys.gro_ipv4_max_size, None),
                ] {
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
