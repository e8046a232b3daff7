//! Every release opens the samples that each earlier one left in tests/formats.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Sandbox, checkout};

fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(checkout("tests/formats")).unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(!releases.is_empty());
    releases
}

fn sandbox_of(release: &Path) -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["site.yaml", "snapshot.json", "plan.json"] {
        sandbox.write(name, fs::read(release.join(name)).unwrap());
    }
    sandbox
}

/// A newer and a damaged version of `text`, each with what a refusal must say.
fn spoiled(text: &str) -> [(String, &'static str); 2] {
    let half = text.chars().take(text.chars().count() / 2).collect();
    [(text.replacen("\"format\": ", "\"format\": 9", 1), "from a newer kerntune"), (half, "is damaged")]
}

/// The rows of a plan from a kept snapshot, each as `STATE SECTION DEVICE NAME: LIVE -> WANTED`.
#[track_caller]
fn planned_rows(snapshot: &str, playbook: &str) -> Vec<String> {
    let (sandbox, snapshot) = (Sandbox::with(&[("site.yaml", playbook)]), kept(snapshot));
    let plan = sandbox.kerntune(&[
        "plan",
        "site.yaml",
        "--snapshots",
        snapshot.to_str().unwrap(),
        "--format",
        "json",
    ]);
    let text = |value: &Value| match value {
        Value::Array(items) if items.is_empty() => "unset".into(),
        Value::Array(items) => Vec::from_iter(items.iter().map(|item| item.as_str().unwrap())).join(","),
        _ => value.as_str().unwrap().to_owned(),
    };
    let row = |row: &Value| {
        let [state, section, devices, name, live, wanted] =
            ["state", "section", "devices", "name", "live", "wanted"].map(|key| text(&row[key]));
        let subject = if devices == "unset" { name } else { format!("{devices} {name}") };
        format!("{state} {section} {subject}: {live} -> {wanted}")
    };
    let mut rows = Vec::from_iter(plan.json()["hosts"][0]["settings"].as_array().unwrap().iter().map(row));
    // The text of kerntune's own files is no stored format: a release may write them anew.
    rows.retain(|row| !row.starts_with("to_persist file "));
    rows.sort();
    rows
}

fn kept(name: &str) -> PathBuf {
    checkout("tests/formats").join(name)
}

/// With it, a plan knows the settings and their original values from the snapshot's ledger alone.
const EMPTY_PLAYBOOK: &str = "name: site\ntunings: [{name: Note, advice: None.}]\n";

#[test]
fn a_kept_snapshot_from_before_a_reboot_is_planned_with_its_ledger() {
    assert_eq!(
        planned_rows("0.1.0/snapshot.json", &fs::read_to_string(kept("0.1.0/site.yaml")).unwrap()),
        [
            "awaiting_reboot cmdline preempt: unset -> full",
            "in_sync ethtool eth0 tso: off -> off",
            "in_sync modules nvme.io_timeout: 60 -> 60",
            "in_sync sysctl net.ipv4.ip_default_ttl: 80 -> 80",
            "in_sync sysctl net.ipv4.tcp_fin_timeout: 33 -> 33",
            "in_sync sysfs /sys/kernel/mm/ksm/pages_to_scan: 500 -> 500",
        ]
    );
    assert_eq!(
        planned_rows("0.1.0/snapshot.json", EMPTY_PLAYBOOK),
        [
            "to_restore cmdline preempt: unset -> unset",
            "to_restore ethtool eth0 tso: off -> on",
            "to_restore modules nvme.io_timeout: 60 -> 30",
            "to_restore sysctl net.ipv4.ip_default_ttl: 80 -> 64",
            "to_restore sysctl net.ipv4.tcp_fin_timeout: 33 -> 60",
            "to_restore sysfs /sys/kernel/mm/ksm/pages_to_scan: 500 -> 100",
        ]
    );
}

#[test]
fn a_kept_ledger_gives_the_original_of_every_kind_of_setting() {
    assert_eq!(
        planned_rows("0.1.0/tuned/snapshot.json", EMPTY_PLAYBOOK),
        [
            "to_restore cmdline audit: unset -> 1",
            "to_restore cmdline preempt: full -> unset",
            "to_restore cpu governor: performance -> powersave",
            "to_restore disk sda read_ahead_kb: 4096 -> 128",
            "to_restore ethtool eth0 channels.combined: 1 -> 2",
            "to_restore ethtool eth0 irqs: 2 3 -> 0-3",
            "to_restore ethtool eth0 legacy-rx: on -> off",
            "to_restore ethtool eth0 pause.autoneg: off -> on",
            "to_restore ethtool eth0 pause.rx: off -> on",
            "to_restore ethtool eth0 rings.rx: 4096 -> 256",
            "to_restore ethtool eth0 rps: 0-1 -> none",
            "to_restore ethtool eth0 rx-usecs: 50 -> 3",
            "to_restore ethtool eth0 tso: off -> on",
            "to_restore ethtool eth0 xps: 3 -> none",
            "to_restore idle C6 max_latency_us: off -> on",
            "to_restore kconfig init_on_alloc: 0 -> unset",
            "to_restore modules nvme.io_timeout: 60 -> 30",
            "to_restore sysctl net.core.rmem_max: 1048576 -> 212992",
            "to_restore sysctl net.ipv4.ip_default_ttl: 80 -> 64",
            "to_restore sysctl net.netfilter.nf_conntrack_max: 500000 -> 65536",
            "to_restore sysfs /sys/kernel/mm/ksm/pages_to_scan: 500 -> 100",
            "to_restore sysfs eth0 /sys/class/net/eth0/mtu: 9000 -> 1500",
            "to_restore sysfs eth0 /sys/class/net/eth0/tx_queue_len: 10000 -> 1000",
        ]
    );
}

#[test]
fn a_snapshot_of_format_2_gives_the_original_of_each_newer_kind_of_setting() {
    let rows = planned_rows("0.2.0/snapshot.json", EMPTY_PLAYBOOK);
    for row in [
        "isolation interrupts: 0 -> 0-1",
        "isolation workqueues: 00000001 -> 00000003",
        "link qdisc0 qdisc: pfifo limit 77 -> default noqueue",
        "link mtu0 mtu: 1400 -> 1500",
        "link vfs0 vfs: 3 -> 1",
        "ethtool rss0 rss.queues: 2 -> all 4",
        "pci 0000:3b:00.1 driver: vfio-pci -> ice",
        "modules_load lab_leaf: loaded -> absent",
        "take_over tuned: stopped -> running",
    ] {
        assert!(rows.contains(&format!("to_restore {row}")), "{row} in {rows:#?}");
    }
}

#[test]
fn a_snapshot_of_format_2_finds_its_kernels_config() {
    let playbook = "name: other\ntunings: [{name: Built in, kconfig: {PREEMPT_DYNAMIC: y}}]";
    assert_eq!(
        planned_rows("0.2.0/tuned/snapshot.json", playbook),
        ["in_sync kconfig PREEMPT_DYNAMIC: y -> y"]
    );
}

#[test]
fn a_kept_ledger_holds_another_playbook_to_its_bounds_and_guards() {
    let other = "name: other
tunings:
  - name: Within the bounds, or past the guards
    sysctl: {net.core.rmem_max: 2097152}
    disk: {match: {name: sdb}, read_ahead_kb: 64}
    idle: {states: {C1: off}}";
    assert_eq!(
        planned_rows("0.1.0/tuned/snapshot.json", other),
        [
            "to_change disk sdb read_ahead_kb: 128 -> 64",
            "to_change idle C1 C1: on -> off",
            "to_change sysctl net.core.rmem_max: 1048576 -> 2097152"
        ]
    );
    let other = "name: other
tunings:
  - name: Against the claims
    sysctl: {net.core.rmem_max: 33554432}
    cpu: {governor: powersave}
    disk: {match: {name: sda}, read_ahead_kb: 64}
    idle: {states: {C6: on}}";
    assert_eq!(
        planned_rows("0.1.0/tuned/snapshot.json", other),
        [
            "blocked cpu governor: performance -> powersave",
            "blocked disk sda read_ahead_kb: 4096 -> 64",
            "blocked idle C6 C6: off -> on",
            "blocked sysctl net.core.rmem_max: 1048576 -> 33554432"
        ]
    );
}

/// Adds the path of keys to each part of a record, as `a.b.c`, and with its text, as `a.b.c=text`.
fn collect_paths(path: String, value: &Value, paths: &mut BTreeSet<String>) {
    match value {
        Value::Null => return,
        Value::Array(items) => return items.iter().for_each(|item| collect_paths(path.clone(), item, paths)),
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| collect_paths(format!("{path}.{key}"), field, paths));
        }
        Value::String(text) => drop(paths.insert(format!("{path}={text}"))),
        _ => drop(paths.insert(format!("{path}={value}"))),
    }
    paths.insert(path);
}

