//! A large fleet's plan for a terminal, and what every format says of its source.

use serde_json::json;

use super::{PLAN, render};
use crate::support::overlay::{example_state, overlaid};
use crate::support::{BINARY, Sandbox, run};

const PLAYBOOK: &str = "name: site
tunings:
  - sysctl: {vm.swappiness: 1, net.core.somaxconn: 8192, net.ipv4.tcp_fin_timeout: 20, vm.dirty_ratio: 10}
  - when: inventory_hostname[-1] == '7'
    memory: {hugepages: {size: 2MiB, count: '{{ 100 if inventory_hostname == \"h047\" else inventory_hostname[-2] | int + 8 }}'}}
  - when: inventory_hostname == 'h012'
    cmdline: audit=0
  - when: inventory_hostname[-2:] == '30'
    ethtool: {match: {driver: igb}, rings: {rx: 1024}}
";

/// Hosts that have each mix of the playbook's first values already, in snapshots from the start of 2020.
pub fn unlike_hosts(hosts: usize) -> Sandbox {
    let (sandbox, base) = (Sandbox::with(&[("site.yaml", PLAYBOOK)]), example_state("web1").unwrap());
    let values = [
        ("vm/swappiness", 1),
        ("net/core/somaxconn", 8192),
        ("net/ipv4/tcp_fin_timeout", 20),
        ("vm/dirty_ratio", 10),
    ];
    let mut states = Vec::from_iter((0..16).map(|mix: usize| {
        let had = (0..).zip(values).filter(|(bit, _)| mix >> bit & 1 == 1);
        let files = serde_json::Map::from_iter(
            had.map(|(_, (key, value))| (format!("/proc/sys/{key}"), format!("{value}\n").into())),
        );
        overlaid(&base, &json!({"files": files})).to_string()
    }))
    .into_iter()
    .cycle();
    for host in (0..hosts).map(|number| format!("h{number:03}")) {
        let label =
            format!(r#""format": 1, "host": "{host}", "groups": [], "taken": "2020-01-01T00:00:00Z""#);
        sandbox.write(
            &format!("hosts/{host}.json"),
            format!("{{\n  {label},\n  \"state\": {}}}", states.next().unwrap().replacen('{', "{ ", 1)),
        );
    }
    sandbox
}

#[test]
fn every_change_of_a_large_fleet_is_named_on_one_screen_with_the_disruptive_ones_first() {
    let sandbox = unlike_hosts(50);
    let line = format!("stty cols 80; exec '{BINARY}' plan site.yaml --snapshots hosts 2>/dev/null");
    let shown = run(sandbox.command("script").args(["-qec", &line, "/dev/null"]).env("NO_COLOR", "1"))
        .succeeds()
        .stdout
        .clone();
    let lines = Vec::from_iter(shown.lines().map(str::trim_end));
    assert!(lines.len() <= 24 && lines.iter().all(|line| line.chars().count() <= 80), "{shown}");

    let words = |line: &&str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let settings = Vec::from_iter(lines.iter().filter(|line| line.starts_with("  ~")).map(words));
    assert_eq!(settings.len(), 7, "{shown}");
    assert!(settings[0].starts_with("~ reboot 1 cmdline audit unset -> 0"), "{shown}");
    assert!(settings[1].starts_with("~ link reset 1 ethtool rings.rx 256 -> 1024"), "{shown}");
    assert!(settings[2].starts_with("~ live 50 sysctl vm.swappiness 60 | 1 -> 1"), "{shown}");
    assert!(settings[6].starts_with("~ live 5 memory 2MiB pages 0 -> 5 values, 8 to 100"), "{shown}");
}

#[test]
fn every_format_says_that_a_plan_is_offline_and_how_old() {
    let sandbox = unlike_hosts(1);
    for format in ["text", "markdown", "html"] {
        let text = render(&sandbox, PLAN, format, 0);
        assert!(
            text.contains("Offline: from snapshots taken 2020-01-01,") && text.contains("years ago"),
            "{format}"
        );
    }
    let plan: serde_json::Value = serde_json::from_str(&render(&sandbox, PLAN, "json", 0)).unwrap();
    assert_eq!(plan["offline"]["oldest"], "2020-01-01T00:00:00Z");
    assert!(plan["offline"]["age_days"].as_u64().unwrap() > 2000);
    let gauges = render(&sandbox, PLAN, "prometheus", 0);
    assert!(gauges.contains("kerntune_snapshot_age_seconds{") && !gauges.contains("kerntune_host_reachable"));
}

#[test]
fn having_no_host_is_an_error() {
    let sandbox =
        Sandbox::with(&[("site.yaml", "name: site\nhosts: web\ntunings: [{sysctl: {vm.swappiness: 1}}]")]);
    for inventory in ["[web]\n", "[web]\n[db]\ndb1.invalid\n"] {
        sandbox.write("inventory.ini", inventory);
        for command in [&["plan", "--detailed-exitcode"], &["apply", "--yes"]] {
            let args = [&command[..], &["site.yaml", "-i", "inventory.ini"]].concat();
            sandbox.kerntune(&args).exits(1).stderr_has("no host is selected");
        }
    }
    sandbox.kerntune(&["plan", "site.yaml", "-i", "inventory.ini", "-l", "db"]).succeeds();
}

#[test]
fn ansibles_flag_for_a_dry_run_names_the_command_for_that() {
    Sandbox::new().kerntune(&["apply", "site.yaml", "--check"]).exits(1).stderr_has("use `kerntune plan`");
}
