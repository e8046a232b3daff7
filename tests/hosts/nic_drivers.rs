//! Selecting NICs by driver: the planner and the replay script agree, and an unknown driver is never "no match".

use serde_json::Value;

use crate::lab::{Fleet, Host, Shell};

const TSO: &str = "tcp-segmentation-offload";
const REMOVE_ETHTOOL: &str = "mv /usr/sbin/ethtool /usr/local/share/ethtool";

/// Adds `ens1`, which sysfs shows as an igb on the PCI bus.
const ADD_BUS_NIC: &str = "
    add_plain_nic ens1
    pci=/run/devices/0000:00:06.0
    put \"$(printf 'DRIVER=igb\\nPCI_ID=8086:10C9\\nPCI_SLOT_NAME=0000:00:06.0')\" $pci/uevent
    put 0x8086 $pci/vendor
    put 0x10c9 $pci/device
    mkdir -p /run/drivers/igb
    ln -s /run/drivers/igb $pci/driver
    ln -s $pci /sys/class/net/ens1/device";

fn tso_off(selector: &str) -> String {
    format!("ethtool: [{{match: {{{selector}}}, features: {{tso: off}}}}]")
}

/// The state and the reason code of each row of the plan.
#[track_caller]
fn verdicts(fleet: &Fleet, playbook: &str) -> Vec<String> {
    let verdict = |row: &Value| format!("{} {}", row["state"], row["reason_code"]).replace('"', "");
    fleet.settings(playbook).iter().map(verdict).collect()
}

#[test]
#[ignore = "needs root: tests/run"]
fn without_ethtool_a_nic_that_may_match_blocks_the_host() {
    let fleet = Fleet::up(2);
    fleet.host(2).furnish(ADD_BUS_NIC);
    let playbook = fleet.playbook("site", &tso_off("name: 'e*', driver: veth"));
    fleet.apply(&playbook).succeeds();
    fleet.hosts().for_each(|host| drop(host.sh("ethtool -K eth0 tso on")));
    fleet.plan(&playbook).exits(2);

    for host in fleet.hosts() {
        host.sh(REMOVE_ETHTOOL);
        let files = host.file_times();
        for command in [&["plan", "--detailed-exitcode"], &["apply", "--yes"]] {
            let run = fleet
                .kerntune(&[&command[..], &[&playbook, "-l", &host.name(), "--format", "json"]].concat());
            run.exits(4).stdout_has("cannot tell the driver of eth0: ethtool is not installed");
            assert_eq!(run.json()["summary"]["blocked"], 1, "{run}");
        }
        assert_eq!(host.file_times(), files);
    }
    assert_eq!(verdicts(&fleet, &playbook), ["blocked unreadable"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn without_ethtool_a_bus_driver_is_still_told_from_a_veth() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.furnish(&format!(
        "{ADD_BUS_NIC}; put 0 /sys/class/net/ens1/queues/rx-0/rps_cpus; add_veth other0 1; {REMOVE_ETHTOOL}"
    ));
    let playbook = fleet.playbook("site", "ethtool: [{match: {driver: igb}, steering: {rps: 0}}]");
    let masks = || {
        host.sh(r"cd /sys/class/net; sed 's/^[0,]*\(.\)/\1/' ens1/q*/rx-0/rps_cpus other0/q*/rx-0/rps_cpus")
    };
    fleet.apply(&playbook).succeeds();
    assert_eq!(masks(), "1\n0");
    host.furnish("put 0 /sys/class/net/ens1/queues/rx-0/rps_cpus");
    fleet.plan(&playbook).exits(2);
    host.furnish("boot");
    assert_eq!(masks(), "1\n0");

    // A list with any other driver may select the veths too.
    let wider = fleet.playbook("site", "ethtool: [{match: {driver: [igb, veth]}, steering: {rps: 0}}]");
    fleet.plan(&wider).exits(4).stdout_has("the driver of eth0");
}

#[test]
#[ignore = "needs root: tests/run"]
fn without_ethtool_an_optional_setting_that_is_owned_is_not_given_up() {
    for (selector, has_bus_nic) in [("name: eth0", false), ("name: 'e*', driver: veth", true)] {
        let fleet = Fleet::up(1);
        let host = fleet.host(1);
        if has_bus_nic {
            host.furnish(ADD_BUS_NIC);
        }
        let playbook = fleet.playbook("site", &format!("optional: true, {}", tso_off(selector)));
        fleet.apply(&playbook).succeeds();
        host.sh(REMOVE_ETHTOOL);

        fleet.plan(&playbook).exits(4).stdout_has("ethtool is not installed").never_says("only the record");
        assert_eq!(verdicts(&fleet, &playbook), ["blocked unreadable"]);
        assert_eq!(fleet.settings(&playbook)[0]["wanted"][0], "off");
        let files = host.file_times();
        fleet.apply(&playbook).exits(4);
        assert_eq!(host.file_times(), files);

        host.sh("mv /usr/local/share/ethtool /usr/sbin");
        fleet.plan(&playbook).exits(0);
        assert_eq!(host.feature("eth0", TSO), "off");
    }
}

/// The NICs of the table below. Each is a veth underneath, so its features are real.
const NICS: [&str; 3] = ["bond0", "ens1", "eth0"];

fn nics_without_tso(host: Host) -> String {
    Vec::from_iter(NICS.into_iter().filter(|nic| host.feature(nic, TSO) == "off")).join(" ")
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_planner_and_the_replay_script_select_the_same_nics() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.furnish(&format!(
        "{ADD_BUS_NIC}
        put 02:00:00:00:00:0a /sys/class/net/ens1/address
        add_plain_nic bond0
        echo DEVTYPE=bond >>/sys/class/net/bond0/uevent"
    ));
    host.stand_in(
        "ethtool",
        r#"case $* in
        '-i bond0') echo 'driver: bonding' ;;
        '-i ens1') echo 'driver: igb' ;;
        *) exec /usr/sbin/ethtool "$@" ;;
        esac"#,
    );
    let facts = fleet.kerntune(&["facts", "--format", "json"]);
    facts.succeeds().stdout_has(r#""driver": "bond""#);

    let reset = || host.sh(&format!("for nic in {}; do ethtool -K $nic tso on; done", NICS.join(" ")));
    for (selector, selected) in [
        ("driver: bond", "bond0"),
        ("driver: bonding", "bond0"),
        ("driver: veth", "eth0"),
        ("driver: ['ig?', 'bon*']", "bond0 ens1"),
        ("driver: mlx5_core", ""),
        ("name: 'e*'", "ens1 eth0"),
        ("name: 'e*', driver: [bond, igb]", "ens1"),
        ("pci_id: '8086:10C9'", "ens1"),
        ("pci_address: '0000:00:06.*'", "ens1"),
        ("mac: '02:00:00:00:00:0A'", "ens1"),
    ] {
        fleet.apply(&fleet.playbook("site", &tso_off(selector))).succeeds();
        assert_eq!(nics_without_tso(host), selected, "the planner, with {selector}");
        reset();
        host.sh("sh /etc/kerntune-replay.sh");
        assert_eq!(nics_without_tso(host), selected, "the replay script, with {selector}");
        reset();
    }
}
