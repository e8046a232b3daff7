//! Sysctls that each NIC has beside `all` and `default`, and how the kernel combines them. Sources are
//! include/linux/inetdevice.h and the uses of `devconf_all` in net/ipv6, in Linux 6.12.

use super::paths::sysctl_key;
use crate::base::glob::matches_any;
use Blend::{AllIfSet, Both, Either, Larger, Own, Smaller};

/// How the kernel gets a NIC's value from its own and that of `all`.
#[derive(Clone, Copy)]
pub enum Blend {
    Larger,
    Smaller,
    Either,
    Both,
    AllIfSet,
    Own,
}

/// A family, its keys, and their blend. A key that is not here is copied from `all` to each NIC when it is written,
/// as `forwarding` is.
const KEYS: &[(&str, &str, Blend)] = &[
    ("ipv4", "rp_filter arp_accept arp_announce arp_ignore arp_notify", Larger),
    ("ipv4", "accept_source_route arp_evict_nocarrier bc_forwarding bootp_relay", Both),
    (
        "ipv4",
        "accept_local accept_redirects arp_filter disable_policy disable_xfrm drop_gratuitous_arp",
        Either,
    ),
    (
        "ipv4",
        "drop_unicast_in_l2_multicast ignore_routes_with_linkdown log_martians promote_secondaries",
        Either,
    ),
    ("ipv4", "proxy_arp proxy_arp_pvlan route_localnet secure_redirects send_redirects shared_media", Either),
    ("ipv4", "src_valid_mark", Either),
    ("ipv4", "igmpv?_unsolicited_report_interval medium_id tag", Own),
    ("ipv6", "accept_dad", Larger),
    ("ipv6", "accept_source_route rpl_seg_enabled seg6_enabled", Smaller),
    ("ipv6", "enhanced_dad ndisc_notify optimistic_dad use_optimistic", Either),
    ("ipv6", "ndisc_evict_nocarrier", Both),
    ("ipv6", "force_mld_version keep_addr_on_down", AllIfSet),
    ("ipv6", "accept_ra accept_ra_* accept_redirects accept_untracked_na autoconf dad_transmits drop_*", Own),
    ("ipv6", "max_addresses max_desync_factor mtu regen_* router_* temp_*_lft use_tempaddr", Own),
];

impl Blend {
    pub fn of(self, all: i128, own: i128) -> i128 {
        match self {
            Larger => all.max(own),
            Smaller => all.min(own),
            Either => (all != 0 || own != 0).into(),
            Both => (all != 0 && own != 0).into(),
            AllIfSet if all != 0 => all,
            AllIfSet | Own => own,
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Larger => "the larger of `all` and a NIC's own value counts",
            Smaller => "the smaller of `all` and a NIC's own value counts",
            Either => "it is on if either `all` or a NIC's own value is",
            Both => "it is on only if both `all` and a NIC's own value are",
            AllIfSet => "`all` counts unless it is 0, and then a NIC's own value does",
            Own => "only a NIC's own value counts",
        }
    }
}

/// `/proc/sys/net/FAMILY/conf/SCOPE/NAME`, for a name that the kernel blends.
pub struct ScopedKey<'p> {
    family: &'p str,
    pub scope: &'p str,
    name: &'p str,
    pub blend: Blend,
}

impl<'p> ScopedKey<'p> {
    pub fn of(path: &'p str) -> Option<Self> {
        let (family, rest) = path.strip_prefix("/proc/sys/net/")?.split_once("/conf/")?;
        let (scope, name) = rest.split_once('/')?;
        let (.., blend) = KEYS.iter().find(|(own, names, _)| *own == family && matches_any(names, name))?;
        Some(Self { family, scope, name, blend: *blend })
    }

    pub fn at(&self, scope: &str) -> String {
        format!("/proc/sys/net/{}/conf/{scope}/{}", self.family, self.name)
    }

    pub fn key_at(&self, scope: &str) -> String {
        sysctl_key(self.at(scope).trim_start_matches("/proc/sys/"))
    }

    /// A NIC that forwards takes redirects only if both values say so.
    pub fn depends_on_forwarding(&self) -> bool {
        (self.family, self.name) == ("ipv4", "accept_redirects")
    }
}

pub fn forwarding(nic: &str) -> String {
    format!("/proc/sys/net/ipv4/conf/{nic}/forwarding")
}

/// The other files that the notes on this pattern read.
pub fn files_read(pattern: &str) -> Vec<String> {
    let Some(key) = ScopedKey::of(pattern) else { return vec![] };
    [key.at("*")].into_iter().chain(key.depends_on_forwarding().then(|| forwarding("*"))).collect()
}
