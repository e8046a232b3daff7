//! IBM Z: a real zipl and a real zPCI IOMMU. Each test takes another machine type.

use crate::lab::{Guest, Image, Shell};
use crate::support::{BINARY, run};

const LAZY_IOMMU: &str = "builtin:s390x-lazy-iommu";
const STOCK_LINE: &str = "root=/dev/vda1 quiet mitigations=off iommu.strict=1";
const LAZY_LINE: &str = "root=/dev/vda1 quiet mitigations=off iommu.strict=0";

fn iommu_mode(guest: &Guest) -> String {
    guest.sh("cat /sys/bus/pci/devices/*/iommu_group/type")
}

/// The lines that zipl has copied into the boot map.
fn recorded_lines(guest: &Guest) -> String {
    guest.sh("tr '\\0' '\\n' </boot/bootmap | grep -ao 'root=.*'")
}

/// The guest has no ConnectX-4, so the rule shows as one that is kept for a later device.
fn gets_striding_rq(guest: &Guest) -> bool {
    guest.kerntune(&["plan", "builtin:connectx4-striding-rq"]).succeeds().stdout.contains("rx_striding_rq")
}

#[track_caller]
fn assert_in_sync(guest: &Guest, playbook: &str) {
    guest.kerntune(&["plan", playbook, "--detailed-exitcode"]).succeeds().stdout_has("1 in sync");
}

#[track_caller]
fn assert_no_trial_is_left(guest: &Guest) {
    assert_eq!(guest.sh("find /etc /boot -name '*kerntune*trial*'"), "");
    assert_eq!(guest.read("/sys/firmware/reipl/ccw/loadparm"), "");
    assert_eq!(guest.read("/sys/firmware/shutdown_actions/on_panic"), "stop");
}

