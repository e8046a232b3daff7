//! Groups of features, and features that depend on others, on a real veth.

use crate::lab::{Fleet, Host, Shell};

const ROLLBACK: &[&str] = &["rollback", "--yes"];
const IPV4: &str = "tx-tcp-segmentation";
const IPV6: &str = "tx-tcp6-segmentation";

fn want(fleet: &Fleet, features: &str) -> String {
    fleet.playbook("site", &format!("ethtool: [{{match: {{name: eth0}}, features: {{{features}}}}}]"))
}

fn all_features(host: Host) -> String {
    host.sh("ethtool -k eth0")
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_group_is_on_only_with_every_member_and_goes_back_member_by_member() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.sh(&format!("ethtool -K eth0 {IPV4} off"));
    let before = all_features(host);

    let playbook = want(&fleet, "tso: on");
    let tuning = "{name: TSO, ethtool: [{match: {name: eth0}, features: {tso: on}}]}";
    let health = format!("ethtool -k eth0 | grep {IPV4}:.off");
    let unhealthy = format!("name: site\ntunings: [{tuning}]\nrollout: {{health: {{remote: '{health}'}}}}");
    fleet.files.write("unhealthy.yaml", unhealthy);
    fleet.apply("unhealthy.yaml").exits(1).stdout_has("partly on").stdout_has("rolled back");
    assert_eq!(all_features(host), before);

    fleet.apply(&playbook).succeeds();
    assert_eq!(host.feature("eth0", IPV4), "on");
    fleet.kerntune(ROLLBACK).succeeds();
    assert_eq!(all_features(host), before);

    // Another member is off when the key is dropped, so the group reads the same as it did.
    fleet.apply(&playbook).succeeds();
    host.sh(&format!("ethtool -K eth0 {IPV6} off"));
    fleet.plan(&playbook).exits(2);
    fleet.apply(&want(&fleet, "")).succeeds();
    assert_eq!(all_features(host), before);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_playbook_may_go_from_a_group_to_a_member_and_back() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let before = all_features(host);
    let member = format!("{IPV6}: off");
    for (features, expected) in
        [("tso: off", ["off", "off"]), (&member, ["on", "off"]), ("tso: off", ["off", "off"])]
    {
        fleet.apply(&want(&fleet, features)).succeeds();
        assert_eq!([IPV4, IPV6].map(|name| host.feature("eth0", name)), expected, "{features}");
    }
    fleet.kerntune(&["rollback", "--all", "--yes"]).succeeds();
    assert_eq!(all_features(host), before);
}

#[test]
#[ignore = "needs root: tests/run"]
fn what_the_plan_foretells_is_what_the_kernel_does() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let before = all_features(host);
    fleet.apply(&want(&fleet, "tx: off, tso: on")).exits(4).stdout_has("cannot be on while tx is off");

    fleet.apply(&want(&fleet, "sg: off")).succeeds().stdout_has("It also turns off tso, gso.");
    let offloads = [IPV4, IPV6, "generic-segmentation-offload"];
    assert_eq!(offloads.map(|name| host.feature("eth0", name)), ["off"; 3]);

    // The key that is dropped comes back, and lets the new one be on.
    fleet.apply(&want(&fleet, "tso: on")).succeeds();
    assert_eq!(all_features(host), before);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_feature_that_is_held_back_stays_off_if_it_is_wanted_off() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.sh("ethtool -K eth0 sg off");
    let before = all_features(host);
    fleet.apply(&want(&fleet, "sg: on, gso: off")).succeeds();
    let names = ["scatter-gather", "generic-segmentation-offload"];
    assert_eq!(names.map(|name| host.feature("eth0", name)), ["on", "off"]);
    fleet.kerntune(ROLLBACK).succeeds();
    assert_eq!(all_features(host), before);
}

/// A veth has no LRO, so a stand-in offers it on one.
#[test]
#[ignore = "needs root: tests/run"]
fn lro_is_blocked_where_packets_are_forwarded_or_bridged() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.sh("ip link add port0 type veth peer name peer0; sysctl -q net.ipv4.ip_forward=0 net.ipv6.conf.all.forwarding=0");
    host.stand_in(
        "ethtool",
        r#"if [ "$*" = '-k port0' ]; then echo 'large-receive-offload: off'; else exec /usr/sbin/ethtool "$@"; fi"#,
    );
    let lro = fleet.playbook("site", "ethtool: [{match: {name: port0}, features: {lro: on}}]");
    fleet.plan(&lro).exits(2);
    host.sh("sysctl -q net.ipv6.conf.port0.forwarding=1");
    fleet.plan(&lro).exits(4).stdout_has("port0 forwards IPv6");
    host.sh("sysctl -q net.ipv6.conf.port0.forwarding=0; ip link add br0 type bridge; ip link set port0 master br0");
    fleet.plan(&lro).exits(4).stdout_has("while it is off on br0");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_rollback_passes_over_the_nic_that_an_optional_rule_skipped() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.sh("ethtool -K eth0 rx-vlan-offload off");
    let (before, rule) = (all_features(host), "{match: {name: [eth0, lo]}, features: {rx-vlan-offload: on}}");
    fleet.apply(&fleet.playbook("site", &format!("optional: true, ethtool: [{rule}]"))).succeeds();
    assert!(all_features(host).contains("rx-vlan-offload: on"));
    fleet.kerntune(ROLLBACK).succeeds().never_says("reboot").never_says("omeone else").never_says(" lo ");
    assert_eq!(all_features(host), before);
}
