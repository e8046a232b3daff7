//! `audit --format playbook` on edited copies of a stock guest's snapshot.

use serde_json::json;

use crate::support::snapshots::example_snapshot;
use crate::support::{Outcome, Sandbox};

/// A snapshot for each host with its swappiness, and a catalog of the site's own.
fn site(hosts: &[(&str, u32)], entries: &[(&str, &str)]) -> Sandbox {
    let (sandbox, mut saved) = (Sandbox::new(), example_snapshot("web1").unwrap());
    for (number, (name, swappiness)) in hosts.iter().enumerate() {
        saved["host"] = json!(name);
        saved["state"]["files"]["/proc/sys/vm/swappiness"] = json!(format!("{swappiness}\n"));
        saved["state"]["files"]["/proc/sys/kernel/core_pattern"] = json!("{{ 1 + 1 }}\u{1b}: [\n");
        sandbox.write(&format!("saved/{number}.json"), saved.to_string());
    }
    for (name, tunings) in entries {
        sandbox.write(&format!("ours/{name}.yaml"), format!("name: {name}\ntunings: [{tunings}]\n"));
    }
    sandbox
}

/// Saves the fixes in another directory than the catalog's, and checks that they are valid.
fn fixes(sandbox: &Sandbox) -> Outcome {
    let outcome =
        sandbox.kerntune(&["audit", "--snapshots", "saved", "--catalog", "ours", "--format", "playbook"]);
    sandbox.write("far/away/fixes.yaml", &outcome.succeeds().stdout);
    sandbox.kerntune(&["validate", "far/away/fixes.yaml"]).succeeds();
    outcome
}

/// `HOST SETTING=WANTED` for each setting that the saved fixes plan. No host may be blocked.
fn planned(sandbox: &Sandbox) -> Vec<String> {
    let plan = sandbox.kerntune(&["plan", "far/away/fixes.yaml", "--snapshots", "saved", "--format", "json"]);
    let (plan, mut lines) = (plan.succeeds().json(), vec![]);
    for host in plan["hosts"].as_array().unwrap() {
        for row in host["settings"].as_array().unwrap() {
            let [host, name, wanted] =
                [&host["name"], &row["name"], &row["wanted"][0]].map(|it| it.as_str().unwrap());
            lines.push(format!("{host} {name}={wanted}"));
        }
    }
    lines.sort();
    lines
}

const SWAP: &str =
    "{name: Swap less, why: 'https://example.org/swap', tradeoff: Less cache, sysctl: {vm.swappiness: 10}}";

#[test]
fn each_fix_is_for_exactly_its_hosts_whatever_they_are_called() {
    let odd = ["!web", "10", "a,b", "a:b c", "fe80::1", "web", "web*", "{{ x }}", "~w", "é'#"];
    let hosts =
        Vec::from_iter(odd.map(|name| (name, 60)).into_iter().chain([("web1", 10), ("a", 10), ("w", 10)]));
    let sandbox = site(&hosts, &[("swap", SWAP)]);
    let playbook = fixes(&sandbox);
    playbook.stdout_has("vm.swappiness is 60 (wanted: 10)").stdout_has("why: https://example.org/swap");
    playbook.stdout_has("tradeoff: Less cache").stdout_has("vm.swappiness: 10");
    assert_eq!(planned(&sandbox), odd.map(|name| format!("{name} vm.swappiness=10")));
}

#[test]
fn the_more_harmful_of_two_fixes_comes_first_and_keeps_a_setting_that_both_want() {
    let mild = "{name: Mild, harm: low, override: true, sysctl: {vm.swappiness: 20, vm.page-cluster: 0},
        ethtool: {match: {driver: igb}, rings: {rx: 512}}}";
    let grave = "{name: Grave, harm: high, hosts: a, sysctl: {vm.swappiness: '{{ facts.cpus * 5 }}'},
        ethtool: {match: {name: enp0s6}, rings: {rx: 1024}}}";
    let sandbox = site(&[("a", 60), ("b", 60)], &[("a-mild", mild), ("b-grave", grave)]);
    let playbook = fixes(&sandbox);
    assert!(playbook.stdout.find("name: Grave") < playbook.stdout.find("name: Mild"), "{playbook}");
    playbook.stdout_has("as \"Grave\" comes first");
    let expected = "a rings.rx=1024,a vm.page-cluster=0,a vm.swappiness=10,b rings.rx=512,b vm.page-cluster=0,b vm.swappiness=20";
    assert_eq!(planned(&sandbox).join(",").replace("rings rx", "rings.rx"), expected);
}

#[test]
fn a_setting_that_its_own_entry_overrides_stays_out() {
    let tunings = "{name: All, sysctl: {vm.swappiness: 10, vm.page-cluster: 0}},
        {name: But, override: true, sysctl: {vm.swappiness: 60}}";
    let sandbox = site(&[("a", 60)], &[("swap", tunings)]);
    fixes(&sandbox).stdout_has("name: All");
    assert_eq!(planned(&sandbox), ["a vm.page-cluster=0"]);
}

#[test]
fn advice_gaps_and_secrets_are_comments_and_a_hosts_text_stays_text() {
    let entries = [
        ("advice", r#"{name: Buy RAM, advice: "More.\nname: x"}"#),
        (
            "cores",
            r#"{name: Cores, tradeoff: !unsafe '{{ kept }}', sysctl: {kernel.core_pattern: !unsafe '{{ 2 }}'}}"#,
        ),
        ("gap", "{name: Gap, sysfs: {/sys/kernel/never_read: 1}}"),
        (
            "key",
            "{name: Key, sysctl: {vm.swappiness: 1, net.ipv4.tcp_fastopen_key: 0badc0de-0badc0de-0badc0de-0badc0de}}",
        ),
    ];
    let sandbox = site(&[("a", 60)], &entries);
    let playbook = fixes(&sandbox);
    for comment in
        ["# No fix here: Buy RAM", "# Advice: More. name: x", "a: not checked: gap", "holds a secret"]
    {
        playbook.stdout_has(comment);
    }
    assert!(!playbook.stdout.contains("0badc0de") && !playbook.stdout.contains('\u{1b}'), "{playbook}");
    assert_eq!(planned(&sandbox), ["a kernel.core_pattern={{ 2 }}"]);
}

#[test]
fn a_fix_that_the_host_cannot_take_does_not_block_its_others() {
    let sandbox = site(&[("a", 60)], &[("swap", SWAP), ("tick", "{name: Tick, kconfig: {HZ: 1000}}")]);
    fixes(&sandbox).stdout_has("optional: true").stdout_has("In the way:");
    assert!(planned(&sandbox).contains(&"a vm.swappiness=10".into()));
}

#[test]
fn with_no_finding_the_playbook_is_empty_and_other_fixes_have_another_name() {
    let name = |swappiness| {
        let sandbox = site(&[("a", swappiness)], &[("swap", SWAP)]);
        let playbook = fixes(&sandbox).stdout;
        assert_eq!(planned(&sandbox).is_empty(), playbook.contains("nothing for a playbook to fix"));
        playbook.lines().find(|line| line.starts_with("name:")).unwrap().to_owned()
    };
    assert_ne!(name(10), name(60));
}
