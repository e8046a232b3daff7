//! What the replay script does with an event and with a failure, and what the next plan makes of that.

use crate::lab::{Fleet, Host, Shell};

const REPLAY: &str = "sh /etc/kerntune-replay.sh";

/// Each file of a plain /sys, with the one event that sets it.
const FILES: [(&str, &str); 9] = [
    ("/sys/block/sda/queue/read_ahead_kb", "block sda"),
    ("/sys/class/net/eth0/gro_flush_timeout", "net eth0"),
    ("/sys/devices/system/cpu/cpu1/power/pm_qos_resume_latency_us", "cpu cpu1"),
    ("/sys/devices/system/cpu/cpufreq/policy2/limit", "cpu cpu2"),
    ("/sys/devices/system/cpu/intel_pstate/min_perf_pct", ""),
    ("/sys/bus/pci/devices/0000:00:06.0/limit", "pci 0000:00:06.0"),
    ("/sys/kernel/iommu_groups/3/limit", "pci 0000:00:07.0"),
    ("/sys/class/scsi_host/host0/limit", "scsi_host host0"),
    ("/sys/kernel/mm/ksm/pages_to_scan", ""),
];

fn refuse_writes(host: Host, path: &str) {
    host.sh(&format!("mount --bind {path} {path}; mount -o remount,bind,ro {path}"));
}

fn notes(fleet: &Fleet, playbook: &str) -> Vec<String> {
    let drifted = fleet.settings(playbook).into_iter().filter(|row| row["state"] == "drifted");
    drifted.map(|row| row["notes"].to_string()).collect()
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_event_sets_the_files_of_its_own_device_alone() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let paths = FILES.map(|(path, _)| path).join(" ");
    host.furnish(&format!(
        "hide /sys; put 1 {paths} /sys/kernel/iommu_groups/3/devices/0000:00:07.0 /sys/devices/system/cpu/cpu2/online
        ln -s ../cpufreq/policy2 /sys/devices/system/cpu/cpu2/cpufreq"
    ));
    let settings = FILES.map(|(path, _)| format!("'{path}': 8")).join(", ");
    fleet.apply(&fleet.playbook("site", &format!("sysfs: {{{settings}}}"))).succeeds();
    let set_by = |command: &str| host.furnish(&format!("put 1 {paths}; {command}; grep -lx 8 {paths} || :"));

    for (path, event) in FILES.iter().filter(|(_, event)| !event.is_empty()) {
        assert_eq!(set_by(&format!("{REPLAY} {event}")), *path);
    }
    for event in ["net veth1", "net class", "block sdb", "cpu cpu0", "pci 0000:00:08.0", "module veth"] {
        assert_eq!(set_by(&format!("{REPLAY} {event}")), "", "{event}");
    }
    assert_eq!(set_by(&format!("{REPLAY} module acpi_cpufreq")), FILES[3].0);
    assert_eq!(set_by(REPLAY).replace('\n', " "), paths);

    // During a run, as while `measure` has a setting switched off, the stored value must not come back.
    let change = format!("ACTION=change {REPLAY} block sda");
    assert_eq!(set_by(&change), FILES[0].0);
    assert_eq!(set_by(&format!("put run /var/lib/kerntune/pending/holder; {change}")), "");
}

