//! Virtual functions and vfio-pci on a real kernel: QEMU's igb behind an Intel IOMMU.

use super::*;

const SSH_NIC: &str = "0000:00:02.0";
const ROOT_DISK: &str = "0000:00:01.0";
const E1000E: &str = "0000:00:03.0";
const FIRST_VF: &str = "0000:00:16.0";
/// Where a NIC in the spare port appears.
const ADDED: &str = "0000:01:00.0";
const COUNT: &str = "/sys/class/net/enp0s6/device/sriov_numvfs";
const LOAD: &str = "modules_load: [vfio-pci]";

fn to_vfio(selector: &str) -> String {
    format!("{{match: {{{selector}}}, driver: vfio-pci}}")
}

fn at(address: &str) -> String {
    to_vfio(&format!("pci_address: '{address}'"))
}

/// Its driver and its override.
fn driver(guest: &Guest, address: &str) -> String {
    guest.sh(&format!(
        "cd /sys/bus/pci/devices/{address}; echo $(basename $(readlink driver)) $(cat driver_override)"
    ))
}

#[track_caller]
fn apply(guest: &Guest, tuning: &str) -> Outcome {
    playbook(guest, "site", tuning, "");
    kerntune(guest, "apply site.yaml --yes")
}

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn virtual_functions_and_vfio_last_through_a_reboot_and_roll_back() {
    let guest = boot(Image::X86Grub);
    needed_devices_are_refused(&guest);
    a_count_passes_through_zero(&guest);
    the_default_qdisc_returns_to_every_queue(&guest);

    let tuning = format!(
        "{LOAD}, pci: [{}, {}],
         link: [{{match: {{name: {IGB}}}, vfs: 2}}, {{match: {{driver: igbvf}}, mtu: 1400}}],
         ethtool: [{{match: {{driver: [igbvf, e1000e]}}, rings: {{rx: 512}}}}]",
        at(FIRST_VF),
        to_vfio("pci_id: '8086:10d3'"),
    );
    let assert_tuned = |when: &str| {
        assert_eq!([driver(&guest, FIRST_VF), driver(&guest, E1000E)], ["vfio-pci vfio-pci"; 2], "{when}");
        let values =
            [guest.read(COUNT), guest.read("/sys/class/net/enp0s6v1/mtu"), rings(&guest, "enp0s6v1")];
        assert_eq!(values, ["2", "1400", "512 1024"], "{when}");
        kerntune(&guest, "plan site.yaml --detailed-exitcode").exits(0);
    };
    apply(&guest, &tuning).succeeds();
    assert_tuned("after the apply");
    guest.reboot();
    assert_tuned("after a reboot");
    guest.sh("! systemctl is-failed kerntune kerntune-event");

    guest.add_device("e1000e,bus=spare,romfile=");
    await_path(&guest, &format!("-e /sys/bus/pci/drivers/vfio-pci/{ADDED}"));

    let group = guest.sh(&format!("basename $(readlink /sys/bus/pci/devices/{FIRST_VF}/iommu_group)"));
    let holder = guest.sh(&format!("sleep 600 3</dev/vfio/{group} >/dev/null 2>&1 & echo $!"));
    kerntune(&guest, "rollback --yes").exits(4).stdout_has(&format!("has /dev/vfio/{group} open"));
    guest.sh(&format!("kill {holder}; ip netns add pod; ip link set dev enp0s6v1 netns pod"));
    kerntune(&guest, "rollback --yes").exits(4).stdout_has("in another network namespace");
    guest.sh("ip -n pod link set dev enp0s6v1 netns 1; udevadm settle");

    // The run never saw the added device's own driver.
    kerntune(&guest, "rollback --yes").succeeds().stdout_has("stays until the next boot");
    guest.settle();
    assert_eq!([driver(&guest, E1000E), driver(&guest, ADDED)], ["e1000e (null)", "vfio-pci vfio-pci"]);
    assert_eq!([guest.read(COUNT), rings(&guest, "enp0s3")], ["0", "256 256"]);
    assert!(!guest.exists("/etc/kerntune-replay.sh"));
}

fn needed_devices_are_refused(guest: &Guest) {
    apply(guest, &format!("pci: [{}]", at(E1000E))).exits(4).stdout_has(LOAD);
    guest.sh("ip link add bond0 type bond; ip link set dev enp0s3 master bond0");
    apply(guest, &format!("{LOAD}, pci: [{}]", [SSH_NIC, ROOT_DISK, E1000E].map(at).join(", ")))
        .exits(4)
        .stdout_has(&format!("SSH's NIC enp0s2 depends on {SSH_NIC}"))
        .stdout_has(&format!("the disk of / depends on {ROOT_DISK}"))
        .stdout_has("enp0s3 is under bond0");
    guest.sh("ip link delete bond0");

    // A driver is not forced on hardware that it does not know.
    let wrong = format!("pci: [{{match: {{pci_address: '{E1000E}'}}, driver: igb}}]");
    apply(guest, &wrong).exits(1).stdout_has("rolled back");
    assert_eq!(driver(guest, E1000E), "e1000e (null)");
}

fn a_count_passes_through_zero(guest: &Guest) {
    guest.sh(&format!("echo 1 >{COUNT}; udevadm settle"));
    apply(guest, &format!("sysfs: {{{COUNT}: 2}}")).succeeds();
    assert_eq!(guest.read(COUNT), "2");
    kerntune(guest, "rollback --yes").succeeds();
    assert_eq!(guest.read(COUNT), "1");
    guest.sh(&format!("echo 0 >{COUNT}"));
}

/// igb has one transmit queue while it has virtual functions.
fn the_default_qdisc_returns_to_every_queue(guest: &Guest) {
    guest.sh(&format!("ip link set {IGB} up"));
    let qdiscs = || guest.sh(&format!("tc qdisc show dev {IGB} | cut -d ' ' -f 2 | xargs"));
    let (stock, tuning) = (qdiscs(), format!("link: [{{match: {{name: {IGB}}}, qdisc: fq, vfs: 2}}]"));
    playbook(guest, "site", &tuning, "health: {remote: 'test ! -e /var/lib/kerntune/pending/holder'}");
    kerntune(guest, "apply site.yaml --yes").exits(1).stdout_has("rolled back");
    assert_eq!(qdiscs(), stock, "after an undo");
    apply(guest, &tuning).succeeds();
    kerntune(guest, "rollback --yes").succeeds();
    assert_eq!(qdiscs(), stock, "after a rollback");
    guest.sh(&format!("ip link set {IGB} down"));
}
