//! A run reads the host and plans again after a stage that makes knobs appear.

use crate::lab::{Fleet, Shell};

#[test]
#[ignore = "needs root: tests/run"]
fn a_pattern_reaches_the_queues_that_new_channels_bring() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.furnish("add_veth queues0 4; ethtool -L queues0 rx 2");
    let counts = || host.sh("cat /sys/class/net/queues0/queues/rx-*/rps_flow_cnt | xargs");
    assert_eq!(counts(), "0 0");
    let playbook = fleet.playbook(
        "site",
        "sysfs: {/sys/class/net/queues0/queues/rx-*/rps_flow_cnt: 256}, \
         ethtool: {match: {name: queues0}, channels: {rx: 4}}",
    );
    fleet.apply(&playbook).succeeds();
    assert_eq!(counts(), "256 256 256 256");
    fleet.plan(&playbook).exits(0);

    fleet.kerntune(&["rollback", "--yes"]).succeeds();
    assert_eq!(counts(), "0 0");
}

/// CPU 1 is offline. It has another governor than CPU 0, in files that it shows only while it is online.
const CPUS: &str = "
    hide /sys/devices/system/cpu
    cd /sys/devices/system/cpu
    put 0 ./online cpu1/online
    put 0-1 ./present
    put off smt/control
    put powersave cpu0/cpufreq/scaling_governor
    put schedutil /run/cpu1/scaling_governor
    put 'performance powersave schedutil' cpu0/cpufreq/scaling_available_governors /run/cpu1/scaling_available_governors";

/// A login shell in which a write to smt/control brings CPU 1 online or takes it offline, as the kernel would.
const SHELL_WITH_HOTPLUG: &str = r#"
    [ $# = 0 ] || exec /bin/sh "$@"
    printf() {
        command printf "$@" || return
        [ /proc/self/fd/1 -ef /sys/devices/system/cpu/smt/control ] || return 0
        (
            cd /sys/devices/system/cpu
            case $2 in
            on) ln -sfn /run/cpu1 cpu1/cpufreq; echo 1 >cpu1/online; echo 0-1 >online ;;
            off) rm -f cpu1/cpufreq; echo 0 >cpu1/online; echo 0 >online ;;
            esac
        )
    }
    . /dev/stdin"#;

const READ_CPUS: &str = "cd /sys/devices/system/cpu; cat smt/control cpu0/cpufreq/scaling_governor /run/cpu1/scaling_governor | xargs";

#[test]
#[ignore = "needs root: tests/run"]
fn cpus_that_smt_brings_are_read_before_they_are_set() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.furnish(CPUS);
    host.stand_in("sh", SHELL_WITH_HOTPLUG);
    let tunings = "name: site\ntunings: [{name: CPUs, cpu: {smt: on, governor: performance}}]\n";
    let failing = format!("rollout: {{health: {{remote: '{READ_CPUS} >/run/seen; false'}}}}\n");
    fleet.files.write("undone.yaml", format!("{tunings}{failing}"));
    fleet.apply("undone.yaml").exits(1);
    assert_eq!(host.read("/run/seen"), "on performance performance");
    assert_eq!(host.sh(READ_CPUS), "off powersave schedutil", "after an undo");

    fleet.files.write("site.yaml", tunings);
    fleet.apply("site.yaml").succeeds();
    assert_eq!(host.sh(READ_CPUS), "on performance performance");
    fleet.plan("site.yaml").exits(0);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_boot_sets_the_queues_that_new_channels_bring() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.furnish("add_veth queues0 4");
    let sections = "sysfs: {/sys/class/net/queues0/queues/rx-*/rps_flow_cnt: 256}, \
                    ethtool: {match: {name: queues0}, channels: {rx: 4}}";
    fleet.apply(&fleet.playbook("site", sections)).succeeds();
    host.furnish("put 0 /sys/class/net/queues0/queues/rx-*/rps_flow_cnt; ethtool -L queues0 rx 2; boot");
    assert_eq!(host.sh("cat /sys/class/net/queues0/queues/rx-*/rps_flow_cnt | xargs"), "256 256 256 256");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_rollback_restores_cpus_before_smt_takes_them_offline() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.furnish(CPUS);
    host.stand_in("sh", SHELL_WITH_HOTPLUG);
    // The first reads the run's journal, and the second the ledger.
    for rollback in [&["rollback", "--yes"][..], &["rollback", "--all", "--yes"]] {
        fleet.apply(&fleet.playbook("site", "cpu: {smt: on, governor: performance}")).succeeds();
        fleet.kerntune(rollback).succeeds();
        assert_eq!(host.sh(READ_CPUS), "off powersave schedutil");
    }
}
