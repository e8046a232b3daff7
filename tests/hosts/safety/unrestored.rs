//! Values that a rollback or an undo writes back, and that do not take.

use super::*;

const ORIGINAL: &str = "65536";
const ROUNDED: &str = "20000";

fn limit(bytes: u16) -> String {
    format!("link: [{{match: {{name: eth0}}, gso_max_size: {bytes}}}]")
}

fn live_limit(host: Host) -> String {
    host.sh("/bin/ip -d link show eth0 | grep -o ' gso_max_size [0-9]*' | tr -dc 0-9")
}

/// For the length of `work`, the host is like a driver that takes any limit but 30000, and rounds it.
fn while_rounding(host: Host, work: impl FnOnce()) {
    let rounds =
        format!(r#"[ "$5" != gso_max_size -o "$6" = 30000 ] || set -- link set eth0 "$5" {ROUNDED}"#);
    host.stand_in("ip", &format!(r#"{rounds}; exec /bin/ip "$@""#));
    work();
    assert_eq!(live_limit(host), ROUNDED);
    host.sh("rm /usr/local/sbin/ip");
}

fn on(fleet: &Fleet, host: Host, scope: &[&str]) -> Outcome {
    rollback(fleet, &[&["-l", &host.name()], scope].concat())
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_restore_that_ends_at_a_third_value_fails_and_is_tried_again() {
    let fleet = Fleet::up(3);
    applied(&fleet, "site", &limit(40000), "h3");
    applied(&fleet, "site", &limit(30000), "all");
    for (host, (scope, earlier)) in
        fleet.hosts().zip([(&[][..], ORIGINAL), (&["--all"], ORIGINAL), (&[], "40000")])
    {
        while_rounding(host, || {
            for _ in 0..2 {
                on(&fleet, host, scope)
                    .exits(1)
                    .stdout_has(&format!("reads back as {ROUNDED}, not {earlier}"))
                    .never_says("omeone else")
                    .never_says("eth0 eth0");
            }
        });
        on(&fleet, host, scope).succeeds();
        assert_eq!(live_limit(host), earlier);
        host.sh(&format!("! grep -qs unrestored {LEDGER}"));
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn no_later_rollback_brings_back_the_value_that_a_failed_one_left() {
    let fleet = Fleet::up(2);
    applied(&fleet, "site", &limit(30000), "all");
    for (host, (name, sections)) in fleet.hosts().zip([("other", ttl(70)), ("site", limit(30000))]) {
        while_rounding(host, || _ = on(&fleet, host, &[]).exits(1));
        applied(&fleet, name, &sections, &host.name());
        for _ in 0..2 {
            on(&fleet, host, &[]).succeeds().never_says("omeone else");
            assert_eq!(live_limit(host), ORIGINAL);
        }
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_value_that_was_mended_by_hand_is_someone_elses_if_it_comes_again() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    applied(&fleet, "site", &limit(40000), "all");
    applied(&fleet, "site", &limit(30000), "all");
    while_rounding(host, || _ = rollback(&fleet, &[]).exits(1));
    host.sh("ip link set eth0 gso_max_size 40000");
    rollback(&fleet, &[]).succeeds();
    host.sh(&format!("ip link set eth0 gso_max_size {ROUNDED}"));
    rollback(&fleet, &[]).succeeds().stdout_has("else has changed it since");
    assert_eq!(live_limit(host), ROUNDED);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_third_value_that_an_undo_left_is_restored_and_never_passed_over() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    playbook(&fleet, "site", &limit(30000), "health: {remote: 'false'}");
    while_rounding(host, || _ = apply(&fleet, "site.yaml", &[]).exits(1).stdout_has("failed in part"));
    for scope in [&["--all"][..], &["--playbook", "site"]] {
        rollback(&fleet, scope).exits(4).stdout_has(&format!("at {ROUNDED}, which was {ORIGINAL}"));
    }
    rollback(&fleet, &[]).succeeds().never_says("omeone else");
    assert_eq!(live_limit(host), ORIGINAL);
    rollback(&fleet, &["--all"]).succeeds();
}

/// Applies `sections` as `name`, in a run whose undo cannot write `file`.
fn fail_to_undo(fleet: &Fleet, name: &str, sections: &str, file: &str) {
    playbook(
        fleet,
        name,
        sections,
        &format!("health: {{remote: 'mount --bind -o ro {file} {file}; false'}}"),
    );
    apply(fleet, &format!("{name}.yaml"), &[]).exits(1).stdout_has("failed in part");
    fleet.host(1).sh(&format!("umount {file}"));
}

#[test]
#[ignore = "needs root: tests/run"]
fn rolling_back_everything_fails_until_a_failed_undo_among_other_runs_is_taken_back() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let backlog = host.read(BACKLOG);
    let both = "sysctl: {net.ipv4.ip_default_ttl: 80, net.core.somaxconn: 1000}";
    // The later run gives up the TTL, or takes the backlog that was left for its original.
    for later in ["sysctl: {net.ipv4.tcp_syn_retries: 4}", "sysctl: {net.core.somaxconn: 2000}"] {
        applied(&fleet, "site", &ttl(70), "all");
        fail_to_undo(&fleet, "site", both, BACKLOG);
        applied(&fleet, "site", later, "all");
        rollback(&fleet, &["--all"]).exits(1).stdout_has("somaxconn at 1000").stdout_has("rollback --run");
        assert_eq!([host.read(TTL), host.read(BACKLOG)], ["64", "1000"]);
        rollback(&fleet, &[]).succeeds().never_says("omeone else");
        assert_eq!([host.read(TTL), host.read(BACKLOG)], ["64", &backlog]);
        assert!(!host.exists(LEDGER) && !host.exists(SYSCTL_FILE));
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_failed_undo_of_an_owned_value_is_no_drift_and_hides_behind_no_other_owner() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    applied(&fleet, "site", &ttl(70), "all");
    fail_to_undo(&fleet, "site", &ttl(80), TTL);
    rollback(&fleet, &["--all"]).succeeds().never_says("omeone else");
    assert_eq!(host.read(TTL), "64");

    applied(&fleet, "floor", "sysctl: {net.ipv4.ip_default_ttl: {at_least: 60}}", "all");
    fail_to_undo(&fleet, "site", &ttl(90), TTL);
    rollback(&fleet, &["--playbook", "site"]).exits(4).stdout_has("at 90, which was 64");
    rollback(&fleet, &[]).succeeds();
    assert_eq!(host.read(TTL), "64");

    fail_to_undo(&fleet, "site", &ttl(90), TTL);
    host.sh(&format!("echo junk >$(ls -t {HISTORY}/*.journal | head -n 1)"));
    rollback(&fleet, &["--all"]).exits(1).stdout_has("what it has left is not known");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_side_effect_that_an_undo_could_not_put_back_is_named_and_restored() {
    let fleet = Fleet::up(1);
    let (host, ipv6_mtu) = (fleet.host(1), "/proc/sys/net/ipv6/conf/lab0/mtu");
    host.furnish("add_veth lab0 1");
    host.sh(&format!("echo 1400 >{ipv6_mtu}"));
    fail_to_undo(&fleet, "site", "link: [{match: {name: lab0}, mtu: 1450}]", ipv6_mtu);
    rollback(&fleet, &["--all"]).exits(4).stdout_has("lab0.mtu at 1500, which was 1400");
    rollback(&fleet, &[]).succeeds().never_says("omeone else");
    assert_eq!(host.read(ipv6_mtu), "1400");
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_undo_names_a_nic_that_was_renamed_during_the_run() {
    let fleet = Fleet::up(1);
    fleet.host(1).furnish("add_veth lab0 1");
    let hook = "health: {remote: 'ip link set lab0 down; ip link set lab0 name lab9; false'}";
    playbook(&fleet, "site", "link: [{match: {name: lab0}, txqueuelen: 77}]", hook);
    apply(&fleet, "site.yaml", &[]).exits(1).stdout_has("lab0 is gone");
    assert_eq!(fleet.host(1).read("/sys/class/net/lab9/tx_queue_len"), "77");
}
