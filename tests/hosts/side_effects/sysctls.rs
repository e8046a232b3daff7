//! Sysctls that the kernel sets along with another.

use serde_json::json;

use super::*;

const FORWARD: &str = "sysctl: {net.ipv4.ip_forward: 1}";
const REDIRECTS: &str = "net.ipv4.conf.all.accept_redirects";

/// A host of which only eth0 forwards.
fn router() -> Fleet {
    let fleet = Fleet::up(1);
    fleet.sh(1, "sysctl -qw net.ipv4.ip_forward=0; ip link add eth1 type veth peer name eth2");
    fleet.sh(1, &format!("sysctl -qw net.ipv4.conf.eth0.forwarding=1 {REDIRECTS}=0"));
    fleet
}

#[test]
#[ignore = "needs root: tests/run"]
fn every_way_back_leaves_a_router_routing() {
    let fleet = router();
    every_way_back_restores(&fleet, FORWARD, || state(fleet.host(1)));
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_plan_predicts_them_and_the_run_and_the_history_report_them() {
    let fleet = router();
    fleet.sh(1, &format!("sysctl -qw {REDIRECTS}=1"));
    let file = fleet.playbook("site", FORWARD);
    (fleet.plan(&file).exits(2))
        .stdout_has("It also sets net.ipv4.conf.*.forwarding to 1, for default, eth1, eth2 and lo.")
        .stdout_has(&format!("It also sets {REDIRECTS} from 1 to 0."));
    let report = fleet.kerntune(&["apply", &file, "--yes", "--format", "json"]).succeeds().json();
    let effects = report["hosts"][0]["side_effects"].as_array().unwrap();
    assert!(effects.contains(
        &json!({"name": REDIRECTS, "before": "1", "after": "0", "causes": ["net.ipv4.ip_forward"]})
    ));
    assert_eq!(effects.len(), 5, "{effects:?}");
    fleet
        .kerntune(&["history", "-v"])
        .succeeds()
        .stdout_has("side effect net.ipv4.conf.eth1.forwarding: 0 -> 1");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_rollback_leaves_what_was_changed_since_and_lets_a_later_interface_follow() {
    let fleet = router();
    let host = fleet.host(1);
    apply(&fleet, "site", FORWARD).succeeds().stdout_has("net.ipv4.conf.eth1.forwarding: 0 -> 1");
    host.sh("sysctl -qw net.ipv4.conf.eth1.forwarding=2; ip link add eth3 type veth peer name eth4");
    let rollback = roll_back(&fleet, &[]);
    rollback
        .succeeds()
        .stdout_has("? side effect  net.ipv4.conf.eth1.forwarding")
        .stdout_has("has changed it since");
    rollback.stdout_has("- side effect  net.ipv4.conf.eth2.forwarding");
    let forwarding =
        ["eth0", "eth1", "eth2", "eth3"].map(|nic| host.sysctl(&format!("net.ipv4.conf.{nic}.forwarding")));
    assert_eq!(forwarding, ["1", "2", "0", "0"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_wanted_or_owned_value_that_a_change_resets_is_set_again_now_and_at_boot() {
    let fleet = router();
    let host = fleet.host(1);
    host.sh("sysctl -qw net.ipv4.ip_forward=1");
    apply(&fleet, "site", &format!("sysctl: {{net.ipv4.ip_forward: 0, {REDIRECTS}: 0}}")).succeeds();
    assert_eq!([host.sysctl("net.ipv4.ip_forward"), host.sysctl(REDIRECTS)], ["0", "0"]);
    roll_back(&fleet, &[]).succeeds();
    assert_eq!([host.sysctl("net.ipv4.ip_forward"), host.sysctl(REDIRECTS)], ["1", "0"]);

    // The host's own file has the value too, and systemd-sysctl keeps the first of two equal lines.
    host.sh(&format!("sysctl -qw net.ipv4.ip_forward=0; echo {REDIRECTS}=1 >/etc/sysctl.d/10-own.conf"));
    apply(&fleet, "base", "sysctl: {net.ipv4.conf.eth1.forwarding: 0}").succeeds();
    let site = fleet.playbook("site", &format!("sysctl: {{{REDIRECTS}: 1, net.ipv4.ip_forward: 1}}"));
    fleet.apply(&site).succeeds();
    let values = || {
        ["ip_forward", "conf.all.accept_redirects", "conf.eth1.forwarding"]
            .map(|key| host.sysctl(&format!("net.ipv4.{key}")))
    };
    assert_eq!(values(), ["1", "1", "0"]);
    for boot in ["/lib/systemd/systemd-sysctl", "sysctl -q --system"] {
        host.sh(&format!("sysctl -qw net.ipv4.ip_forward=0; {boot}"));
        assert_eq!(values(), ["1", "1", "0"], "{boot}");
    }
    fleet.plan(&site).exits(0);
    fleet.plan("base.yaml").exits(0);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_neighbour_that_came_to_be_owned_goes_back_to_its_value_from_before_the_side_effect() {
    let fleet = router();
    let start = state(fleet.host(1));
    apply(&fleet, "site", FORWARD).succeeds();
    apply(&fleet, "other", "sysctl: {net.ipv4.conf.eth1.forwarding: 1}").succeeds();
    roll_back(&fleet, &["--playbook", "site"]).succeeds();
    assert_eq!(fleet.host(1).sysctl("net.ipv4.conf.eth1.forwarding"), "1");
    roll_back(&fleet, &["--all"]).succeeds();
    assert_state(fleet.host(1), &start, "both rollbacks");
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_undo_leaves_a_neighbour_that_someone_else_set_during_the_run() {
    let fleet = router();
    let hook = "rollout: {health: {remote: 'sysctl -w net.ipv4.tcp_retries2=9; false'}}";
    fleet.apply(&playbook(&fleet, "site", FORWARD, hook)).exits(1).stdout_has("rolled back");
    assert_eq!(fleet.host(1).sysctl("net.ipv4.tcp_retries2"), "9");
    assert_eq!(fleet.host(1).sysctl("net.ipv4.conf.eth0.forwarding"), "1");
}

#[test]
#[ignore = "needs root: tests/run"]
fn each_variant_of_a_measurement_is_always_the_same_host() {
    let fleet = router();
    let read = "cd /proc/sys/net/ipv4/conf; echo $(cat all/forwarding eth0/forwarding eth1/forwarding all/accept_redirects) >>/run/seen; echo 1$$";
    let measure = format!("measure: {{command: '{read}', parse: {{regex: '(\\d+)'}}, rounds: 4, warmup: 0}}");
    fleet.kerntune(&["measure", &playbook(&fleet, "site", FORWARD, &measure), "--yes"]).succeeds();
    assert_eq!(fleet.sh(1, "sort /run/seen | uniq -c | tr -s ' '"), " 4 0 1 0 0\n 4 1 1 1 0");
}
