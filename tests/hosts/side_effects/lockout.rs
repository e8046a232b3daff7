//! Settings that would lose a host although its revert timer runs.

use super::*;
use crate::support::run;

/// Has h1 reached at this address.
fn reach_at(fleet: &Fleet, address: &str) {
    let [inventory, known_hosts] = ["inventory.ini", "known_hosts"].map(|name| fleet.path(name));
    let edit = format!(
        "sed -i 's/ansible_host=.*/ansible_host={address}/' {inventory}; sed -i 's/^h1,/h1,{address},/' {known_hosts}"
    );
    on_controller(fleet, &edit);
}

fn on_controller(fleet: &Fleet, script: &str) {
    run(fleet.controller("sh").args(["-ec", script])).succeeds();
}

fn fleet_with_ipv6() -> Fleet {
    let fleet = Fleet::up(1);
    add_static_network(fleet.host(1));
    on_controller(
        &fleet,
        "sysctl -qw net.ipv6.conf.br0.accept_dad=0 net.ipv6.conf.br0.disable_ipv6=0; ip address add 2001:db8::fe/64 dev br0 nodad",
    );
    fleet
}

#[track_caller]
fn assert_blocked(fleet: &Fleet, sysctls: &str, why: &str) {
    let rows = fleet.settings(&fleet.playbook("site", &format!("sysctl: {{{sysctls}}}")));
    let is_blocked = |row: &serde_json::Value| {
        row["state"] == "blocked"
            && row["reason_code"] == "unsafe"
            && row["reason"].as_str().unwrap().contains(why)
    };
    assert!(rows.iter().any(is_blocked), "{sysctls}: {rows:#?}");
}

#[test]
#[ignore = "needs root: tests/run"]
fn ipv6_is_not_turned_off_under_ssh_by_an_apply_or_a_rollback() {
    let fleet = fleet_with_ipv6();
    let host = fleet.host(1);
    reach_at(&fleet, "2001:db8::1");
    for scope in ["all", "default", "eth0"] {
        assert_blocked(&fleet, &format!("net.ipv6.conf.{scope}.disable_ipv6: 1"), "SSH uses IPv6 on eth0");
    }
    // sudo drops the variable that names the connection.
    let file = fleet.playbook("site", "sysctl: {net/ipv6/conf/eth0/disable_ipv6: 1}");
    host.sh("useradd -m -p '*' admin; echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin");
    fleet
        .kerntune(&["apply", &file, "--yes", "-b", "-e", "ansible_user=admin"])
        .exits(4)
        .stdout_has("SSH uses IPv6");
    apply(&fleet, "site", "sysctl: {net.ipv6.conf.eth2.disable_ipv6: 1}").succeeds();

    host.sh("sysctl -qw net.ipv6.conf.all.disable_ipv6=1");
    reach_at(&fleet, "192.0.2.1");
    apply(&fleet, "on", "sysctl: {net.ipv6.conf.eth0.disable_ipv6: 0}").succeeds();
    host.sh("ip address add 2001:db8::1/64 dev eth0");
    reach_at(&fleet, "2001:db8::1");
    // This is 1 already, and only a boot would pass it on to eth0.
    assert_blocked(&fleet, "net.ipv6.conf.all.disable_ipv6: 1", "SSH uses IPv6 on eth0");
    roll_back(&fleet, &[]).exits(4).stdout_has("cannot go back: SSH uses IPv6 on eth0");
    assert_eq!(host.sysctl("net.ipv6.conf.eth0.disable_ipv6"), "0");
}

#[test]
#[ignore = "needs root: tests/run"]
fn arp_keeps_working_for_ssh() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.sh("ip link add eth1 type veth peer name eth2");
    for scope in ["all", "default", "eth0"] {
        assert_blocked(&fleet, &format!("net.ipv4.conf.{scope}.arp_ignore: 8"), "would stop answering ARP");
    }
    assert_blocked(&fleet, "net.ipv4.neigh.eth0.mcast_solicit: 0", "next hop");
    let survives = |sysctls: &str| {
        apply(&fleet, "site", &format!("sysctl: {{{sysctls}}}")).succeeds();
        host.sh("ip neighbour flush dev eth0");
        on_controller(&fleet, "ip neighbour flush dev br0");
        roll_back(&fleet, &[]).succeeds();
    };
    survives("net.ipv4.conf.eth1.arp_ignore: 8, net.ipv4.conf.all.arp_ignore: 2");

    // An address on lo is answered for only while arp_ignore is 0.
    host.sh("ip address add 192.0.2.77/32 dev lo");
    reach_at(&fleet, "192.0.2.77");
    assert_blocked(&fleet, "net.ipv4.conf.all.arp_ignore: 1", "would stop answering ARP");
    // One that is routed to the host is never asked for.
    host.sh("ip address add 203.0.113.1/32 dev lo");
    on_controller(&fleet, "ip route add 203.0.113.1 via 192.0.2.1");
    reach_at(&fleet, "203.0.113.1");
    survives("net.ipv4.conf.all.arp_ignore: 1");
}

