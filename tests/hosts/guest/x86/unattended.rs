//! A trial that waits for someone else's reboot: its life until then, and how the host judges a boot that can be
//! reached or must not be cut short. The matrix has the boots that fail.

use super::{
    IGB, TRIAL_HOME, assert_stored, await_verdict, boot, grub_entry, kerntune, playbook, stored, trial_entry,
    words,
};
use crate::lab::{Guest, Image, Shell};

/// The host's time limit is 40 seconds.
const IMPATIENT: &str = "reboot_timeout: 100s";

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn a_waiting_trial_takes_runs_and_ends_with_its_default_entry() {
    let guest = boot(Image::X86Grub);
    let (files, entry) = (stored(&guest), grub_entry(&guest));
    playbook(&guest, "one", "cmdline: consoleblank=77", "");
    playbook(&guest, "two", "cmdline: audit=0", "");
    kerntune(&guest, "apply one.yaml --yes").succeeds().stdout_has("awaiting a reboot");
    assert!(!guest.exists("/var/lib/kerntune/pending"));

    // A later run that fails once it has taken the trial over must give it back.
    let armed = stored(&guest);
    guest.stand_in(
        "systemctl",
        r#"[ "$1" != start ] || ! rm /run/refuse 2>/dev/null || exit; exec /bin/systemctl "$@""#,
    );
    guest.sh("touch /run/refuse");
    kerntune(&guest, "apply two.yaml --yes").exits(1).stdout_has("rolled back");
    assert_stored(&guest, &armed);
    kerntune(&guest, "plan one.yaml --detailed-exitcode").exits(3).stdout_has("On trial at the next boot");

    kerntune(&guest, "apply two.yaml --yes").succeeds();
    kerntune(&guest, "status --detailed-exitcode").exits(3);
    assert_eq!(kerntune(&guest, "history").stdout.matches(", on trial").count(), 2);
    kerntune(&guest, "rollback --playbook one --yes").succeeds();
    assert_eq!(["consoleblank", "audit"].map(|key| words(&trial_entry(&guest), key)), ["", "audit=0"]);
    assert_eq!(grub_entry(&guest), entry);

    guest.sh("sed -i 's/quiet/quiet psi=1/' /etc/default/grub");
    kerntune(&guest, "plan two.yaml").exits(4).stdout_has("the host could not store its line");

    // The trial's line lacks what someone has since given the default entry, so it must not boot.
    guest.sh("update-grub");
    kerntune(&guest, "plan two.yaml --detailed-exitcode").exits(2);
    guest.reboot();
    let cmdline = guest.read("/proc/cmdline");
    assert_eq!(["psi", "audit", "kerntune"].map(|key| words(&cmdline, key)), ["psi=1", "", ""]);
    let history = kerntune(&guest, "history");
    history.succeeds().stdout_has("withdrawn before it booted");
    assert!(
        history.stdout.lines().any(|run| run.contains(" two ") && run.contains("trial failed")),
        "{history}"
    );

    guest.sh("sed -i 's/quiet psi=1/quiet/' /etc/default/grub; update-grub");
    kerntune(&guest, "rollback --all --yes").succeeds();
    assert_stored(&guest, &files);
    assert_eq!(guest.sh("ls -A /var/lib/kerntune"), "history");

    // A rollback may bring back a value that never booted, and that needs a trial too.
    for line in ["threadirqs", "consoleblank=77"] {
        playbook(&guest, "one", &format!("cmdline: {line}"), "");
        kerntune(&guest, "apply one.yaml --yes").succeeds();
    }
    guest.reboot();
    await_verdict(&guest);
    assert_eq!(kerntune(&guest, "history").stdout.matches("trial kept").count(), 1);
    kerntune(&guest, "rollback --yes").succeeds();
    assert_eq!(
        [grub_entry(&guest), trial_entry(&guest)].map(|line| words(&line, "threadirqs")),
        ["", "threadirqs"]
    );
}

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn a_host_that_can_be_reached_withdraws_a_line_and_stays_up() {
    let guest = boot(Image::X86Grub);
    let files = stored(&guest);

    // The plan blocks a value that it knows to be wrong, so the kernel is given one behind its back.
    playbook(&guest, "pages", "cmdline: transparent_hugepage=never", "");
    kerntune(&guest, "apply pages.yaml --yes").succeeds();
    guest.sh("sed -i '/kerntune.trial=/s/transparent_hugepage=never/transparent_hugepage=nevr/' /boot/grub/kerntune-trial.cfg");
    is_withdrawn(&guest, "pages", "transparent_hugepage");
    assert_stored(&guest, &files);
    kerntune(&guest, "rollback --yes").succeeds().stdout_has("awaiting a reboot");
    guest.reboot();

    guest
        .sh(&format!("ip link set {IGB} up; until grep -q 1 /sys/class/net/{IGB}/carrier; do sleep 1; done"));
    playbook(&guest, "nic", "cmdline: modprobe.blacklist=igb", "reboot_timeout: 150s");
    kerntune(&guest, "apply nic.yaml --yes").succeeds();
    is_withdrawn(&guest, "nic", &format!("{IGB} had no link"));
    assert_stored(&guest, &files);
    // A new trial would fall back to this line, and would not miss that link.
    kerntune(&guest, "apply nic.yaml --yes").exits(4).stdout_has("reboot it first");
    assert_stored(&guest, &files);
    playbook(&guest, "nic", "cmdline: audit=0", "trial: off");
    kerntune(&guest, "apply nic.yaml --yes").succeeds();
    playbook(&guest, "nic", "cmdline: audit=0", "");
    kerntune(&guest, "plan nic.yaml --reboot").stdout_has("still runs a line that failed its trial");
}

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn a_host_whose_sshd_has_left_a_port_stays_up() {
    let guest = boot(Image::X86Grub);
    playbook(&guest, "site", "cmdline: consoleblank=77", IMPATIENT);
    kerntune(&guest, "apply site.yaml --yes").succeeds();
    // The test can reach only port 22, so the host is told that it had another at the apply.
    guest.sh(&format!("sed -i 's/^port 22$/port 2222/' {TRIAL_HOME}/network"));
    is_withdrawn(&guest, "site", "sshd did not listen on port 2222");
}

