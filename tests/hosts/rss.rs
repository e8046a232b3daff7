//! `rss` in order with `channels`, on the conformance test's stand-in for ethtool. The x86 guest has a real igb.

use crate::lab::{Conformance, Fleet, Host, Shell};

const ROLLBACK: &[&str] = &["rollback", "--yes"];

/// A host whose NIC rss0 has 4 of 8 channels, and the default table.
fn fleet() -> Fleet {
    let fleet = Fleet::up(1);
    fleet.host(1).furnish(&Conformance::of("rss").cases[0].furnish);
    fleet
}

fn playbook(fleet: &Fleet, name: &str, keys: &str) -> String {
    fleet.playbook(name, &format!("ethtool: {{match: {{name: rss0}}, {keys}}}"))
}

/// The channels, and the queue of each entry in the table.
fn state(host: Host) -> String {
    host.sh("cd /dev/shm/rss; echo $(cat channels): $(cat table)")
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_table_follows_channels_up_and_down_and_back() {
    let fleet = fleet();
    let host = fleet.host(1);
    let unhealthy = "rollout: {health: {remote: 'test ! -e /var/lib/kerntune/pending/holder'}}\n";
    let mut history = vec![state(host)];
    for (channels, queues, expected) in [
        (8, 6, "8: 0 1 2 3 4 5"),
        (3, 2, "3: 0 1"),
        (2, 2, "2: default"),
        (5, 2, "5: 0 1"),
        (7, 7, "7: default"),
    ] {
        let site = playbook(
            &fleet,
            "site",
            &format!("rss: {{queues: {queues}}}, channels: {{combined: {channels}}}"),
        );
        fleet.files.write("unhealthy.yaml", fleet.files.read(&site) + unhealthy);
        fleet.apply("unhealthy.yaml").exits(1).stdout_has("rolled back");
        assert_eq!(Some(&state(host)), history.last(), "after the undo of {expected}");
        fleet.apply(&site).succeeds();
        assert_eq!(state(host), expected);
        history.push(expected.into());
    }
    for earlier in history.iter().rev().skip(1) {
        fleet.kerntune(ROLLBACK).succeeds();
        assert_eq!(state(host), *earlier);
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_undo_tries_a_failed_call_of_ethtool_again() {
    for (flag, keys) in [("-X", "rss: {queues: 2}"), ("-L", "channels: {combined: 8}")] {
        let fleet = fleet();
        let host = fleet.host(1);
        let before = state(host);
        host.sh("mv /usr/local/sbin/ethtool /usr/local/sbin/furnished");
        let fails_once = format!(r#"[ "$1" = {flag} ] && rmdir /run/fail 2>/dev/null && exit 1"#);
        host.stand_in("ethtool", &format!(r#"{fails_once}; exec /usr/local/sbin/furnished "$@""#));
        let site = playbook(&fleet, "site", keys);
        fleet.files.write(
            &site,
            fleet.files.read(&site) + "rollout: {health: {remote: 'mkdir /run/fail; false'}}\n",
        );
        fleet.apply(&site).exits(1).stdout_has("rolled back");
        assert!(!host.exists("/run/fail"), "{flag}");
        assert_eq!(state(host), before);
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_table_that_does_not_fit_blocks_and_someone_elses_comes_back() {
    let fleet = fleet();
    let host = fleet.host(1);
    fleet
        .plan(&playbook(&fleet, "site", "rss: {queues: 5}"))
        .exits(4)
        .stdout_has("will have 4 receive queues");
    let veth = fleet.playbook("site", "ethtool: {match: {name: eth0}, rss: {queues: 1}}");
    fleet.plan(&veth).exits(4).stdout_has("does not support an RSS table");

    host.sh("ethtool -X rss0 weight 2 0 0 1");
    fleet
        .plan(&playbook(&fleet, "site", "channels: {combined: 3}"))
        .exits(4)
        .stdout_has("add `rss: {queues: 3}`");
    fleet.apply(&playbook(&fleet, "site", "channels: {combined: 3}, rss: {queues: 3}")).succeeds();
    assert_eq!(state(host), "3: default");
    fleet.kerntune(ROLLBACK).succeeds();
    assert_eq!(state(host), "4: 0 0 3");

    fleet.apply(&playbook(&fleet, "site", "rss: {queues: 3}")).succeeds();
    fleet.plan(&playbook(&fleet, "other", "channels: {combined: 2}")).exits(4).stdout_has("over 3 queues");
    fleet.apply(&playbook(&fleet, "other", "channels: {combined: 3}")).succeeds();
    fleet.apply(&playbook(&fleet, "other", "channels: {combined: 6}")).succeeds();
    assert_eq!(state(host), "6: 0 1 2");
}

#[test]
#[ignore = "needs root: tests/run"]
fn hash_fields_that_the_driver_refuses_undo_the_run() {
    let fleet = fleet();
    let site = playbook(&fleet, "site", "rss: {queues: 2, hash: {udp4: sdfn, udp6: sdv}}");
    fleet.apply(&site).exits(1).stdout_has("rolled back");
    assert_eq!([state(fleet.host(1)), fleet.sh(1, "cat /dev/shm/rss/udp4")], ["4: default", "sd"]);
}
