//! A second fault, which meets the undo of the first.

use super::*;

const QDISC: &str = "link: [{match: {name: lab0}, qdisc: {kind: pfifo}}]";

/// Runs `mishap` in place of the first call that takes a qdisc away again.
fn spoil_undo_once(host: Host, mishap: &str) {
    host.furnish("add_veth lab0 1");
    let is_first = "/usr/sbin/tc qdisc show dev lab0 | grep -q pfifo && mkdir /run/once 2>/dev/null";
    let spoilt = format!("if {is_first}; then {mishap}; exit 1; fi");
    host.stand_in("tc", &format!("case $* in *' del '*) {spoilt} ;; esac; exec /usr/sbin/tc \"$@\""));
}

#[track_caller]
fn assert_undone(host: Host) {
    host.sh(&format!("[ -e /run/once ]; grep -q ^undone {HISTORY}/*.outcome"));
    assert!(host.sh("/usr/sbin/tc qdisc show dev lab0").contains("noqueue"));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_step_that_fails_once_is_tried_again() {
    let fleet = Fleet::up(1);
    spoil_undo_once(fleet.host(1), ":");
    playbook(&fleet, "site", QDISC, "health: {remote: 'false'}");
    assert_eq!(outcomes(apply(&fleet, "site.yaml", &["--format", "json"]).exits(1)), ["rolled_back"]);
    assert_undone(fleet.host(1));

    // So is a rollback's.
    applied(&fleet, "site", QDISC, "all");
    fleet.sh(1, "rmdir /run/once");
    rollback(&fleet, &[]).succeeds();
    assert_undone(fleet.host(1));
}

#[test]
#[ignore = "needs root: tests/run"]
fn steering_that_the_kernel_will_not_take_back_is_not_recorded_as_undone() {
    let fleet = Fleet::up(1);
    let (host, mask) = (fleet.host(1), "/sys/class/net/lab0/queues/rx-0/rps_cpus");
    host.furnish("add_veth lab0 1");
    let hook = format!("health: {{remote: 'mount --bind -o ro {mask} {mask}; false'}}");
    playbook(&fleet, "site", "ethtool: [{match: {name: lab0}, steering: {rps: '0'}}]", &hook);
    apply(&fleet, "site.yaml", &[]).exits(1).stdout_has("undoing it failed in part");
    host.sh(&format!("grep -q 1 {mask}; grep -q ^partly-undone {HISTORY}/*.outcome"));
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_timer_starts_again_if_its_own_undo_is_killed() {
    let (fleet, holder) = (Fleet::up(1), "$(ls /var/lib/kerntune | sed -n 's/^turn\\.\\([0-9]*\\).*/\\1/p')");
    spoil_undo_once(fleet.host(1), &format!("kill -KILL {holder} $PPID"));
    let gate = Gate::shut(&fleet);
    playbook(&fleet, "site", QDISC, &format!("confirm_within: 10s, {}", gate.health_hook()));
    let running = fleet.spawn(&["apply", "site.yaml", "--yes"]);
    gate.await_arrival();
    running.kill().exits(137);
    gate.open();
    await_no_pending_run(fleet.host(1));
    assert_undone(fleet.host(1));
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_timer_brings_a_removed_file_back_once_the_disk_has_room() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.sh("mount -t tmpfs -o mode=755,size=64k tmpfs /etc/sysctl.d");
    applied(&fleet, "site", &ttl(70), "all");
    let stored = host.read(SYSCTL_FILE);
    fail_at_the_ledger(host, "cat /dev/zero >/etc/sysctl.d/filler");
    playbook(&fleet, "site", "link: [{match: {name: eth0}, txqueuelen: 2000}]", "confirm_within: 10s");
    apply(&fleet, "site.yaml", &[]).exits(1).stdout_has("undoing it did not finish").stdout_has(SYSCTL_FILE);
    assert!(host.read(TTL) == "70" && !host.exists(SYSCTL_FILE));
    apply(&fleet, "site.yaml", &[]).exits(4).stdout_has("cannot finish: cannot write /etc/sysctl.d");

    // The running kernel is back already, so a later try must not touch it.
    host.sh(&format!("echo 99 >{TTL}; rm /etc/sysctl.d/filler"));
    await_no_pending_run(host);
    assert_eq!([host.read(SYSCTL_FILE), host.read(TTL)], [stored, "99".into()]);
    host.sh(&format!("grep -q '^undone .*ledger.json' {HISTORY}/*.outcome"));
}

/// Runs `mishap` in place of writing the ledger, which comes after all other files.
fn fail_at_the_ledger(host: Host, mishap: &str) {
    host.stand_in("mv", &format!("case $* in *ledger.json) {mishap}; exit 1 ;; esac; exec /bin/mv \"$@\""));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_changed_file_is_overwritten_in_place_on_a_full_disk() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.sh("mount -t tmpfs -o mode=755,size=64k tmpfs /etc/sysctl.d");
    applied(&fleet, "site", &ttl(70), "all");
    let stored = host.read(SYSCTL_FILE);
    fail_at_the_ledger(host, "cat /dev/zero >/etc/sysctl.d/filler");
    playbook(&fleet, "site", &ttl(71), "");
    assert_eq!(outcomes(apply(&fleet, "site.yaml", &["--format", "json"]).exits(1)), ["rolled_back"]);
    assert_eq!([host.read(SYSCTL_FILE), host.read(TTL)], [stored, "70".into()]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_timer_finishes_once_a_read_only_disk_can_be_written() {
    for disk in ["/etc/sysctl.d", "/var/lib/kerntune"] {
        let fleet = Fleet::up(1);
        let host = fleet.host(1);
        host.sh(&format!("mkdir -p {disk}; mount -t tmpfs -o mode=755 tmpfs {disk}"));
        fail_at_the_ledger(host, &format!("mount -o remount,ro {disk}"));
        playbook(&fleet, "site", &ttl(70), "confirm_within: 10s");
        apply(&fleet, "site.yaml", &[]).exits(1).stdout_has("undoing it did not finish");
        assert_eq!(host.read(TTL), "64");

        // The running kernel is back already, so neither a blocked apply nor the timer may touch it.
        host.sh(&format!("echo 99 >{TTL}"));
        apply(&fleet, "site.yaml", &[]).exits(4).stdout_has("cannot finish");
        host.sh(&format!("mount -o remount,rw {disk}"));
        await_no_pending_run(host);
        assert!(!host.exists(SYSCTL_FILE) && host.read(TTL) == "99", "{disk}");
        host.sh(&format!("grep -q '^undone .*ledger.json' {HISTORY}/*.outcome"));
        assert_eq!(host.sh("find /run -name 'kerntune-mark*'"), "");
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_plain_rollback_does_not_pass_over_an_apply_whose_undo_is_stuck() {
    let fleet = Fleet::up(2);
    let host = fleet.host(1);
    host.sh("mount -t tmpfs -o mode=755 tmpfs /etc/sysctl.d");
    applied(&fleet, "site", &ttl(70), "h2");
    fail_at_the_ledger(host, "mount -o remount,ro /etc/sysctl.d");
    playbook(&fleet, "site", &ttl(80), "");
    apply(&fleet, "site.yaml", &["-l", "h1"]).exits(1).stdout_has("undoing it did not finish");
    rollback(&fleet, &[]).exits(4).stdout_has("cannot finish").never_says("could not be read");
    host.sh("mount -o remount,rw /etc/sysctl.d");
    rollback(&fleet, &[]).succeeds().stdout_has("undone at the time");
    assert_eq!(ttls(&fleet), ["64", "70"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_undo_that_cannot_be_read_back_is_not_called_rolled_back() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let has_ended = format!("set -- {HISTORY}/*.outcome; [ -e $1 -a ! -e {PENDING} ]");
    host.stand_in("grep", &format!(r#"! ({has_ended}) || kill -KILL 0; exec /bin/grep "$@""#));
    playbook(&fleet, "site", &ttl(70), "health: {remote: 'false'}");
    let run = apply(&fleet, "site.yaml", &["--timeout", "5", "--format", "json"]);
    assert_eq!(outcomes(run.exits(1).stdout_has("could not be read back")), ["failed"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_timer_restores_one_disk_while_another_is_still_read_only() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let on_both = |command| format!("for disk in /etc/sysctl.d /var/lib/kerntune; do {command} $disk; done");
    host.sh(&[on_both("mkdir -p"), on_both("mount -t tmpfs -o mode=755 tmpfs")].join("; "));
    fail_at_the_ledger(host, &on_both("mount -o remount,ro"));
    playbook(&fleet, "site", &ttl(70), "confirm_within: 10s");
    apply(&fleet, "site.yaml", &[]).exits(1).stdout_has("undoing it did not finish");
    host.stand_in("rm", "case $* in *zz-kerntune.conf) : >/run/tried ;; esac; exec /bin/rm \"$@\"");
    wait_until("the timer has tried", PATIENCE, || host.exists("/run/tried"));
    host.sh("sleep 1; mount -o remount,rw /etc/sysctl.d");
    wait_until("the file is gone", PATIENCE, || !host.exists(SYSCTL_FILE));
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_undo_that_must_wait_starts_a_timer_if_the_run_has_none() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.sh("mkdir -p /var/lib/kerntune; mount -t tmpfs -o mode=755 tmpfs /var/lib/kerntune");
    host.stand_in("setsid", "rm \"$0\"; mount -o remount,ro /var/lib/kerntune; exit 1");
    playbook(&fleet, "site", &ttl(70), "confirm_within: 10s");
    apply(&fleet, "site.yaml", &[]).exits(1).stdout_has("the host tries again");
    apply(&fleet, "site.yaml", &[]).exits(4);
    assert_eq!(host.sh("ls /run | grep -c '^kerntune-mark.*guard'").trim(), "1");
    host.sh("mount -o remount,rw /var/lib/kerntune");
    await_no_pending_run(host);
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_overwrite_that_is_killed_is_finished_with_the_old_text_and_mode() {
    let secret = "net.ipv4.tcp_fastopen_key: 00000001-00000002-00000003-00000004";
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.sh("mount -t tmpfs -o mode=755,size=64k tmpfs /etc/sysctl.d");
    host.sh("echo 00000005-00000006-00000007-00000008 >/proc/sys/net/ipv4/tcp_fastopen_key");
    applied(&fleet, "site", &ttl(70), "all");
    let stored = || host.sh(&format!("stat -c '%a %s' {SYSCTL_FILE}; cat {SYSCTL_FILE}"));
    let before = stored();
    fail_at_the_ledger(host, "cat /dev/zero >/etc/sysctl.d/filler");
    host.stand_in("truncate", "rm \"$0\"; : >/run/killed; kill -KILL $PPID");
    playbook(&fleet, "site", &format!("sysctl: {{net.ipv4.ip_default_ttl: 100, {secret}}}"), "");
    assert_eq!(outcomes(apply(&fleet, "site.yaml", &["--format", "json"]).exits(1)), ["rolled_back"]);
    assert!(host.exists("/run/killed"));
    assert_eq!(stored(), before);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_rollback_with_nothing_to_restore_does_not_call_a_drifted_host_in_sync() {
    let fleet = Fleet::up(1);
    applied(&fleet, "site", &ttl(70), "all");
    playbook(&fleet, "site", &ttl(71), "health: {remote: 'false'}");
    apply(&fleet, "site.yaml", &[]).exits(1);
    fleet.sh(1, &format!("echo 33 >{TTL}"));
    rollback(&fleet, &[]).succeeds().stdout_has("with nothing to restore").never_says("in sync");
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_undo_whose_directory_cannot_be_synced_is_not_called_rolled_back() {
    let fleet = Fleet::up(1);
    let refusal = "echo 'sync: Input/output error' >&2; exit 1";
    fleet.host(1).stand_in("sync", &format!("case \" $* \" in *' /etc/sysctl.d '*) {refusal} ;; esac"));
    playbook(&fleet, "site", &ttl(70), "");
    apply(&fleet, "site.yaml", &[]).exits(1).stdout_has("undoing it failed in part");
    fleet.sh(1, &format!("grep -q ^partly-undone {HISTORY}/*.outcome"));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_host_that_is_lost_in_its_commit_is_not_said_to_revert_for_sure() {
    let fleet = Fleet::up(1);
    let both_servers = "$(cat /run/sshd.pid) $(ps -o ppid= -p $(ps -o sid= -p $$))";
    fleet.host(1).stand_in("sync", &format!("case $* in *.outcome*) kill -KILL {both_servers} ;; esac"));
    playbook(&fleet, "site", &ttl(70), "confirm_within: 10s");
    let run = apply(&fleet, "site.yaml", &["--timeout", "5", "--format", "json"]);
    assert_eq!(outcomes(run.exits(1).stdout_has("if the commit reached the host")), ["lost"]);
    await_no_pending_run(fleet.host(1));
    assert_eq!(fleet.host(1).read(TTL), "70");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_look_that_fails_once_puts_back_nothing_that_is_still_there() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let routes = || host.sh("ip route show table all");
    let before = routes();
    host.stand_in(
        "ip",
        r#"case $* in *add\ * | *replace*) ;; *) grep -q settle /proc/$PPID/cmdline && mkdir "/run/once $*" && exit 1 ;; esac 2>/dev/null
        exec /usr/sbin/ip "$@""#,
    );
    playbook(
        &fleet,
        "site",
        "sysctl: {net.ipv4.ip_default_ttl: 70, net.core.somaxconn: 1000}",
        "health: {remote: 'false'}",
    );
    assert_eq!(outcomes(apply(&fleet, "site.yaml", &["--format", "json"]).exits(1)), ["rolled_back"]);
    host.sh("ls -d '/run/once '*");
    assert_eq!(routes(), before);
}