#[test]
#[ignore = "needs root: tests/run"]
fn arp_keeps_working_for_the_second_nic_of_a_subnet() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let namespace = std::fs::read_to_string(fleet.path("pids/h1")).unwrap();
    let peer = format!("peer name eth1 netns {}", namespace.split(' ').next().unwrap());
    on_controller(&fleet, &format!("ip link add second type veth {peer}; ip link set second master br0 up"));
    host.sh("ip address add 192.0.2.101/24 dev eth1; ip link set eth1 up");
    reach_at(&fleet, "192.0.2.101");
    let sysctls =
        |keys: &[&str]| Vec::from_iter(keys.iter().map(|key| format!("net.ipv4.conf.{key}"))).join(", ");
    for other in ["all.rp_filter: 1", "all.arp_filter: 1", "eth1.arp_ignore: 8"] {
        assert_blocked(&fleet, &sysctls(&["all.arp_ignore: 1", other]), "would stop answering ARP");
    }
    for keys in [["all.arp_ignore: 1", "all.rp_filter: 2"], ["all.arp_filter: 1", "eth1.arp_ignore: 8"]] {
        apply(&fleet, "site", &format!("sysctl: {{{}}}", sysctls(&keys))).succeeds();
        host.sh("ip neighbour flush all");
        on_controller(&fleet, "ip neighbour flush all");
        roll_back(&fleet, &[]).succeeds();
    }
}

/// Sends one advertisement of a default route and of 2001:db8:a::/64.
const ADVERTISE: &str = r#"/usr/bin/python3 -c '
import socket, struct
router = socket.socket(socket.AF_INET6, socket.SOCK_RAW, socket.IPPROTO_ICMPV6)
router.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_HOPS, 255)
prefix = struct.pack("!BBBBIII", 3, 4, 64, 0xC0, 1800, 1800, 0) + socket.inet_pton(socket.AF_INET6, "2001:db8:a::")
router.sendto(struct.pack("!BBHBBHII", 134, 0, 0, 64, 0, 1800, 0, 0) + prefix, ("ff02::1", 0, 0, socket.if_nametoindex("br0")))
'"#;

#[test]
#[ignore = "needs root: tests/run"]
fn what_ssh_has_from_router_advertisements_stays() {
    let fleet = fleet_with_ipv6();
    let host = fleet.host(1);
    host.sh("ip -6 route del default; ip token set ::5 dev eth0");
    on_controller(
        &fleet,
        "sysctl -qw net.ipv6.conf.br0.forwarding=1; ip address add 2001:db8:f::1/128 dev br0 nodad; ip route add 2001:db8:a::/64 dev br0 src 2001:db8:f::1",
    );
    wait_until("the host has learnt its route", PATIENCE, || {
        on_controller(&fleet, &format!("{ADVERTISE} || :"));
        host.sh("ip -6 route show default").contains("proto ra")
    });

    // Over IPv4 it is allowed, and the plan says what ends.
    let file = fleet.playbook("site", "sysctl: {net.ipv6.conf.all.forwarding: 1}");
    fleet.plan(&file).exits(2).stdout_has("It ends the routes that routers advertise on eth0.");

    reach_at(&fleet, "2001:db8:a::5");
    for sysctl in [
        "eth0.accept_ra: 0",
        "default.accept_ra: 0",
        "eth0.accept_ra_defrtr: 0",
        "eth0.autoconf: 0",
        "eth0.max_addresses: 2",
    ] {
        assert_blocked(&fleet, &format!("net.ipv6.conf.{sysctl}"), "comes from router advertisements");
    }
    for scope in ["all", "eth0", "eth1"] {
        assert_blocked(
            &fleet,
            &format!("net.ipv6.conf.{scope}.forwarding: 1"),
            "set net.ipv6.conf.eth0.accept_ra to 2",
        );
    }
    let sysctls =
        "net.ipv6.conf.all.forwarding: 1, net.ipv6.conf.eth0.accept_ra: 2, net.ipv6.conf.eth1.accept_ra: 0";
    apply(&fleet, "site", &format!("sysctl: {{{sysctls}}}")).succeeds();
    assert!(host.sh("ip -6 route show default").contains("proto ra"));

    // The route would go with accept_ra, now that the host forwards.
    apply(&fleet, "site", "sysctl: {net.ipv6.conf.all.forwarding: 1}").exits(4).stdout_has("cannot go back");
    roll_back(&fleet, &[]).succeeds();
    assert!(host.sh("ip -6 route show default").contains("proto ra"));
}
