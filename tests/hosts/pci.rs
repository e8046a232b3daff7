//! `pci` on a stand-in for the bus, with real mounts, addresses and processes. The x86 guest has the real kernel.

use crate::lab::{Fleet, Host, Shell};

const NIC: &str = "0000:3b:00.0";
const OTHER: &str = "0000:3b:00.1";
const REPLAY: &str = "sh /etc/kerntune-replay.sh";

fn to_vfio(fleet: &Fleet, selector: &str) -> String {
    fleet.playbook("site", &format!("pci: [{{match: {{{selector}}}, driver: vfio-pci}}]"))
}

fn at(address: &str) -> String {
    format!("pci_address: '{address}'")
}

fn driver(host: Host, address: &str) -> String {
    host.furnish(&format!("driver_of {address}"))
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_device_that_the_host_needs_or_uses_is_refused() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.furnish(&format!("add_pci_device {NIC} 8086:1592 020000 ice 1; give_nic {NIC} port0"));
    // eth0 has no hardware, as a tunnel has none, so the default route counts as SSH's too.
    host.sh("ip route add default dev eth0");
    let playbook = to_vfio(&fleet, &at(NIC));
    fleet.plan(&playbook).exits(2).stdout_has("port0 goes away");
    let (port, net) = ("/sys/class/net/port0", format!("/sys/bus/pci/devices/{NIC}/net"));
    for (change, why, undo) in [
        (
            "ip address add 198.51.100.1/24 dev port0".into(),
            "port0 has an address",
            "ip address flush dev port0".into(),
        ),
        (format!("ln -s ../lo {port}/upper_bond0"), "port0 is under bond0", format!("rm {port}/upper_bond0")),
        (
            format!("mv {net}/port0 /dev/shm"),
            "in another network namespace",
            format!("mv /dev/shm/port0 {net}"),
        ),
    ] {
        host.sh(&change);
        fleet.apply(&playbook).exits(4).stdout_has(why);
        host.sh(&undo);
    }

    // SSH comes by eth0, which is made to look like a VLAN on a bond of port0.
    host.furnish(
        "add_plain_nic bond0; ln -s ../port0 /sys/class/net/bond0/lower_port0
        hide /sys/devices/virtual/net/eth0; put INTERFACE=eth0 /sys/class/net/eth0/uevent
        ln -s ../bond0 /sys/class/net/eth0/lower_bond0",
    );
    fleet.apply(&playbook).exits(4).stdout_has(&format!("SSH's NIC eth0 depends on {NIC}"));
    assert_eq!([driver(host, NIC), host.our_files()], ["ice -", ""]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_controller_is_refused_under_a_mount_through_stacked_disks() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    // A mount's source is followed even where its number names no disk, as for btrfs.
    host.furnish(&format!(
        "add_pci_device {NIC} 144d:a808 010802 nvme 1
        cd /sys/devices/platform; subsystem=$PWD/nvme-subsystem/nvme-subsys0
        put '' pci/{NIC}/nvme/nvme7/uevent $subsystem/uevent $subsystem/nvme7n1/uevent \\
            $subsystem/nvme7n1/nvme7n1p1/uevent dm-7/uevent
        ln -s $PWD/pci/{NIC}/nvme/nvme7 $subsystem
        mkdir dm-7/slaves; ln -s $subsystem/nvme7n1/nvme7n1p1 dm-7/slaves
        hide /sys/class/block; ln -s $PWD/dm-7 /sys/class/block
        mkdir /data; mount -t ramfs /dev/dm-7 /data"
    ));
    let playbook = to_vfio(&fleet, "pci_id: '144d:*'");
    fleet.apply(&playbook).exits(4).stdout_has(&format!("the disk of /data depends on {NIC}"));
    host.sh("umount /data");
    fleet.apply(&playbook).succeeds();

    // The next boot mounts it after all.
    host.furnish(&format!("bind_pci {NIC} nvme; mount -t ramfs /dev/dm-7 /data"));
    host.try_sh(REPLAY).exits(1).stderr_has("a mounted file system depends on it");
    assert!(driver(host, NIC).starts_with("nvme"));
}

#[test]
#[ignore = "needs root: tests/run"]
fn vfio_takes_a_whole_group_and_keeps_an_open_device() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.furnish(&format!(
        "add_pci_device {NIC} 8086:1592 020000 ice 7; add_pci_device {OTHER} 8086:1592 020000 ice 7
        add_pci_device 0000:3a:00.0 8086:2030 060400 pcieport 7; add_pci_device 0000:3c:00.0 10de:20b0 030200 -
        put ice /sys/bus/pci/devices/{OTHER}/driver_override"
    ));
    for (address, why) in [
        (NIC, "shares IOMMU group 7 with 0000:3b:00.1 (ice),"),
        ("0000:3a:00.0", "is a bridge"),
        ("0000:3c:00.0", "behind no IOMMU"),
        ("0000:3d:00.0", "no PCI device 0000:3d:00.0"),
    ] {
        fleet.apply(&to_vfio(&fleet, &at(address))).exits(4).stdout_has(why);
    }
    let unloaded = fleet.playbook("site", &format!("pci: [{{match: {{{}}}, driver: pci_stub}}]", at(NIC)));
    fleet.apply(&unloaded).exits(4).stdout_has("`modules_load: [pci-stub]`");

    fleet.apply(&to_vfio(&fleet, "pci_id: '8086:1592'")).succeeds();
    assert_eq!([driver(host, NIC), driver(host, OTHER)], ["vfio-pci vfio-pci"; 2]);
    let guest = host.furnish("put '' /dev/vfio/7; sleep 600 3</dev/vfio/7 >/dev/null 2>&1 & echo $!");
    fleet.kerntune(&["rollback", "--yes"]).exits(4).stdout_has("has /dev/vfio/7 open");
    host.sh(&format!("kill {guest}"));
    fleet.kerntune(&["rollback", "--yes"]).succeeds();
    assert_eq!([driver(host, NIC), driver(host, OTHER), host.our_files()], ["ice -", "ice ice", ""]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_replay_binds_a_new_device_and_spares_the_nic_that_ssh_came_by() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.furnish(&format!(
        "add_pci_device {NIC} 8086:1521 020000 igb 1; give_nic {NIC} port0
        add_pci_device {OTHER} 8086:1592 020000 ice 2
        hide /sys/devices/virtual/net/eth0; put INTERFACE=eth0 /sys/class/net/eth0/uevent
        ln -s ../port0 /sys/class/net/eth0/lower_port0"
    ));
    let playbook = to_vfio(&fleet, "pci_id: '8086:1592'");
    fleet.apply(&playbook).succeeds();
    fleet.plan(&playbook).exits(0);

    let added = "0000:3c:00.0";
    host.furnish(&format!("add_pci_device {added} 8086:1592 020000 ice 3"));
    host.sh(&format!("ACTION=bind {REPLAY} pci {added}; udevadm settle"));
    assert_eq!(driver(host, added), "ice -");
    host.sh(&format!("ACTION=add {REPLAY} pci {added}; udevadm settle"));
    assert_eq!(driver(host, added), "vfio-pci vfio-pci");

    // At boot nothing is built on SSH's NIC yet. This one comes to match.
    host.furnish(&format!(
        "rm /sys/class/net/eth0/lower_port0; put 0x1592 /sys/bus/pci/devices/{NIC}/device"
    ));
    host.try_sh(REPLAY).exits(1).stderr_has("SSH has come by port0");
    assert_eq!(driver(host, NIC), "igb -");
}

#[test]
#[ignore = "needs root: tests/run"]
fn driverctl_blocks_another_driver_and_ids_are_named() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.furnish(&format!("add_pci_device {NIC} 8086:1592 020000 vfio-pci 1; add_pci_driver ice"));
    let playbook = fleet.playbook("site", &format!("pci: [{{match: {{{}}}, driver: ice}}]", at(NIC)));
    host.write("/etc/modprobe.d/vfio.conf", "options vfio_pci ids=10de:20b0,8086:1592\n");
    fleet.plan(&playbook).exits(2).stdout_has("/etc/modprobe.d/vfio.conf sets vfio-pci");
    host.write(&format!("/etc/driverctl.d/pci-{NIC}"), "vfio-pci\n");
    fleet.apply(&playbook).exits(4).stdout_has("driverctl's /etc/driverctl.d/pci-0000:3b:00.0 sets vfio-pci");
    fleet.plan(&to_vfio(&fleet, &at(NIC))).exits(0);
}
