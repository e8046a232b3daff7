//! A playbook that changes how it spells a setting keeps the value, and the original that a rollback restores.

use crate::lab::{Fleet, Shell};

/// `read` prints `first`, then `tuned` with each of `spellings` in turn, and `first` again after a rollback.
#[track_caller]
fn respell(furnish: &str, read: &str, [first, tuned]: [&str; 2], spellings: [&str; 2]) {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.furnish(furnish);
    for [earlier, later] in [spellings, [spellings[1], spellings[0]]] {
        assert_eq!(host.sh(read), first);
        for spelling in [earlier, later] {
            fleet.apply(&fleet.playbook("site", spelling)).succeeds();
            assert_eq!(host.sh(read), tuned, "with {spelling}");
        }
        fleet.plan("site.yaml").exits(0);

        fleet.kerntune(&["rollback", "--yes"]).succeeds();
        assert_eq!(host.sh(read), tuned, "back from {later} to {earlier}");
        fleet.apply(&fleet.playbook("site", later)).succeeds();
        fleet.kerntune(&["rollback", "--all", "--yes"]).succeeds();
        assert_eq!(host.sh(read), first, "after {earlier}, then {later}");
        assert_eq!(host.our_files(), "");
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_sysctl_by_either_name() {
    respell(
        "put 0 /proc/sys/net/ipv4/ip_forward",
        "cat /proc/sys/net/ipv4/ip_forward",
        ["0", "1"],
        ["sysctl: {net.ipv4.ip_forward: 1}", "sysctl: {net.ipv4.conf.all.forwarding: 1}"],
    );
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_disk_by_its_section_or_a_path() {
    respell(
        "hide /sys/block; hide /sys/class/block
        put 128 /sys/block/sda/queue/read_ahead_kb
        ln -s /sys/block/sda /sys/class/block",
        "cat /sys/block/sda/queue/read_ahead_kb",
        ["128", "4096"],
        [
            "disk: {match: {name: sda}, read_ahead_kb: 4096}",
            "sysfs: {/sys/class/block/sda/queue/read_ahead_kb: 4096}",
        ],
    );
}

#[test]
#[ignore = "needs root: tests/run"]
fn rps_goes_between_steering_and_a_path_only_by_way_of_its_original() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.furnish("add_veth rps0 2");
    let masks = || host.sh(r"sed 's/^[0,]*\(.\)/\1/' /sys/class/net/rps0/queues/rx-*/rps_cpus | xargs");
    let apply = |sections| fleet.apply(&fleet.playbook("site", sections));
    let steering = "ethtool: {match: {name: rps0}, steering: {rps: 0}}";
    let path = "sysfs: {/sys/class/net/rps0/queues/rx-*/rps_cpus: 1}";
    for [earlier, later] in [[steering, path], [path, steering]] {
        apply(earlier).succeeds();
        apply(later).exits(4).stdout_has("apply it once with neither");
        assert_eq!(masks(), "1 1");
        apply("advice: Neither.").succeeds();
        assert_eq!(masks(), "0 0");
    }
}
