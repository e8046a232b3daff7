//! Striding RQ. No mlx5 can be emulated, so the real scripts run against a sysfs tree and a stand-in ethtool.

use crate::lab::{Fleet, Host, Shell};

const STRIDING_RQ: &str = "builtin:connectx4-striding-rq";
const CONNECTX_4: &str = "1013";
const CONNECTX_4_VF: &str = "1014";
const CONNECTX_4_LX_VF: &str = "1016";
const CONNECTX_5: &str = "1017";

/// A z14, as far as its facts go, with no NIC in /sys/class/net yet.
fn make_z14(host: Host) {
    host.stand_in("ethtool", include_str!("stand_ins/mlx5-ethtool.sh"));
    host.sh("mkdir /run/mlx5; : >/run/mlx5.log");
    host.replace_directory("/sys/class/net", &[]);
    // /proc cannot gain a file, so a directory of links to the real one takes its place.
    host.sh("mkdir /run/real /run/proc; mount --rbind /proc /run/real
        ln -s /run/real/[!0-9]* $(seq -f /run/real/%g 20000) /run/proc; rm -f /run/proc/sysinfo
        mount --bind /run/proc /proc");
    host.write("/proc/sysinfo", "Manufacturer:         IBM\nType:                 3906\n");
    host.stand_in("uname", r#"if [ "$1" = -m ]; then echo s390x; else exec /bin/uname "$@"; fi"#);
    if host.exists("/proc/sys/kernel/arch") {
        host.replace_file("/proc/sys/kernel/arch", "s390x\n");
    }
}

/// Adds `ens{slot}` as the driver starts it: with the legacy receive queue.
fn plug(host: Host, slot: u8, device: &str) {
    let address = format!("000{slot}:00:00.0");
    host.sh(&format!(
        "nic=/sys/class/net/ens{slot} pci=/run/pci/{address}; mkdir -p $nic $pci /run/pci/mlx5_core
        echo 02:00:00:00:00:0{slot} >$nic/address; echo INTERFACE=ens{slot} >$nic/uevent; ln -s $pci $nic/device
        echo 0x15b3 >$pci/vendor; echo 0x{device} >$pci/device; ln -s ../mlx5_core $pci/driver
        printf 'PCI_ID=15B3:{device}\\nPCI_SLOT_NAME={address}\\n' >$pci/uevent
        echo off off off >/run/mlx5/ens{slot}"
    ));
}

/// As `plug`, but the PCI function is a USB controller, and the NIC hangs below it.
fn plug_into_usb(host: Host, slot: u8, controller: &str) {
    plug(host, slot, controller);
    host.sh(&format!(
        "usb=/run/pci/000{slot}:00:00.0/usb1/1-1/1-1:1.0; mkdir -p $usb; : >$usb/uevent; : >$usb/../uevent
        ln -s /run/pci/mlx5_core $usb/driver; ln -sfn $usb /sys/class/net/ens{slot}/device"
    ));
}

/// Striding RQ and LRO.
fn state(host: Host, slot: u8) -> String {
    host.sh(&format!("cut -d' ' -f1,2 /run/mlx5/ens{slot}"))
}

/// What ethtool was asked to set since the last look.
fn changes(host: Host) -> Vec<String> {
    host.sh("cat /run/mlx5.log; : >/run/mlx5.log").lines().map(Into::into).collect()
}

/// LRO is written first, so that the order in the playbook is wrong for one of the two values.
fn both(value: &str) -> String {
    format!(
        "name: both
tunings:
  - {{name: LRO, ethtool: [{{match: {{driver: mlx5_core}}, features: {{lro: {value}}}}}]}}
  - {{name: RQ, ethtool: [{{match: {{driver: mlx5_core}}, private_flags: {{rx_striding_rq: {value}}}}}]}}
"
    )
}

const GOING_ON: [&str; 2] = ["ens1 rx_striding_rq on", "ens1 lro on"];
const GOING_OFF: [&str; 2] = ["ens1 lro off", "ens1 rx_striding_rq off"];

#[test]
#[ignore = "needs root: tests/run"]
fn the_built_in_sets_functions_of_a_connectx_4_now_and_as_they_appear() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    make_z14(host);
    plug(host, 1, CONNECTX_4);
    plug(host, 2, CONNECTX_4_VF);
    plug(host, 3, CONNECTX_5);

    fleet.kerntune(&["apply", STRIDING_RQ, "--yes"]).succeeds().stdout_has("link reset");
    assert_eq!(changes(host), ["ens1 rx_striding_rq on", "ens2 rx_striding_rq on"]);
    fleet.kerntune(&["apply", STRIDING_RQ, "--yes"]).succeeds().stdout_has("in sync");
    assert_eq!(changes(host), [""; 0]);

    // Fleet hosts have no udev, so the test runs the rule's command as udev would.
    plug(host, 4, CONNECTX_4_LX_VF);
    let rule = host.sh(r#"grep 'ACTION=="add.*SUBSYSTEM=="net"' /etc/udev/rules.d/*kerntune.rules"#);
    let command = rule.split_once("RUN+=").unwrap().1.trim_matches('"');
    plug_into_usb(host, 5, CONNECTX_4);
    for nic in ["ens3", "ens4", "ens5"] {
        host.sh(&command.replace("$name", nic));
    }
    assert_eq!(changes(host), ["ens4 rx_striding_rq on"]);
    fleet.kerntune(&["plan", STRIDING_RQ, "--detailed-exitcode"]).succeeds();
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_flag_goes_on_before_lro_and_off_after_it() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    make_z14(host);
    plug(host, 1, CONNECTX_4_VF);
    fleet.files.write("on.yaml", both("on")).write("off.yaml", both("off"));
    fleet.files.write("unhealthy.yaml", both("on") + "rollout: {health: {remote: grep ^off /run/mlx5/ens1}}");

    fleet.kerntune(&["apply", "unhealthy.yaml", "--yes"]).exits(1).stdout_has("rolled back");
    assert_eq!(changes(host), [GOING_ON, GOING_OFF].concat());

    fleet.kerntune(&["apply", "on.yaml", "--yes"]).succeeds();
    assert_eq!(changes(host), GOING_ON);

    host.sh("echo off off off >/run/mlx5/ens1; sh /etc/kerntune-replay.sh");
    assert_eq!(changes(host), GOING_ON, "at boot");

    fleet.kerntune(&["apply", "off.yaml", "--yes"]).succeeds();
    assert_eq!(changes(host), GOING_OFF);
    fleet.kerntune(&["rollback", "--yes"]).succeeds();
    assert_eq!(changes(host), GOING_ON);
    fleet.kerntune(&["rollback", "--all", "--yes"]).succeeds();
    assert_eq!(changes(host), GOING_OFF);
    assert_eq!(state(host, 1), "off off");
}

#[test]
#[ignore = "needs root: tests/run"]
fn lro_without_the_flag_is_blocked() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    make_z14(host);
    plug(host, 1, CONNECTX_4);
    let playbook = "name: lro\ntunings: [{name: LRO, ethtool: [{match: {name: ens1}, features: {lro: on}}]}]";
    fleet.files.write("lro.yaml", playbook);
    fleet.kerntune(&["apply", "lro.yaml", "--yes"]).exits(4).stdout_has("add `rx_striding_rq: on`");
    assert_eq!(host.read("/run/mlx5/ens1"), "off off off");
}
