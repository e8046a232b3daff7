//! `rollback` and `history`, which know only what the hosts have recorded.

use super::*;
use crate::support::{Sandbox, run};

#[track_caller]
fn rollback(fleet: &Fleet, more: &[&str]) -> Outcome {
    // From a directory that holds no playbook and has seen no run.
    let elsewhere = Sandbox::new();
    let mut command = fleet.command(&[&["rollback", "--yes"], more].concat());
    run(command.current_dir(elsewhere.root()).env("HOME", elsewhere.root()))
}

/// Applies `sections` as the playbook `name`, and returns the run's id.
#[track_caller]
fn applied(fleet: &Fleet, name: &str, sections: &str, hosts: &str) -> String {
    playbook(fleet, name, sections, "");
    let run = apply(fleet, &format!("{name}.yaml"), &["-l", hosts, "--format", "json"]);
    run.succeeds().json()["run"].as_str().unwrap().into()
}

#[test]
#[ignore = "needs root: tests/run"]
fn each_rollback_takes_back_the_fleets_newest_run() {
    let fleet = Fleet::up(3);
    applied(&fleet, "site", &ttl(70), "all");
    applied(&fleet, "site", &ttl(80), "h2,h3");
    applied(&fleet, "site", &ttl(90), "h3");
    for expected in [["70", "80", "80"], ["70", "70", "70"]] {
        rollback(&fleet, &[]).succeeds();
        assert_eq!(ttls(&fleet), expected);
        assert!(fleet.host(3).read(SYSCTL_FILE).ends_with(expected[2]));
    }
    rollback(&fleet, &[]).succeeds();
    rollback(&fleet, &[]).succeeds().stderr_has("no run to take back");
    assert_eq!(ttls(&fleet), ["64"; 3]);
    assert!(fleet.hosts().all(|host| !host.exists(SYSCTL_FILE)));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_named_run_or_playbook_goes_and_the_others_stay() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let backlog = host.read(BACKLOG);
    let first = applied(&fleet, "backlog", "sysctl: {net.core.somaxconn: 1000}", "all");
    applied(&fleet, "web", &ttl(70), "all");
    applied(&fleet, "db", &ttl(70), "all");

    rollback(&fleet, &["--run", "20200101-000000-000abc"]).exits(1).stderr_has("no selected host knows");
    rollback(&fleet, &["--playbook", "backlg"]).exits(1).stderr_has("backlog");
    rollback(&fleet, &["--run", &first, "--all"]).exits(1);
    for _ in 0..2 {
        rollback(&fleet, &["--run", &first]).succeeds();
        assert_eq!([host.read(TTL), host.read(BACKLOG)], ["70", &backlog]);
    }
    // A shared setting goes back with its last owner.
    rollback(&fleet, &["--playbook", "web"]).succeeds();
    assert_eq!(host.read(TTL), "70");
    assert!(host.read(SYSCTL_FILE).ends_with("ip_default_ttl = 70"));
    rollback(&fleet, &["--playbook", "db"]).succeeds();
    assert_eq!(host.read(TTL), "64");
    assert!(!host.exists(SYSCTL_FILE));
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_older_run_does_not_take_back_a_newer_one() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let older = applied(&fleet, "site", &ttl(70), "all");
    applied(&fleet, "site", &ttl(80), "all");
    rollback(&fleet, &["--run", &older]).succeeds().stdout_has("left as it is");
    assert_eq!(host.read(TTL), "80");
    rollback(&fleet, &["--all"]).succeeds();
    assert_eq!(host.read(TTL), "64");
}

