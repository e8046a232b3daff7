//! The symptoms of `kerntune audit`, on snapshots with made-up samples.

mod made_up;

use std::fs;

use serde_json::{Value, json};

use crate::support::overlay::{example_state, snapshot_text};
use crate::support::{Outcome, Sandbox, checkout};
use made_up::{edit, state};

fn site(hosts: impl IntoIterator<Item = (impl AsRef<str>, Value)>) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, state) in hosts {
        sandbox.write(&format!("hosts/{}.json", name.as_ref()), snapshot_text(name.as_ref(), &state));
    }
    sandbox
}

fn audit(sandbox: &Sandbox, more: &str) -> Outcome {
    sandbox.kerntune(&Vec::from_iter("audit --snapshots hosts".split(' ').chain(more.split_whitespace())))
}

/// The report, which must fit the published schema.
fn report(sandbox: &Sandbox, more: &str) -> Value {
    let report = audit(sandbox, &format!("--format json {more}")).succeeds().json();
    let schema = fs::read_to_string(checkout("schemas/audit.schema.json")).unwrap();
    jsonschema::validate(&serde_json::from_str(&schema).unwrap(), &report).unwrap();
    report
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// Each symptom of this name on a host, with what the host showed.
fn seen<'r>(report: &'r Value, name: &str, host: &str) -> Vec<(&'r Value, &'r Value)> {
    let symptoms = items(&report["symptoms"]).iter().filter(|symptom| symptom["name"] == name);
    let all = symptoms.flat_map(|symptom| items(&symptom["seen"]).iter().map(move |seen| (symptom, seen)));
    all.filter(|(_, seen)| seen["host"] == host).collect()
}

/// Why a symptom could not be looked for on a host. An empty name stands for all of them.
fn why_unread<'r>(report: &'r Value, name: &str, host: &str) -> &'r str {
    let is_it = |unread: &&Value| {
        let symptoms = items(&unread["symptoms"]);
        items(&unread["hosts"]).contains(&json!(host))
            && (symptoms.contains(&json!(name)) || (name.is_empty() && symptoms.is_empty()))
    };
    items(&report["sample"]["unread"])
        .iter()
        .find(is_it)
        .map_or("", |unread| unread["reason"].as_str().unwrap())
}

fn overflowing() -> Value {
    state(&made_up::read("cases.yaml")["listen-queue-overflow"]["host"])
}

