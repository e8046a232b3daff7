//! A soak, a rollback and `status`, across real boots and on a real file system.

use super::{assert_stored, boot, grub_entry, kerntune, playbook, stored, words};
use crate::lab::{Image, Shell};

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn a_trial_that_fails_its_soak_falls_back_and_a_full_disk_stops_no_rollback() {
    let guest = boot(Image::X86Grub);
    let files = stored(&guest);
    let tuning = "cmdline: consoleblank=77, sysctl: {vm.swappiness: 7}, memory: {thp: never}";
    playbook(&guest, "site", tuning, "soak: 5s, health: {remote: mkdir /run/once}");
    kerntune(&guest, "apply site.yaml --yes --reboot").exits(1).stdout_has("after the soak");
    assert_eq!(
        [words(&guest.read("/proc/cmdline"), "consoleblank"), guest.read("/proc/sys/vm/swappiness")],
        ["", "60"]
    );
    assert_stored(&guest, &files);

    playbook(&guest, "site", tuning, "soak: 5s");
    kerntune(&guest, "apply site.yaml --yes --reboot").succeeds();
    assert_eq!(words(&grub_entry(&guest), "consoleblank"), "consoleblank=77");
    kerntune(&guest, "status --detailed-exitcode").succeeds().stdout_has("site owns 3 settings");

    playbook(&guest, "more", "sysctl: {vm.dirty_ratio: 9}, disk: {read_ahead_kb: 64}", "");
    kerntune(&guest, "apply more.yaml --yes").succeeds();
    guest.sh("size=$(df -k --output=size / | tail -n 1); mkdir /filler; n=0
        while [ $size -gt 0 ]; do n=$((n + 1)); fallocate -l $((size))K /filler/$n 2>/dev/null || { rm -f /filler/$n; size=$((size / 2)); }; done
        sync; cat /dev/zero >/filler/rest 2>/dev/null || :; sync; ! mkdir /var/lib/kerntune/room");
    kerntune(&guest, "rollback --yes").succeeds();
    assert_eq!(guest.read("/proc/sys/vm/dirty_ratio"), "20");
    guest
        .sh("! grep -r -e dirty_ratio -e read_ahead_kb /etc/sysctl.d /etc/kerntune-replay.sh; rm -r /filler");

    kerntune(&guest, "rollback --all --yes").succeeds().stdout_has("awaiting a reboot");
    kerntune(&guest, "status --detailed-exitcode").exits(3).stdout_has("consoleblank");
    kerntune(&guest, "rollback --all --yes --reboot").succeeds();
    assert_eq!(words(&guest.read("/proc/cmdline"), "consoleblank"), "");
    kerntune(&guest, "status --detailed-exitcode").succeeds();
    assert_stored(&guest, &files);
}
