//! The sysctls that networkd, NetworkManager and ifupdown write when they bring an interface up, which is after
//! sysctl.d has been applied to it.

use std::collections::BTreeMap;

use crate::base::glob;
use crate::base::kernel_value::switch;
use crate::facts::{self, Nic};
use crate::mechanism::HostState;
use crate::mechanism::shared::boot_setters::applies::Applies::{self, Perhaps, Surely};
use crate::mechanism::shared::boot_setters::config_lines::ConfigLines;
use crate::mechanism::shared::boot_setters::{BootSetters, Setter};
use crate::mechanism::shared::network_config::network_manager::{ConnectionProfile, Profiles};
use crate::mechanism::shared::network_config::networkd::{Network, Networks, bytes};
use crate::mechanism::shared::network_config::{NETWORK_CONFIG, is_unused_ifcfg, manager_queries};
use crate::mechanism::shared::nic::network_manager_is_off;
use crate::script::probe::Query;
use crate::script::shell::Library;

static OPTIONS_PROBE: Library =
    Library { source: include_str!("by_network_managers.sh"), needs: &[&NETWORK_CONFIG] };

const ACCEPT_RA: &str = "ipv6/conf/{}/accept_ra";
const AUTOCONF: &str = "ipv6/conf/{}/autoconf";
const DISABLE_IPV6: &str = "ipv6/conf/{}/disable_ipv6";
const FORWARDING: &str = "ipv4/conf/{}/forwarding";
const USE_TEMPADDR: &str = "ipv6/conf/{}/use_tempaddr";

/// A key in a .network file's `[Network]`, the file below /proc/sys/net that it sets, and the words for 0, 1 and 2
/// if it is no number. systemd's src/network/networkd-sysctl.c
const NETWORKD_KEYS: &[(&str, &str, &[&str])] = &[
    ("IPv4AcceptLocal", "ipv4/conf/{}/accept_local", NO_YES),
    ("IPv4Forwarding", FORWARDING, NO_YES),
    ("IPv4ProxyARP", "ipv4/conf/{}/proxy_arp", NO_YES),
    ("IPv4ReversePathFilter", "ipv4/conf/{}/rp_filter", &["no", "strict", "loose"]),
    ("IPv4RouteLocalnet", "ipv4/conf/{}/route_localnet", NO_YES),
    ("IPv6DuplicateAddressDetection", "ipv6/conf/{}/dad_transmits", &[]),
    ("IPv6Forwarding", "ipv6/conf/{}/forwarding", NO_YES),
    ("IPv6HopLimit", "ipv6/conf/{}/hop_limit", &[]),
    ("IPv6MTUBytes", "ipv6/conf/{}/mtu", &[]),
    ("IPv6PrivacyExtensions", USE_TEMPADDR, &["no", "prefer-public", "yes"]),
    ("IPv6ProxyNDP", "ipv6/conf/{}/proxy_ndp", NO_YES),
];
const NO_YES: &[&str] = &["no", "yes"];