#[test]
#[ignore = "needs root and busybox: tests/run"]
fn a_failure_fails_the_replay_and_no_other_setting() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let files = "/sys/kernel/mm/a /sys/kernel/mm/b /sys/kernel/mm/c";
    host.furnish(&format!("hide /sys/kernel/mm; put 1 {files}; add_veth data0 2"));
    let sections = "sysfs: {/sys/kernel/mm/a: 2, /sys/kernel/mm/b: 2, /sys/kernel/mm/c: 2}, \
        link: {match: {name: data0}, txqueuelen: 2000}, \
        ethtool: {match: {name: data0}, features: {gro: on, tso: off}, steering: {rps: 0}}";
    let site = fleet.playbook("site", sections);
    fleet.apply(&site).succeeds();
    fleet.apply(&fleet.playbook("site", &format!("optional: true, {sections}"))).succeeds();
    host.sh("cp /etc/kerntune-replay.sh /tmp/optional.sh");
    fleet.apply(&fleet.playbook("site", sections)).succeeds();
    assert_eq!(host.try_sh(REPLAY).succeeds().stderr, "");

    host.furnish(&format!(
        "put 1 {files}; rm /sys/kernel/mm/b; ethtool -K data0 gro off tso on; ip link set data0 txqueuelen 5
        put 0 /sys/class/net/data0/queues/rx-*/rps_cpus
        mount -o remount,bind,ro /sys/devices/virtual/net/data0"
    ));
    refuse_writes(host, "/sys/kernel/mm/a");
    let real = host.sh("command -v ethtool");
    host.stand_in(
        "ethtool",
        &format!(r#"case $* in -K*gro*) echo 'it is busy' >&2; exit 1 ;; esac; {real} "$@""#),
    );
    host.stand_in("ip", "exit 1");
    host.try_sh("sh /tmp/optional.sh").succeeds().stderr_has("data0 gro: ");
    let replay = host.try_sh(REPLAY);
    let mut failures = Vec::from_iter(replay.exits(1).stderr.lines());
    failures.sort_unstable();
    assert_eq!(
        failures,
        [
            "/sys/kernel/mm/a: the kernel refused 2",
            "/sys/kernel/mm/b: there is no such file",
            "data0 gro: ethtool -K data0 gro on: it is busy",
            "data0 rps: the kernel refused CPUs 0 for /sys/class/net/data0/queues/rx-1/rps_cpus",
            "data0 txqueuelen: the kernel refused 2000",
        ]
    );
    assert_eq!(host.read("/sys/kernel/mm/c"), "2");
    host.try_sh(&format!("busybox {REPLAY}")).exits(1).stderr_has("/sys/kernel/mm/a: the kernel refused 2");
    assert_eq!(host.feature("data0", "tcp-segmentation-offload"), "off");
    host.try_sh(&format!("{REPLAY} net data0")).exits(1).never_says("/sys/kernel/mm");
    host.sh("rm /usr/local/sbin/ip");
    let rows = fleet.settings(&site);
    let gro = rows.iter().find(|row| row["name"] == "gro").unwrap()["notes"].to_string();
    assert!(gro.contains("replay could not set it: ethtool -K data0 gro on: it is busy"), "{gro}");
}

#[test]
#[ignore = "needs root: tests/run"]
fn drift_is_put_down_to_a_later_setter_only_after_a_boot() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let site = fleet.playbook(
        "site",
        "sysctl: {net.ipv4.ip_default_ttl: 70}, ethtool: {match: {name: eth0}, features: {tso: off}}",
    );
    let drift = "sysctl net.ipv4.ip_default_ttl=71; ethtool -K eth0 tso on";
    let says = |expected: [&str; 2]| {
        let notes = notes(&fleet, &site);
        assert!(
            notes.len() == 2 && notes.iter().zip(expected).all(|(it, text)| it.contains(text)),
            "{notes:?}"
        );
    };
    fleet.apply(&site).succeeds();
    host.sh(drift);
    says(["[]", "[]"]);

    host.sh("touch -d 2001-01-01 /etc/sysctl.d/zz-kerntune.conf /etc/kerntune-replay.sh
        mkdir -p /run/systemd/units; ln -s 1 /run/systemd/units/invocation:systemd-journald.service");
    says(["systemd-sysctl failed", "has not run"]);

    host.sh(&format!("ln -s 2 /run/systemd/units/invocation:systemd-sysctl.service; {REPLAY}; {drift}"));
    says(["so something set it after kerntune", "so something set it after kerntune"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_feature_that_stays_off_is_a_failure_and_a_groups_fixed_member_is_none() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    fleet
        .apply(&fleet.playbook("site", "ethtool: {match: {name: eth0}, features: {tx: on, tso: on}}"))
        .succeeds();
    assert_eq!(host.try_sh(REPLAY).succeeds().stderr, "");

    host.sh("ethtool -K eth0 sg off tx off");
    host.try_sh(REPLAY).exits(1).stderr_has("eth0 tso: ").never_says("eth0 tx: ");
    assert_eq!(host.feature("eth0", "tx-checksumming"), "on");
}

#[test]
#[ignore = "needs root: tests/run"]
fn smt_that_cannot_be_switched_is_no_failure() {
    let fleet = Fleet::up(1);
    let (host, control) = (fleet.host(1), "/sys/devices/system/cpu/smt/control");
    host.furnish(&format!("hide /sys/devices/system/cpu; put notsupported {control}"));
    refuse_writes(host, control);
    fleet.apply(&fleet.playbook("site", "cpu: {smt: off}")).succeeds();
    assert_eq!(host.try_sh(REPLAY).succeeds().stderr, "");
}
