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

#[test]
#[ignore = "needs root: tests/run"]
fn a_file_that_a_playbook_sets_on_one_host_is_read_from_the_other_too() {
    let fleet = Fleet::up(2);
    fleet.hosts().for_each(|host| host.replace_directory("/sys/power", &[("image_size", "1\n")]));
    fleet
        .files
        .write("site.yaml", "name: site\ntunings: [{name: Any file, sysfs: {/sys/power/image_size: 2}}]");
    fleet.kerntune(&["apply", "site.yaml", "-l", "h1", "--yes"]).succeeds();
    let found = differences(&fleet, 2);
    assert_eq!([&found[0]["name"], &found[0]["b"]["value"]], ["/sys/power/image_size", "1"], "{found}");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_capture_takes_a_shaper_off_a_link_that_should_have_no_queue() {
    let fleet = Fleet::up(2);
    fleet.sh(2, "tc qdisc add dev eth0 root tbf rate 100mbit burst 65536 limit 1000000");
    let captured = fleet.kerntune(&["capture", "h1", "--against", "h2"]);
    fleet.files.write("like.yaml", &captured.succeeds().stderr_has("the nearest").stdout);
    fleet.kerntune(&["apply", "like.yaml", "-l", "h2", "--yes"]).succeeds();
    let qdiscs = fleet.sh(2, "tc qdisc show dev eth0");
    assert!(qdiscs.contains("pfifo") && !qdiscs.contains("tbf"), "{qdiscs}");
}
