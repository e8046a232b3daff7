//! Which interrupt goes to which CPU, on plain files that bear the names which real drivers give their handlers.

use crate::lab::{Fleet, Host, Shell};

const REPLAY: &str = "sh /etc/kerntune-replay.sh";

/// Each NIC's handlers in the order of their interrupts, with the CPU that `irqs: 4-6` gives each. `-` is left alone.
const NICS: [(&str, &str); 15] = [
    ("virtio", "virtio0-config=- virtio0-input.0=4 virtio0-output.0=4 virtio0-input.1=5 virtio0-output.1=5"),
    ("shared", "virtio1-config=- virtio1-virtqueues=4"),
    ("igb", "eth0=- eth0-TxRx-0=4 eth0-TxRx-1=5 eth0-TxRx-2=6 eth0-TxRx-3=4"),
    ("ixgbe", "mgmt0-TxRx-0=4 mgmt0-TxRx-1=5 mgmt0=-"),
    (
        "i40e",
        "i40e-0000:01:00.0:misc=- i40e-eth0-TxRx-0=4 i40e-eth0-TxRx-1=5 i40e-0000:01:00.0:fdir-TxRx-0=-",
    ),
    ("ice", "ice-0000:02:00.0:misc=- ice-0000:02:00.0:ctrl-TxRx-0=- ice-eth0-TxRx-1=5 ice-eth0-TxRx-0=4 =-"),
    ("mlx5", "mlx5_async0@pci:0000:03:00.0=- mlx5_comp0@pci:0000:03:00.0=4 mlx5_comp10@pci:0000:03:00.0=5"),
    ("ena", "ena-mgmnt@pci:0000:00:05.0=- eth0-Tx-Rx-0=4 eth0-Tx-Rx-1=5"),
    ("bnxt", "eth0-TxRx-0=4 eth0-TxRx-1=5 bnxt_re-nq-0@pci:0000:04:00.0=-"),
    ("vmxnet3", "eth0-tx-0=4 eth0-tx-1=5 eth0-rx-0=4 eth0-rx-1=5 eth0-event-4=-"),
    ("tg3", "eth0-tx-0=4 eth0-rx-1=4 eth0-rx-2=5"),
    (
        "gve",
        "gve-ntfy-blk0@pci:0=4 gve-ntfy-blk1@pci:0=5 gve-ntfy-blk2@pci:0=4 gve-ntfy-blk3@pci:0=5 gve-mgmnt@pci:0=-",
    ),
    ("numbered", "acme-0000:06:00.0=- acme-notify=- eth0-0=4 eth0-1=5"),
    ("other", "other=- acme-admin=- acme*a=4 acme*b=5"),
    ("single", "single=4"),
];

fn handlers(nic: &str) -> impl Iterator<Item = (&str, &str)> {
    nic.split(' ').map(|handler| handler.split_once('=').unwrap())
}

/// A host with eight CPUs and these NICs. Interrupts are numbered from 100.
fn fleet_with(nics: &[(&str, &str)]) -> Fleet {
    let mut script = String::from("hide /sys/class/net; hide /proc/irq; hide /sys/devices/system/cpu\n");
    script += "put 0-7 /sys/devices/system/cpu/online\n";
    let mut irqs = 100..;
    for (name, interrupts) in nics {
        script += &format!(
            "nic=/sys/class/net/{name}; put 02:00:00:00:00:01 $nic/address; put 0x1003 $nic/flags
            put 2-7 $nic/device/local_cpulist; put 00 $nic/queues/tx-0/xps_cpus $nic/queues/tx-1/xps_cpus\n"
        );
        for ((handler, _), irq) in handlers(interrupts).zip(&mut irqs) {
            script += &format!(
                "put msix $nic/device/msi_irqs/{irq}; put 0-7 /proc/irq/{irq}/smp_affinity_list
                mkdir -p '/proc/irq/{irq}/{handler}'\n"
            );
        }
    }
    let fleet = Fleet::up(1);
    fleet.host(1).furnish(&script);
    fleet
}

fn affinities(host: Host) -> String {
    host.sh("cat /proc/irq/*/smp_affinity_list | xargs")
}

