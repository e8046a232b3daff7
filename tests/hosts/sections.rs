//! `cpu`, `memory`, `disk` and NIC steering, on plain files laid over /sys and /proc.
//! Refusals are checked in tests/plans. Those here show that a live run reads the files that a refusal needs.

use crate::lab::{Fleet, Host, Shell};
use crate::support::{Outcome, wait_until};

const CPU: &str = "/sys/devices/system/cpu";
const REPLAY: &str = "sh /etc/kerntune-replay.sh";

#[track_caller]
fn run(fleet: &Fleet, verb: &str, tuning: &str) -> Outcome {
    fleet.files.write("site.yaml", format!("name: site\ntunings:\n  - {{name: It, {tuning}}}\n"));
    fleet.kerntune(&[verb, "site.yaml", if verb == "apply" { "--yes" } else { "--detailed-exitcode" }])
}

#[track_caller]
fn is_blocked(fleet: &Fleet, tuning: &str, reason: &str) {
    let plan = run(fleet, "plan", tuning);
    let words = plan.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("blocked") && words.contains(reason), "{tuning}: {words} {}", plan.stderr);
}

/// Applies, restores, and replays a copy of the script, reading `show` after each.
#[track_caller]
fn round_trip(fleet: &Fleet, tuning: &str, show: &str, wanted: &str) {
    let host = fleet.host(1);
    let before = values(host, show);
    run(fleet, "apply", tuning).succeeds();
    assert_eq!(values(host, show), wanted);
    run(fleet, "plan", tuning).succeeds();
    host.sh("cp /etc/kerntune-replay.sh /tmp/replay.sh");
    fleet.kerntune(&["rollback", "--all", "--yes"]).succeeds();
    assert_eq!(values(host, show), before);
    host.sh("sh /tmp/replay.sh");
    assert_eq!(values(host, show), wanted, "after the replay");
}

fn values(host: Host, patterns: &str) -> String {
    host.sh(&format!(r"grep -h ^ {patterns} | sed 's/.*\[\(.*\)\].*/\1/'")).replace('\n', " ")
}

