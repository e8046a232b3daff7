//! `kerntune audit`, on the lab guests' snapshots and on edits of them.

mod catalog;
mod hosts;

use std::fs;

use serde_json::{Value, json};

use self::hosts::{flagged, stock};
use crate::support::overlay::{LEDGER, overlaid, snapshot_text};
use crate::support::{Outcome, Sandbox, checkout};

fn without(state: &Value, part: &str, key: &str) -> Value {
    overlaid(state, &json!({"remove": {part: [key]}}))
}

fn unreadable(state: &Value, path: &str) -> Value {
    overlaid(state, &json!({"unreadable": {path: "Permission denied"}}))
}

fn site(hosts: &[(impl AsRef<str>, Value)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, state) in hosts {
        let name = name.as_ref();
        sandbox.write(&format!("hosts/{name}.json"), snapshot_text(name, state));
    }
    sandbox
}

fn audit(sandbox: &Sandbox, more: &[&str]) -> Outcome {
    sandbox.kerntune(&[&["audit", "--snapshots", "hosts"], more].concat())
}

/// The report, which must fit the published schema.
fn report(sandbox: &Sandbox, more: &[&str]) -> Value {
    let report = audit(sandbox, &[&["--format", "json"], more].concat()).succeeds().json();
    let schema = fs::read_to_string(checkout("schemas/audit.schema.json")).unwrap();
    jsonschema::validate(&serde_json::from_str(&schema).unwrap(), &report).unwrap();
    report
}

/// The entries that one of the report's lists has for a host.
fn entries<'r>(report: &'r Value, list: &str, host: &str) -> Vec<&'r str> {
    let items = report[list].as_array().unwrap().iter();
    let own = items.filter(|item| item["hosts"].as_array().unwrap().contains(&host.into()));
    own.map(|item| item["entry"].as_str().unwrap()).collect()
}

fn evidence<'r>(report: &'r Value, host: &str) -> &'r Value {
    let findings = report["findings"].as_array().unwrap();
    let mut groups = findings.iter().flat_map(|finding| finding["groups"].as_array().unwrap());
    let group = groups.find(|group| group["hosts"].as_array().unwrap().contains(&host.into()));
    group.unwrap_or_else(|| panic!("{host} has no finding in {report:#}"))
}

#[test]
fn stock_guests_are_clean_and_verbose_says_why() {
    let sandbox = site(&["x86_64", "s390x", "ppc64le"].map(|arch| (arch, stock(arch))));
    assert_eq!(
        audit(&sandbox, &["--detailed-exitcode"]).succeeds().stdout,
        "No findings. 3 hosts: 3 clean\n"
    );
    audit(&sandbox, &["-v"])
        .succeeds()
        .stdout_has("x86_64: it needs facts.arch == \"s390x\"; here arch=x86_64")
        .stdout_has("s390x: its values are right");
}

#[test]
fn a_finding_has_its_hosts_evidence_source_and_fix() {
    let strict = flagged("s390x-lazy-iommu");
    let sandbox =
        site(&[("z1", strict.clone()), ("z2", strict.clone()), ("z3", strict), ("z4", stock("s390x"))]);
    audit(&sandbox, &[])
        .succeeds()
        .stdout_has("3 hosts   z[1:3]\n  Evidence  iommu.strict is unset (wanted: 0)\n")
        .stdout_has("arch=s390x, iommu=translated, virt=lpar, kernel=6.8.0-31-generic, kconfig.IOMMU_DEFAULT_DMA_LAZY=n")
        .stdout_has("Source    https://bugs.launchpad.net/bugs/2071471\n  Tradeoff  Weakens")
        .stdout_has("Fix       include: [builtin:s390x-lazy-iommu]")
        .stdout_has("1 finding. 4 hosts: 3 with findings, 1 clean")
        .never_says("blocked")
        .never_says("connectx4");
    audit(&sandbox, &["--detailed-exitcode"]).exits(2);
    audit(&sandbox, &["--detailed-exitcode", "z4"]).succeeds();
    sandbox.write("hosts.ini", "z1\ngone\n");
    audit(&sandbox, &["--detailed-exitcode", "-i", "hosts.ini"]).exits(4).stdout_has("no snapshot of it");
    audit(&sandbox, &["--detailed-exitcode", "-i", "hosts.ini", "--ignore-unreachable"]).exits(2);
    audit(&sandbox, &["-i", "hosts.ini", "gone"]).stdout_has("Nothing was checked. 1 host: 1 unreachable");
}

