//! `kerntune audit` over SSH.

use crate::lab::{Fleet, Shell};

const TTL: &str = "/proc/sys/net/ipv4/ip_default_ttl";

#[test]
#[ignore = "needs root: tests/run"]
fn an_audit_reads_twice_and_changes_nothing() {
    let fleet = Fleet::up(2);
    fleet
        .kerntune(&["audit", "--sample", "0", "--detailed-exitcode"])
        .succeeds()
        .stdout_has("No findings. 2 hosts: 2 clean");

    fleet.sh(2, &format!("echo 7 >{TTL}; ethtool -K eth0 gro on"));
    fleet
        .files
        .write("ours/ttl.yaml", "name: ttl\ntunings: [{name: TTL, sysctl: {net.ipv4.ip_default_ttl: 64}}]")
        .write(
            "ours/gro.yaml",
            "name: gro\ntunings: [{ethtool: [{match: {name: eth0}, features: {gro: off}}]}]",
        );
    // Each round trip is one script down the standard input of the login's shell.
    fleet.host(1).stand_in("sh", "#!/bin/dash\ntee -a /tmp/received | /bin/dash \"$@\"");
    let untouched = fleet.host(2).file_times();
    fleet
        .kerntune(&["audit", "--sample", "0", "--catalog", "ours", "--detailed-exitcode"])
        .exits(2)
        .stdout_has("h2\n  Evidence  net.ipv4.ip_default_ttl is 7 (wanted: 64)")
        .stdout_has("eth0 gro is on (wanted: off)")
        .stdout_has("2 findings. 2 hosts: 1 with findings, 1 clean");
    assert_eq!(fleet.host(2).read(TTL), "7");
    assert_eq!(fleet.host(2).file_times(), untouched);
    assert_eq!(fleet.sh(1, "grep -c '^{ kt_main; }' /tmp/received"), "2");
}
