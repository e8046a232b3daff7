//! `kerntune audit` over SSH.

use crate::lab::patient::Patient;
use crate::lab::{Fleet, Shell};

const TTL: &str = "/proc/sys/net/ipv4/ip_default_ttl";

#[test]
#[ignore = "needs root: tests/run"]
fn an_audit_reads_twice_and_changes_nothing() {
    let fleet = Fleet::up(2);
    fleet
        .kerntune(&["audit", "--sample", "0", "--detailed-exitcode"])
        .succeeds()
        .stdout_has("No findings. 2 hosts: 2 clean");

    fleet.sh(2, &format!("echo 7 >{TTL}; ethtool -K eth0 gro on"));
    fleet
        .files
        .write("ours/ttl.yaml", "name: ttl\ntunings: [{name: TTL, sysctl: {net.ipv4.ip_default_ttl: 64}}]")
        .write(
            "ours/gro.yaml",
            "name: gro\ntunings: [{ethtool: [{match: {name: eth0}, features: {gro: off}}]}]",
        );
    // Each round trip is one script down the standard input of the login's shell.
    fleet.host(1).stand_in("sh", "#!/bin/dash\ntee -a /tmp/received | /bin/dash \"$@\"");
    let untouched = fleet.host(2).file_times();
    fleet
        .kerntune(&["audit", "--sample", "0", "--catalog", "ours", "--detailed-exitcode"])
        .exits(2)
        .stdout_has("h2\n  Evidence  net.ipv4.ip_default_ttl is 7 (wanted: 64)")
        .stdout_has("eth0 gro is on (wanted: off)")
        .stdout_has("2 findings. 2 hosts: 1 with findings, 1 clean");
    assert_eq!(fleet.host(2).read(TTL), "7");
    assert_eq!(fleet.host(2).file_times(), untouched);
    assert_eq!(fleet.sh(1, "grep -c '^{ kt_main; }' /tmp/received"), "2");
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_fixes_as_a_playbook_are_measured_and_applied_and_the_findings_go() {
    let fleet = Fleet::up(2);
    let entry =
        |name: &str, sysctl: &str| format!("name: {name}\ntunings: [{{name: {name}, sysctl: {{{sysctl}}}}}]");
    fleet.files.write("ours/ttl.yaml", entry("ttl", "net.ipv4.ip_default_ttl: 64"));
    fleet.files.write("ours/fin.yaml", entry("fin", "net.ipv4.tcp_fin_timeout: 60"));
    let audit = |format| fleet.kerntune(&["audit", "--catalog", "ours", "--sample", "0", "--format", format]);
    let save_fixes = || {
        let ours = only_with(&audit("playbook").succeeds().stdout, "# Entry: ours/");
        let example = "# measure:\n#   command: iperf3 -c SERVER -J\n#   parse: iperf3";
        fleet.files.write("out/fixes.yaml", ours.replace(example, &format!("measure:\n{BENCHMARK}")));
    };
    const BENCHMARK: &str =
        "  command: cat /proc/sys/net/ipv4/ip_default_ttl\n  parse: {regex: '(\\d+)'}\n  rounds: 2";
    let values = || {
        fleet
            .hosts()
            .map(|host| host.sh("cd /proc/sys/net/ipv4; echo $(cat ip_default_ttl tcp_fin_timeout)"))
            .collect::<Vec<_>>()
    };

    fleet.sh(2, "echo 32 >/proc/sys/net/ipv4/ip_default_ttl");
    save_fixes();
    fleet.files.kerntune(&["validate", "out/fixes.yaml"]).succeeds();
    fleet.kerntune(&["plan", "out/fixes.yaml", "--detailed-exitcode"]).exits(2);
    fleet.kerntune(&["measure", "out/fixes.yaml", "-l", "h2", "--yes"]).succeeds();
    assert_eq!(values(), ["64 60", "32 60"]);
    fleet.kerntune(&["apply", "out/fixes.yaml", "--yes"]).succeeds();
    assert_eq!((values(), fleet.host(1).our_files()), (vec!["64 60".to_owned(); 2], String::new()));

    // The next audit's playbook leaves the first one's fix in place.
    fleet.sh(2, "echo 5 >/proc/sys/net/ipv4/tcp_fin_timeout");
    save_fixes();
    fleet.kerntune(&["apply", "out/fixes.yaml", "--yes"]).succeeds();
    assert_eq!(values(), ["64 60"; 2]);
    let findings = audit("json").json()["findings"].to_string();
    assert!(!findings.contains("ours/"), "{findings}");
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_playbook_of_a_symptom_cures_it() {
    let fleet = Fleet::up(1);
    let (host, kerntune) = (fleet.host(1), |args: &[&str]| fleet.kerntune(args));
    let (patient, load) = (Patient::new(&host, &fleet.files, &kerntune), "provoke unaccepted 7001");
    host.sh("echo 4 >/proc/sys/net/core/somaxconn");
    let playbook = patient.during_sample(load, &["audit", "--sample", "1s", "--format", "playbook"]);
    playbook.succeeds().stdout_has("# Symptom: listen-queue-overflow");
    fleet.files.write("fixes.yaml", only_with(&playbook.stdout, "net.core.somaxconn"));
    fleet.kerntune(&["apply", "fixes.yaml", "--yes"]).succeeds();
    patient.is_free_of("listen-queue-overflow", load);
}

/// The playbook less the fixes that lack `word`. The hosts share this machine's kernel, and so its findings.
fn only_with(playbook: &str, word: &str) -> String {
    let parts = playbook.split("\n\n").filter(|part| !part.contains("\n  - name: ") || part.contains(word));
    Vec::from_iter(parts).join("\n\n") + "\n"
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_fix_is_only_for_the_nics_that_have_a_bad_value() {
    let fleet = Fleet::up(1);
    fleet.sh(1, "ip link add a0 txqueuelen 5 type veth peer name a1 txqueuelen 9000");
    let tuning = "{name: Short, bad_values: '<10', link: [{match: {name: 'a*'}, txqueuelen: 1000}]}";
    fleet.files.write("ours/short.yaml", format!("name: short\ntunings: [{tuning}]"));
    let fixes = fleet.kerntune(&["audit", "--catalog", "ours", "--sample", "0", "--format", "playbook"]);
    fleet.files.write("fixes.yaml", &fixes.succeeds().stdout);
    fleet.apply("fixes.yaml").succeeds();
    assert_eq!(fleet.sh(1, "cat /sys/class/net/a[01]/tx_queue_len"), "1000\n9000");
}