fn owning_zone_reclaim(state: &Value, value: &str) -> Value {
    let setting = json!({"sysctl": {"path": "vm/zone_reclaim_mode", "value": {"exactly": value}}});
    let claim = json!({"section": "sysctl", "label": "vm.zone_reclaim_mode", "setting": setting});
    overlaid(state, &json!({"ledger": {"claims": {"hpc": [claim]}}}))
}

#[test]
fn a_finding_stands_where_its_fix_is_blocked() {
    let (strict, reclaiming) = (flagged("s390x-lazy-iommu"), flagged("numa-zone-reclaim"));
    let hosts = [
        ("no-loader", without(&strict, "files", "/etc/zipl.conf")),
        ("owned", owning_zone_reclaim(&reclaiming, "1")),
        ("no-root", overlaid(&reclaiming, &json!({"outputs": {"is root": {"status": 1, "text": ""}}}))),
        ("closed-ledger", unreadable(&reclaiming, LEDGER)),
    ];
    let report = report(&site(&hosts), &[]);
    for ((host, _), expected) in hosts.iter().zip(["boot", "the playbook hpc owns it", "takes root", LEDGER])
    {
        let evidence = evidence(&report, host);
        assert!(evidence["obstacles"].to_string().contains(expected), "{host}: {evidence}");
        assert_eq!(evidence["settings"].as_array().unwrap().len(), 1, "{host}: {evidence}");
    }
}

#[test]
fn only_the_running_kernel_makes_a_finding() {
    let files =
        json!({"/proc/sys/vm/zone_reclaim_mode": "0\n", "/etc/sysctl.conf": "vm.zone_reclaim_mode = 1\n"});
    let right_for_now = overlaid(&flagged("numa-zone-reclaim"), &json!({"files": files}));
    let lazy = stock("s390x");
    let next_boot =
        lazy["files"]["/etc/zipl.conf"].as_str().unwrap().replace("quiet", "quiet iommu.strict=1");
    assert!(next_boot.contains("iommu.strict=1"));
    let sandbox = site(&[
        ("owned", owning_zone_reclaim(&right_for_now, "1")),
        ("damaged", overlaid(&right_for_now, &json!({"files": {LEDGER: "{"}}))),
        ("locked", overlaid(&right_for_now, &json!({"files": {"/var/lib/kerntune/pending/holder": "run"}}))),
        ("strict-later", overlaid(&lazy, &json!({"files": {"/etc/zipl.conf": next_boot}}))),
        ("no-loader", without(&lazy, "files", "/etc/zipl.conf")),
    ]);
    assert_eq!(audit(&sandbox, &[]).succeeds().stdout, "No findings. 5 hosts: 5 clean\n");
}

#[test]
fn what_cannot_be_read_is_unchecked_and_not_clean() {
    let reclaiming = flagged("numa-zone-reclaim");
    let no_ethtool = json!({"outputs": {"ethtool --show-priv-flags eth9": {"status": 127, "text": ""}}});
    let hosts = [
        ("value", unreadable(&reclaiming, "/proc/sys/vm/zone_reclaim_mode")),
        ("fact", unreadable(&reclaiming, "/sys/devices/system/node/online")),
        ("nic", overlaid(&flagged("connectx4-striding-rq"), &no_ethtool)),
        ("cmdline", unreadable(&flagged("power-dynamic-dma"), "/proc/cmdline")),
        ("config", without(&flagged("s390x-lazy-iommu"), "outputs", "kconfig")),
    ];
    let expected: [&[&str]; 5] = [
        &["numa-zone-reclaim"],
        &["numa-zone-reclaim"],
        &["connectx4-striding-rq"],
        &["debug-page-poison", "debug-slab", "power-dynamic-dma", "workqueue-power-efficient"],
        &[
            "debug-kernel",
            "debug-kmemleak",
            "debug-page-allocation",
            "debug-page-poison",
            "debug-slab",
            "init-on-free",
            "nic-shaper",
            "s390x-lazy-iommu",
        ],
    ];
    let sandbox = site(&hosts);
    let report = report(&sandbox, &[]);
    for ((host, _), expected) in hosts.iter().zip(expected) {
        let mut unchecked = entries(&report, "unchecked", host);
        unchecked.dedup();
        assert_eq!(unchecked, expected, "{host}");
    }
    audit(&sandbox, &["--detailed-exitcode"])
        .exits(4)
        .stdout_has("ethtool is not installed")
        .stdout_has("No findings. 5 hosts: 5 not fully checked");
}