#[test]
fn every_symptom_shows_in_its_case_and_not_in_its_near_miss() {
    let cases = made_up::read("cases.yaml");
    let mut hosts = vec![];
    for file in fs::read_dir(checkout("playbooks/symptoms")).unwrap() {
        let name = file.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
        let case =
            cases.get(&name).unwrap_or_else(|| panic!("{name} has no case in tests/symptoms/cases.yaml"));
        let is_miss = |outcome: &Value| outcome.get("fix").or(outcome.get("advice")).is_none();
        assert!(!is_miss(&case["outcomes"][0]) && items(&case["outcomes"]).iter().any(is_miss), "{name}");
        for (number, outcome) in items(&case["outcomes"]).iter().enumerate() {
            let mut changes = case["host"].as_object().unwrap().clone();
            changes.extend(outcome["host"].as_object().cloned().unwrap_or_default());
            hosts.push((format!("{name}-{number}"), name.clone(), outcome, Value::from(changes)));
        }
    }
    let report = report(&site(hosts.iter().map(|(host, _, _, changes)| (host, state(changes)))), "");
    let mut wrong = vec![];
    for (host, name, outcome, _) in &hosts {
        let found = seen(&report, name, host);
        let says = |text: &Value, words: &Value| text.to_string().contains(words.as_str().unwrap());
        let is_right = match (&found[..], outcome.get("fix").or(outcome.get("advice"))) {
            ([], None) => why_unread(&report, name, host).is_empty(),
            ([(symptom, seen)], Some(_)) => {
                seen["fix"] == outcome["fix"]
                    && outcome.get("advice").is_none_or(|words| says(&symptom["advice"], words))
                    && (seen["fix"].is_null() || symptom["tradeoff"].is_string())
                    && symptom["why"].as_str().unwrap().starts_with("https://")
                    && (!host.ends_with("-0") || says(&seen["evidence"], &cases[name]["evidence"]))
            }
            _ => false,
        };
        if !is_right {
            let found =
                Vec::from_iter(found.iter().map(|(symptom, seen)| format!("{seen} {}", symptom["advice"])));
            wrong.push(format!("{host}: {} {}", found.join(" "), why_unread(&report, name, host)));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_host_without_load_is_idle_and_not_healthy() {
    let sandbox = site([
        ("quiet", state(&json!({"packets": 120, "cpu0.user": 40}))),
        ("computing", state(&json!({"cpu0.user": 290}))),
        ("serving", state(&json!({"packets": 9000}))),
    ]);
    audit(&sandbox, "-v")
        .stdout_has("Sample of 3 hosts: 1 under load with no symptom, 1 with an idle network, 1 idle")
        .stdout_has("quiet: idle, so nothing was learnt")
        .stdout_has("computing: the network was idle")
        .stdout_has("serving: under load with no symptom, in 3 s: 0 CPUs busy, 3000 packets/s")
        .never_says("Counters not read");
}

#[test]
fn wraps_resets_and_devices_that_come_and_go_give_no_false_rate() {
    let edited = |changes: Value, output: &str, from: &str, to: &str| {
        let mut state = state(&changes);
        edit(&mut state, output, from, to);
        state
    };
    let softnet = "softnet_stat:0000abc0 0000abc0";
    let crc = json!({"nics": ["rx_packets=900 rx_crc_errors=7 name=eth0"]});
    let mut wrapped = edited(json!({}), "start files", softnet, "softnet_stat:0000abc0 ffffff00");
    edit(&mut wrapped, "end files", softnet, "softnet_stat:0000abc0 0000002c");
    let third_cpu = "/proc/net/softnet_stat:9 fffff 0 0 0 0 0 0 0 0 0 0 2\n/proc/net/softnet_stat:";
    let report = report(
        &site([
            ("wrapped", wrapped),
            ("reset", edited(json!({}), "end files", softnet, "softnet_stat:0000abc0 00000010")),
            ("new-cpu", edited(json!({}), "end files", "/proc/net/softnet_stat:", third_cpu)),
            ("leap", edited(json!({}), "end files", "300 0 0 0 0", "300 0 0 0 43234556270")),
            ("new-nic", edited(crc.clone(), "start nics", "name=eth0", "name=eth1")),
            ("reset-nic", edited(crc, "start nics", "rx_crc_errors=0", "rx_crc_errors=50")),
            ("rebooted", edited(json!({"softnet.dropped": 900}), "end files", "first-boot", "second-boot")),
            ("stopped", edited(json!({"softnet.dropped": 900}), "end files", "503.25", "500.25")),
        ]),
        "",
    );
    assert_eq!(items(&report["symptoms"]).len(), 1, "{}", report["symptoms"]);
    assert_eq!(report["symptoms"][0]["hosts"], json!(["wrapped"]));
    assert!(report["symptoms"][0]["seen"][0]["evidence"].to_string().contains("dropped 100/s"));
    assert!(why_unread(&report, "backlog-drops", "reset").contains("was reset"));
    assert!(why_unread(&report, "nic-crc-errors", "reset-nic").contains("was reset"));
    assert!(why_unread(&report, "", "rebooted").contains("rebooted"));
    assert!(why_unread(&report, "", "stopped").contains("uptime"));
}

#[test]
fn a_counter_that_was_not_read_is_not_called_fine() {
    let (mut hidden, mut no_ss, mut no_module) =
        (state(&json!({"packets": 9000})), overflowing(), state(&json!({})));
    for edge in ["start", "end"] {
        edit(
            &mut hidden,
            &format!("{edge} files"),
            "/proc/net/netstat:",
            "grep: /proc/net/netstat: Permission denied\n",
        );
        edit(&mut hidden, &format!("{edge} files"), "\n/proc/net/netstat:", "\n");
        for list in ["listeners", "ports"] {
            edit(&mut no_ss, &format!("{edge} {list}"), "\n", "\nss is not installed\n");
        }
        for _row in 0..3 {
            let missing = "grep: /proc/net/stat/nf_conntrack: No such file or directory\n";
            edit(
                &mut no_module,
                &format!("{edge} files"),
                "\n/proc/net/stat/nf_conntrack:",
                &format!("\n{missing}"),
            );
        }
    }
    let mut no_procfs = no_module.clone();
    edit(&mut no_procfs, "end files", "\n", "\n/proc/sys/net/netfilter/nf_conntrack_count:60000\n");
    let sandbox =
        site([("hidden", hidden), ("no-ss", no_ss), ("no-module", no_module), ("no-procfs", no_procfs)]);
    let report = report(&sandbox, "");
    assert_eq!(
        why_unread(&report, "listen-queue-overflow", "hidden"),
        "cannot read /proc/net/netstat: Permission denied"
    );
    assert_eq!(report["sample"]["hosts"][0]["status"], "partly_read");
    assert_eq!(why_unread(&report, "port-exhaustion", "no-ss"), "ss is not installed");
    assert_eq!(why_unread(&report, "conntrack-full", "no-module"), "");
    let (symptom, full) = seen(&report, "conntrack-full", "no-procfs")[0];
    assert!(full["evidence"][1].to_string().contains("Not read") && symptom["has_fix"] == true, "{full}");
    let (symptom, overflow) = seen(&report, "listen-queue-overflow", "no-ss")[0];
    assert!(overflow["evidence"].to_string().contains("ss is not installed") && symptom["has_fix"] == false);
    for format in ["text", "markdown", "html"] {
        audit(&sandbox, &format!("--format {format}")).stdout_has("Permission denied");
    }
}

/// A snapshot whose settings the catalog has nothing against.
fn without_findings(state: &Value) -> Value {
    serde_json::from_str(
        &state.to_string().replace(" iommu.strict=1", "").replace(r#""DMA\n""#, r#""DMA-FQ\n""#),
    )
    .unwrap()
}

#[test]
fn symptoms_affect_the_exit_code_only_when_a_sample_is_asked_for() {
    let hosts = [
        ("busy", state(&json!({"cpu0.steal": 60}))),
        ("quiet", state(&json!({}))),
        ("old", example_state("web1").unwrap()),
    ];
    let sandbox = site(hosts.map(|(name, state)| (name, without_findings(&state))));
    audit(&sandbox, "--detailed-exitcode busy")
        .succeeds()
        .stdout_has("No findings, 1 symptom. 1 host: 1 with symptoms");
    audit(&sandbox, "--detailed-exitcode --sample 3s busy").exits(2);
    audit(&sandbox, "--sample 3s busy").succeeds();
    audit(&sandbox, "--detailed-exitcode --sample 0 busy").succeeds().never_says("hypervisor");
    audit(&sandbox, "--detailed-exitcode --sample 3s quiet").succeeds();
    audit(&sandbox, "--detailed-exitcode old").succeeds().never_says("Sample");
    audit(&sandbox, "--detailed-exitcode --sample 3s old").exits(4).stdout_has("its snapshot has no sample");
    assert_eq!(report(&sandbox, "busy")["hosts"][0]["status"], "clean");
    for (length, words) in
        [("soon", "not a time"), ("10ms", "from a second to an hour"), ("2h", "from a second")]
    {
        audit(&sandbox, &format!("--sample {length}")).exits(1).stderr_has(words);
    }
}

#[test]
fn every_format_shows_a_symptom_and_keeps_a_hosts_text_as_text() {
    let mut hostile = overflowing();
    edit(&mut hostile, "end listeners", "*:80", "<script>\u{1b}[2J|:80");
    let sandbox = site([("a", overflowing()), ("b", hostile)]);
    for format in ["text", "markdown", "html"] {
        audit(&sandbox, &format!("--format {format}"))
            .succeeds()
            .stdout_has("A listen queue overflows")
            .stdout_has("ListenOverflows 10/s")
            .stdout_has("sysctl: {net.core.somaxconn: {at_least: 4096}}")
            .stdout_has("Sample of 2 hosts: 2 with symptoms")
            .never_says("\u{1b}[2J");
    }
    audit(&sandbox, "--format html").never_says("<script>\\u001b").never_says("<script>\\\\");
}

/// The example of the manual.
fn own_symptom() -> String {
    let page = fs::read_to_string(checkout("docs/concepts/symptoms.md")).unwrap();
    page.split("```yaml\n").last().unwrap().split("```").next().unwrap().into()
}

#[test]
fn a_site_adds_symptoms_of_its_own() {
    let sandbox = site([("a", state(&json!({"vm.pswpout": 600}))), ("b", state(&json!({})))]);
    sandbox.write("ours/symptoms/a.yaml", own_symptom());
    let report = report(&sandbox, "--catalog ours --catalog ours");
    assert_eq!(report["symptoms"][0]["hosts"], json!(["a"]));
    assert_eq!(report["symptoms"][0]["seen"][0]["fix"], json!({"sysctl": {"vm.swappiness": {"at_most": 1}}}));

    for (from, to, words) in [
        ("when: vm.", "when: vmm.", "did you mean `vm`?"),
        ("evidence:", "evidense:", "did you mean `evidence`?"),
        ("sysctl:", "sysclt:", "there is no section `sysclt`"),
        ("> 100", "> > 100", "invalid expression"),
        ("- advice:", "- when: swappiness > 0\n    advice:", "the last remedy"),
        ("swappiness: vm.swappiness", "swappiness: /etc/shadow", "one file under /sys"),
    ] {
        sandbox.write("ours/symptoms/a.yaml", own_symptom().replacen(from, to, 1));
        audit(&sandbox, "--catalog ours").exits(1).stderr_has(words).stderr_has("ours/symptoms/a.yaml:");
    }
    sandbox.write("ours/symptoms/a.yaml", own_symptom().replacen("vm.pswpout", "vm.pswpot", 1));
    audit(&sandbox, "--catalog ours").stdout_has("/proc/vmstat has no pswpot");
    sandbox
        .write("ours/symptoms/a.yaml", own_symptom().replacen(": vm.swappiness", ": sunrpc.max_resvport", 1));
    audit(&sandbox, "--catalog ours").succeeds().stderr_has("no host has /proc/sys/sunrpc/max_resvport");
    sandbox.write("ours/symptoms/a.yaml", own_symptom().replacen(": vm.swappiness", ": vm.swapiness", 1));
    audit(&sandbox, "--catalog ours").succeeds().stderr_has("did you mean `swappiness`?");
}
