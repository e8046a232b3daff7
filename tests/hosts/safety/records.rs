//! Records that are lost, damaged or many.

use super::*;

const QUEUE: &str = "link: [{match: {name: eth0}, txqueuelen: 77}]";

#[test]
#[ignore = "needs root: tests/run"]
fn a_lost_or_damaged_ledger_is_rebuilt_from_the_journals() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    for damage in ["rm", "truncate -s 0", "truncate -s 200", "head -c 900 /dev/zero >"] {
        applied(&fleet, "base", &format!("{}, {QUEUE}", backlog("1000")), "all");
        applied(&fleet, "web", &ttl(70), "all");
        host.sh(&format!("{damage} {LEDGER}"));
        fleet
            .kerntune(&["plan", "web.yaml", "--detailed-exitcode"])
            .exits(2)
            .stdout_has("is rebuilt from the journal");
        applied(&fleet, "web", &ttl(80), "all");
        assert_eq!(
            settings_in(host, SYSCTL_FILE),
            ["net.core.somaxconn = 1000", "net.ipv4.ip_default_ttl = 80"]
        );
        fleet.kerntune(&["plan", "base.yaml", "web.yaml", "--detailed-exitcode"]).succeeds();

        host.sh(&format!("{damage} {LEDGER}"));
        rollback(&fleet, &["--all"]).succeeds();
        assert_eq!(
            [host.read(TTL), host.read(BACKLOG), host.read("/sys/class/net/eth0/tx_queue_len")],
            ["64", "4096", "1000"]
        );
        assert!([SYSCTL_FILE, REPLAY_SCRIPT, LEDGER].iter().all(|file| !host.exists(file)), "{damage}");
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn with_no_records_left_nothing_is_deleted_and_the_way_out_works() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    furnish(host);
    applied(&fleet, "base", &format!("{}, {QUEUE}, cmdline: psi=1", backlog("1000")), "all");
    applied(&fleet, "web", &ttl(70), "all");
    let stored = || {
        host.sh(&format!("cat {REPLAY_SCRIPT} /etc/systemd/system/kerntune.service /etc/udev/rules.d/* /etc/default/grub.d/*"))
    };
    let before = stored();
    host.sh("rm -r /var/lib/kerntune");

    rollback(&fleet, &["--all"])
        .exits(4)
        .stdout_has("still stored")
        .stdout_has("Apply the playbook that wrote it");
    fleet.kerntune(&["status", "--detailed-exitcode"]).exits(2).stdout_has("no playbook is known to own");
    playbook(&fleet, "web", &ttl(80), "");
    apply(&fleet, "web.yaml", &[]).succeeds().stdout_has("no playbook is known to own");
    assert_eq!(settings_in(host, SYSCTL_FILE), ["net.core.somaxconn = 1000", "net.ipv4.ip_default_ttl = 80"]);
    for sections in ["link: [{match: {name: lo}, txqueuelen: 55}]", "cmdline: audit=0"] {
        playbook(&fleet, "third", sections, "");
        apply(&fleet, "third.yaml", &[]).exits(4).stdout_has("all of its playbooks in one command");
    }
    assert_eq!(stored(), before);

    apply(&fleet, "base.yaml", &["web.yaml"]).succeeds();
    fleet.kerntune(&["status"]).succeeds().stdout_has("base owns 3 settings").never_says("known to own");
    // The values from before kerntune are lost with the records, so only a reboot brings them back.
    rollback(&fleet, &["--all"]).succeeds().stdout_has("awaiting a reboot");
    assert_eq!(host.sh("find /etc -name '*kerntune*'"), "");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_setting_that_was_rolled_back_does_not_return_with_an_older_ledger() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    applied(&fleet, "base", &backlog("1000"), "all");
    applied(&fleet, "web", &ttl(70), "all");
    let last = rollback(&fleet, &["--format", "json"]).succeeds().json()["run"].as_str().unwrap().to_owned();
    host.sh(&format!("rm {LEDGER}; truncate -s 50 {HISTORY}/{last}.journal"));
    apply(&fleet, "base.yaml", &[]).succeeds();
    assert_eq!(settings_in(host, SYSCTL_FILE), ["net.core.somaxconn = 1000"]);
    rollback(&fleet, &["--all"]).succeeds();
    assert_eq!(host.read(BACKLOG), "4096");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_damaged_journal_costs_only_its_own_run() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    for size in [40, 500] {
        let runs = [70, 80, 90].map(|value| applied(&fleet, "site", &ttl(value), "all"));
        let damaged = format!("{HISTORY}/{}.journal is damaged", runs[0]);
        host.sh(&format!("truncate -s {size} {HISTORY}/{}.journal", runs[0]));
        fleet.kerntune(&["history"]).succeeds().stdout_has(&damaged).stdout_has(&runs[2]);
        for expected in ["80", "70"] {
            rollback(&fleet, &[]).succeeds().stdout_has(&damaged);
            assert_eq!(host.read(TTL), expected);
        }
        rollback(&fleet, &[]).exits(4).stdout_has(&damaged).stdout_has("--playbook");
        rollback(&fleet, &["--all"]).succeeds().stdout_has(&damaged);
        rollback(&fleet, &[]).succeeds().stderr_has("no run to take back");
        assert_eq!(host.read(TTL), "64");
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn no_damage_to_the_history_makes_a_plain_rollback_take_back_another_run() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    applied(&fleet, "base", &backlog("1000"), "all");
    for damage in ["rm", "truncate -s 0", "echo one hundred | tee"] {
        applied(&fleet, "site", &ttl(70), "all");
        host.sh(&format!("{damage} {HISTORY}/sequence"));
        applied(&fleet, "site", &ttl(80), "all");
        rollback(&fleet, &[]).succeeds();
        assert_eq!(host.read(TTL), "70", "{damage}");

        let last = applied(&fleet, "site", &ttl(90), "all");
        host.sh(&format!("{damage} {HISTORY}/{last}.outcome {LEDGER}"));
        rollback(&fleet, &[]).exits(4).stdout_has(&format!("{last}.outcome is damaged"));
        rollback(&fleet, &["--playbook", "site"]).succeeds();
        assert_eq!([host.read(TTL), host.read(BACKLOG)], ["64", "1000"], "{damage}");
    }

    playbook(&fleet, "site", &ttl(70), "health: {remote: 'false'}");
    let undone = apply(&fleet, "site.yaml", &["--format", "json"]).exits(1).json()["run"].clone();
    host.sh(&format!("truncate -s 0 {HISTORY}/{}.journal", undone.as_str().unwrap()));
    rollback(&fleet, &[]).succeeds().stdout_has("was undone at the time");
    host.sh(&format!("rm -r {HISTORY}"));
    rollback(&fleet, &[]).exits(1).stderr_has("still owned by base");
    assert_eq!(host.read(BACKLOG), "1000");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_run_that_an_older_ledger_does_not_know_stays_in_force_while_its_line_is_stored() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    applied(&fleet, "base", &backlog("1000"), "all");
    let older = host.read(LEDGER);
    applied(&fleet, "site", &ttl(70), "all");
    host.write(LEDGER, older);
    for _ in 0..2 {
        rollback(&fleet, &[]).exits(1).stdout_has("still stored");
    }
    host.sh(&format!("sed -i /ip_default_ttl/d {SYSCTL_FILE}"));
    rollback(&fleet, &[]).succeeds();
    assert_eq!([host.read(TTL), host.read(BACKLOG)], ["64", "1000"]);
}

/// Adds `copies` of the host's last run to its history, as if it had been repeated.
fn repeat_last_run(host: Host, run: &str, copies: usize) {
    host.sh(&format!(
        r#"cd {HISTORY}; last=$(cat sequence)
        for n in $(seq {copies}); do
            id={run}-$((10000 + n))
            sed "1s/{run}/$id/; 1s/\"sequence\":[0-9]*/\"sequence\":$((last + n))/" {run}.journal >$id.journal
            echo applied >$id.outcome
        done
        echo $((last + {copies})) >sequence"#
    ));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_long_history_is_not_downloaded_and_is_pruned_to_what_rollbacks_need() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let journals = || host.sh(&format!("ls {HISTORY}/*.journal | wc -l")).parse::<usize>().unwrap();
    let first = applied(&fleet, "base", &backlog("1000"), "all");
    applied(&fleet, "site", &ttl(70), "all");
    let repeated = applied(&fleet, "site", &ttl(80), "all");
    // Together the journals are larger than any answer of a host may be.
    host.sh(&format!("printf '[%0100000d]\\n' 0 >>{HISTORY}/{repeated}.journal"));
    repeat_last_run(host, &repeated, 800);

    assert_eq!(fleet.kerntune(&["history"]).succeeds().stdout.lines().count(), 804);
    rollback(&fleet, &[]).succeeds();
    assert_eq!(host.read(TTL), "70");
    assert!((100..105).contains(&journals()), "{}", journals());

    rollback(&fleet, &["--run", &first]).succeeds();
    assert_eq!([host.read(TTL), host.read(BACKLOG)], ["70", "4096"]);
    rollback(&fleet, &["--all"]).succeeds();
    assert_eq!(host.read(TTL), "64");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_run_that_pruning_keeps_keeps_the_rollback_of_each_of_its_playbooks() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    for (name, sections) in [("base", &*backlog("1000")), ("web", &ttl(70)), ("net", QUEUE)] {
        playbook(&fleet, name, sections, "");
    }
    let run_of = |outcome: Outcome| outcome.succeeds().json()["run"].as_str().unwrap().to_owned();
    let first = run_of(apply(&fleet, "base.yaml", &["web.yaml", "net.yaml", "--format", "json"]));
    let rollbacks =
        ["web", "net"].map(|name| run_of(rollback(&fleet, &["--playbook", name, "--format", "json"])));
    let repeated = applied(&fleet, "site", &ttl(80), "all");
    repeat_last_run(host, &repeated, 200);
    applied(&fleet, "site", &ttl(90), "all");

    let is_kept = |run: &String| host.exists(&format!("{HISTORY}/{run}.journal"));
    assert!(!is_kept(&repeated) && is_kept(&first) && rollbacks.iter().all(is_kept));
    rollback(&fleet, &["--run", &first]).succeeds();
    assert_eq!([host.read(TTL), host.read(BACKLOG)], ["90", "4096"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_plain_rollback_does_not_guess_past_runs_that_have_left_the_history() {
    let fleet = Fleet::up(1);
    let first = applied(&fleet, "base", &backlog("1000"), "all");
    let second = applied(&fleet, "site", &ttl(70), "all");
    for damage in ["truncate -s 0", "rm"] {
        fleet.sh(1, &format!("{damage} {HISTORY}/{second}.*"));
        rollback(&fleet, &[]).exits(1).stderr_has(&format!("--run {first}"));
        fleet.kerntune(&["status"]).succeeds().never_says("Last run");
    }
    assert_eq!(fleet.host(1).read(BACKLOG), "1000");
}

#[test]
#[ignore = "needs root: tests/run"]
fn without_root_the_history_says_what_to_add() {
    let fleet = Fleet::up(1);
    applied(&fleet, "site", &ttl(70), "all");
    add_user(fleet.host(1));
    fleet.kerntune(&["history", "-e", "ansible_user=ops"]).exits(4).stdout_has("add -b").never_says("denied");
    fleet
        .kerntune(&["status", "-e", "ansible_user=ops"])
        .succeeds()
        .stdout_has("add -b")
        .stdout_has("site owns 1");
}
