//! Confirm or revert: only a new connection keeps a live change.

use super::*;
use crate::support::run;

fn assert_untouched(host: Host) {
    await_no_pending_run(host);
    assert_eq!(host.read(TTL), "64");
    assert_eq!(
        host.sh("ls -A /etc/sysctl.d /var/lib/kerntune | grep -v turn"),
        "/etc/sysctl.d:\n\n/var/lib/kerntune:\nhistory"
    );
}

/// From now on the host drops its own packets that match, and counts them.
fn drop_outgoing(host: Host, matching: &str) {
    host.sh(&format!(
        "nft add table ip lab; nft add chain ip lab out '{{ type filter hook output priority 0; }}'
        nft add rule ip lab out '{matching}' counter drop"
    ));
}

fn has_dropped(host: Host) -> bool {
    !host.sh("nft list table ip lab").contains("counter packets 0 ")
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_setting_that_cuts_ssh_is_reverted_and_goes_no_further_than_the_canary() {
    let fleet = Fleet::up(2);
    drop_outgoing(fleet.host(1), "ip ttl 7");
    playbook(&fleet, "site", &ttl(7), "confirm_within: 2s, max_failures: 5");
    let run = apply(&fleet, "site.yaml", &["--format", "json"]);
    run.exits(1).stdout_has("reverted by itself");
    assert_eq!(outcomes(&run), ["rolled_back", "not_started"]);
    assert!(has_dropped(fleet.host(1)));
    assert_untouched(fleet.host(1));
    assert!(!fleet.host(2).exists("/var/lib/kerntune"));
    fleet.kerntune(&["history"]).succeeds().stdout_has("undone").stdout_has("no controller confirmed it");
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_host_reverts_with_no_controller_left() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    drop_outgoing(host, "ip ttl 7");
    playbook(&fleet, "site", &ttl(7), "confirm_within: 3s");
    let running = fleet.spawn(&["apply", "site.yaml", "--yes"]);
    wait_until("SSH is cut", PATIENCE, || has_dropped(host));
    running.kill().exits(137);
    assert_untouched(host);
    run(fleet.controller("ssh").args(["-F", &fleet.path("ssh_config"), "h1", "true"])).succeeds();
}

#[test]
#[ignore = "needs root: tests/run"]
fn neither_the_old_connection_nor_a_control_master_confirms() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let (config, socket) = (fleet.path("ssh_config"), fleet.path("master"));
    let plain = fs::read_to_string(&config).unwrap();
    fs::write(&config, format!("{plain}    ControlMaster auto\n    ControlPath {socket}\n")).unwrap();
    let _master = crate::support::Running::start(fleet.controller("ssh").args(["-F", &config, "-N", "h1"]));
    wait_until("the master is up", PATIENCE, || fs::exists(&socket).unwrap());

    drop_outgoing(host, "ip ttl 7 tcp flags & (syn | ack) == syn | ack");
    playbook(&fleet, "site", &ttl(7), "confirm_within: 2s");
    for transport in ["auto", "openssh"] {
        let run = apply(&fleet, "site.yaml", &["--transport", transport, "--format", "json"]);
        assert_eq!(outcomes(run.exits(1)), ["rolled_back"]);
        assert!(has_dropped(host));
        assert_untouched(host);
    }
    run(fleet.controller("ssh").args(["-F", &config, "-O", "check", "h1"])).succeeds();
}

#[test]
#[ignore = "needs root: tests/run"]
fn nothing_changes_unless_the_timer_starts() {
    let fleet = Fleet::up(1);
    fleet.host(1).stand_in("setsid", "exit 1");
    playbook(&fleet, "site", &ttl(70), "");
    apply(&fleet, "site.yaml", &[]).exits(1).stdout_has("cannot start the timer");
    assert_untouched(fleet.host(1));
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_undo_that_is_killed_is_finished_by_the_host() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    furnish(host);
    let old = state(host);
    host.sh("mv /usr/local/sbin/ethtool /usr/local/sbin/furnished");
    // The first call that turns the feature back on kills the undo, and the script that runs it.
    host.stand_in(
        "ethtool",
        r#"case $* in -K*' on'*)
            if mkdir /run/once 2>/dev/null; then kill -KILL $(ps -o ppid= -p $PPID) $PPID; exit; fi
        esac
        exec /usr/local/sbin/furnished "$@""#,
    );
    every_mechanism(&fleet, "confirm_within: 10s, health: {remote: 'false'}");
    apply(&fleet, "site.yaml", &[]).exits(1).stdout_has("undoing it did not finish");
    await_no_pending_run(host);
    assert_eq!(state(host), old);
}
