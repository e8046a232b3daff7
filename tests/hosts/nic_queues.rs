//! Channels and rings on drivers that move other values with them. None can be emulated, so a stand-in ethtool has
//! their rules.

use crate::lab::{Fleet, Host, Shell};

const STOCK: &str = "combined=8 adaptive-rx=on rx-usecs=50 rx-gro-hw=on rx=511 tcp-data-split=off";
const UNHEALTHY: &str = "rollout: {health: {remote: 'test ! -e /var/lib/kerntune/pending/holder'}}\n";
const ROLLBACK: &[&str] = &["rollback", "--yes"];

/// A host with 48 CPUs and one NIC, ens1.
fn fleet_with(driver: &str) -> Fleet {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.stand_in("ethtool", include_str!("stand_ins/queues-ethtool.sh"));
    host.replace_directory("/sys/class/net", &[]);
    host.replace_file("/sys/devices/system/cpu/online", "0-47\n");
    host.sh(&format!(
        "nic=/sys/class/net/ens1; mkdir -p $nic/device /run/nic /run/{driver}; ln -s /run/{driver} $nic/device/driver
        echo 02:00:00:00:00:01 >$nic/address; echo INTERFACE=ens1 >$nic/uevent; echo {driver} >/run/nic/driver"
    ));
    set(host, STOCK);
    fleet
}

fn set(host: Host, pairs: &str) {
    host.sh(&format!("for pair in {pairs}; do echo ${{pair#*=}} >/run/nic/${{pair%=*}}; done"));
}

fn values(host: Host, keys: &str) -> String {
    host.sh(&format!("cd /run/nic; cat {keys} | xargs"))
}

fn playbook(fleet: &Fleet, name: &str, groups: &str, rollout: &str) -> String {
    let tuning = format!("{{name: NIC, ethtool: [{{match: {{name: ens1}}, {groups}}}]}}");
    fleet.files.write(&format!("{name}.yaml"), format!("name: {name}\ntunings: [{tuning}]\n{rollout}"));
    format!("{name}.yaml")
}

#[test]
#[ignore = "needs root: tests/run"]
fn coalescing_that_is_owned_outlasts_a_change_of_channels() {
    let fleet = fleet_with("i40e");
    let host = fleet.host(1);
    let state = || values(host, "combined adaptive-rx rx-usecs");
    fleet.apply(&playbook(&fleet, "delay", "coalesce: {adaptive-rx: off, rx-usecs: 10}", "")).succeeds();

    let channels = |rollout| playbook(&fleet, "queues", "channels: {combined: 16}", rollout);
    fleet.apply(&channels(UNHEALTHY)).exits(1).stdout_has("rolled back").stdout_has("health");
    assert_eq!(state(), "8 off 10");

    fleet.apply(&channels("")).succeeds().stdout_has("resets coalescing");
    assert_eq!(state(), "16 off 10");
    set(host, STOCK);
    host.sh("sh /etc/kerntune-replay.sh");
    assert_eq!(state(), "16 off 10", "at boot");

    fleet.kerntune(ROLLBACK).succeeds();
    assert_eq!(state(), "8 off 10");
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_most_channels_of_i40e_are_one_for_each_cpu() {
    let fleet = fleet_with("i40e");
    let most = playbook(&fleet, "site", "channels: {combined: max}", "");
    fleet.apply(&most).succeeds();
    assert_eq!(values(fleet.host(1), "combined"), "48");
    fleet.plan(&most).exits(0);
    fleet
        .plan(&playbook(&fleet, "site", "channels: {combined: 64}", ""))
        .exits(4)
        .stdout_has("maximum is 48");
}

/// No table knows the driver, so only the host can tell where the maximum goes.
#[test]
#[ignore = "needs root: tests/run"]
fn a_ring_follows_its_maximum_as_a_feature_moves_it() {
    let fleet = fleet_with("unheard_of");
    let host = fleet.host(1);
    let state = || values(host, "rx-gro-hw rx");
    let with = |gro, rollout| {
        playbook(&fleet, "site", &format!("features: {{rx-gro-hw: {gro}}}, rings: {{rx: max}}"), rollout)
    };
    fleet.apply(&with("off", "")).succeeds();
    assert_eq!(state(), "off 8191");
    fleet.plan("site.yaml").exits(0);
    set(host, STOCK);
    host.sh("sh /etc/kerntune-replay.sh");
    assert_eq!(state(), "off 8191", "at boot");

    fleet.apply(&with("on", UNHEALTHY)).exits(1).stdout_has("rolled back").stdout_has("health");
    assert_eq!(state(), "off 8191");
    fleet.apply(&with("on", "")).succeeds();
    assert_eq!(state(), "on 2047");

    for earlier in ["off 8191", "on 511"] {
        fleet.kerntune(ROLLBACK).succeeds();
        assert_eq!(state(), earlier);
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_plan_sees_irdma_and_what_a_hypervisor_offers() {
    let fleet = fleet_with("ice");
    let host = fleet.host(1);
    let channels = playbook(&fleet, "site", "channels: {combined: 16}", "");
    host.sh("mkdir /sys/class/net/ens1/device/ice.roce.0 /run/irdma");
    fleet.plan(&channels).exits(2);
    host.sh("ln -s /run/irdma /sys/class/net/ens1/device/ice.roce.0/driver");
    fleet.plan(&channels).exits(4).stdout_has("irdma");

    host.sh("cd /sys/class/net/ens1/device; mkdir /run/virtio_net; ln -sfn /run/virtio_net driver; printf '%064d\\n' 0 >features");
    fleet.plan(&playbook(&fleet, "site", "coalesce: {rx-usecs: 8}", "")).exits(4).stdout_has("no coalescing");
}

#[test]
#[ignore = "needs root: tests/run"]
fn tcp_data_split_is_set_where_ethtool_can_set_it() {
    let fleet = fleet_with("idpf");
    let host = fleet.host(1);
    let with_help = |help: &str| {
        let help = format!("[ \"$1\" != --help ] || exec echo '{help}'\n");
        host.stand_in("ethtool", &(help + include_str!("stand_ins/queues-ethtool.sh")));
    };
    let split = playbook(&fleet, "site", "rings: {tcp-data-split: on}", "");
    with_help("[ rx-buf-len N ]");
    fleet.plan(&split).exits(4).stdout_has("can only show it");

    with_help("[ tcp-data-split auto|on|off ]");
    fleet.apply(&split).succeeds();
    assert_eq!(values(host, "tcp-data-split"), "on");
    fleet.kerntune(ROLLBACK).succeeds();
    assert_eq!(values(host, "tcp-data-split"), "off");
}
