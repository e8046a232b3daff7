//! `measure` across reboots.

use crate::lab::{Guest, Shell};

/// The benchmark logs its boot, and gives 1 under a strict IOMMU and 2 under a lazy one.
const PLAYBOOK: &str = r"
name: lazy
tunings: [{name: Lazy IOMMU, cmdline: iommu.strict=0}]
measure:
  command: |
    cat /proc/sys/kernel/random/boot_id >>/root/boots
    if grep -qx DMA-FQ /sys/kernel/iommu_groups/*/type; then echo 2; else echo 1; fi
  parse: {regex: '^(\d)$'}
  rounds: 2
  warmup: 0
";

pub fn each_run_has_its_own_boot_and_the_host_ends_as_found(guest: &Guest) {
    guest.files.write("lazy.yaml", PLAYBOOK);
    let state = || guest.sh("cat /proc/cmdline /boot/grub/grub.cfg; find /etc /boot -name '*kerntune*'");
    let before = state();
    guest.kerntune(&["measure", "lazy.yaml", "--yes"]).exits(4).stdout_has("add --reboot");

    let outcome = guest.kerntune(&["measure", "lazy.yaml", "--yes", "--reboot"]);
    outcome.succeeds().stdout_has("better with the playbook").stdout_has("2.000x");
    assert_eq!(guest.sh("sort -u /root/boots | wc -l"), "5");
    assert_eq!(state(), before);
}
