//! The symptoms whose counters or settings belong to a whole kernel.

use crate::lab::patient::Patient;
use crate::lab::{Guest, Image, Shell};

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn a_kernels_own_limits_are_seen_and_lifted() {
    let guest = Guest::up(Image::X86Grub);
    guest.settle();
    let kerntune = |args: &[&str]| guest.kerntune(args);
    let patient = Patient::new(&guest, &guest.files, &kerntune);
    guest.sh("ip link set enp0s6 up; ethtool -K near tx-udp-segmentation off");
    let report = patient.audit(":");
    assert_eq!(report["sample"]["unread"], serde_json::json!([]));
    eprintln!("at rest: {} {}", report["sample"], report["symptoms"]);

    patient.gets_advice("udp-receive-buffer", "provoke unread 7001 4096", "own SO_RCVBUF");
    let neighbours =
        "cd net/ipv4/neigh/default; echo 8 >gc_thresh1; echo 16 >gc_thresh2; echo 32 >gc_thresh3";
    // The table stays short of full, where it would turn kerntune's own login away.
    let conntrack = "modprobe nf_conntrack enable_hooks=1; echo 500 >net/netfilter/nf_conntrack_max";
    let slow_link = "tc qdisc add dev near root tbf rate 8kbit burst 2kb limit 10mb";
    for (setup, name, load, setting) in [
        (":", "udp-receive-buffer", "unread 7001", "rmem_default"),
        (":", "udp-receive-buffer", "unread 7001 8000000", "rmem_max"),
        ("echo 1 >net/core/netdev_max_backlog", "backlog-drops", "bursts 7001", "netdev_max_backlog"),
        ("echo 1 >net/core/netdev_budget", "softirq-budget", "small_packets 7001", "netdev_budget"),
        (neighbours, "neighbour-table-full", "many_neighbours 7001", "gc_thresh3"),
        ("echo 16 32 20000 >net/ipv4/tcp_mem", "tcp-memory-pressure", "unread_connections 7001", "tcp_mem"),
        (slow_link, "udp-send-buffer", "outgoing 7001", "wmem_default"),
        (conntrack, "conntrack-full", "many_flows 7001", "nf_conntrack_max"),
    ] {
        guest.sh(&format!("cd /proc/sys; {setup}"));
        patient.is_cured_of(name, &format!("provoke {load}"), setting);
    }

    guest.sh("systemd-run --unit=spin -p CPUQuota=5% sh -c 'while :; do :; done'");
    let throttled =
        "count() { sed -n 's/^nr_throttled //p' /sys/fs/cgroup/system.slice/spin.service/cpu.stat; }
        goal=$(($(count) + 20)); until [ $(count) -ge $goal ]; do sleep 0.5; done";
    patient.gets_advice("cpu-throttling", throttled, "Raise the quota");
}

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn a_strict_iommu_shows_in_a_pci_functions_counters() {
    let guest = Guest::up(Image::S390x);
    guest.settle();
    // The guest's PCI NIC has no peer to take its packets. A source of random numbers maps a buffer for each read.
    guest.add_device("zpci,uid=2,fid=2,target=random");
    guest.add_device("virtio-rng-pci,id=random,disable-legacy=on,iommu_platform=on");
    let kerntune = |args: &[&str]| guest.kerntune(args);
    let patient = Patient::new(&guest, &guest.files, &kerntune);
    let await_device =
        "timeout 120 sh -c 'until grep -q rng.1 /sys/class/misc/hw_random/rng_available; do sleep 0.5; done'";
    let load = "cd /sys/class/misc/hw_random; for source in virtio_rng.0 virtio_rng.1; do
        echo $source >rng_current; head -c 600000 /dev/hwrng >/dev/null; done";
    guest.sh(await_device);
    patient.takes_fix(&patient.shows("s390x-iommu-flushes", load), &["--reboot"]);
    guest.sh(await_device);
    patient.is_free_of("s390x-iommu-flushes", load);
}