#[test]
fn a_site_adds_entries_of_its_own() {
    let sandbox = site(&[("db1", stock("x86_64")), ("db2", stock("s390x"))]);
    sandbox
        .write(
            "ours/swap.yaml",
            "name: swap\nhosts: db1\ntunings: [{name: Less swap, sysctl: {vm.swappiness: 1}}]",
        )
        .write(
            "ours/proof.yml",
            "name: proof\ntunings: [{expect: [{file: /proc/sys/kernel/arch, equals: x86_64}]}]",
        )
        .write("ours/rack.yaml", "name: rack\ntunings: [{when: rack == 1, advice: Move it.}]")
        .write("ours/README.md", "No playbook.");
    let report = report(&sandbox, &["--catalog", "ours", "--catalog", "./ours"]);
    assert_eq!(entries(&report, "findings", "db1"), ["swap"]);
    assert_eq!(entries(&report, "findings", "db2"), ["proof"]);
    assert_eq!(entries(&report, "unchecked", "db2"), ["rack"]);
    audit(&sandbox, &["--catalog", "ours"])
        .stdout_has("vm.swappiness is 60 (wanted: 1)")
        .stdout_has("include: [ours/swap.yaml]");

    audit(&sandbox, &["--catalog", "hosts"]).exits(1).stderr_has("hosts holds no catalog entry");
    audit(&sandbox, &["--catalog", "nowhere"]).exits(1).stderr_has("cannot read nowhere");
    sandbox.write("ours/typo.yaml", "name: typo\ntunings: [{sysclt: {}}]");
    audit(&sandbox, &["--catalog", "ours"]).exits(1).stderr_has("ours/typo.yaml:2");
}

#[test]
fn a_sites_entries_are_ranked_by_harm_and_report_only_their_bad_values() {
    let sandbox = site(&[("a", stock("x86_64")), ("b", stock("x86_64"))]);
    let tunings = [
        "{name: Low, harm: low, advice: Look.}",
        "{name: Unrated, hosts: a, advice: Look.}",
        "{name: High, harm: high, hosts: a, bad_values: ['6?'], sysctl: {vm.swappiness: 1}}",
        "{name: Harmless, harm: high, bad_values: ['<60', 7], sysctl: {vm.swappiness: 1}}",
    ];
    sandbox.write("ours/all.yaml", format!("name: all\ntunings: [{}]", tunings.join(", ")));
    let report = report(&sandbox, &["--catalog", "ours"]);
    let findings = report["findings"].as_array().unwrap().iter();
    let ranked = Vec::from_iter(findings.map(|it| json!([it["title"], it["harm"]])));
    assert_eq!(json!(ranked), json!([["High", "high"], ["Unrated", "medium"], ["Low", "low"]]));
    audit(&sandbox, &["--catalog", "ours"]).stdout_has("  Harm      high\n");

    for (keys, error) in
        [("harm: dire", "expected high, medium or low"), ("bad_values: <x", "a whole number must follow")]
    {
        sandbox.write("ours/all.yaml", format!("name: all\ntunings: [{{{keys}}}]"));
        audit(&sandbox, &["--catalog", "ours"]).exits(1).stderr_has("ours/all.yaml:2").stderr_has(error);
    }
}