fn collect_records(directory: &Path, paths: &mut BTreeSet<String>) {
    for file in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        let text = || fs::read_to_string(&file).unwrap();
        let mut add = |record: &str, json: &str| {
            collect_paths(record.into(), &serde_json::from_str(json).unwrap(), paths);
        };
        match file.file_name().unwrap().to_str().unwrap() {
            "ledger.json" => add("ledger", &text()),
            "plan.json" => add("plan", &text()),
            name if name.ends_with(".journal") => {
                for (index, line) in text().lines().enumerate() {
                    add(if index == 0 { "header" } else { "step" }, line);
                }
            }
            name if name.ends_with(".outcome") => {
                paths.insert(format!("outcome.{}", text().split_whitespace().next().unwrap()));
            }
            _ if file.is_dir() => collect_records(&file, paths),
            _ => {}
        }
    }
}

#[test]
fn every_listed_variant_has_a_sample() {
    let mut paths = BTreeSet::new();
    collect_records(&checkout("tests/formats"), &mut paths);
    let lines = include_str!("stored_variants.txt").lines().filter(|line| !line.starts_with('#'));
    let mut missing = vec![];
    for (record, variants) in lines.filter(|line| !line.is_empty()).map(|line| line.split_once(' ').unwrap())
    {
        for variant in variants.split_whitespace() {
            let is_sample =
                |path: &String| path.starts_with(record) && path.ends_with(&format!(".{variant}"));
            if !paths.iter().any(is_sample) {
                missing.push(format!("{record} {variant}"));
            }
        }
    }
    assert!(missing.is_empty(), "no sample in tests/formats has {missing:#?}");
}

