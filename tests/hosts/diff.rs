//! `diff` and `capture` on namespace hosts.

use serde_json::{Value, json};

use crate::lab::{Fleet, Shell};

fn differences(fleet: &Fleet, code: i32) -> Value {
    let outcome = fleet.kerntune(&["diff", "h1", "h2", "--detailed-exitcode", "--format", "json"]);
    outcome.exits(code).json()["differences"].take()
}

#[test]
#[ignore = "needs root: tests/run"]
fn fresh_hosts_differ_in_nothing_and_then_in_a_planted_sysctl_alone() {
    let fleet = Fleet::up(3);
    // Counters move between reads.
    for _ in 0..5 {
        assert_eq!(differences(&fleet, 0), json!([]));
    }
    fleet.sh(2, "echo 31 >/proc/sys/net/ipv4/tcp_fin_timeout");
    let planted = json!({
        "area": "sysctl", "device": null, "device_names": [], "name": "net.ipv4.tcp_fin_timeout",
        "a": {"value": "60"}, "b": {"value": "31"},
    });
    assert_eq!(differences(&fleet, 2), json!([planted]));
    fleet.kerntune(&["diff", "--outliers"]).succeeds().stdout_has("\n  h2\n").stdout_has(": 1 outlier.");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_counter_among_a_modules_parameters_is_no_difference() {
    let fleet = Fleet::up(2);
    for (host, value) in [(1, "1\n"), (2, "2\n")] {
        let files = ["passes", "reported_kib", "walked", "page_reporting_order"]
            .map(|name| format!("page_reporting/parameters/{name}"));
        fleet.host(host).replace_directory("/sys/module", &files.each_ref().map(|path| (&**path, value)));
    }
    let found = differences(&fleet, 2);
    let names = Vec::from_iter(found.as_array().unwrap().iter().map(|difference| &difference["name"]));
    assert_eq!(names, ["page_reporting_order"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_capture_fits_its_source_and_makes_another_host_like_it() {
    let fleet = Fleet::up(2);
    for more in [&["--against", "h2"][..], &[]] {
        fleet.sh(
            1,
            "cd /proc/sys/net/ipv4; echo 4096 8192 65536 >tcp_rmem; echo 1 >conf/eth0/arp_ignore
            ethtool -K eth0 tso off gro on",
        );
        assert!(differences(&fleet, 2).as_array().unwrap().len() >= 4);
        let captured = fleet.kerntune(&[&["capture", "h1"], more].concat());
        fleet.files.write("like.yaml", &captured.succeeds().stdout);
        let plan = fleet.kerntune(&["plan", "like.yaml", "-l", "h1", "--format", "json"]).succeeds().json();
        assert!(
            plan["hosts"][0]["settings"].as_array().unwrap().iter().all(|row| row["impact"].is_null()),
            "{plan}"
        );

        fleet.kerntune(&["apply", "like.yaml", "-l", "h2", "--yes"]).succeeds();
        assert_eq!(fleet.host(2).read("/proc/sys/net/ipv4/tcp_rmem"), "4096\t8192\t65536");
        assert_eq!(differences(&fleet, 0), json!([]));
        fleet.kerntune(&["rollback", "--all", "--yes"]).succeeds();
    }
}