fn lay_cpus(host: Host, governors: [&str; 2], others: &[(&str, &str)]) {
    host.replace_directory(CPU, &[("online", "0-1\n"), ("present", "0-1\n"), ("smt/control", "on\n")]);
    for (cpu, governors) in governors.iter().enumerate() {
        for (name, text) in [
            ("scaling_governor", "powersave"),
            ("scaling_available_governors", governors),
            ("energy_performance_preference", "balance_power"),
            ("energy_performance_available_preferences", "default performance balance_power power"),
        ] {
            host.write(&format!("{CPU}/cpu{cpu}/cpufreq/{name}"), format!("{text}\n"));
        }
    }
    for (name, text) in others {
        host.write(&format!("{CPU}/{name}"), format!("{text}\n"));
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn each_cpu_gets_the_first_governor_that_it_offers_and_boost_by_either_file() {
    let fleet = Fleet::up(1);
    let offers = ["performance powersave", "schedutil powersave performance"];
    let tuning = "cpu: {governor: [ondemand, schedutil, performance], boost: off, smt: off}";
    let show = format!("{CPU}/cpu*/cpufreq/scaling_governor {CPU}/smt/control");
    lay_cpus(fleet.host(1), offers, &[("cpufreq/boost", "1")]);
    round_trip(&fleet, tuning, &format!("{show} {CPU}/cpufreq/boost"), "performance schedutil off 0");
    lay_cpus(fleet.host(1), offers, &[("intel_pstate/no_turbo", "0")]);
    round_trip(&fleet, tuning, &format!("{show} {CPU}/intel_pstate/no_turbo"), "performance schedutil off 1");
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_energy_preference_is_set_after_the_governor_that_allows_it() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    lay_cpus(host, ["performance powersave"; 2], &[("smt/control", "notsupported")]);
    is_blocked(&fleet, "cpu: {energy_preference: fast}", "takes one of: default, performance");
    run(&fleet, "apply", "cpu: {smt: off}").succeeds();
    assert_eq!(host.read(&format!("{CPU}/smt/control")), "notsupported");

    host.sh(&format!("echo performance | tee {CPU}/cpu*/cpufreq/scaling_governor"));
    is_blocked(&fleet, "cpu: {energy_preference: power}", "allows no other preference");
    let show =
        format!("{CPU}/cpu0/cpufreq/scaling_governor {CPU}/cpu1/cpufreq/energy_performance_preference");
    round_trip(&fleet, "cpu: {energy_preference: power, governor: powersave}", &show, "powersave power");
}

#[test]
#[ignore = "needs root: tests/run"]
fn huge_pages_are_reserved_by_size_and_node() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let (small, large) =
        ("hugepages/hugepages-2048kB/nr_hugepages", "hugepages/hugepages-1048576kB/nr_hugepages");
    let thp = [("transparent_hugepage/enabled", "[always] madvise never\n"), (large, "0\n")];
    host.replace_directory("/sys/kernel/mm", &thp);
    host.replace_directory("/sys/devices/system/node", &[]);
    for (node, pages) in [(0, "0\n"), (1, "900\n")] {
        host.write(&format!("/sys/devices/system/node/node{node}/{small}"), pages);
        host.write(&format!("/sys/devices/system/node/node{node}/meminfo"), "Node 0 MemTotal: 4194304 kB\n");
    }
    host.replace_file("/proc/meminfo", "MemTotal: 8388608 kB\nMemAvailable: 6291456 kB\n");
    is_blocked(&fleet, "memory: {hugepages: {size: 1GiB, count: 7}}", "more memory than the host has");
    is_blocked(&fleet, "memory: {hugepages: {size: 2M, count: 2100, node: 0}}", "than the NUMA node has");
    round_trip(
        &fleet,
        "memory: {thp: never, hugepages: [{size: 1GiB, count: 2}, {size: 2MiB, count: {at_least: 64}, node: each}]}",
        &format!("/sys/kernel/mm/*/enabled /sys/kernel/mm/{large} /sys/devices/system/node/*/{small}"),
        "never 2 64 900",
    );
}

fn add_disk(host: Host, name: &str, rotational: u8, model: Option<&str>) {
    let scheduler = if model.is_some() { "[mq-deadline] none" } else { "none" };
    host.sh(&format!(
        "mkdir -p /sys/block/{name}/queue; cd /sys/block/{name}/queue
        echo {rotational} >rotational; echo '{scheduler}' >scheduler; echo 128 >read_ahead_kb"
    ));
    if let Some(model) = model {
        host.write(&format!("/sys/block/{name}/device/model"), format!("{model}   \n"));
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn disks_are_selected_by_what_they_are_now_and_when_they_appear() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.replace_directory("/sys/block", &[]);
    add_disk(host, "dm-0", 0, None);
    add_disk(host, "nvme0n1", 0, Some("Samsung SSD 990"));
    add_disk(host, "sda", 1, Some("ST4000"));
    add_disk(host, "sdb", 1, Some("ST4000"));

    let tuning = "disk: [{match: {rotational: no}, read_ahead_kb: 16}, \
        {match: {rotational: yes, except: sdb}, read_ahead_kb: {at_least: 4096}}, \
        {match: {model: [other, 'samsung ssd*']}, scheduler: kyber}]";
    is_blocked(&fleet, tuning, "takes one of: mq-deadline, none.");
    let modules = format!("/lib/modules/{}/modules.dep", host.sh("uname -r"));
    host.write(&modules, "kernel/block/kyber-iosched.ko.xz:\n");
    let show = "/sys/block/*/queue/read_ahead_kb /sys/block/[ns]*/queue/scheduler";
    round_trip(&fleet, tuning, show, "128 16 4096 128 kyber mq-deadline mq-deadline");
    add_disk(host, "sdc", 1, Some("ST8000"));
    add_disk(host, "loop0", 1, None);
    host.sh("sh /tmp/replay.sh block sdc; sh /tmp/replay.sh block loop0");
    assert_eq!(
        values(host, "/sys/block/sdc/queue/read_ahead_kb /sys/block/loop0/queue/read_ahead_kb"),
        "4096 128"
    );
}

const NIC: &str = "/sys/class/net/ens1";

/// A NIC as its driver leaves it, on a host with 64 CPUs.
fn bind_nic(host: Host, irqs: &str, queues: &str) {
    host.sh(&format!(
        "rm -rf {NIC} /proc/irq/*; mkdir -p {NIC}/device/msi_irqs; cd {NIC}
        echo 02:00:00:00:00:01 >address; echo 0x1003 >flags; echo 30-33 >device/local_cpulist
        for n in {irqs}; do
            : >device/msi_irqs/$n; mkdir /proc/irq/$n; echo 0-63 >/proc/irq/$n/smp_affinity_list
        done
        for n in {queues}; do
            mkdir -p queues/rx-$n queues/tx-$n; echo 00000000 | tee queues/rx-$n/rps_cpus >queues/tx-$n/xps_cpus
        done"
    ));
}

fn fleet_with_nic() -> Fleet {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.replace_directory("/sys/class/net", &[]);
    host.replace_directory("/proc/irq", &[]);
    host.replace_file(&format!("{CPU}/online"), "0-63\n");
    bind_nic(host, "98 99 100", "0 1");
    fleet
}

const STEERING: &str =
    "ethtool: {match: {name: 'ens*'}, steering: {irqs: '4,6', rps: numa-local, xps: 30-32}}";

#[test]
#[ignore = "needs root: tests/run"]
fn steering_follows_a_nic_whose_interrupts_are_renumbered() {
    let fleet = fleet_with_nic();
    let host = fleet.host(1);
    let show = format!("/proc/irq/9?/* /proc/irq/100/* {NIC}/queues/*/*");
    let masks = "00000003,c0000000 00000003,c0000000 00000001,40000000 80000000";
    round_trip(&fleet, STEERING, &show, &format!("4 6 4 {masks}"));

    bind_nic(host, "98 99 100", "0 1");
    host.write("/proc/irq/99/smp_affinity_list", "9\n");
    run(&fleet, "apply", STEERING).succeeds();
    bind_nic(host, "40 41 42", "0 1");
    host.sh(&format!("{REPLAY} net ens1"));
    assert_eq!(values(host, "/proc/irq/*/*"), "4 6 4");
    run(&fleet, "plan", STEERING).succeeds();
    fleet.kerntune(&["rollback", "--all", "--yes"]).succeeds();
    assert_eq!(values(host, "/proc/irq/*/*"), "0-63 9 0-63");
}

#[test]
#[ignore = "needs root: tests/run"]
fn interrupts_that_come_with_the_link_are_steered_then() {
    let fleet = fleet_with_nic();
    let host = fleet.host(1);
    host.sh(&format!("rm -r /proc/irq/*; echo 0x1002 >{NIC}/flags"));
    run(&fleet, "apply", STEERING).succeeds();
    host.sh(REPLAY);
    host.sh(&format!(
        "mkdir /proc/irq/99; echo 0-63 >/proc/irq/99/smp_affinity_list; echo 0x1003 >{NIC}/flags"
    ));
    wait_until("the interrupt is steered", 60, || values(host, "/proc/irq/99/*") == "4");
}

#[test]
#[ignore = "needs root: tests/run"]
fn queues_that_new_channels_bring_are_steered_in_the_same_run() {
    let fleet = fleet_with_nic();
    let host = fleet.host(1);
    host.stand_in(
        "ethtool",
        &format!(
            r#"cd {NIC}/queues
            [ "$1" != -L ] || {{ rm -r rx-*; for n in $(seq "$4"); do mkdir rx-$n; echo 0 >rx-$n/rps_cpus; done; }}
            [ "$1" = -l ] || exit 0
            printf 'Pre-set maximums:\nCombined:\t8\nCurrent hardware settings:\nCombined:\t%s\n' $(ls -d rx-* | wc -l)"#
        ),
    );
    let show = format!("{NIC}/queues/rx-*/*");
    run(&fleet, "apply", "ethtool: {match: {name: ens1}, steering: {rps: 1}}").succeeds();
    run(&fleet, "apply", "ethtool: {match: {name: ens1}, steering: {rps: 1}, channels: {combined: 3}}")
        .succeeds();
    assert_eq!(values(host, &show), "00000002 00000002 00000002");
    host.sh(&format!("ethtool -L ens1 combined 1; {REPLAY}"));
    assert_eq!(values(host, &show), "00000002 00000002 00000002");
    fleet.kerntune(&["rollback", "--yes"]).succeeds();
    assert_eq!(values(host, &show), "00000002 00000002");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_running_irqbalance_and_the_online_cpus_are_read() {
    let fleet = fleet_with_nic();
    let host = fleet.host(1);
    is_blocked(&fleet, "ethtool: {match: {name: ens1}, steering: {rps: 60-64}}", "online: 0-63");
    host.sh("cp /bin/sleep /tmp/irqbalance; /tmp/irqbalance 600 >/dev/null 2>&1 &");
    wait_until("it runs", 60, || host.sh("cat /proc/[0-9]*/comm || :").contains("irqbalance"));
    is_blocked(&fleet, STEERING, "irqbalance is running and would undo it");
    run(&fleet, "apply", "ethtool: {match: {name: ens1}, steering: {rps: 1}}").succeeds();
}
