//! `qdisc` on real veths, with the qdiscs that every kernel builds in or has as modules. The x86 guest has fq and a reboot.

use crate::lab::{Fleet, Host, Shell};

const ROLLBACK: &[&str] = &["rollback", "--yes"];
const TBF: &str = "tbf rate 1mbit burst 32kb latency 400ms";

/// Hosts with the NICs `one` and `many`, which have 1 and 12 queues.
fn fleet(size: usize) -> Fleet {
    let fleet = Fleet::up(size);
    fleet.hosts().for_each(|host| drop(host.furnish("add_veth one 1; add_veth many 12")));
    fleet
}

fn playbook(fleet: &Fleet, nics: &str, qdisc: &str) -> String {
    fleet.playbook("site", &format!("link: {{match: {{name: [{nics}]}}, qdisc: {qdisc}}}"))
}

/// Every qdisc with its handle, place and parameters.
fn qdiscs(host: Host) -> String {
    host.sh("tc -raw qdisc show | sed 's/ refcnt [0-9]*//' | sort")
}

/// How many of a NIC's qdiscs have each kind and limit.
fn counts(host: Host, nic: &str) -> String {
    host.sh(&format!("tc qdisc show dev {nic} | sed -E 's/^qdisc ([a-z_]+) .*(root|parent|( limit .*))/\\1\\3/; s/ (refcnt|ffff).*//' | sort | uniq -c | xargs"))
}

#[test]
#[ignore = "needs root: tests/run"]
fn each_queue_gets_the_qdisc_and_keeps_it_when_channels_change() {
    let fleet = fleet(1);
    let host = fleet.host(1);
    host.sh("ethtool -L many tx 2; tc qdisc add dev many clsact");
    let before = qdiscs(host);
    let site = playbook(&fleet, "one, many", "{kind: bfifo, limit: 64KiB}");
    fleet.apply(&site).succeeds();
    assert_eq!(
        [counts(host, "one"), counts(host, "many")],
        ["1 bfifo limit 64Kb", "12 bfifo limit 64Kb 1 clsact 1 mq"]
    );

    host.sh("ethtool -L many tx 12");
    fleet.plan(&playbook(&fleet, "one, many", "bfifo limit 65536")).exits(0);
    let tuned = qdiscs(host);
    host.furnish("boot");
    assert_eq!(qdiscs(host), tuned, "a replay replaced qdiscs that were right");

    host.sh("tc qdisc replace dev many parent 6b74:b pfifo limit 5");
    fleet.plan(&site).exits(2).stdout_has("pfifo limit 5 on queue 11");
    fleet.apply(&site).succeeds();
    fleet.apply(&playbook(&fleet, "one, many", "pfifo")).succeeds();
    assert_eq!(counts(host, "many"), "1 clsact 1 mq 12 pfifo limit 1000p");
    fleet.kerntune(ROLLBACK).succeeds();
    assert_eq!(counts(host, "many"), "12 bfifo limit 64Kb 1 clsact 1 mq");

    fleet.apply(&fleet.playbook("site", "link: {match: {name: one}, txqueuelen: 1000}")).succeeds();
    assert_eq!(qdiscs(host), before);
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_undo_and_a_rollback_give_back_the_earlier_qdiscs_with_their_handles() {
    let fleet = fleet(1);
    let host = fleet.host(1);
    host.sh(&format!(
        "tc qdisc add dev one root handle 5: {TBF}; tc qdisc add dev peer-many root handle 6: pfifo limit 9
        tc qdisc add dev many root handle 1: mq; tc qdisc add dev many parent 1:a handle 20: bfifo limit 12345
        tc qdisc add dev many parent 1:2 handle 30: tbf rate 10gbit burst 1250000 limit 3000000
        ip link set dev peer-one txqueuelen 0"
    ));
    let qdiscs = |host| qdiscs(host) + &host.read("/sys/class/net/peer-one/tx_queue_len");
    let before = qdiscs(host);
    let site = playbook(&fleet, "one, many, peer-many, peer-one", "{kind: pfifo, limit: 77}");
    let unhealthy = "rollout: {health: {remote: 'test ! -e /var/lib/kerntune/pending/holder'}}\n";
    fleet.files.write("unhealthy.yaml", fleet.files.read(&site) + unhealthy);
    fleet.apply("unhealthy.yaml").exits(1).stdout_has("rolled back");
    assert_eq!(qdiscs(host), before);

    fleet.apply(&site).succeeds().stdout_has("tbf rate 1Mbit");
    assert_eq!(counts(host, "peer-many"), "1 mq 12 pfifo limit 77p");
    fleet.kerntune(ROLLBACK).succeeds();
    assert_eq!([qdiscs(host), host.our_files()], [before, String::new()]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn classes_that_someone_else_made_are_never_replaced() {
    let fleet = fleet(1);
    let host = fleet.host(1);
    let site = playbook(&fleet, "one", "pfifo");
    let shape = "tc qdisc replace dev one root handle 1: htb; tc class add dev one parent 1: classid 1:1 htb rate 1mbit";
    let with_child =
        format!("tc qdisc add dev one root handle 1: {TBF}; tc qdisc add dev one parent 1:1 pfifo");
    for theirs in [shape, &with_child] {
        host.sh(theirs);
        fleet.apply(&site).exits(4).stdout_has("could not put back");
        host.sh("tc qdisc del dev one root");
    }

    fleet.apply(&site).succeeds();
    host.sh(shape);
    let shaped = qdiscs(host);
    host.furnish("boot");
    assert_eq!(qdiscs(host), shaped, "after a replay");
    fleet.apply(&fleet.playbook("site", "link: {match: {name: one}, txqueuelen: 1000}")).succeeds();
    assert_eq!(qdiscs(host), shaped, "after the qdisc was dropped from the playbook");
}

#[test]
#[ignore = "needs root: tests/run"]
fn replays_that_run_at_once_leave_each_queue_with_the_qdisc() {
    let fleet = fleet(1);
    fleet.apply(&playbook(&fleet, "many", "pfifo")).succeeds();
    fleet.sh(
        1,
        "tc qdisc del dev many root
        for _ in 1 2 3 4; do sh /etc/kerntune-replay.sh net many & pids=\"${pids-} $!\"; done
        for pid in $pids; do wait $pid; done",
    );
    assert_eq!(counts(fleet.host(1), "many"), "1 mq 12 pfifo limit 1000p");
}

#[test]
#[ignore = "needs root: tests/run"]
fn diff_sees_a_shaper() {
    let fleet = fleet(2);
    fleet.sh(1, &format!("tc qdisc add dev one root {TBF}"));
    fleet.kerntune(&["diff", "h1", "h2"]).stdout_has("tbf rate 1Mbit").stdout_has("default noqueue");
}

#[test]
#[ignore = "needs root: tests/run"]
fn queues_that_no_channel_can_use_are_left_out() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.furnish("add_veth wide 100; ethtool -L wide tx 4");
    host.stand_in("ethtool", "/usr/sbin/ethtool \"$@\" | sed '/^TX:/s/100/70/'");
    let site = playbook(&fleet, "wide", "pfifo");
    fleet.apply(&site).succeeds();
    assert_eq!(counts(host, "wide"), "1 mq 70 pfifo limit 1000p");
    host.sh("ethtool -L wide tx 71");
    fleet.plan(&site).exits(2).stdout_has("pfifo on queues 1-70");
}
