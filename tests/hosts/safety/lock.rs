//! One writer on a host at a time.

use super::*;
use crate::support::Running;

#[test]
#[ignore = "needs root: tests/run"]
fn a_second_run_is_refused_and_told_who_holds_the_host() {
    let fleet = Fleet::up(1);
    let gate = Gate::shut(&fleet);
    playbook(&fleet, "first", &ttl(70), &gate.health_hook());
    playbook(&fleet, "second", "sysctl: {net.core.somaxconn: 1000}", "");
    let backlog = fleet.host(1).read(BACKLOG);
    let first = Running::start(fleet.command(&["apply", "first.yaml", "--yes"]).env("SUDO_USER", "netops"));
    gate.await_arrival();
    assert!(!fleet.host(1).exists(SYSCTL_FILE), "it was stored before it was found healthy");

    apply(&fleet, "second.yaml", &[]).exits(4).stdout_has("of netops@").stdout_has("holds its lock");
    fleet.kerntune(&["rollback", "--all", "--yes"]).exits(4).stdout_has("of netops@");
    fleet.kerntune(&["history"]).succeeds().stdout_has("unfinished");
    gate.open();
    first.wait().succeeds();
    assert_eq!((fleet.host(1).read(TTL), fleet.host(1).read(BACKLOG)), ("70".into(), backlog));
    assert!(!fleet.host(1).read(SYSCTL_FILE).contains("somaxconn"));
}

#[test]
#[ignore = "needs root: tests/run"]
fn runs_that_start_together_never_mix() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    for round in 0..4 {
        let values = [100, 110, 120].map(|base| base + round);
        for value in values {
            let sysctls = format!("{{net.ipv4.ip_default_ttl: {value}, net.core.somaxconn: {value}}}");
            fleet.files.write(
                &format!("{value}.yaml"),
                format!("name: site\ntunings: [{{name: T, sysctl: {sysctls}}}]"),
            );
        }
        let running = values.map(|value| fleet.spawn(&["apply", &format!("{value}.yaml"), "--yes"]));
        let runs = running.map(Running::wait);
        let now = host.read(TTL);
        let winner = values.iter().position(|value| value.to_string() == now).expect("no run won");
        runs[winner].succeeds();
        for run in &runs {
            assert!([0, 4].contains(&run.code), "{run}");
        }
        assert_eq!(host.read(BACKLOG), now);
        assert_eq!(host.sh(&format!("grep -c '= {now}$' {SYSCTL_FILE}")), "2");
        fleet.kerntune(&["plan", &format!("{now}.yaml"), "--detailed-exitcode"]).succeeds();
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_killed_controller_does_not_keep_its_lock() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let gate = Gate::shut(&fleet);
    playbook(&fleet, "first", &ttl(70), &format!("confirm_within: 1h, {}", gate.health_hook()));
    playbook(&fleet, "second", "sysctl: {net.core.somaxconn: 1000}", "");
    let first = fleet.spawn(&["apply", "first.yaml", "--yes"]);
    gate.await_arrival();
    first.kill().exits(137);
    wait_until("its logins end", PATIENCE, || host.try_sh("pgrep -f '^sshd.*: root'").code == 1);
    assert_eq!(host.read(TTL), "70");

    fleet.kerntune(&["plan", "second.yaml"]).succeeds().stdout_has("lock");
    apply(&fleet, "second.yaml", &[]).succeeds().stderr_has("which was cut off");
    assert_eq!([host.read(TTL), host.read(BACKLOG)], ["64", "1000"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_second_controller_cannot_split_the_fleet() {
    let fleet = Fleet::up(3);
    // The first controller is at its canary, and then past it.
    for (held, value) in [("h1", 70), ("h3", 71)] {
        let gate = Gate::shut(&fleet);
        let hook = gate
            .health_hook()
            .replace("': >", &format!("'[ {{{{ inventory_hostname }}}} = {held} ] || exit 0; : >"));
        playbook(&fleet, "site", &ttl(value), &format!("batch: 1, {hook}"));
        fleet.files.write("second.yaml", format!("name: site\ntunings: [{{name: T, {}}}]", ttl(90)));
        let first = fleet.spawn(&["apply", "site.yaml", "--yes"]);
        gate.await_arrival();
        apply(&fleet, "second.yaml", &[]).exits(1).stdout_has("would split the fleet");
        gate.open();
        first.wait().succeeds();
        fs::remove_file(fleet.files.path("gate.reached")).unwrap();
        assert_eq!(ttls(&fleet), vec![value.to_string(); 3]);
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_run_that_is_undraining_holds_its_host_and_its_fleet_although_its_lock_is_gone() {
    let fleet = fleet_with_nics(2);
    let gate = Gate::shut(&fleet);
    playbook(&fleet, "site", LINK_RESET, &gate.health_hook().replace("health", "undrain"));
    fleet.files.write("second.yaml", format!("name: site\ntunings: [{{name: T, {}}}]", ttl(90)));
    playbook(&fleet, "other", &ttl(70), "");
    let first = fleet.spawn(&["apply", "site.yaml", "--yes"]);
    gate.await_arrival();
    assert!(!fleet.host(1).exists(PENDING));
    apply(&fleet, "second.yaml", &[]).exits(1).stdout_has("would split the fleet");
    apply(&fleet, "other.yaml", &["-l", "h1"]).exits(4).stdout_has("still undraining");
    fleet.kerntune(&["status"]).never_says("left it drained");
    gate.open();
    first.wait().succeeds();
    assert_eq!(ttls(&fleet), ["64"; 2]);
    assert!(fleet.hosts().all(|host| !host.exists("/run/kerntune-present")));
}
