//! `measure` and `bisect` across reboots.

use std::time::Duration;

use crate::lab::{Guest, Image, Shell};

/// The benchmark logs its boot, and gives 1 under a strict IOMMU and 2 under a lazy one.
const PLAYBOOK: &str = r"
name: lazy
tunings: [{name: Lazy IOMMU, cmdline: iommu.strict=0}]
measure:
  command: |
    cat /proc/sys/kernel/random/boot_id >>/root/boots
    if grep -qx DMA-FQ /sys/kernel/iommu_groups/*/type; then echo 2; else echo 1; fi
  parse: {regex: '^(\d)$'}
  rounds: 4
  warmup: 0
";

pub fn each_run_has_its_own_boot_and_the_host_ends_as_found(guest: &Guest) {
    guest.files.write("lazy.yaml", PLAYBOOK);
    let state = || guest.sh("cat /proc/cmdline /boot/grub/grub.cfg; find /etc /boot -name '*kerntune*'");
    let before = state();
    guest.kerntune(&["measure", "lazy.yaml", "--yes"]).exits(4).stdout_has("add --reboot");

    let outcome = guest.kerntune(&["measure", "lazy.yaml", "--yes", "--reboot"]);
    outcome.succeeds().stdout_has("better with the playbook").stdout_has("2.000x");
    assert_eq!(guest.sh("sort -u /root/boots | wc -l"), "8");
    assert_eq!(state(), before);
}

/// A live cause doubles the result, and a boot parameter triples it. Each has an innocent neighbour.
const SUSPECTS: &str = r"
name: suspects
tunings:
  - {name: Boot, cmdline: iommu.strict=0 audit=0}
  - {name: Live, sysctl: {vm.swappiness: 7, net.ipv4.ip_default_ttl: 128}}
measure:
  command: |
    lazy=1; if grep -qx DMA-FQ /sys/kernel/iommu_groups/*/type; then lazy=3; fi
    cat /proc/sys/kernel/random/boot_id >>/root/boots
    echo $((lazy * $(cat /proc/sys/net/ipv4/ip_default_ttl)))
  parse: {regex: '^(\d+)$'}
  rounds: 4
  warmup: 0
";

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn bisect_finds_a_live_cause_and_then_one_that_reboots() {
    let guest = super::boot(Image::X86Grub);
    guest.files.write("suspects.yaml", SUSPECTS);
    let files =
        "cat /proc/cmdline /boot/grub/grub.cfg /proc/sys/vm/swappiness /proc/sys/net/ipv4/ip_default_ttl";
    let state = || guest.sh(&format!("{files}; find /etc /boot -name '*kerntune*'"));
    let before = state();
    let outcome = guest.kerntune(&["bisect", "suspects.yaml", "--yes"]);
    outcome.succeeds().stderr_has("add --reboot").stderr_has("1 cause found");
    assert_eq!(guest.sh("sort -u /root/boots | wc -l; rm /root/boots"), "1");

    let outcome = guest
        .spawn(&["bisect", "suspects.yaml", "--yes", "--reboot"])
        .wait_at_most(Duration::from_secs(5400));
    println!("{outcome}");
    outcome.succeeds().stderr_has("2 causes found").stderr_has("Together: better, 6.000x");
    outcome.stdout_has("cmdline: iommu.strict=0\n").stdout_has("net.ipv4.ip_default_ttl: 128");
    assert!(!outcome.stdout.contains("audit") && !outcome.stdout.contains("swappiness"));
    assert_eq!(guest.sh("head -n 16 /root/boots | sort -u | wc -l"), "1");
    assert_eq!(state(), before);
}