#[test]
#[ignore = "needs root and busybox: tests/run"]
fn each_queue_gets_its_cpu_and_control_vectors_are_left() {
    let fleet = fleet_with(&NICS);
    let (host, stock) = (fleet.host(1), affinities(fleet.host(1)));
    let cpus = NICS.iter().flat_map(|(_, nic)| handlers(nic)).map(|(_, cpu)| cpu.replace('-', "0-7"));
    let steered = Vec::from_iter(cpus).join(" ");
    let site = fleet.playbook("site", "ethtool: {match: {name: '*'}, steering: {irqs: 4-6}}");
    fleet.apply(&site).succeeds();
    assert_eq!(affinities(host), steered);
    fleet.plan(&site).succeeds();

    for tools in ["", "busybox"] {
        host.furnish(&format!("put 0-7 /proc/irq/*/smp_affinity_list; {tools} {REPLAY}"));
        assert_eq!(affinities(host), steered, "{tools}");
    }

    // Moving a control vector is no drift, and a rollback does not move it back.
    host.write("/proc/irq/100/smp_affinity_list", "1\n");
    fleet.plan(&site).succeeds();
    fleet.kerntune(&["rollback", "--yes"]).succeeds();
    assert_eq!(affinities(host), stock.replacen("0-7", "1", 1));
}

#[test]
#[ignore = "needs root: tests/run"]
fn numa_local_avoids_isolated_cpus_and_pairs_interrupts_with_xps() {
    let fleet = fleet_with(&NICS[..1]);
    let host = fleet.host(1);
    host.furnish("cd /sys/devices/system/cpu; put 2,6-7 ./isolated; put 3 ./nohz_full");
    let site = fleet
        .playbook("site", "ethtool: {match: {name: virtio}, steering: {irqs: numa-local, xps: numa-local}}");
    let show = "cat /proc/irq/*/smp_affinity_list /sys/class/net/*/queues/*/xps_cpus | xargs";
    fleet.apply(&site).succeeds();
    assert_eq!(host.sh(show), "0-7 4 4 5 5 00000010 00000020");

    host.furnish(&format!("put '(null)' /sys/devices/system/cpu/nohz_full; {REPLAY}"));
    assert_eq!(host.sh(show), "0-7 3 3 4 4 00000028 00000010");
    fleet.plan(&site).succeeds();

    host.write("/sys/devices/system/cpu/isolated", "1-7\n");
    host.try_sh(REPLAY).exits(1).stderr_has("virtio irqs: it has no local CPU");

    let listed = fleet.playbook("site", "ethtool: {match: {name: virtio}, steering: {irqs: 0-1}}");
    fleet.apply(&listed).succeeds().stdout_has("It lists isolated CPUs, 1,");
    assert_eq!(affinities(host), "0-7 0 0 1 1");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_managed_interrupt_is_left_and_named() {
    let fleet = fleet_with(&NICS[2..3]);
    let host = fleet.host(1);
    let refuse = |irq| {
        host.sh(&format!(
            "f=/proc/irq/{irq}/smp_affinity_list; mount --bind $f $f; mount -o remount,bind,ro $f"
        ))
    };
    let notes = |site| fleet.settings(site)[0]["notes"].to_string();
    // A newer kernel shows it by the file's mode, and an older one only by refusing.
    host.sh("chmod 444 /proc/irq/101/smp_affinity_list");
    for irq in [101, 102] {
        refuse(irq);
    }
    let site = fleet.playbook("site", "ethtool: {match: {name: igb}, steering: {irqs: 4-6}}");
    assert!(notes(&site).contains("Interrupt 101 (eth0-TxRx-0) of igb is left"));
    fleet.apply(&site).succeeds().stdout_has("102 (eth0-TxRx-1)");
    assert_eq!(affinities(host), "0-7 0-7 0-7 6 4");
    fleet.plan(&site).succeeds();
    assert!(notes(&site).contains("101 (eth0-TxRx-0), 102 (eth0-TxRx-1) of igb are left"));

    // A boot forgets it, and the replay finds it out again.
    host.sh(&format!("rm -r /run/kerntune; {REPLAY}"));
    fleet.plan(&site).succeeds();
    fleet.kerntune(&["rollback", "--yes"]).succeeds();
    assert_eq!(affinities(host), "0-7 0-7 0-7 0-7 0-7");

    for irq in [103, 104] {
        refuse(irq);
    }
    fleet.apply(&site).exits(1);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_nic_that_goes_down_keeps_its_originals() {
    let fleet = fleet_with(&NICS[2..3]);
    let host = fleet.host(1);
    let site = fleet.playbook("site", "ethtool: {match: {name: igb}, steering: {irqs: 4-6}}");
    fleet.apply(&site).succeeds();
    // A freed interrupt keeps its directory, and loses its handler.
    host.sh("rmdir /proc/irq/*/*/; echo 0x1002 >/sys/class/net/igb/flags");
    fleet.plan(&site).succeeds().stdout_has("igb is down");
    fleet.apply(&site).succeeds();
    assert_eq!(affinities(host), "0-7 4 5 6 4");
    fleet.kerntune(&["rollback", "--all", "--yes"]).succeeds();
    assert_eq!(affinities(host), "0-7 0-7 0-7 0-7 0-7");
}