/// A file below /proc/sys/net, with `{}` for the interface, and what is written to it.
type Write = (&'static str, Applies, Setter);

/// What the managers write on a host, by path.
#[derive(Default)]
struct ManagedSysctls(BTreeMap<String, Vec<(Applies, Setter)>>);

pub fn all_queries() -> Vec<Query> {
    [
        facts::nic_queries(),
        manager_queries(),
        vec![Query::Call(OPTIONS_PROBE.call_bare("kt_probe_ipv6_options"))],
    ]
    .concat()
}

/// What `add_to` reads for the files of a pattern.
pub fn queries(pattern: &str) -> Vec<Query> {
    let name = pattern.rsplit('/').next().unwrap_or(pattern);
    let others = [ACCEPT_RA, AUTOCONF, DISABLE_IPV6, "/promote_secondaries", "/ip_forward"];
    let mut files = NETWORKD_KEYS.iter().map(|(_, file, _)| *file).chain(others);
    let is_managed = pattern.starts_with("/proc/sys/net/")
        && files.any(|file| file.rsplit('/').next().is_some_and(|own| glob::matches(name, own)));
    if is_managed { all_queries() } else { vec![] }
}

pub fn add_to(setters: &mut BootSetters, path: &str, host: &HostState) {
    let Some(file) = path.strip_prefix("/proc/sys/net/") else { return };
    for (applies, setter) in host.parsed(|| ManagedSysctls::read(host)).0.get(file).into_iter().flatten() {
        setters.add_contender(*applies, setter.clone());
    }
}

impl ManagedSysctls {
    fn read(host: &HostState) -> Self {
        let (mut all, networks, profiles) = (Self::default(), Networks::of(host), Profiles::of(host));
        let scripts = ConfigLines::parse(host.snapshot.output("IPv6 in scripts").map_or("", |it| &it.text));
        for nic in host.nics().iter().filter(|nic| nic.name != "lo") {
            for (applies, network) in networks.of_nic(nic, host.snapshot) {
                all.add(nic, applies, by_networkd(network));
            }
            for (applies, profile) in profiles.of_nic(nic) {
                all.add(nic, applies, by_profile(profile));
            }
            for (path, text) in scripts.files.iter().filter(|(path, text)| !is_unused_ifcfg(path, text)) {
                if !path.contains("/network-scripts/ifcfg-") {
                    all.add(nic, Surely, by_ifupdown(path, text, nic));
                } else if !network_manager_is_off(host) {
                    all.add(nic, Surely, by_ifcfg(path, text, nic));
                }
            }
        }
        all
    }

    fn add(&mut self, nic: &Nic, applies: Applies, writes: Vec<Write>) {
        for (file, own, setter) in writes {
            // Disabling IPv6 for `all` only writes to each interface, and the manager undoes that for this one.
            if file == DISABLE_IPV6 && setter.value == "0" {
                let for_nic = Setter::new("0", &format!("{} (for {})", setter.by, nic.name));
                self.0.entry(file.replace("{}", "all")).or_default().push((own.max(applies), for_nic));
            }
            self.0.entry(file.replace("{}", &nic.name)).or_default().push((own.max(applies), setter));
        }
    }
}

/// systemd's src/network/networkd-sysctl.c. networkd handles router advertisements itself.
fn by_networkd(network: &Network) -> Vec<Write> {
    let get = |key| network.get("Network", key);
    let word = |setter: &'_ Setter| {
        switch(&setter.value).map_or(setter.value.clone(), |on| NO_YES[usize::from(on)].into())
    };
    let always = |file, applies, value| (file, applies, Setter::new(value, &network.path));
    let mut writes =
        vec![always(ACCEPT_RA, Surely, "0"), always("ipv4/conf/{}/promote_secondaries", Surely, "1")];
    let has_link_local = match get("LinkLocalAddressing").map(word) {
        Some(families) => ["yes", "ipv6"].contains(&families.as_str()),
        None => get("Bond").or(get("Bridge")).is_none(),
    };
    writes.extend(has_link_local.then(|| always(DISABLE_IPV6, Surely, "0")));
    // The default is in networkd.conf, and is `no` unless someone has changed it.
    writes.extend(get("IPv6PrivacyExtensions").is_none().then(|| always(USE_TEMPADDR, Perhaps, "0")));
    for (key, file, words) in NETWORKD_KEYS {
        let Some(setter) = get(key) else { continue };
        let number = words.iter().position(|it| *it == word(setter)).map(|number| number.to_string());
        let value = if words.is_empty() { Some(bytes(&setter.value)) } else { number };
        writes.extend(value.map(|value| (*file, Surely, Setter::new(&value, &setter.by))));
    }
    if let Some(setter) = get("IPForward") {
        let files = [
            ("ipv4", "ipv4/ip_forward"),
            ("ipv4", "ipv4/conf/all/forwarding"),
            ("ipv6", "ipv6/conf/all/forwarding"),
        ];
        let forwarded =
            files.into_iter().filter(|(family, _)| [*family, "yes"].contains(&word(setter).as_str()));
        writes.extend(forwarded.map(|(_, file)| (file, Surely, Setter::new("1", &setter.by))));
    }
    writes
}

