//! `soak`: a wave waits, and is checked again before it is kept.

use super::*;

/// A health hook that passes on each host the first time, and after that unless there is a file `late.HOST`.
fn failing_late(fleet: &Fleet) -> String {
    let directory = shared(fleet, "");
    let once = format!("[ ! -e {directory}late.$(hostname) ] || mkdir {directory}once.$(hostname)");
    format!("health: {{remote: 'echo health $(hostname) >>{directory}log; {once}'}}")
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_host_that_fails_after_the_soak_takes_its_wave_back_and_stops_the_run() {
    let fleet = Fleet::up(5);
    playbook(
        &fleet,
        "site",
        &ttl(70),
        &format!("batch: 3, soak: 1s, max_failures: 100%, {}", failing_late(&fleet)),
    );
    fleet.files.write("late.h3", "");
    fleet.kerntune(&["plan", "site.yaml"]).succeeds().stdout_has("soak of 1s");
    // With fewer forks than the wave has hosts.
    let run = apply(&fleet, "site.yaml", &["--format", "json", "-f", "2"]);
    run.exits(1).stdout_has("after the soak, the health hook exited").stdout_has("since h3 failed the soak");
    assert_eq!(outcomes(&run), ["changed", "rolled_back", "rolled_back", "rolled_back", "not_started"]);
    assert_eq!(ttls(&fleet), ["70", "64", "64", "64", "64"]);
    assert_eq!(take_log(&fleet)[..2], ["health h1", "health h1"]);
    assert!(fleet.hosts().skip(1).all(|host| !host.exists(SYSCTL_FILE) && !host.exists(PENDING)));

    fs::remove_file(fleet.files.path("late.h3")).unwrap();
    apply(&fleet, "site.yaml", &[]).succeeds();
    assert_eq!(ttls(&fleet), ["70"; 5]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_host_soaks_in_service_and_is_drained_again_for_its_undo() {
    let fleet = fleet_with_nics(1);
    let hooks = logging_hooks(&fleet);
    let (drain, undrain) =
        (hooks.split(", health").next().unwrap(), &hooks[hooks.find("undrain:").unwrap()..]);
    playbook(&fleet, "site", LINK_RESET, &format!("soak: 1s, {drain}, {undrain}, {}", failing_late(&fleet)));
    fleet.files.write("late.h1", "");
    apply(&fleet, "site.yaml", &[]).exits(1);
    assert_eq!(
        take_log(&fleet),
        ["drain h1", "health h1", "undrain h1", "health h1", "drain h1", "undrain h1"]
    );

    let drain_once = format!("drain: {{local: mkdir {}}}", shared(&fleet, "drained"));
    playbook(
        &fleet,
        "once",
        LINK_RESET,
        &format!("soak: 1s, {drain_once}, health: {{remote: mkdir /run/once}}"),
    );
    apply(&fleet, "once.yaml", &[]).exits(1).stdout_has("could not be drained for the undo");

    fs::remove_file(fleet.files.path("late.h1")).unwrap();
    apply(&fleet, "site.yaml", &[]).succeeds();
    assert_eq!(take_log(&fleet), ["drain h1", "health h1", "undrain h1", "health h1"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_host_that_is_cut_off_during_the_soak_reverts_by_itself() {
    let fleet = Fleet::up(2);
    let host = fleet.host(1);
    playbook(&fleet, "site", &ttl(70), "soak: 8s, confirm_within: 4s");
    let running = fleet.spawn(&["apply", "site.yaml", "--yes", "--format", "json", "-T", "8"]);
    wait_until("it soaks", PATIENCE, || running.stderr_so_far().contains("h1: soaking"));
    host.sh("ip link set eth0 down");
    assert_eq!(outcomes(running.wait().exits(1)), ["lost", "not_started"]);
    await_no_pending_run(host);
    assert_eq!(ttls(&fleet), ["64"; 2]);
    assert!(!host.exists(SYSCTL_FILE));
}
