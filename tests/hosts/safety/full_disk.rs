//! A rollback on a disk that is full, or that fills under it.

use super::*;

/// A host whose records and sysctl.d are on one small file system, and that has had one run.
fn cramped(fleet: &Fleet) -> Host<'_> {
    let host = fleet.host(1);
    host.sh("mkdir -p /disk /var/lib/kerntune; mount -t tmpfs -o mode=755,size=1m,nr_inodes=200 tmpfs /disk
        mkdir /disk/var /disk/etc; mount --bind /disk/var /var/lib/kerntune; mount --bind /disk/etc /etc/sysctl.d");
    applied(fleet, "site", &ttl(70), "all");
    host
}

const NEWER: &str = "sysctl: {net.ipv4.ip_default_ttl: 80, net.core.somaxconn: 1000}";
const FILL_BLOCKS: &str = "cat /dev/zero >>/disk/filler 2>/dev/null || :";
const FILL_INODES: &str = "n=0; while true 2>/dev/null >/disk/filler.$n; do n=$((n + 1)); done 2>/dev/null";

#[track_caller]
fn assert_whole_on_the_first_run(fleet: &Fleet, case: &str) {
    let host = fleet.host(1);
    assert_eq!([host.read(TTL), host.read(BACKLOG)], ["70", "4096"], "{case}");
    assert_eq!(settings_in(host, SYSCTL_FILE), ["net.ipv4.ip_default_ttl = 70"], "{case}");
    assert!(!host.exists(PENDING) && !host.read(LEDGER).contains("somaxconn"), "{case}");
    fleet.kerntune(&["status", "--detailed-exitcode"]).succeeds().stdout_has("rollback, applied");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_rollback_works_with_no_block_or_inode_left() {
    let fleet = Fleet::up(1);
    let host = cramped(&fleet);
    for fill in [FILL_BLOCKS.into(), format!("{FILL_BLOCKS}; {FILL_INODES}")] {
        applied(&fleet, "site", NEWER, "all");
        host.sh(&fill);
        rollback(&fleet, &[]).succeeds();
        assert_whole_on_the_first_run(&fleet, &fill);
        host.sh("rm /disk/filler*");
    }
    // Once there is room, the next run brings the records back from /run.
    rollback(&fleet, &[]).succeeds();
    assert_eq!(host.sh("find /var/lib/kerntune -type l; find /run -name 'kerntune-spill'"), "");
    assert_eq!(fleet.kerntune(&["history"]).succeeds().stdout.matches("rolled back").count(), 3);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_disk_that_fills_at_any_moment_of_a_rollback_leaves_the_host_whole() {
    let fleet = Fleet::up(1);
    let host = cramped(&fleet);
    // From the chosen call on, each sync takes every block that has come free, as a busy log would.
    host.stand_in(
        "sync",
        &format!("if read -r left </run/left; then [ $left -gt 0 ] && echo $((left - 1)) >/run/left || {FILL_BLOCKS}; fi 2>/dev/null; :"),
    );
    for syncs in 0.. {
        applied(&fleet, "site", NEWER, "all");
        host.sh(&format!("echo {syncs} >/run/left"));
        rollback(&fleet, &[]).succeeds();
        assert_whole_on_the_first_run(&fleet, &format!("after {syncs} syncs"));
        if !host.exists("/disk/filler") {
            return assert!(syncs > 3, "a rollback has {syncs} syncs, so little was tested");
        }
        host.sh("rm /run/left /disk/filler");
    }
}