fn assert_a_snapshot_plans_as_the_host_does(guest: &Guest) {
    guest.files.write(
        "mixed.yaml",
        "name: mixed
include: [builtin:s390x-lazy-iommu, builtin:connectx4-striding-rq]
tunings:
  - name: Others
    cmdline: psi=1
    ethtool: [{match: {driver: virtio_net}, features: {gro: off}}]
    sysctl: {vm.swappiness: 10, fs.file-max: 500000, kernel.pid_max: 99999}
    sysfs: {/sys/block/vd*/queue/read_ahead_kb: 512}",
    );
    let plan = ["plan", "mixed.yaml", "--format", "json"];
    guest.kerntune(&["snapshot", "--out", "saved"]).succeeds();
    let live = guest.kerntune(&plan).succeeds().json();
    assert_eq!(live["summary"]["to_change"], 1);
    let saved = run(guest.files.command(BINARY).args(plan).args(["--snapshots", "saved"]));
    let mut saved = saved.succeeds().json();
    assert_eq!(saved["offline"].take()["age_days"], 0);
    assert_eq!(saved, live);
}

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn a_strict_z15_becomes_lazy_through_a_trial_that_is_kept() {
    let guest = Guest::up(Image::S390x);
    guest.settle();
    assert_eq!(iommu_mode(&guest), "DMA");
    assert!(gets_striding_rq(&guest));
    assert_a_snapshot_plans_as_the_host_does(&guest);
    let config = guest.read("/etc/zipl.conf");

    guest.kerntune(&["apply", LAZY_IOMMU, "--yes", "--reboot"]).succeeds().stdout_has("Fall-back: partial");
    assert!(guest.read("/proc/cmdline").contains("kerntune.trial="));
    assert_eq!(iommu_mode(&guest), "DMA-FQ");
    assert_eq!(guest.read("/etc/zipl.conf"), config.replace(STOCK_LINE, LAZY_LINE));
    assert_no_trial_is_left(&guest);
    assert_in_sync(&guest, LAZY_IOMMU);

    guest.reboot();
    assert_eq!(guest.read("/proc/cmdline"), LAZY_LINE);
    assert_eq!(iommu_mode(&guest), "DMA-FQ");
    assert_in_sync(&guest, LAZY_IOMMU);

    guest.kerntune(&["rollback", "--all", "--yes"]).succeeds();
    assert_eq!(guest.read("/etc/zipl.conf"), config);
    assert_eq!(recorded_lines(&guest), STOCK_LINE);
}

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn a_z14_with_bls_entries_falls_back_from_a_bad_trial_and_boots_a_stored_line() {
    let guest = Guest::up_on_z("z14");
    guest.settle();
    guest.switch_to_bls();
    guest.kerntune(&["audit", "--detailed-exitcode"]).exits(2).stdout_has(LAZY_IOMMU);
    assert!(gets_striding_rq(&guest));
    let boot_files =
        || guest.sh("grep -r . /etc/zipl.conf /boot/loader/entries; cat /etc/kernel/cmdline || :");
    let before = boot_files();

    guest.files.write(
        "bad.yaml",
        "name: bad
tunings: [{name: Unhealthy, cmdline: psi=0}]
rollout:
  health: {remote: 'if grep psi=0 /proc/cmdline >>/root/tried; then sync; exit 1; fi'}",
    );
    guest.kerntune(&["apply", "bad.yaml", "--yes", "--reboot"]).exits(1).stdout_has("rolled back");
    guest.settle();
    assert!(guest.read("/root/tried").contains("kerntune.trial="));
    assert_eq!(guest.read("/proc/cmdline"), STOCK_LINE);
    assert_eq!(recorded_lines(&guest), STOCK_LINE);
    assert_eq!(boot_files(), before);
    assert_no_trial_is_left(&guest);

    guest.kerntune(&["apply", LAZY_IOMMU, "--yes"]).succeeds();
    guest.kerntune(&["plan", LAZY_IOMMU, "--detailed-exitcode"]).exits(3);
    assert_eq!(guest.read("/etc/kernel/cmdline"), LAZY_LINE);
    guest.reboot();
    assert_eq!(guest.read("/proc/cmdline"), LAZY_LINE);
    assert_eq!(iommu_mode(&guest), "DMA-FQ");
    assert_in_sync(&guest, LAZY_IOMMU);
    guest.kerntune(&["audit", "--detailed-exitcode"]).succeeds();
}

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn a_z13_that_is_forced_strict_is_told_so_and_switches_live() {
    let guest = Guest::up_on_z("z13");
    guest.sh("sed -i 's/iommu.strict=1/iommu.strict=0 s390_iommu=strict/' /etc/zipl.conf; zipl");
    guest.settle();
    guest.reboot();
    assert_eq!(iommu_mode(&guest), "DMA");
    assert!(!gets_striding_rq(&guest));

    guest.files.write("lazy.yaml", "name: lazy\ntunings: [{name: Lazy, cmdline: iommu.strict=0}]");
    guest.kerntune(&["plan", "lazy.yaml"]).exits(4).stdout_has("defeated: s390_iommu=strict");
    guest.kerntune(&["apply", LAZY_IOMMU, "--yes"]).succeeds();
    assert_eq!(recorded_lines(&guest), LAZY_LINE);

    guest.files.write(
        "now.yaml",
        "name: now\ntunings: [{name: Now, sysfs: {/sys/bus/pci/drivers/virtio-pci/*/iommu_group/type: DMA-FQ}}]",
    );
    guest.kerntune(&["apply", "now.yaml", "--yes"]).succeeds().stdout_has("one-way");
    assert_eq!(iommu_mode(&guest), "DMA-FQ");
    assert_in_sync(&guest, "now.yaml");

    // The kernel refuses the way back, so all that can go is what would repeat the switch.
    guest.kerntune(&["rollback", "--playbook", "now", "--yes"]).succeeds();
    assert_eq!(iommu_mode(&guest), "DMA-FQ");
    assert!(!guest.exists("/etc/kerntune-replay.sh"));
}
