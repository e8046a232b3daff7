//! `isolation` on a fleet host, whose threads are real, and whose CPUs and interrupts are plain files.

use crate::lab::{Case, Conformance, Fleet, Host, Shell};

fn host_of_two_cpus(fleet: &Fleet) -> Host<'_> {
    Case::furnish(&Conformance::of("isolation").cases[..1], fleet.host(1));
    fleet.host(1)
}

fn cpus(host: Host, process: &str) -> String {
    host.sh(&format!("taskset -pc {process} | sed 's/.*: //'"))
}

fn interrupts(host: Host) -> String {
    host.sh("cat /proc/irq/*/smp_affinity_list | xargs")
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_pinned_thread_and_a_steered_nic_keep_their_isolated_cpu_and_the_host_is_drained() {
    let fleet = Fleet::up(1);
    let host = host_of_two_cpus(&fleet);
    host.furnish(
        "add_plain_nic fast0; put msix /sys/class/net/fast0/device/msi_irqs/22; put 1 /proc/irq/22/smp_affinity_list",
    );
    let start =
        |list: &str| host.sh(&format!("setsid taskset -c {list} sleep 600 >/dev/null 2>&1 & echo $!"));
    let [poller, on_first, service] = ["1", "0", "0-1"].map(start);
    let all = || [&poller, &on_first, &service].map(|process| cpus(host, process)).join(" ");
    let write = |steering: &str| {
        let rollout = "rollout: {drain: {remote: 'echo drain >>/run/hooks'}}";
        fleet.files.write(
            "site.yaml",
            format!("name: site\n{rollout}\ntunings: [{{isolation: {{housekeeping: 0}}{steering}}}]"),
        );
    };

    write(", ethtool: {match: {name: fast0}, steering: {irqs: 1}}");
    fleet.plan("site.yaml").exits(2).stdout_has("disruptive");
    fleet.apply("site.yaml").succeeds();
    assert_eq!([all(), interrupts(host), host.read("/run/hooks")], ["1 0 0", "0 0 1", "drain"]);

    write("");
    fleet.apply("site.yaml").succeeds();
    assert_eq!(interrupts(host), "0 0 0", "a NIC that is no longer steered leaves the isolated CPU");

    fleet.kerntune(&["rollback", "--yes", "--all"]).exits(4).stdout_has("disturbs its services");
    fleet.kerntune(&["rollback", "--yes", "--all", "--rollout", "site.yaml"]).succeeds();
    assert_eq!([all(), interrupts(host)], ["1 0 0,1", "0-1 1 1"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn named_cpus_follow_the_isolation_and_other_owners_block() {
    let fleet = Fleet::up(1);
    let host = host_of_two_cpus(&fleet);
    host.furnish("for cpu in /sys/devices/system/cpu/cpu?; do put C6 $cpu/cpuidle/state1/name; put 0 $cpu/cpuidle/state1/disable; done");
    let idle = "idle: {cpus: isolated, states: {C6: off}}";
    fleet.plan(&fleet.playbook("site", idle)).exits(4).stdout_has("does not give this host");
    fleet
        .plan(&fleet.playbook("site", "optional: true, isolation: {cpus: 0}"))
        .exits(4)
        .stdout_has("CPU 0 boots");

    let playbook =
        fleet.playbook("site", &format!("{idle}, isolation: {{cpus: 1, no_load_balancing: true}}"));
    host.write("/etc/systemd/system.conf.d/cpus.conf", "[Manager]\nCPUAffinity=0 1\n");
    fleet.plan(&playbook).exits(4).stdout_has("/etc/systemd/system.conf.d/cpus.conf sets 0-1");
    host.sh("rm /etc/systemd/system.conf.d/cpus.conf");
    fleet.apply(&playbook).succeeds();
    assert_eq!(host.sh("cat /sys/devices/system/cpu/cpu?/cpuidle/state1/disable | xargs"), "0 1");
    assert!(host.read("/boot/grub/grub.cfg").contains(" isolcpus=managed_irq,domain,1 "));
}
