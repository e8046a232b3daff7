//! `measure` on namespace hosts. Most benchmarks here print the setting itself, so that their result is known.

use std::collections::BTreeSet;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::lab::{Fleet, Shell};
use crate::support::{Running, checkout, wait_until};

const TTL: &str = "/proc/sys/net/ipv4/ip_default_ttl";
const MEASURE: &[&str] = &["measure", "ttl.yaml", "--yes", "--format", "json"];

/// A playbook that sets the TTL, which starts at 64.
fn write_playbook(fleet: &Fleet, ttl: u32, command: &str, more: &str) {
    let command = json!(command);
    let text = format!(
        "name: ttl\nrollout: {{confirm_within: 10s}}\n\
         tunings: [{{name: TTL, sysctl: {{net.ipv4.ip_default_ttl: {ttl}}}}}]\n\
         measure: {{command: {command}, parse: {{regex: '(\\d+)'}}, {more}}}"
    );
    fleet.files.write("ttl.yaml", text);
}

fn measure(fleet: &Fleet, more: &[&str], code: i32) -> Value {
    fleet.kerntune(&[MEASURE, more].concat()).exits(code).json()["hosts"].take()
}

/// The TTL, and all of kerntune's files but its history.
fn state(fleet: &Fleet, host: usize) -> String {
    let files =
        "find /etc/sysctl.d /var/lib/kerntune -type f ! -path '*/history/*' -exec md5sum {} + 2>/dev/null";
    fleet.sh(host, &format!("cat {TTL}; {files} | sort"))
}

fn is_near(value: &Value, expected: f64) -> bool {
    (value.as_f64().unwrap() / expected - 1.0).abs() < 1e-6
}

#[test]
#[ignore = "needs root and iperf3: tests/run"]
fn iperf3_shows_the_gain_from_tiny_tcp_buffers_to_normal_ones() {
    let fleet = Fleet::up(2);
    fleet.sh(1, "cd /proc/sys/net/ipv4; echo 4096 4096 4096 | tee tcp_rmem tcp_wmem");
    fleet.sh(2, "iperf3 --server --daemon");
    wait_until("iperf3 listens", 60, || fleet.sh(2, "ss -ltn").contains(":5201"));

    let playbook = checkout("examples/measure/tcp-buffers-iperf3.yaml").display().to_string();
    let vars = format!("peer={} seconds=1 rounds=6", fleet.host(2).address());
    let outcome = fleet.kerntune(&["measure", &playbook, "-l", "h1", "-e", &vars, "--yes"]);
    println!("{outcome}");
    outcome.succeeds().stdout_has("h1  better with the playbook").stdout_has("95% interval");
    assert_eq!(fleet.host(1).read("/proc/sys/net/ipv4/tcp_wmem"), "4096\t4096\t4096");
    assert_eq!(state(&fleet, 1), "64");
}

