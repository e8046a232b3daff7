//! Side effects in drivers. What veth cannot show, a stand-in does.

use super::*;

#[test]
#[ignore = "needs root: tests/run"]
fn features_that_go_off_with_another_are_reported() {
    let fleet = Fleet::up(1);
    let start = state(fleet.host(1));
    let run = apply(&fleet, "site", "ethtool: [{match: {name: eth0}, features: {sg: off}}]");
    run.succeeds()
        .stdout_has("eth0 tx-tcp-segmentation: on -> off [requested on]")
        .stdout_has("eth0 gso: on -> off");
    roll_back(&fleet, &[]).succeeds();
    assert_state(fleet.host(1), &start, "a rollback");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_feature_that_is_owned_off_stays_off_when_nothing_holds_it_back_any_more() {
    let fleet = Fleet::up(1);
    let start = state(fleet.host(1));
    apply(&fleet, "site", "ethtool: [{match: {name: eth0}, features: {sg: off}}]").succeeds();
    apply(&fleet, "other", "ethtool: [{match: {name: eth0}, features: {tso: off}}]").succeeds();
    roll_back(&fleet, &["--playbook", "site"]).succeeds();
    let features =
        ["scatter-gather", "tcp-segmentation-offload"].map(|name| fleet.host(1).feature("eth0", name));
    assert_eq!(features, ["on", "off"]);
    roll_back(&fleet, &["--all"]).succeeds();
    assert_state(fleet.host(1), &start, "both rollbacks");
}

/// A driver that no table knows. A change of its channels resets its rings and coalescing, and takes the link down.
const FORGETFUL_DRIVER: &str = r#"
case $1/$2 in
-g/eth1) printf 'Pre-set maximums:\nRX:\t4096\nCurrent hardware settings:\nRX:\t%s\n' "$(cat /run/rx)" ;;
-c/eth1) printf 'Adaptive RX: %s  TX: n/a\nrx-usecs: %s\n' "$(cat /run/adaptive-rx)" "$(cat /run/rx-usecs)" ;;
-G/eth1 | -C/eth1)
    shift 2
    while [ $# != 0 ]; do
        [ "$1" != rx-usecs ] || [ "$(cat /run/adaptive-rx)" = off ] || exit 1
        echo "$2" >"/run/$1"
        shift 2
    done ;;
-L/eth1)
    echo 512 >/run/rx; echo on >/run/adaptive-rx; echo 50 >/run/rx-usecs
    ip link set eth1 down; /usr/sbin/ethtool "$@"; ip link set eth1 up ;;
*) exec /usr/sbin/ethtool "$@" ;;
esac"#;

fn fleet_with_forgetful_driver() -> Fleet {
    let fleet = Fleet::up(1);
    fleet.host(1).stand_in("ethtool", FORGETFUL_DRIVER);
    fleet.sh(
        1,
        "ip link add eth1 numrxqueues 4 numtxqueues 4 type veth peer name eth2 numrxqueues 4 numtxqueues 4
        ip link set eth1 up; ip link set eth2 up; ip address add 198.51.100.1/24 dev eth1
        ip route add 203.0.113.0/24 via 198.51.100.9
        echo 2048 >/run/rx; echo off >/run/adaptive-rx; echo 10 >/run/rx-usecs",
    );
    fleet
}

const CHANNELS: &str = "ethtool: [{match: {name: eth1}, channels: {rx: 2}}]";
const DRIVER_STATE: &str = "cat /run/rx /run/adaptive-rx /run/rx-usecs; ip route; ethtool -l eth1";

#[test]
#[ignore = "needs root: tests/run"]
fn every_way_back_restores_what_an_unknown_driver_resets() {
    let fleet = fleet_with_forgetful_driver();
    every_way_back_restores(&fleet, CHANNELS, || fleet.sh(1, DRIVER_STATE));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_driver_that_restarts_keeps_its_routes_and_what_a_playbook_owns() {
    let fleet = fleet_with_forgetful_driver();
    apply(&fleet, "base", "ethtool: [{match: {name: eth1}, coalesce: {adaptive-rx: off, rx-usecs: 20}}]")
        .succeeds();
    apply(&fleet, "site", CHANNELS).succeeds().stdout_has("eth1 rx: 2048 -> 512");
    assert!(fleet.sh(1, DRIVER_STATE).starts_with("512\noff\n20\n"));
    assert!(fleet.sh(1, "ip route").contains("203.0.113.0/24 via 198.51.100.9"));
}

/// amd-pstate sets the preference with the governor `performance`, and leaves it when that goes. A login's `printf`
/// does the same to a tree of plain files.
const AMD_PSTATE: &str = r#"[ $# = 0 ] || exec /bin/sh "$@"
printf() {
    case $#/${2-} in 2/performance)
        for file in /sys/devices/system/cpu/cpu*/cpufreq/energy_performance_preference; do echo performance >$file; done
    esac
    command printf "$@"
}
. /dev/stdin"#;

#[test]
#[ignore = "needs root: tests/run"]
fn the_energy_preference_goes_back_with_the_governor() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let files = [
        ("online", "0"),
        ("cpu0/cpufreq/scaling_governor", "powersave\n"),
        ("cpu0/cpufreq/scaling_available_governors", "performance powersave\n"),
        ("cpu0/cpufreq/energy_performance_preference", "balance_power\n"),
    ];
    host.replace_directory("/sys/devices/system/cpu", &files);
    host.stand_in("sh", AMD_PSTATE);
    let read = || host.sh("cd /sys/devices/system/cpu/cpu0/cpufreq; echo $(cat scaling_governor energy_*)");

    let governor = "cpu: {governor: performance}";
    fleet.apply(&playbook(&fleet, "site", governor, "rollout: {health: {remote: 'false'}}")).exits(1);
    assert_eq!(read(), "powersave balance_power");
    apply(&fleet, "site", governor)
        .succeeds()
        .stdout_has("It also sets energy_performance_preference from balance_power");
    assert_eq!(read(), "performance performance");
    roll_back(&fleet, &[]).succeeds();
    assert_eq!(read(), "powersave balance_power");
}