#[test]
fn a_newer_or_damaged_snapshot_is_refused_and_kept() {
    let newest = fs::read_to_string(checkout("examples/site/snapshots/z1.example.json")).unwrap();
    for release in releases() {
        let sandbox = sandbox_of(&release);
        for (text, why) in [spoiled(&sandbox.read("snapshot.json")), spoiled(&newest)].concat() {
            sandbox.write("out/localhost.json", &text);
            for args in
                [&["plan", "site.yaml", "--snapshots", "out"][..], &["snapshot", "--local", "--out", "out"]]
            {
                let run = sandbox.kerntune(args);
                assert!(run.code != 0 && run.to_string().contains(why), "{run}");
            }
            assert_eq!(sandbox.read("out/localhost.json"), text);
        }
    }
}

#[test]
fn a_kept_plan_is_opened_and_a_newer_or_damaged_one_is_refused_and_kept() {
    for release in releases() {
        let sandbox = sandbox_of(&release);
        let plan = ["plan", "site.yaml", "--snapshots", "snapshot.json", "--out", "plan.json"];
        for (text, why) in spoiled(&sandbox.read("plan.json")) {
            sandbox.write("plan.json", &text);
            sandbox.kerntune(&["apply", "plan.json"]).exits(1).stderr_has("plan.json").stderr_has(why);
            sandbox.kerntune(&plan).exits(1).stderr_has(why);
            assert_eq!(sandbox.read("plan.json"), text);
        }
        // A file is replaced only if it reads as a saved plan.
        sandbox.write("plan.json", fs::read(release.join("plan.json")).unwrap());
        sandbox.kerntune(&plan).succeeds();
    }
}
