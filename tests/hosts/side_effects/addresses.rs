//! Addresses and routes that a change removes.

use super::*;

const IPV6_OFF: &str = "sysctl: {net.ipv6.conf.all.disable_ipv6: 1}";

fn fleet_with_ipv6() -> Fleet {
    let fleet = Fleet::up(1);
    add_static_network(fleet.host(1));
    fleet
}

#[test]
#[ignore = "needs root: tests/run"]
fn every_way_back_brings_static_addresses_and_routes_back() {
    let fleet = fleet_with_ipv6();
    every_way_back_restores(&fleet, IPV6_OFF, || state(fleet.host(1)));
}

#[test]
#[ignore = "needs root: tests/run"]
fn what_a_daemon_owns_is_named_by_the_plan_and_never_recorded_or_put_back() {
    let fleet = fleet_with_ipv6();
    let host = fleet.host(1);
    let start = state(host);
    host.write("/etc/keepalived/keepalived.conf", "vrrp_instance a {\n  unicast_src_ip 2001:db8::1\n  virtual_ipaddress {\n    2001:db8::f10a/64\n  }\n}\n");
    host.sh(
        "ip address add 2001:db8::d1c9/128 dev eth0 valid_lft 900 preferred_lft 900
        ip address add 2001:db8::f10a/64 dev eth0; ip route add 2001:db8:b69::/48 via 2001:db8::fe proto bgp",
    );
    let run = apply(&fleet, "site", IPV6_OFF);
    let plan = run.succeeds().stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    let daemons = "It removes address 2001:db8::d1c9/128 dev eth0, address 2001:db8::f10a/64 dev eth0 and route \
                   2001:db8:b69::/48 dev eth0. What a daemon or a router provides is not put back";
    assert!(plan.contains(daemons), "{run}");
    host.sh("! grep -rE 'd1c9|f10a|b69:' /var/lib/kerntune");
    roll_back(&fleet, &[]).succeeds();
    assert_state(host, &start, "a rollback");
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_interface_that_is_to_keep_ipv6_keeps_its_addresses() {
    let fleet = fleet_with_ipv6();
    let host = fleet.host(1);
    let (start, eth1) = (state(host), "ip -6 -o address show dev eth1; ip -6 route show table 7");
    let kept = host.sh(eth1);
    apply(&fleet, "site", "sysctl: {net.ipv6.conf.eth1.disable_ipv6: 0, net.ipv6.conf.all.disable_ipv6: 1}")
        .succeeds();
    state(host);
    assert_eq!((host.sh(eth1), host.sh("ip -6 address show dev eth0")), (kept, String::new()));
    roll_back(&fleet, &[]).succeeds();
    assert_state(host, &start, "a rollback");
}

#[test]
#[ignore = "needs root: tests/run"]
fn addresses_come_back_only_when_the_last_switch_that_removed_them_goes() {
    let fleet = fleet_with_ipv6();
    let start = state(fleet.host(1));
    apply(&fleet, "site", IPV6_OFF).succeeds();
    apply(&fleet, "other", "sysctl: {net.ipv6.conf.eth1.disable_ipv6: 1}").succeeds();
    roll_back(&fleet, &["--playbook", "site"]).succeeds();
    assert_eq!(fleet.sh(1, "ip -6 -o address show scope global | awk '{print $4}'"), "2001:db8::1/64");
    roll_back(&fleet, &["--all"]).succeeds();
    assert_state(fleet.host(1), &start, "both rollbacks");
}

#[test]
#[ignore = "needs root: tests/run"]
fn what_cannot_be_put_back_is_never_called_rolled_back_and_is_tried_again() {
    let fleet = fleet_with_ipv6();
    let host = fleet.host(1);
    let refuse_one =
        || host.stand_in("ip", r#"case $* in *replace\ 2001:db8:1::2/*) exit 2 ;; esac; exec /bin/ip "$@""#);
    refuse_one();
    let failing = playbook(&fleet, "site", IPV6_OFF, "rollout: {health: {remote: 'false'}}");
    fleet
        .apply(&failing)
        .exits(1)
        .stdout_has("h1  failed")
        .stdout_has("could not put back eth1 inet6 2001:db8:1::2/64");
    host.sh("rm /usr/local/sbin/ip; ip address add 2001:db8:1::2/64 dev eth1 noprefixroute");
    // The address is the newest now, and so is listed first.
    let start = state(host);

    apply(&fleet, "site", IPV6_OFF).succeeds();
    refuse_one();
    roll_back(&fleet, &["--all"])
        .exits(1)
        .stdout_has("address 2001:db8:1::2/64 dev eth1 could not be put back");
    host.sh("rm /usr/local/sbin/ip");
    roll_back(&fleet, &["--all"]).succeeds();
    assert_state(host, &start, "the second rollback");
}

#[test]
#[ignore = "needs root and BusyBox: tests/run"]
fn without_iproute2_nothing_removes_an_address() {
    let fleet = fleet_with_ipv6();
    fleet.host(1).stand_in("ip", r#"exec busybox ip "$@""#);
    apply(&fleet, "site", IPV6_OFF).exits(4).stdout_has("iproute2");
    apply(&fleet, "site", "sysctl: {net.ipv4.ip_forward: 1, net.ipv6.conf.all.accept_ra: 0}").succeeds();
}
