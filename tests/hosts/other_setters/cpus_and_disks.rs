//! The services that choose a governor, and udev's `ATTR{}` rules. The files under /sys are stand-ins.

use super::Effect::{Blocks, Decides, Loses, MayWin, Suspect, Unnamed};
use super::{bare_fleet, check, effect, enable};
use crate::lab::{Fleet, Shell};

const PERFORMANCE: &str = "cpu: {governor: performance}";

fn with_governors(offered: &str) -> Fleet {
    let fleet = bare_fleet();
    let files = [
        ("present", "0\n"),
        ("cpu0/cpufreq/scaling_governor", "performance\n"),
        ("cpu0/cpufreq/scaling_available_governors", offered),
    ];
    fleet.host(1).replace_directory("/sys/devices/system/cpu", &files);
    fleet
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_enabled_service_with_another_governor_blocks() {
    let fleet = with_governors("ondemand powersave performance\n");
    let (debian, red_hat) = ("/etc/default/cpufrequtils", "/etc/sysconfig/cpupower");
    let starting = |governor| {
        format!(
            "CPUPOWER_START_OPTS=\"frequency-set -g {governor}\"\nCPUPOWER_STOP_OPTS=\"frequency-set -g ondemand\"\n"
        )
    };
    let unused = [(debian, "GOVERNOR=ondemand\n", Unnamed), (red_hat, &starting("powersave"), Unnamed)];
    check(&fleet, PERFORMANCE, &unused);

    enable(&fleet, "cpupower.service");
    let cases = [
        (red_hat, &*starting("powersave"), Blocks),
        (red_hat, &starting("performance"), Unnamed),
        (red_hat, "CPUPOWER_START_OPTS=\"frequency-set\t-g\tpowersave\" \r\n", Blocks),
        (red_hat, "GOVERNOR=$CHOSEN\n", MayWin),
        ("/etc/default/cpupower", "governor='ondemand'\n", Blocks),
    ];
    check(&fleet, PERFORMANCE, &cases);

    fleet.host(1).write("/etc/init.d/cpufrequtils", "#!/bin/sh\n");
    fleet.sh(1, "chmod 755 /etc/init.d/cpufrequtils; mkdir -p /etc/rc2.d; ln -s ../init.d/cpufrequtils /etc/rc2.d/S01cpufrequtils");
    let cases = [
        (debian, "GOVERNOR=ondemand\n", Blocks),
        (debian, "GOVERNOR=\"performance\"\n", Unnamed),
        (debian, "ENABLE=true; GOVERNOR=performance MAX_SPEED=0 # GOVERNOR=ondemand\n", Unnamed),
        (debian, "ENABLE=false\nGOVERNOR=ondemand\n", Unnamed),
    ];
    check(&fleet, PERFORMANCE, &cases);
    assert_eq!(effect(&fleet, "site.yaml", "/etc/init.d/cpufrequtils").0, Blocks);
}

#[test]
#[ignore = "needs root: tests/run"]
fn services_without_a_file_of_their_own_are_judged_by_the_cpu() {
    let fleet = with_governors("performance powersave\n");
    let (host, site) = (fleet.host(1), fleet.playbook("site", PERFORMANCE));
    enable(&fleet, "power-profiles-daemon.service");
    assert_eq!(effect(&fleet, &site, "power-profiles-daemon").0, Unnamed);
    host.write("/sys/devices/system/cpu/cpu0/cpufreq/energy_performance_preference", "performance\n");
    host.write("/sys/devices/system/cpu/intel_pstate/status", "active\n");
    assert_eq!(effect(&fleet, &site, "power-profiles-daemon").0, Blocks);
    host.sh("ln -s /dev/null /etc/systemd/system/power-profiles-daemon.service");

    enable(&fleet, "ondemand.service");
    host.stand_in("systemd-detect-virt", "exit 0");
    assert_eq!(effect(&fleet, &site, "ondemand.service").0, Unnamed);
    host.stand_in("systemd-detect-virt", "exit 1");
    assert_eq!(effect(&fleet, &site, "ondemand.service").0, Blocks);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_udev_rule_that_writes_an_attribute_comes_before_the_replay() {
    let fleet = bare_fleet();
    let host = fleet.host(1);
    host.replace_directory(
        "/sys/block",
        &[("sda/queue/read_ahead_kb", "256\n"), ("sda/queue/rotational", "0\n")],
    );
    let (path, disk) =
        ("/etc/udev/rules.d/99-disk.rules", "disk: [{match: {name: sda}, read_ahead_kb: 256}]");
    let rule = |conditions, value| {
        format!("SUBSYSTEM==\"block\", {conditions}, \\\n  ATTR{{queue/read_ahead_kb}}=\"{value}\"\n")
    };
    let on_every_event = rule(r#"ACTION=="add|change", KERNEL=="sd*""#, 4096);
    let jumping = format!("KERNEL!=\"vd*\", GOTO=\"end\"\n{on_every_event}LABEL=\"end\"\n");
    check(
        &fleet,
        disk,
        &[
            (path, &on_every_event, Loses),
            (path, &rule(r#"KERNEL=="sd*""#, 256), Decides),
            (path, &rule(r#"KERNEL=="nvme*""#, 4096), Unnamed),
            (path, &rule(r#"ATTR{queue/rotational}=="1""#, 4096), Unnamed),
            (path, &rule(r#"KERNEL=="nvme*""#, 4096).replace('\n', "\r\n"), Unnamed),
            (path, &on_every_event.replace("}=", "}\t=\t"), Loses),
            (path, &jumping, Unnamed),
            (path, "KERNEL==\"sd*\", RUN+=\"/sbin/blockdev --setra 8192 /dev/%k\"\n", Suspect),
        ],
    );

    // The right value at `add` does not last, so kerntune must store its own.
    host.write(path, rule(r#"ACTION=="add""#, 256) + &rule(r#"ACTION=="change""#, 4096));
    fleet.plan("site.yaml").exits(2);
    fleet.apply("site.yaml").succeeds();
    assert!(host.read("/etc/udev/rules.d/zz-kerntune.rules").contains(r#"change", SUBSYSTEM=="block""#));
    fleet.plan("site.yaml").exits(0).stdout_has(&format!("{path} sets 4096"));
}