#[test]
#[ignore = "needs root: tests/run"]
fn sides_come_in_a_random_order_after_a_warm_up_whether_or_not_the_playbook_is_applied() {
    let fleet = Fleet::up(3);
    let command = format!("tee -a /tmp/runs <{TTL}");
    for (host, ttl) in [("h2", 128), ("h3", 100)] {
        write_playbook(&fleet, ttl, &command, "");
        fleet.kerntune(&["apply", "ttl.yaml", "-l", host, "--yes"]).succeeds();
    }
    let before = [1, 2, 3].map(|host| state(&fleet, host));
    // More switches than a run has phases.
    write_playbook(&fleet, 128, &command, "rounds: 12");
    let hosts = measure(&fleet, &[], 0);
    let mut orders = BTreeSet::new();
    for host in 1..=3 {
        let report = &hosts[host - 1];
        assert!(report["verdict"] == "better" && is_near(&report["estimate"]["ratio"], 2.0), "{report}");
        let samples = report["samples"].as_array().unwrap().iter();
        let order = Vec::from_iter(samples.map(|sample| if sample["side"] == "with" { "128" } else { "64" }));
        assert_eq!(order.iter().filter(|ttl| **ttl == "128").count(), 12);
        assert_eq!(fleet.host(host).read("/tmp/runs"), format!("{}\n{}", order[0], order.join("\n")));
        assert_eq!(report["was_applied"], host != 1);
        assert_eq!(state(&fleet, host), before[host - 1]);
        orders.insert(order);
    }
    assert!(orders.len() > 1);
    fleet.kerntune(&["rollback", "--all", "--yes"]).succeeds();
    assert_eq!([1, 2, 3].map(|host| state(&fleet, host)), ["64"; 3]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn only_what_is_shown_to_be_better_is_kept() {
    let fleet = Fleet::up(1);
    let reads_ttl = format!("cat {TTL}");
    for (command, better, verdict) in [
        ("echo 7", "higher", "no_difference_shown"),
        (&reads_ttl, "lower", "worse"),
        (&reads_ttl, "higher", "better"),
    ] {
        assert_eq!(state(&fleet, 1), "64");
        write_playbook(&fleet, 128, command, &format!("rounds: 4, better: {better}"));
        let host = &measure(&fleet, &["--keep-if-better"], 0)[0];
        assert_eq!((&host["verdict"], &host["kept"]), (&json!(verdict), &json!(verdict == "better")));
    }
    assert_eq!(fleet.host(1).read(TTL), "128");
    fleet.kerntune(&["plan", "ttl.yaml", "--detailed-exitcode"]).succeeds();
    fleet.kerntune(&["rollback", "--yes"]).succeeds();
    assert_eq!(state(&fleet, 1), "64");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_benchmark_that_fails_leaves_the_host_as_found_and_the_next_is_measured() {
    let fleet = Fleet::up(2);
    for (fault, why) in [
        ("echo no disk >&2; exit 3", "it exited with 3; its last line was `no disk`"),
        ("echo cannot reach {{ dsn }}; exit 1", "`cannot reach ***`"),
        ("echo fast; exit", "matches nothing"),
        ("sleep 600", "longer than its timeout of 5s"),
        (&format!("echo 99 >{TTL}"), "reads back as 99, not 128"),
    ] {
        let command = format!("if [ $(hostname) = h1 ] && grep -q 128 {TTL}; then {fault}; fi; cat {TTL}");
        write_playbook(&fleet, 128, &command, "rounds: 4, timeout: 5s");
        let hosts = measure(&fleet, &["-e", "dsn=db://u:hunter2@db"], 1);
        assert!(
            hosts[0]["failure"] == "rolled_back" && hosts[0]["details"].to_string().contains(why),
            "{hosts}"
        );
        // A setting that does not hold spends max_failures.
        assert_eq!(hosts[1]["verdict"] == "better", !why.contains("reads back"), "{hosts}");
        assert_eq!(state(&fleet, 1), "64");
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn like_hosts_get_one_verdict_and_are_kept_by_it() {
    let fleet = Fleet::up(4);
    // The TTL does nothing on h2 and harm on h3, and h4 starts from another value.
    let command = format!(
        "t=$(cat {TTL}); case $(hostname) in h2) echo 7;; h3) echo $((2000 - t));; *) echo $t;; esac"
    );
    write_playbook(&fleet, 128, &command, "rounds: 8, warmup: 0");
    fleet.sh(4, &format!("echo 200 >{TTL}"));
    let report = fleet.kerntune(&[MEASURE, &["--keep-if-better"]].concat()).succeeds().json();
    let pools =
        report["pools"].as_array().unwrap().iter().map(|pool| json!([pool["hosts"], pool["verdict"]]));
    assert_eq!(
        Value::from_iter(pools),
        json!([[["h1", "h2", "h3"], "better"], [["h4"], "worse"]]),
        "{report}"
    );
    let own = [0, 1, 2, 3].map(|host| &report["hosts"][host]["verdict"]);
    assert_eq!(own, ["better", "no_difference_shown", "worse", "worse"]);
    assert_eq!([1, 2, 3, 4].map(|host| fleet.host(host).read(TTL)), ["128", "128", "64", "200"]);

    write_playbook(&fleet, 128, &format!("cat {TTL}"), "better: lower, rounds: 2");
    let outcome = fleet.kerntune(&["measure", "ttl.yaml", "-l", "h1,h2", "--yes", "--keep-if-better"]);
    outcome.succeeds().stdout_has("together  worse with the playbook").stdout_has("from 8 runs");
    outcome
        .stdout_has("still applied there")
        .stdout_has("`kerntune rollback --playbook ttl -l h1` takes it back");
    outcome.never_says("back on its own settings").stderr_has("so 4 are run");
    fleet.kerntune(&["rollback", "--playbook", "ttl", "-l", "h1", "--yes"]).succeeds();
    assert_eq!([1, 2].map(|host| fleet.host(host).read(TTL)), ["64", "128"]);
}

/// Returns while the benchmark runs with the playbook. It ends once /tmp/go exists.
fn start_and_hold(fleet: &Fleet) -> Running {
    let wait = "touch /tmp/held; until [ -e /tmp/go ]; do sleep 0.05; done";
    write_playbook(fleet, 128, &format!("if grep -q 128 {TTL}; then {wait}; fi; cat {TTL}"), "");
    let running = fleet.spawn(&[MEASURE, &["--keep-if-better"]].concat());
    wait_until("the benchmark runs", 120, || fleet.host(1).exists("/tmp/held"));
    assert_eq!(fleet.host(1).read(TTL), "128");
    running
}

#[test]
#[ignore = "needs root: tests/run"]
fn ctrl_c_undoes_the_switch_and_starts_no_other_host() {
    let fleet = Fleet::up(2);
    let running = start_and_hold(&fleet);
    fleet.kerntune(&["apply", "ttl.yaml", "-l", "h1", "--yes"]).exits(4).stdout_has("holds its lock");
    running.signal(Signal::INT);
    wait_until("it is noticed", 60, || running.stderr_so_far().contains("Interrupted"));
    fleet.sh(1, "touch /tmp/go");
    let report = running.wait().exits(1).json();
    assert_eq!([0, 1].map(|host| &report["hosts"][host]["failure"]), ["rolled_back", "not_started"]);
    assert_eq!(state(&fleet, 1), "64");
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_host_goes_back_by_itself_when_the_controller_is_killed() {
    let fleet = Fleet::up(1);
    start_and_hold(&fleet).kill().exits(137);
    fleet.sh(1, "touch /tmp/go");
    wait_until("the host has reverted", 120, || state(&fleet, 1) == "64");
}

#[test]
#[ignore = "needs root: tests/run"]
fn values_in_the_command_stay_data_and_link_resets_are_drained_once() {
    let fleet = Fleet::up(1);
    fleet.sh(1, "ethtool -L eth0 rx 1");
    fleet.files.write(
        "ttl.yaml",
        r#"
name: queues
vars: {note: "a'; touch /tmp/ran; echo $(id)"}
tunings: [{name: Queues, ethtool: {match: {name: eth0}, channels: {rx: 2}}}]
rollout: {drain: {remote: echo drain >>/tmp/log}, undrain: {remote: echo undrain >>/tmp/log}}
measure:
  command: printf %s {{ note }} >/tmp/note; ls /sys/class/net/eth0/queues | grep -c rx | tee -a /tmp/log
  parse: {regex: '^(\d+)$'}
  rounds: 2
  warmup: 0
"#,
    );
    let report = measure(&fleet, &[], 0)[0].take();
    assert_eq!(report["verdict"], "better");
    let runs = report["samples"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| if it["side"] == "with" { "2\n" } else { "1\n" });
    assert_eq!(fleet.host(1).read("/tmp/note"), "a'; touch /tmp/ran; echo $(id)");
    assert_eq!(fleet.host(1).read("/tmp/log"), format!("drain\n{}undrain", String::from_iter(runs)));

    // A host that does not go back to how it was found stays out of service.
    fleet
        .host(1)
        .stand_in("ethtool", r#"case "$*" in -L*'rx 1'*) ;; *) exec /usr/sbin/ethtool "$@" ;; esac"#);
    assert!(measure(&fleet, &[], 1)[0]["details"].to_string().contains("it is left drained"));
    assert_eq!(fleet.host(1).read("/tmp/log").matches("undrain").count(), 1);
}

#[test]
#[ignore = "needs root: tests/run"]
fn what_cannot_be_measured_is_refused_before_anything_runs() {
    let fleet = Fleet::up(1);
    let one_way = "/proc/sys/kernel/unprivileged_bpf_disabled";
    fleet.host(1).replace_file(one_way, "0\n");
    for (tuning, why) in [
        ("sysctl: {kernel.unprivileged_bpf_disabled: 1}", "it is one-way"),
        ("sysctl: {net.ipv4.ip_default_tll: 70}", "no such key"),
        ("sysctl: {net.ipv4.ip_default_ttl: 64}", "nothing to compare"),
    ] {
        let measure = "measure: {command: touch /tmp/ran, parse: iperf3}";
        fleet.files.write("ttl.yaml", format!("name: a\ntunings: [{{name: a, {tuning}}}]\n{measure}"));
        fleet.kerntune(&["measure", "ttl.yaml", "--yes"]).exits(4).stdout_has(why);
    }
    write_playbook(&fleet, 128, "touch /tmp/ran", "");
    fleet.kerntune(&["measure", "ttl.yaml"]).exits(1).stderr_has("--yes").stdout_has("ip_default_ttl");
    assert!(!fleet.host(1).exists("/tmp/ran") && !fleet.host(1).exists("/var/lib/kerntune"));
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_older_version_that_was_not_measured_is_shown_and_not_replaced() {
    let fleet = Fleet::up(1);
    let old =
        "name: ttl\ntunings: [{name: Old, sysctl: {net.ipv4.ip_default_ttl: 200, net.ipv4.igmp_qrv: 3}}]";
    fleet.files.write("old.yaml", old);
    fleet.apply("old.yaml").succeeds();
    write_playbook(&fleet, 128, &format!("cat {TTL}"), "rounds: 4, warmup: 0");
    let outcome = fleet.kerntune(&["measure", "ttl.yaml", "--yes", "--keep-if-better"]);
    outcome.succeeds().stdout_has("sysctl net.ipv4.igmp_qrv: 3 -> 2").stdout_has("another version applied");
    assert_eq!(fleet.host(1).read(TTL), "200");
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_optional_value_that_the_kernel_refuses_is_left_out() {
    let fleet = Fleet::up(1);
    write_playbook(&fleet, 128, &format!("cat {TTL}"), "rounds: 4, warmup: 0");
    let refused = "tunings: [{name: Refused, optional: true, sysctl: {net.ipv4.tcp_syn_retries: 9999}}, ";
    let playbook = fleet.files.read("ttl.yaml").replace("tunings: [", refused);
    fleet.files.write("ttl.yaml", &playbook);
    let host = &measure(&fleet, &[], 0)[0];
    assert!(host["verdict"] == "better" && host["settings"].as_array().unwrap().len() == 1, "{host}");
    assert!(host["details"].to_string().contains("tcp_syn_retries: the kernel refused"), "{host}");

    fleet.files.write("ttl.yaml", playbook.replace("128", "64"));
    assert!(measure(&fleet, &[], 1)[0]["details"].to_string().contains("nothing to compare"));
    assert_eq!(state(&fleet, 1), "64");
}