#[test]
#[ignore = "needs root: tests/run"]
fn every_mechanism_goes_back_and_only_the_history_is_left() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    furnish(host);
    let untouched = state(host);
    applied(&fleet, "site", &format!("{}, cmdline: psi=1", ttl(70)), "all");
    let between = state(host);
    every_mechanism(&fleet, "");
    apply(&fleet, "site.yaml", &[]).succeeds();
    rollback(&fleet, &[]).succeeds();
    assert_eq!(state(host), between);

    apply(&fleet, "site.yaml", &[]).succeeds();
    rollback(&fleet, &["--all"]).succeeds();
    assert_eq!(state(host), untouched);
    assert_eq!(host.sh("ls -A /var/lib/kerntune; find /etc /boot -name '*kerntune*'"), "history");
    assert_eq!(outcomes(rollback(&fleet, &["--all", "--format", "json"]).succeeds()), ["in_sync"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn what_someone_else_has_changed_is_left_and_named() {
    let fleet = Fleet::up(2);
    let backlog = fleet.host(1).read(BACKLOG);
    applied(&fleet, "site", "sysctl: {net.ipv4.ip_default_ttl: 70, net.core.somaxconn: 1000}", "all");
    for (host, scope) in fleet.hosts().zip([&[][..], &["--all"]]) {
        host.sh(&format!("echo 99 >{TTL}; echo '# mine' >>{SYSCTL_FILE}"));
        let edited = host.read(SYSCTL_FILE);
        rollback(&fleet, &[&["-l", &host.name()], scope].concat())
            .succeeds()
            .stdout_has("else has changed it since")
            .stdout_has(SYSCTL_FILE);
        assert_eq!([host.read(TTL), host.read(BACKLOG), host.read(SYSCTL_FILE)], ["99", &backlog, &edited]);
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_rollback_that_can_only_leave_things_still_says_so() {
    let fleet = Fleet::up(1);
    applied(&fleet, "site", &ttl(70), "all");
    fleet.host(1).sh(&format!("echo 99 >{TTL}; echo '# mine' >>{SYSCTL_FILE}"));
    rollback(&fleet, &[]).succeeds().stdout_has("else has changed it since").stdout_has(SYSCTL_FILE);
    assert_eq!(fleet.host(1).read(TTL), "99");
}

#[test]
#[ignore = "needs root: tests/run"]
fn it_goes_on_past_failures_reports_them_all_and_can_be_repeated() {
    let fleet = Fleet::up(2);
    for (host, scope) in fleet.hosts().zip([&[][..], &["--all"]]) {
        let name = host.name();
        let args = [&["-l", &name], scope].concat();
        furnish(host);
        let untouched = state(host);
        every_mechanism(&fleet, "");
        apply(&fleet, "site.yaml", &["-l", &name]).succeeds();
        host.stand_in("ethtool", r#"[ "$1" != -K ] || exit 1; exec /usr/sbin/ethtool "$@""#);
        host.sh("mount --bind -o ro /etc/modprobe.d /etc/modprobe.d");

        rollback(&fleet, &args)
            .exits(1)
            .stdout_has("reads back as off")
            .stdout_has("cannot remove /etc/modprobe.d");
        assert_eq!(host.read(TTL), "64");
        assert!(!host.exists(SYSCTL_FILE) && !host.read("/boot/grub/grub.cfg").contains("preempt"));

        host.sh("umount /etc/modprobe.d");
        rollback(&fleet, &args).exits(1).stdout_has("reads back as off").never_says("cannot remove");
        host.sh("rm /usr/local/sbin/ethtool");
        rollback(&fleet, &args).succeeds();
        assert_eq!(state(host), untouched);
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_unreachable_host_is_caught_up_by_the_next_rollback() {
    let fleet = Fleet::up(2);
    applied(&fleet, "site", &ttl(70), "all");
    applied(&fleet, "site", &ttl(80), "all");
    fleet.sh(2, "kill $(cat /run/sshd.pid)");
    rollback(&fleet, &[]).exits(4).stderr_has("may have a newer run");
    assert_eq!(ttls(&fleet), ["70", "80"]);
    fleet.sh(2, "/usr/sbin/sshd; until [ -s /run/sshd.pid ]; do sleep 0.05; done");
    rollback(&fleet, &[]).succeeds();
    assert_eq!(ttls(&fleet), ["70", "70"]);
}

#[test]
#[ignore = "needs root and git: tests/run"]
fn history_shows_the_commit_the_operator_and_the_outcome() {
    let fleet = Fleet::up(1);
    fleet.kerntune(&["history"]).succeeds().stdout_has("no runs");
    playbook(&fleet, "site", &ttl(70), "");
    let commit = "git init -q; git add .; git -c user.name=T -c user.email=t@example.com commit -qm T; git rev-parse HEAD";
    let commit = run(fleet.files.command("sh").args(["-ec", commit])).succeeds().stdout[..12].to_owned();
    run(fleet.command(&["apply", "site.yaml", "--yes"]).env("SUDO_USER", "netops")).succeeds();
    applied(&fleet, "site", &ttl(80), "all");
    rollback(&fleet, &[]).succeeds();

    fleet
        .kerntune(&["history"])
        .succeeds()
        .stdout_has(&commit)
        .stdout_has("netops@")
        .stdout_has("rolled back");
    let history = fleet.kerntune(&["history", "--format", "json"]).succeeds().json();
    let runs = history["hosts"][0]["runs"].as_array().unwrap();
    let column = |key: &str| runs.iter().map(|run| run[key].as_str().unwrap_or("")).collect::<Vec<_>>();
    assert_eq!(column("commit"), [&commit, &format!("{commit}-dirty"), ""]);
    assert_eq!(column("kind"), ["apply", "apply", "rollback"]);
    assert_eq!(column("outcome"), ["applied", "rolled_back", "applied"]);
}
