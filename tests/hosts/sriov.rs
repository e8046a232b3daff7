//! `vfs` on a stand-in for the PCI bus. The x86 guest has the real kernel, which takes a count only from zero.

use crate::lab::{Fleet, Host, Shell};

const PF: &str = "0000:5e:00.0";
const FIRST_VF: &str = "0000:5e:10.0";

fn fleet_with(vfs: u32) -> Fleet {
    let fleet = Fleet::up(1);
    fleet.host(1).furnish(&format!(
        "add_pci_device {PF} 8086:10c9 020000 igb 1; give_nic {PF} pf0; give_sriov {PF}; set_vfs {PF} {vfs}"
    ));
    fleet
}

fn vfs(fleet: &Fleet, count: u32) -> String {
    fleet.playbook("site", &format!("link: [{{match: {{name: pf0}}, vfs: {count}}}]"))
}

fn count(host: Host) -> String {
    host.read("/sys/class/net/pf0/device/sriov_numvfs")
}

#[test]
#[ignore = "needs root: tests/run"]
fn no_spelling_and_no_rollback_removes_a_function_that_is_in_use() {
    let fleet = fleet_with(2);
    let host = fleet.host(1);
    fleet.apply(&vfs(&fleet, 8)).exits(4).stdout_has("at most 7");
    let veth = fleet.playbook("site", "link: [{match: {name: eth0}, vfs: 1}]");
    fleet.apply(&veth).exits(4).stdout_has("eth0 has no SR-IOV");

    host.furnish(&format!("give_nic {FIRST_VF} vf0; put 0x1003 /sys/class/net/vf0/flags"));
    fleet.apply(&vfs(&fleet, 4)).exits(4).stdout_has("vf0 is up");
    let by_file =
        |device: &str| fleet.playbook("site", &format!("sysfs: {{'/sys/{device}/sriov_numvfs': 4}}"));
    for device in ["class/net/pf0/device", "bus/pci/devices/*", &format!("devices/platform/pci/{PF}")] {
        fleet.apply(&by_file(device)).exits(4).stdout_has("vf0 is up");
    }
    host.furnish("put 0x1002 /sys/class/net/vf0/flags");
    fleet.apply(&by_file(&format!("devices/platform/pci/{PF}"))).succeeds();
    assert_eq!(count(host), "4");
    host.furnish(&format!("set_vfs {PF} 0; boot"));
    assert_eq!(count(host), "4");

    host.furnish(&format!("bind_pci {FIRST_VF} vfio-pci; put '' /dev/vfio/100"));
    let guest = host.sh("sleep 600 3</dev/vfio/100 >/dev/null 2>&1 & echo $!");
    fleet.kerntune(&["rollback", "--yes"]).exits(4).stdout_has("has /dev/vfio/100 open");
    host.sh(&format!("kill {guest}"));
    fleet.kerntune(&["rollback", "--yes"]).succeeds();
    assert_eq!([count(host), host.our_files()], ["2", ""]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn one_apply_makes_functions_and_binds_one_which_keeps_its_driver() {
    let fleet = fleet_with(0);
    let host = fleet.host(1);
    let playbook = |count: u32, vf: &str| {
        let pci = format!("pci: [{{match: {{pci_address: '{vf}'}}, driver: vfio-pci}}]");
        fleet.playbook("site", &format!("{pci}, link: [{{match: {{name: pf0}}, vfs: {count}}}]"))
    };
    let second = "0000:5e:10.1";
    let state = || format!("{} {}", count(host), host.furnish(&format!("driver_of {second}")));
    fleet.apply(&playbook(1, second)).exits(4).stdout_has("no PCI device 0000:5e:10.1");
    fleet.plan(&playbook(2, second)).exits(2).stdout_has("which `vfs` makes earlier in the run");
    fleet.apply(&playbook(2, second)).succeeds();
    assert_eq!(state(), "2 vfio-pci vfio-pci");
    fleet.plan(&playbook(2, second)).exits(0);
    fleet.apply(&playbook(1, second)).exits(4).stdout_has("`vfs` removes 0000:5e:10.1");

    fleet.apply(&playbook(4, second)).succeeds();
    assert_eq!(state(), "4 vfio-pci vfio-pci");
    fleet.kerntune(&["rollback", "--yes"]).succeeds();
    assert_eq!(state(), "2 vfio-pci vfio-pci");
    host.furnish(&format!("set_vfs {PF} 0; boot"));
    assert_eq!(state(), "2 vfio-pci vfio-pci");
    fleet.kerntune(&["rollback", "--yes"]).succeeds();
    assert_eq!([count(host), host.our_files()], ["0", ""]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_manager_with_another_count_blocks_and_a_link_file_does_not() {
    let fleet = fleet_with(0);
    let host = fleet.host(1);
    let playbook = vfs(&fleet, 4);
    host.write(
        "/etc/systemd/network/10-pf.link",
        "[Match]\nOriginalName=pf0\n[Link]\nSR-IOVVirtualFunctions=2\n",
    );
    assert_eq!(fleet.settings(&playbook)[0]["next_boot"][0], "2");
    fleet.plan(&playbook).exits(2);
    for (file, text) in [
        ("/etc/netplan/50-pf.yaml", "network:\n  ethernets:\n    pf0:\n      virtual-function-count: 6\n"),
        (
            "/etc/NetworkManager/system-connections/pf.nmconnection",
            "[connection]\ninterface-name=pf0\n[sriov]\ntotal-vfs=6\n",
        ),
    ] {
        host.write(file, text);
        fleet.apply(&playbook).exits(4).stdout_has(&format!("{file} sets 6"));
        fleet.plan(&vfs(&fleet, 6)).exits(2);
        vfs(&fleet, 4);
        host.sh(&format!("rm {file}"));
    }
}

/// Release 0.1.0 kept the count as a plain file, by whatever path the playbook gave.
#[test]
#[ignore = "needs root: tests/run"]
fn a_count_that_an_earlier_release_owns_goes_back_when_it_is_dropped() {
    let fleet = fleet_with(4);
    let host = fleet.host(1);
    let file = format!("/sys/devices/platform/pci/{PF}/sriov_numvfs");
    let setting =
        serde_json::json!({"file": {"pattern": file, "value": {"exactly": "4"}, "must_match": true}});
    let ledger = serde_json::json!({
        "format": 1,
        "boot": {"edits": []},
        "staged": null,
        "written": {},
        "claims": {"site": [{"section": "sysfs", "label": file, "setting": setting}]},
        "originals": [{"section": "sysfs", "label": file, "knob": {"file": file}, "value": {"text": "2"}}],
    });
    host.write("/var/lib/kerntune/ledger.json", ledger.to_string());
    let dropped = fleet.playbook("site", "sysctl: {net.ipv4.ip_default_ttl: 70}");
    fleet.apply(&dropped).succeeds();
    assert_eq!(count(host), "2");
}