/// What NetworkManager writes for an `ipv6.method`. src/core/devices/nm-device.c, activate_stage3_ip_config
fn by_ipv6_method(method: &str) -> &'static [(&'static str, &'static str)] {
    match method {
        "ignore" => &[],
        "disabled" => &[(DISABLE_IPV6, "1")],
        _ => &[(ACCEPT_RA, "0"), (DISABLE_IPV6, "0")],
    }
}

fn by_profile(profile: ConnectionProfile) -> Vec<Write> {
    // A port of a bond or a bridge has no IP configuration.
    if profile.get("connection", "master").or(profile.get("connection", "controller")).is_some() {
        return vec![];
    }
    let method = profile.get("ipv6", "method").unwrap_or("auto");
    let chosen = [(USE_TEMPADDR, "ipv6", "ip6-privacy", 2), (FORWARDING, "ipv4", "forwarding", 1)];
    let chosen = chosen.into_iter().filter_map(|(file, section, key, most)| {
        Some((file, profile.get(section, key).filter(|it| it.parse::<u8>().is_ok_and(|it| it <= most))?))
    });
    let writes = by_ipv6_method(method).iter().copied().chain(chosen);
    writes.map(|(file, value)| (file, Surely, profile.setter(value))).collect()
}

/// An ifcfg file that NetworkManager reads. nm-settings-ifcfg-rh(5)
fn by_ifcfg(path: &str, text: &str, nic: &Nic) -> Vec<Write> {
    let get = |name: &str| {
        let value = text.lines().rev().find_map(|line| line.strip_prefix(name)?.strip_prefix('='))?;
        Some(value.trim_matches([' ', '"', '\'']))
    };
    let is = |name, wanted| get(name).and_then(switch) == Some(wanted);
    let device = get("DEVICE").or_else(|| Some(path.rsplit_once("/ifcfg-")?.1));
    let method = match () {
        _ if device != Some(&nic.name)
            || is("NM_CONTROLLED", false)
            || get("MASTER").or(get("BRIDGE")).is_some() =>
        {
            "ignore"
        }
        _ if is("IPV6_DISABLED", true) => "disabled",
        _ if is("IPV6INIT", true) => "auto",
        _ => "ignore",
    };
    by_ipv6_method(method).iter().map(|(file, value)| (*file, Surely, Setter::new(value, path))).collect()
}

/// The options of an `inet6` stanza, and its method's defaults. interfaces(5)
fn by_ifupdown(path: &str, text: &str, nic: &Nic) -> Vec<Write> {
    let (mut values, mut is_ours) = (BTreeMap::new(), false);
    for line in text.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["iface", name, "inet6", method, ..] if name == nic.name => {
                is_ours = true;
                values.extend(match method {
                    "auto" => vec![(ACCEPT_RA, "2"), (AUTOCONF, "1")],
                    "dhcp" => vec![(ACCEPT_RA, "1")],
                    "static" => vec![(AUTOCONF, "0")],
                    _ => vec![],
                });
            }
            ["iface", ..] => is_ours = false,
            ["accept_ra" | "accept-ra", value] if is_ours => values.extend([(ACCEPT_RA, value)]),
            ["autoconf", value] if is_ours => values.extend([(AUTOCONF, value)]),
            ["privext", value] if is_ours => values.extend([(USE_TEMPADDR, value)]),
            _ => {}
        }
    }
    values.into_iter().map(|(file, value)| (file, Surely, Setter::new(value, path))).collect()
}