#[track_caller]
fn is_withdrawn(guest: &Guest, playbook: &str, why: &str) {
    guest.reboot();
    let boot_id = guest.boot_id();
    await_verdict(guest);
    assert!(guest.read("/proc/cmdline").contains("kerntune.trial="));
    assert!(!guest.exists("/dev/kerntune-trial"));
    assert_eq!(
        guest.sh("pgrep -f '[t]rial.sh judge' >/dev/null && sleep 5; pgrep -f '[t]rial.sh judge' || :"),
        ""
    );
    kerntune(guest, &format!("plan {playbook}.yaml")).stdout_has("trial failed").stdout_has(why);
    kerntune(guest, "status --detailed-exitcode").exits(2).stdout_has("trial failed").stdout_has(why);
    kerntune(guest, "history").succeeds().stdout_has("trial failed").stdout_has(why);
    assert_eq!(guest.boot_id(), boot_id);
}

/// A stand-in for a file system check, a shell on the console and an offline upgrade each keep sshd from starting
/// until after the time limit.
#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn work_that_must_not_be_cut_short_suspends_the_timer() {
    let guest = boot(Image::X86Grub);
    let until = |seconds| format!("while [ $(cut -d. -f1 /proc/uptime) -lt {seconds} ]; do sleep 1; done");
    guest.stand_in("e2fsck", &until(55));
    guest.write("/usr/local/sbin/at-the-console", until(100));
    let work = "ExecStartPre=/usr/local/sbin/e2fsck\n\
                ExecStartPre=/usr/bin/setsid -w /bin/sh -c 'exec /bin/sh /usr/local/sbin/at-the-console <>/dev/ttyS0'";
    let drop_in = "/etc/systemd/system/ssh.service.d/work.conf";
    guest.write(drop_in, format!("[Service]\nTimeoutStartSec=300\n{work}\n"));
    playbook(&guest, "site", "cmdline: consoleblank=77", IMPATIENT);
    kerntune(&guest, "apply site.yaml --yes").succeeds();
    guest.reboot();
    await_verdict(&guest);
    assert_eq!(words(&grub_entry(&guest), "consoleblank"), "consoleblank=77");

    // An offline upgrade has no sshd, and ends in a reboot. The trial is made in the boot after it.
    guest.sh(&format!("rm {drop_in} /etc/systemd/system-generators/systemd-system-update-generator"));
    let upgrade = format!("{}; rm /system-update; cat /proc/cmdline >/upgraded; systemctl reboot", until(50));
    guest.write("/usr/local/sbin/upgrade", upgrade);
    guest.write(
        "/etc/systemd/system/upgrade.service",
        "[Unit]\nDefaultDependencies=no\nRequires=sysinit.target\nAfter=sysinit.target\nBefore=system-update.target\n\
         [Service]\nType=oneshot\nExecStart=/bin/sh /usr/local/sbin/upgrade\n\
         [Install]\nWantedBy=system-update.target\n",
    );
    playbook(&guest, "site", "cmdline: consoleblank=78", IMPATIENT);
    kerntune(&guest, "apply site.yaml --yes").succeeds();
    guest.sh("systemctl enable upgrade; ln -s /var/cache /system-update");
    guest.reboot();
    await_verdict(&guest);
    assert_eq!(words(&guest.read("/upgraded"), "consoleblank"), "consoleblank=78");
    assert_eq!(words(&grub_entry(&guest), "consoleblank"), "consoleblank=78");
}
