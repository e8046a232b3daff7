//! `rollback` and `history`, which know only what the hosts have recorded.

use super::*;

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
fn an_older_run_is_refused_while_a_newer_one_of_the_same_key_is_in_force() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let older = applied(&fleet, "site", &ttl(70), "all");
    let newer = applied(&fleet, "site", &ttl(80), "all");
    rollback(&fleet, &["--run", &older])
        .exits(4)
        .stdout_has(&format!("--run {newer}"))
        .never_says("someone else");
    assert_eq!(host.read(TTL), "80");
    rollback(&fleet, &[]).succeeds();
    rollback(&fleet, &["--run", &older]).succeeds();
    assert_eq!(host.read(TTL), "64");
    assert!(!host.exists(SYSCTL_FILE));
}

#[test]
#[ignore = "needs root: tests/run"]
fn after_an_apply_that_was_undone_a_plain_rollback_changes_nothing() {
    let fleet = Fleet::up(2);
    playbook(&fleet, "site", &ttl(70), "");
    let good =
        run(fleet.command(&["apply", "site.yaml", "--yes", "--format", "json"]).env("SUDO_USER", "netops"));
    let good = good.succeeds().json()["run"].as_str().unwrap().to_owned();
    playbook(&fleet, "site", &ttl(80), "health: {remote: 'false'}");
    apply(&fleet, "site.yaml", &[]).exits(1);
    for _ in 0..2 {
        rollback(&fleet, &[])
            .succeeds()
            .stdout_has("was undone")
            .stdout_has(&format!("rollback --run {good}"));
        assert_eq!(ttls(&fleet), ["70"; 2]);
    }

    let run = rollback(&fleet, &["--run", &good]);
    let date = format!("{}-{}-{}", &good[..4], &good[4..6], &good[6..8]);
    let heading = run.succeeds().stdout.lines().next().unwrap();
    assert!(heading.starts_with(&format!("Rolling back run {good} of site, started {date}")), "{heading}");
    assert!(heading.contains("by netops@"), "{heading}");
    assert_eq!(ttls(&fleet), ["64"; 2]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_run_that_stopped_half_way_is_the_one_that_is_taken_back() {
    let fleet = Fleet::up(2);
    applied(&fleet, "site", &ttl(70), "all");
    playbook(&fleet, "site", &ttl(80), "health: {remote: '[ $(hostname) = h1 ]'}");
    apply(&fleet, "site.yaml", &[]).exits(1);
    assert_eq!(ttls(&fleet), ["80", "70"]);
    for expected in ["70", "64"] {
        rollback(&fleet, &[]).succeeds();
        assert_eq!(ttls(&fleet), [expected; 2]);
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn its_words_say_whether_it_worked() {
    let fleet = Fleet::up(1);
    applied(&fleet, "site", &ttl(70), "all");
    playbook(&fleet, "strict", &ttl(70), "health: {remote: 'false'}");
    let failing = ["--rollout", &shared(&fleet, "strict.yaml")];
    rollback(&fleet, &failing)
        .exits(1)
        .stdout_has("failed  1 host")
        .stdout_has("keeps the settings")
        .never_says("rolled back");
    assert_eq!(
        outcomes(rollback(&fleet, &[&failing[..], &["--format", "json"]].concat()).exits(1)),
        ["failed"]
    );
    assert_eq!(ttls(&fleet), ["70"]);
    rollback(&fleet, &[]).succeeds().stdout_has("rolled back  1 host").never_says("changed");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_link_reset_is_refused_without_the_drain_that_its_run_had() {
    let fleet = fleet_with_nics(1);
    let channels = || fleet.sh(1, "ethtool -l lab0 | sed -n '/Current/,$s/^RX:[[:space:]]*//p'");
    playbook(&fleet, "site", LINK_RESET, &logging_hooks(&fleet));
    apply(&fleet, "site.yaml", &[]).succeeds();
    take_log(&fleet);
    for scope in [&[][..], &["--all"], &["--playbook", "site"]] {
        rollback(&fleet, scope).exits(4).stdout_has("--rollout");
        assert_eq!(channels(), "2");
    }
    playbook(&fleet, "hookless", &ttl(70), "");
    rollback(&fleet, &["--rollout", &shared(&fleet, "hookless.yaml")])
        .exits(4)
        .stdout_has("had a `drain` hook");
    apply(&fleet, "hookless.yaml", &[]).succeeds();
    fleet.sh(1, &format!("cp -a {HISTORY} /run/whole"));
    for damage in ["truncate -s 20 $run.journal", "rm $run.journal", "rm $run.*", "truncate -s 0 $run.*"] {
        fleet.sh(
            1,
            &format!("cd {HISTORY}; set -- $(grep -l '\"drains\":true' *.journal); run=${{1%.*}}; {damage}"),
        );
        rollback(&fleet, &["--all"]).exits(4).stdout_has("--rollout");
        fleet.sh(1, &format!("cp -a /run/whole/* {HISTORY}"));
    }
    rollback(&fleet, &["--all", "--rollout", &shared(&fleet, "site.yaml")]).succeeds();
    assert_eq!(channels(), "1");
    assert_eq!(take_log(&fleet), ["drain h1", "health h1", "undrain h1"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_original_returns_after_another_owner_has_been_taken_back() {
    let fleet = Fleet::up(1);
    playbook(&fleet, "low", &backlog("{at_least: 5000}"), "");
    playbook(&fleet, "high", &backlog("{at_least: 9000}"), "");
    let (apart, together): (&[&[&str]], &[&[&str]]) =
        (&[&["low.yaml"], &["high.yaml"]], &[&["low.yaml", "high.yaml"]]);
    for (runs, first, between) in
        [(apart, "low", "9000"), (together, "high", "5000"), (together, "low", "9000")]
    {
        for files in runs {
            apply(&fleet, files[0], &files[1..]).succeeds();
        }
        rollback(&fleet, &["--playbook", first]).succeeds();
        assert_eq!(fleet.host(1).read(BACKLOG), between);
        rollback(&fleet, &[]).succeeds();
        assert_eq!(fleet.host(1).read(BACKLOG), "4096");
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_setting_that_comes_back_is_live_although_its_other_owner_has_gone() {
    let fleet = Fleet::up(1);
    for [low, high] in [["{at_least: 5000}", "{at_least: 9000}"], ["9000", "9000"]] {
        applied(&fleet, "low", &backlog(low), "all");
        applied(&fleet, "high", &backlog(high), "all");
        applied(&fleet, "high", &ttl(70), "all");
        for (scope, expected) in [(&["--playbook", "low"][..], "4096"), (&[], "9000"), (&[], "4096")] {
            rollback(&fleet, scope).succeeds();
            assert_eq!(fleet.host(1).read(BACKLOG), expected, "{high}");
            fleet.kerntune(&["status", "--detailed-exitcode"]).succeeds();
        }
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_nic_that_has_been_renamed_is_named() {
    let fleet = fleet_with_nics(1);
    applied(&fleet, "site", "link: [{match: {name: lab0}, txqueuelen: 77}]", "all");
    fleet.sh(1, "ip link set lab0 down && ip link set lab0 name other0");
    rollback(&fleet, &[]).succeeds().stdout_has("lab0 is gone");
}

#[test]
#[ignore = "needs root: tests/run"]
fn what_only_a_reboot_takes_away_is_said_until_then() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    furnish(host);
    applied(&fleet, "site", "cmdline: psi=1", "all");
    host.replace_file("/proc/cmdline", &format!("{} psi=1\n", host.read("/proc/cmdline")));
    for _ in 0..2 {
        assert_eq!(
            outcomes(rollback(&fleet, &["--all", "--format", "json"]).succeeds()),
            ["awaiting_reboot"]
        );
        fleet.kerntune(&["status", "--detailed-exitcode"]).exits(3).stdout_has("psi");
    }
    host.replace_file("/proc/sys/kernel/random/boot_id", "00000000-0000-0000-0000-000000000001\n");
    fleet.kerntune(&["status", "--detailed-exitcode"]).succeeds();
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
    end_what_outlasts_a_rollback(host);
    assert_eq!(state(host), between);

    apply(&fleet, "site.yaml", &[]).succeeds();
    rollback(&fleet, &["--all"]).succeeds();
    end_what_outlasts_a_rollback(host);
    assert_eq!(state(host), untouched);
    assert_eq!(host.sh("ls -A /var/lib/kerntune; find /etc /boot -name '*kerntune*'"), "history");
    assert_eq!(outcomes(rollback(&fleet, &["--all", "--format", "json"]).succeeds()), ["in_sync"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn what_someone_else_has_changed_is_left_and_named_and_the_rest_is_gone() {
    let fleet = Fleet::up(2);
    let backlog = fleet.host(1).read(BACKLOG);
    let sections = "sysctl: {net.ipv4.ip_default_ttl: 70, net.core.somaxconn: 1000}, link: [{match: {name: eth0}, txqueuelen: 77}]";
    applied(&fleet, "site", sections, "all");
    for (host, scope) in fleet.hosts().zip([&[][..], &["--all"]]) {
        host.sh(&format!("echo 99 >{TTL}; echo '# mine' | tee -a {SYSCTL_FILE} >>{REPLAY_SCRIPT}"));
        rollback(&fleet, &[&["-l", &host.name()], scope].concat())
            .succeeds()
            .stdout_has("else has changed it since");
        assert_eq!([host.read(TTL), host.read(BACKLOG)], ["99", &backlog]);
        for file in [SYSCTL_FILE, REPLAY_SCRIPT] {
            assert!(settings_in(host, file).is_empty() && host.read(file).contains("# mine"), "{file}");
        }
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_setting_that_stays_stored_fails_the_rollback_until_it_is_gone() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    applied(&fleet, "site", "link: [{match: {name: eth0}, txqueuelen: 77}]", "all");
    host.sh(&format!("sed -i 's/^kt_replay_end$/logger mine\\n&/' {REPLAY_SCRIPT}"));
    let edited = host.read(REPLAY_SCRIPT);
    rollback(&fleet, &[]).exits(1).stdout_has("logger mine");
    assert_eq!([host.read("/sys/class/net/eth0/tx_queue_len"), host.read(REPLAY_SCRIPT)], ["1000", &edited]);

    host.sh(&format!("sed -i '/^logger mine$/d' {REPLAY_SCRIPT}"));
    rollback(&fleet, &[]).succeeds();
    assert!(!host.exists(REPLAY_SCRIPT) && !host.exists(LEDGER));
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
        host.sh("mv /usr/local/sbin/ethtool /usr/local/sbin/furnished");
        host.stand_in("ethtool", r#"[ "$1" != -K ] || exit 1; exec /usr/local/sbin/furnished "$@""#);
        host.sh("mount --bind -o ro /etc/modprobe.d /etc/modprobe.d");

        rollback(&fleet, &args)
            .exits(1)
            .stdout_has("reads back as off")
            .stdout_has("cannot remove /etc/modprobe.d");
        assert_eq!(host.read(TTL), "64");
        assert!(!host.exists(SYSCTL_FILE) && !host.read("/boot/grub/grub.cfg").contains("preempt"));

        host.sh("umount /etc/modprobe.d");
        rollback(&fleet, &args).exits(1).stdout_has("reads back as off").never_says("cannot remove");
        host.sh("mv /usr/local/sbin/furnished /usr/local/sbin/ethtool");
        rollback(&fleet, &args).succeeds();
        end_what_outlasts_a_rollback(host);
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
