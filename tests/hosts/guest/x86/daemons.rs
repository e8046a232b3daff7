//! Living with, and taking over from, Debian's own TuneD and irqbalance.

use super::*;
use crate::support::{unpacked, wait_until};

/// Each file that shows the isolation. Interrupts are numbered anew at each boot, so they go by their handlers.
const ISOLATION: &str = r#"cd /sys/devices
    grep . system/cpu/isolated system/cpu/nohz_full virtual/workqueue/cpumask virtual/workqueue/*/cpumask \
        /proc/irq/default_smp_affinity system/machinecheck/*/ignore_ce /sys/kernel/mm/ksm/run
    for handler in /proc/irq/*/*/; do
        case $handler in */timer/) ;; *) echo "$(basename "$handler") $(cat "$handler../smp_affinity_list")" ;; esac
    done | sort
    for process in 1 $(cat /run/sshd.pid); do grep Cpus_allowed_list /proc/$process/status; done
    sysctl kernel.timer_migration vm.stat_interval kernel.hung_task_timeout_secs
    tr ' ' '\n' </proc/cmdline | grep -E '^(nohz_full|rcu_nocbs|skew_tick|nosoftlockup|intel_pstate)' | sort"#;
const BOOT_FILES: &str = "cat /etc/tuned/bootcmdline /boot/grub/grub.cfg /etc/default/grub";
const STATES: &str = "echo $(systemctl is-active tuned irqbalance) $(systemctl is-enabled tuned irqbalance)";
const FAILING: &str = "health: {remote: 'test ! -e /var/lib/kerntune/pending/holder'}";

fn await_profile(guest: &Guest, affinity: &str) {
    wait_until("TuneD has applied its profile", 120, || {
        guest.read("/proc/irq/default_smp_affinity") == affinity
    });
    guest.sh("until tail -n 1 /var/log/tuned/tuned.log | grep -q 'static tuning'; do sleep 1; done");
}

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn irqbalance_is_restrained_and_cpu_partitioning_is_taken_over_and_given_back() {
    let guest = boot(Image::X86Tuned);
    steering_and_isolation_hold_beside_irqbalance(&guest);
    irqbalance_is_taken_over_and_given_back(&guest);

    guest.sh("echo isolated_cores=1 >>/etc/tuned/cpu-partitioning-variables.conf; tuned-adm profile cpu-partitioning");
    guest.reboot();
    await_profile(&guest, "1");
    let (under_tuned, boot_files, line) =
        (guest.sh(ISOLATION), guest.sh(BOOT_FILES), guest.read("/proc/cmdline"));
    assert!(under_tuned.contains("nohz_full:1\n") && under_tuned.contains("input.0 0\n"), "{under_tuned}");
    playbook(&guest, "site", "isolation: {cpus: 1}", "");
    kerntune(&guest, "plan site.yaml").exits(4).stdout_has("add `take_over: [tuned]`");

    let profile = unpacked("tuned").join("usr/lib/tuned/cpu-partitioning");
    let import =
        guest.files.kerntune(&["import", "tuned", profile.to_str().unwrap(), "-e", "isolated_cores=1"]);
    guest.files.write("site.yaml", format!("{}rollout: {{{FAILING}}}\n", import.succeeds().stdout));
    kerntune(&guest, "apply site.yaml --yes").exits(1).stdout_has("rolled back");
    assert_eq!([guest.sh(ISOLATION), guest.sh(BOOT_FILES)], [&*under_tuned, &boot_files], "after an undo");
    assert!(guest.sh(STATES).starts_with("active"));

    guest.files.write("site.yaml", &import.stdout);
    kerntune(&guest, "apply site.yaml --yes").succeeds();
    assert_eq!(
        [guest.sh(ISOLATION), guest.sh(BOOT_FILES)],
        [&*under_tuned, &boot_files],
        "before the reboot"
    );
    guest.sh("! grep ^CPUAffinity /etc/systemd/system.conf");
    guest.reboot();
    await_verdict(&guest);
    assert_eq!(guest.sh(ISOLATION), under_tuned, "after the reboot");
    assert_eq!(guest.sh(STATES), "inactive inactive masked enabled");
    assert!(!grub_entry(&guest).contains("tuned"), "{}", grub_entry(&guest));
    kerntune(&guest, "plan site.yaml --detailed-exitcode").exits(0);

    kerntune(&guest, "rollback --yes").succeeds();
    assert_eq!(guest.sh(ISOLATION), under_tuned, "after the rollback");
    guest.reboot();
    await_profile(&guest, "1");
    assert_eq!([guest.sh(ISOLATION), guest.read("/proc/cmdline")], [under_tuned, line], "after its reboot");
    assert_eq!(guest.sh("find /etc -path '*kerntune*'"), "");
}

/// irqbalance looks at the interrupts every second here, and every ten by default.
fn steering_and_isolation_hold_beside_irqbalance(guest: &Guest) {
    guest.sh(&format!(
        "echo IRQBALANCE_ARGS=--interval=1 >>/etc/default/irqbalance; ip link set {IGB} up; systemctl restart irqbalance"
    ));
    let queues = format!("cat /proc/irq/*/{IGB}-*[Rr][Xx]*/../smp_affinity_list | xargs");
    let arguments = || guest.sh("xargs -0 </proc/$(pidof irqbalance)/cmdline");
    let stock = arguments();
    let steering = format!("ethtool: {{match: {{name: {IGB}}}, steering: {{irqs: 1}}}}");

    playbook(guest, "site", &steering, FAILING);
    kerntune(guest, "apply site.yaml --yes").exits(1).stdout_has("rolled back");
    assert_eq!(arguments(), stock, "after an undo");
    playbook(guest, "site", &format!("{steering}, isolation: {{cpus: 1}}"), "");
    kerntune(guest, "apply site.yaml --yes").succeeds();
    assert!(arguments().starts_with(&format!("{stock} --banirq=")), "{}", arguments());
    // Ten of its rounds, with traffic for it to act on.
    guest.sh("for round in 1 2 3 4 5 6 7 8 9 10; do seq 20000; sleep 1; done");
    assert_eq!(guest.sh(&queues), "1 1");
    assert_eq!(guest.sh("sort -u /proc/irq/*/virtio*put.0/../smp_affinity_list"), "0");
    kerntune(guest, "plan site.yaml --detailed-exitcode").exits(3);

    kerntune(guest, "rollback --yes").succeeds();
    assert_eq!(arguments(), stock, "after the rollback");
    guest.sh(&format!("! grep -a BANNED /proc/$(pidof irqbalance)/environ; ip link set {IGB} down"));
}

fn irqbalance_is_taken_over_and_given_back(guest: &Guest) {
    playbook(guest, "site", "take_over: [irqbalance]", "");
    kerntune(guest, "apply site.yaml --yes").succeeds();
    assert_eq!(guest.sh(STATES), "active inactive enabled masked");
    // A playbook that no longer takes over gives the daemon back, as a rollback does.
    playbook(guest, "site", "sysctl: {}", "");
    kerntune(guest, "apply site.yaml --yes").succeeds();
    assert_eq!(guest.sh(STATES), "active active enabled enabled");
}
