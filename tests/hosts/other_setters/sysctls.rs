//! The sysctls that network managers write when they bring an interface up.

use super::Effect::{Blocks, MayWin, Unnamed};
use super::{bare_fleet, check};

const PROFILE: &str = "/etc/NetworkManager/system-connections/lan.nmconnection";
const NETWORK: &str = "/etc/systemd/network/10-lan.network";

#[test]
#[ignore = "needs root: tests/run"]
fn a_manager_that_turns_ipv6_on_again_blocks() {
    let fleet = bare_fleet();
    let profile = |rest| format!("[connection]\ninterface-name=eth0\n{rest}\n");
    check(
        &fleet,
        "sysctl: {net.ipv6.conf.eth0.disable_ipv6: 1}",
        &[
            (PROFILE, &profile("[ipv6]\nmethod=auto"), Blocks),
            (PROFILE, &profile("[ipv6]\nmethod=disabled"), Unnamed),
            (PROFILE, &profile("[ipv6]\nmethod=ignore"), Unnamed),
            (PROFILE, &profile("master=bond0"), Unnamed),
            (PROFILE, "[connection]\nid=any\n", MayWin),
            (NETWORK, "[Match]\nName=eth0\n", Blocks),
            (NETWORK, "[Match]\nName=eth0\n[Network]\nLinkLocalAddressing=no\n", Unnamed),
        ],
    );
    check(&fleet, "sysctl: {net.ipv6.conf.all.disable_ipv6: 1}", &[(PROFILE, &profile(""), Blocks)]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn managers_decide_on_router_advertisements_and_their_own_options() {
    let fleet = bare_fleet();
    check(
        &fleet,
        "sysctl: {net.ipv6.conf.eth0.accept_ra: 2}",
        &[
            (PROFILE, "[connection]\ninterface-name=eth0\n[ipv6]\nmethod=auto\n", Blocks),
            (PROFILE, "[connection]\ninterface-name=eth1\n[ipv6]\nmethod=auto\n", Unnamed),
            ("/etc/sysconfig/network-scripts/ifcfg-eth0", "IPV6INIT=yes\n", Blocks),
            ("/etc/network/interfaces", "iface eth0 inet6 auto\n", Unnamed),
            ("/etc/network/interfaces", "iface eth0 inet6 auto\n  accept_ra 1\n", Blocks),
        ],
    );
    let filtering = |mode| format!("[Match]\nName=eth0\n[Network]\nIPv4ReversePathFilter={mode}\n");
    let cases = [(NETWORK, &*filtering("loose"), Blocks), (NETWORK, &filtering("strict"), Unnamed)];
    check(&fleet, "sysctl: {net.ipv4.conf.eth0.rp_filter: 1}", &cases);
}
