//! The samples that fleet hosts can make. Those of trial boots are in `guest/samples.rs`.

use super::*;
use crate::loaders::layouts::ENTRY;

#[track_caller]
fn apply(system: &System, playbook: &str) -> Outcome {
    system.host().write(&format!("{PLAYBOOKS}/site.yaml"), format!("name: site\n{playbook}\n"));
    write_with(system, "apply site.yaml --yes")
}

/// Every kind of setting: a saved plan for a stock host, its run, and a second run that adds to it.
#[test]
#[ignore = "needs root: tests/run"]
fn make_tuned() {
    let (sample, system) = (Sample::create("tuned"), stock_host());
    let host = system.host();
    let stock = live_values(host);
    let playbooks =
        [("first.yaml", include_str!("first.yaml")), ("second.yaml", include_str!("second.yaml"))];
    for (name, text) in playbooks {
        host.write(&format!("{PLAYBOOKS}/{name}"), text);
    }
    write_inventory(host);
    for command in ["plan first.yaml --out plan.json", "apply plan.json --yes", "apply second.yaml --yes"] {
        write_with(&system, &format!("{command} -i inventory.ini")).succeeds();
    }
    pretend_reboot(&system);
    write_with(&system, "plan second.yaml --detailed-exitcode -i inventory.ini").succeeds();
    write_with(&system, "snapshot --out . -i inventory.ini").succeeds();

    for name in ["first.yaml", "second.yaml", "plan.json"] {
        sample.write(name, &host.read(&format!("{PLAYBOOKS}/{name}")));
    }
    // The mount table names the fleet's directory.
    sample.write(
        "snapshot.json",
        &host.read(&format!("{PLAYBOOKS}/h1.json")).replace(system.0.path("").trim_end_matches('/'), "/lab"),
    );
    for config in host.sh(&format!("cd {PLAYBOOKS}; ls kconfig/*")).lines() {
        sample.write(config, &host.read(&format!("{PLAYBOOKS}/{config}")));
    }
    sample.write("live.txt", &changed_values(host, &stock));
    sample.keep(&host, &format!("{RECORDS} /boot/grub/grub.cfg $(find /etc -name '*kerntune*')"));
}

/// A run of each kind that needs no reboot, and each way for a run to end.
#[test]
#[ignore = "needs root: tests/run"]
fn make_outcomes() {
    const TTL: &str = "/proc/sys/net/ipv4/ip_default_ttl";
    let (sample, system) = (Sample::create("outcomes"), stock_host());
    let host = system.host();
    let ttl = |value: u8, more: &str| {
        format!("tunings: [{{name: TTL, sysctl: {{net.ipv4.ip_default_ttl: {value}}}}}]\n{more}")
    };
    let freeze = format!("mount --bind -o ro {TTL} {TTL}");

    apply(&system, &ttl(70, "")).succeeds();
    apply(&system, &ttl(71, "")).succeeds();
    write_with(&system, "rollback --yes").succeeds();
    apply(&system, &ttl(72, "rollout: {health: {remote: 'false'}}")).exits(1).stdout_has("rolled back");

    let benchmark =
        format!("measure: {{command: cat {TTL}, parse: {{regex: '(.+)'}}, rounds: 2, warmup: 0}}");
    host.write(&format!("{PLAYBOOKS}/measured.yaml"), format!("name: site\n{}\n", ttl(73, &benchmark)));
    write_with(&system, "measure measured.yaml --yes").succeeds();

    // The file turns read-only, so neither the undo nor the rollback can write it.
    apply(&system, &ttl(74, &format!("rollout: {{health: {{remote: '{freeze}; false'}}}}"))).exits(1);
    host.sh(&format!("umount {TTL}"));
    apply(&system, &ttl(75, "")).succeeds();
    host.sh("mount --bind -o ro /etc/sysctl.d /etc/sysctl.d");
    write_with(&system, "rollback --yes").exits(1);

    sample.keep(&host, RECORDS);
    assert!(host.sh(&format!("cat {RECORDS}/history/*.outcome")).ends_with("partly-applied"));
}

/// A saved plan of two playbooks, with a new name, a secret, a soak, side effects and a write that is refused.
#[test]
#[ignore = "needs root: tests/run"]
fn make_several() {
    let (sample, system) = (Sample::create("several"), partly_forwarding_host());
    let host = system.host();
    apply(&system, "tunings: [{name: TTL, sysctl: {net.ipv4.ip_default_ttl: 70}}]").succeeds();
    sample.keep_as("before", &host, &format!("{RECORDS} $(find /etc -name '*kerntune*')"));

    for (name, text) in [("base.yaml", include_str!("base.yaml")), ("web.yaml", include_str!("web.yaml"))] {
        host.write(&format!("{PLAYBOOKS}/{name}"), text);
        sample.write(name, text);
    }
    for command in ["plan base.yaml web.yaml --out plan.json", "apply plan.json --yes"] {
        write_with(&system, &format!("{command} -i inventory.ini")).succeeds();
    }
    sample.write("plan.json", &host.read(&format!("{PLAYBOOKS}/plan.json")));
    sample.keep(&host, &format!("{RECORDS} $(find /etc -name '*kerntune*')"));
    assert!(sample.journals().contains("/proc/sys/net/ipv4/conf/all/accept_redirects"));
}

/// A setting for some of the CPUs, which only a saved plan holds as it was written.
#[test]
#[ignore = "needs root: tests/run"]
fn make_some_cpus() {
    let (sample, system) = (Sample::create("some-cpus"), stock_host());
    apply(&system, "tunings: [{name: Idle, idle: {cpus: 0, max_latency_us: 50}}]").succeeds();
    write_with(&system, "plan site.yaml --out plan.json").succeeds();
    sample.write("plan.json", &system.host().read(&format!("{PLAYBOOKS}/plan.json")));
    sample.keep(&system.host(), RECORDS);
    assert!(sample.read("plan.json").contains("on_cpus"));
}

/// A BLS entry's own line, a line that GRUB's defaults lacked, and a template that did not exist.
#[test]
#[ignore = "needs root: tests/run"]
fn make_bls() {
    let (sample, system) = (Sample::create("bls"), bls_host());
    apply(&system, "tunings: [{name: Boot, cmdline: {present: [nosmt], absent: [quiet]}}]").succeeds();
    assert_eq!(system.options(ENTRY), "root=/dev/vda2 ro nosmt");
    sample.keep(&system.host(), &format!("{RECORDS} /boot/loader /etc/default/grub /etc/kernel/cmdline"));
}

/// A parmfile that zipl has to read again.
#[test]
#[ignore = "needs root: tests/run"]
fn make_zipl() {
    let (sample, system) = (Sample::create("zipl"), System::zipl_with_parmfile());
    apply(&system, "tunings: [{name: Boot, cmdline: iommu.strict=0}]").succeeds();
    assert_eq!(system.boot_map(), "root=/dev/vda2 ro iommu.strict=0");
    sample.keep(&system.host(), &format!("{RECORDS} /boot/parmfile"));
}
