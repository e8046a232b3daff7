//! One apply of modules, isolation, a qdisc, RSS, virtual functions and vfio-pci, on a real kernel.

use super::*;

const TUNING: &str = "
    modules_load: [br_netfilter, nf_conntrack, vfio-pci], modules_blacklist: [vmxnet3],
    modules: {nf_conntrack: {hashsize: 4096}},
    sysctl: {net.bridge.bridge-nf-call-iptables: 0, net.netfilter.nf_conntrack_max: 99999},
    isolation: {cpus: 1}, idle: {cpus: isolated, states: {C3: off}},
    link: [{match: {name: enp0s3}, qdisc: {kind: fq, maxrate: 1Gbit}}, {match: {name: enp0s6}, vfs: 2}],
    ethtool: {match: {name: enp0s6}, rss: {hash: {udp4: sdfn}}},
    pci: [{match: {pci_address: '0000:00:16.0'}, driver: vfio-pci}]";

/// What takes effect at once, a line for each part.
const LIVE: &str = r#"set +e; exec 2>/dev/null
    echo modules $(grep -oE '^(br_netfilter|nf_conntrack|vfio_pci) ' /proc/modules | sort)
    echo files $(cat /proc/sys/net/bridge/bridge-nf-call-iptables /proc/sys/net/netfilter/nf_conntrack_max)
    echo masks $(cat /proc/irq/default_smp_affinity /sys/devices/virtual/workqueue/cpumask)
    echo network $(grep -l . /proc/irq/*/virtio*put.0/../smp_affinity_list | xargs sort -u)
    echo services $(cat /proc/1/status /proc/$(cat /run/sshd.pid)/status | sed -n 's/^Cpus_allowed_list:.//p')
    echo idle $(cat /sys/devices/system/cpu/cpu?/cpuidle/state3/disable)
    echo qdisc $(tc qdisc show dev enp0s3 | grep -o 'maxrate [^ ]*')
    echo fields $(ethtool -n enp0s6 rx-flow-hash udp4 | grep -cE '^(IP|L4)')
    echo functions $(cat /sys/class/net/enp0s6/device/sriov_numvfs) $(ls /sys/bus/pci/drivers/vfio-pci | grep ^0000)"#;
const TUNED: &str = "modules br_netfilter nf_conntrack vfio_pci\nfiles 0 99999\nmasks 1 1\nnetwork 0\nservices 0 0\nidle 0 1\n\
    qdisc maxrate 1Gbit\nfields 4\nfunctions 2 0000:00:16.0";
/// What takes a boot.
const BOOTED: &str = "echo $(cat /sys/devices/system/cpu/nohz_full) $(grep -c ^vmxnet3 /proc/modules)";

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn one_apply_tunes_the_whole_host_lasts_a_reboot_and_rolls_back() {
    let guest = boot(Image::X86Grub);
    let stock = [guest.sh(LIVE), guest.sh(BOOTED)];
    playbook(&guest, "site", "modules_blacklist: [virtio_net, virtio_blk]", "");
    kerntune(&guest, "plan site.yaml")
        .exits(4)
        .stdout_has("drives SSH's NIC")
        .stdout_has("drives the disk of /");

    playbook(&guest, "site", TUNING, "health: {remote: 'test ! -e /var/lib/kerntune/pending/holder'}");
    kerntune(&guest, "apply site.yaml --yes").exits(1).stdout_has("rolled back");
    assert_eq!(guest.sh(LIVE), stock[0], "after an undo");

    playbook(&guest, "site", TUNING, "");
    kerntune(&guest, "apply site.yaml --yes").succeeds();
    assert_eq!(guest.sh(LIVE), TUNED, "after the apply");
    assert_eq!(guest.read("/sys/module/nf_conntrack/parameters/hashsize"), "4096");
    kerntune(&guest, "plan site.yaml --detailed-exitcode").exits(3);

    guest.reboot();
    await_verdict(&guest);
    assert_eq!([guest.sh(LIVE), guest.sh(BOOTED)], [TUNED, "1 0"], "after a reboot");
    kerntune(&guest, "plan site.yaml --detailed-exitcode").exits(0);
    guest.sh("! systemctl is-failed kerntune kerntune-event");

    kerntune(&guest, "rollback --yes").succeeds();
    let after_modules = |state: &str| Vec::from_iter(state.lines().skip(2).map(String::from));
    assert_eq!(after_modules(&guest.sh(LIVE)), after_modules(&stock[0]), "after the rollback");
    guest.reboot();
    await_verdict(&guest);
    assert_eq!([guest.sh(LIVE), guest.sh(BOOTED)], stock, "after the rollback and a reboot");
    assert_eq!(guest.sh("find /etc -path '*kerntune*'"), "");

    slow_host::diff_names_each_cause_and_capture_takes_it_away(&guest);
}
