//! Kernel files whose text is not their effect. Those under /sys, and `default_qdisc`, are plain stand-ins.

use crate::lab::{Fleet, Shell};

const CPUFREQ: &str = "/sys/devices/system/cpu/cpu0/cpufreq";

#[test]
#[ignore = "needs root: tests/run"]
fn a_rollback_writes_what_the_kernel_takes_and_not_what_it_showed() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let files = [
        "/sys/bus/pci/devices/0000:00:06.0/driver_override",
        "/sys/block/md0/md/sync_speed_min",
        "/sys/kernel/debug/sched/preempt",
        "/sys/kernel/debug/sched/features",
    ];
    let [driver, speed, preempt, features] = files;
    host.furnish(&format!(
        "hide /sys/bus; hide /sys/block; hide /sys/kernel
        put '(null)' {driver}; put '1000 (system)' {speed}
        put 'none voluntary (full)' {preempt}; put 'PLACE_LAG NO_HRTICK' {features}"
    ));
    let written = || host.sh(&format!("cat {} | tr '\\n' ,", files.join(" ")));
    let values = format!("'{driver}': vfio-pci, {speed}: 5000, {preempt}: none, {features}: NO_PLACE_LAG");
    let site = fleet.playbook("site", &format!("sysfs: {{{values}}}"));
    fleet.apply(&site).succeeds();
    assert_eq!(written(), "vfio-pci,5000,none,NO_PLACE_LAG,");

    host.furnish(&format!(
        "put '5000 (local)' {speed}; put '(none) voluntary full' {preempt}; put 'NO_PLACE_LAG HRTICK' {features}"
    ));
    fleet.plan(&site).succeeds();
    fleet.kerntune(&["rollback", "--yes"]).succeeds();
    assert_eq!(written(), ",system,full,PLACE_LAG,");
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_plan_reads_what_the_real_kernel_offers_and_what_its_nics_get() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let allowed = host.sysctl("net.ipv4.tcp_allowed_congestion_control").replace(' ', ", ");
    let site =
        fleet.playbook("site", "sysctl: {net.ipv4.tcp_congestion_control: bbr3, net.ipv4.route.flush: 1}");
    let rows = fleet.settings(&site);
    assert_eq!(rows[0]["reason"], format!("it takes one of: {allowed}"));
    assert_eq!(rows[1]["reason"], "a write to /proc/sys/net/ipv4/route/flush is an action, not a setting");

    host.sh("sysctl -w net.ipv4.conf.eth0.rp_filter=2");
    let site =
        fleet.playbook("site", "optional: true, sysctl: {net.ipv4.conf.all.rp_filter: 1, net.none.such: 1}");
    fleet.apply(&site).succeeds().stdout_has("eth0 stays at 2").stdout_has("\n1 setting skipped on 1 host");
    host.write(
        "/etc/sysctl.d/50-default.conf",
        "net.ipv4.conf.*.rp_filter = 2\n-net.ipv4.conf.all.rp_filter\n",
    );
    let site = fleet.playbook(
        "site",
        "optional: true, sysctl: {net.ipv4.conf.all.rp_filter: 1, net.ipv4.conf.*.rp_filter: 1}",
    );
    fleet.apply(&site).succeeds();
    assert_eq!(host.sysctl("net.ipv4.conf.eth0.rp_filter"), "1");
    assert!(!fleet.plan(&site).succeeds().stdout.contains("eth0"));
    host.write("/etc/sysctl.d/zzz-app.conf", "net.ipv4.conf.all.rp_filter = 0\n");
    fleet.plan(&site).exits(4).stdout_has("zzz-app.conf");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_default_qdisc_is_in_sync_only_once_the_nics_have_it() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    // The queues below mq get the default of the machine that runs the test, which the stand-in then names.
    let old = host.furnish(
        r#"add_veth q0 2; tc qdisc replace dev q0 root handle 1: mq
        old=$(tc qdisc show dev q0 | awk '$2 != "mq" { print $2; exit }')
        hide /proc/sys/net/core; put "$old" /proc/sys/net/core/default_qdisc; echo "$old""#,
    );
    let site = fleet.playbook("site", "sysctl: {net.core.default_qdisc: bfifo}");
    fleet.apply(&site).succeeds().stdout_has("q0 qdisc").stdout_has("awaiting a reboot");
    assert_eq!(host.read("/proc/sys/net/core/default_qdisc"), "bfifo");
    assert!(host.sh("tc qdisc show dev q0").contains(&old));
    fleet.plan(&site).exits(3);

    host.sh("tc qdisc replace dev q0 root bfifo");
    fleet.plan(&site).exits(0);

    // A new default would not reach the NIC, so the two sides would be the same.
    let benchmark = r"measure: {command: echo 1, parse: {regex: '(\d+)'}, better: higher}";
    let tuning = "{name: It, sysctl: {net.core.default_qdisc: bfifo}}";
    fleet.files.write(&site, format!("name: site\ntunings: [{tuning}]\n{benchmark}"));
    fleet.kerntune(&["rollback", "--yes"]).succeeds();
    host.sh("tc qdisc replace dev q0 root handle 1: mq");
    fleet.kerntune(&["measure", &site, "--yes"]).exits(4).stdout_has("each switch takes a reboot");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_parameter_that_is_read_at_probe_is_not_written_and_a_write_does_not_count() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let file = "/sys/module/nvme_core/parameters/io_timeout";
    host.furnish(&format!("hide /sys/module; put live /sys/module/nvme_core/initstate; put 30 {file}"));
    let site = fleet.playbook("site", "modules: {nvme_core: {io_timeout: 240}}");
    fleet.apply(&site).succeeds().stdout_has("awaiting a reboot");
    assert_eq!(host.read(file), "30");
    assert_eq!(host.our_files().matches("replay").count(), 0);

    host.write(file, "240\n");
    fleet.plan(&site).exits(3);
    // As after a boot, when the option is older than the kernel.
    host.sh("touch -d 2001-01-01 /etc/modprobe.d/zz-kerntune.conf");
    fleet.plan(&site).exits(0);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_list_of_preferences_follows_the_governor_now_and_at_boot() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let stock =
        format!("cd {CPUFREQ}; echo powersave >scaling_governor; echo power >energy_performance_preference");
    host.furnish(&format!(
        "hide /sys/devices/system/cpu; put intel_pstate {CPUFREQ}/scaling_driver; {stock}
        echo performance powersave >scaling_available_governors
        echo performance balance_performance power >energy_performance_available_preferences"
    ));
    for (governor, preference) in [("performance", "performance"), ("powersave", "balance_performance")] {
        let tuning =
            format!("cpu: {{governor: {governor}, energy_preference: [balance_performance, performance]}}");
        let site = fleet.playbook("site", &tuning);
        fleet.apply(&site).succeeds();
        assert_eq!(host.read(&format!("{CPUFREQ}/energy_performance_preference")), preference);
        host.sh(&format!("{stock}; sh /etc/kerntune-replay.sh"));
        assert_eq!(host.read(&format!("{CPUFREQ}/energy_performance_preference")), preference);
        fleet.plan(&site).exits(0);
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn files_that_bound_each_other_are_written_in_an_order_that_works() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let [low, high] = ["net.ipv4.ipfrag_low_thresh", "net.ipv4.ipfrag_high_thresh"];
    let both = || [low, high].map(|key| host.sysctl(key));
    let defaults = both();
    let alone = fleet.playbook("site", &format!("sysctl: {{{high}: 262144}}"));
    fleet.plan(&alone).exits(4).stdout_has("below 3145728 unless you lower ipfrag_low_thresh too");
    let ports = fleet.playbook("site", "sysctl: {net.ipv4.ip_local_port_range: 80 65000}");
    fleet.plan(&ports).exits(4).stdout_has("below 1024");

    for (sysctls, wanted) in [
        (format!("{low}: 8000000, {high}: 16000000"), ["8000000", "16000000"]),
        (format!("{high}: 262144, {low}: 196608"), ["196608", "262144"]),
    ] {
        let site = fleet.playbook("site", &format!("sysctl: {{{sysctls}}}"));
        fleet.apply(&site).succeeds();
        assert_eq!(both(), wanted);
        let stored = host.read("/etc/sysctl.d/zz-kerntune.conf");
        fleet.kerntune(&["rollback", "--yes"]).succeeds();
        assert_eq!(both(), defaults);

        // A boot writes the lines in their order, starting from the defaults.
        host.write("/tmp/stored.conf", stored);
        host.sh("busybox sysctl -p /tmp/stored.conf");
        assert_eq!(both(), wanted);
        let [was_low, was_high] = &defaults;
        host.sh(&format!(
            "for line in {low}=0 {high}={was_high} {low}={was_low}; do busybox sysctl -w $line; done"
        ));
    }
}
