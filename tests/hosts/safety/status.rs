//! `status`, which knows only what the hosts have recorded.

use super::*;
use crate::support::{Running, unpacked};

#[track_caller]
fn conditions(fleet: &Fleet, playbooks: &[&str], code: i32) -> Vec<String> {
    let run = fleet.kerntune(&[&["status", "--detailed-exitcode", "--format", "json"], playbooks].concat());
    let report = run.exits(code).json();
    let schema =
        serde_json::from_str(&fs::read_to_string(checkout("schemas/status.schema.json")).unwrap()).unwrap();
    jsonschema::validate(&schema, &report).unwrap();
    report["hosts"].as_array().unwrap().iter().map(|host| host["status"].as_str().unwrap().into()).collect()
}

#[test]
#[ignore = "needs root: tests/run"]
fn it_shows_the_owners_the_last_run_and_drift_now_and_at_boot() {
    let fleet = Fleet::up(3);
    applied(&fleet, "base", &backlog("{at_least: 5000}"), "all");
    let last = applied(&fleet, "web", &ttl(70), "h2,h3");
    assert_eq!(conditions(&fleet, &[], 0), ["in_sync"; 3]);

    fleet.sh(1, &format!("echo 6000 >{BACKLOG}"));
    fleet.sh(2, &format!("echo 99 >{TTL}"));
    fleet.sh(3, "echo 'net.ipv4.ip_default_ttl = 1' >/etc/sysctl.d/zzz-app.conf");
    assert_eq!(conditions(&fleet, &[], 2), ["in_sync", "drifted", "drifted"]);
    fleet
        .kerntune(&["status"])
        .succeeds()
        .stdout_has("h[1:3]: base owns 1 setting")
        .stdout_has(&format!("h2, h3: apply, applied: run {last} of web"))
        .stdout_has("h2: sysctl net.ipv4.ip_default_ttl (web) is 99, not 70")
        .stdout_has("zzz-app.conf sets 1");
}

#[test]
#[ignore = "needs root: tests/run"]
fn every_mechanism_is_as_a_plan_of_its_playbook_finds_it() {
    let fleet = Fleet::up(1);
    furnish(fleet.host(1));
    every_mechanism(&fleet, "");
    apply(&fleet, "site.yaml", &[]).succeeds();
    fleet.kerntune(&["plan", "site.yaml", "--detailed-exitcode"]).exits(3);
    assert_eq!(conditions(&fleet, &["site.yaml"], 3), ["awaiting_reboot"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_failed_replay_needs_attention_even_if_the_value_holds() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    applied(&fleet, "site", "ethtool: [{match: {name: eth0}, features: {tso: off}}]", "all");
    host.sh("ethtool -K eth0 tso on");
    host.stand_in("ethtool", r#"[ "$1" != -K ] || exit 1; exec /usr/sbin/ethtool "$@""#);
    host.try_sh(&format!("sh {REPLAY_SCRIPT}")).exits(1);
    host.sh("/usr/sbin/ethtool -K eth0 tso off");
    assert_eq!(conditions(&fleet, &[], 2), ["needs_attention"]);
    fleet.kerntune(&["status"]).succeeds().stdout_has("The replay failed");
}

#[test]
#[ignore = "needs root: tests/run"]
fn orphans_are_named_with_a_command_that_takes_them_back() {
    let fleet = Fleet::up(2);
    applied(&fleet, "gone", &backlog("1000"), "all");
    applied(&fleet, "web", &ttl(70), "all");
    fleet.files.write("web.yaml", format!("name: web\nhosts: h1\ntunings: [{{name: T, {}}}]", ttl(70)));
    fleet.kerntune(&["plan", "web.yaml", "--detailed-exitcode"]).succeeds();
    assert_eq!(conditions(&fleet, &["web.yaml"], 2), ["needs_attention"; 2]);

    let text = fleet.kerntune(&["status", "web.yaml"]).stdout;
    let commands = Vec::from_iter(text.lines().filter_map(|line| line.trim().strip_prefix("kerntune ")));
    assert_eq!(commands.len(), 2, "{text}");
    for command in commands {
        fleet.kerntune(&Vec::from_iter(command.split(' ').chain(["--yes"]))).succeeds();
    }
    assert_eq!(conditions(&fleet, &["web.yaml"], 0), ["in_sync"; 2]);
    assert_eq!(ttls(&fleet), ["70", "64"]);
    assert!(fleet.hosts().all(|host| host.read(BACKLOG) == "4096"));
}

#[test]
#[ignore = "needs root and promtool: tests/run"]
fn the_gauges_pass_promtool_and_an_unreachable_host_has_no_drift_of_zero() {
    let fleet = Fleet::up(3);
    applied(&fleet, "site", &ttl(70), "all");
    fleet.sh(2, &format!("echo 99 >{TTL}"));
    fleet.sh(3, "kill $(cat /run/sshd.pid)");
    let promtool = || fleet.files.command(unpacked("prometheus").join("usr/bin/promtool"));
    for (command, check) in [(&["status"][..], "status"), (&["plan", "site.yaml"], "plan site")] {
        let run = fleet.kerntune(&[command, &["--format", "prometheus"]].concat());
        Running::with_input(promtool().args(["check", "metrics"]), run.exits(4).stdout.as_bytes())
            .wait()
            .succeeds();
        let sample = |name: &str, host: &str| {
            let series = format!("kerntune_{name}{{check=\"{check}\",host=\"{host}\"}} ");
            run.stdout.lines().find_map(|line| line.strip_prefix(&series))
        };
        assert_eq!(["h1", "h2", "h3"].map(|host| sample("drift", host)), [Some("0"), Some("1"), None]);
        assert_eq!(["h1", "h3"].map(|host| sample("host_reachable", host)), [Some("1"), Some("0")]);
        run.stdout_has("host=\"h2\",playbook=\"site\",state=\"drifted\"} 1")
            .never_says("host=\"h3\",playbook");
    }

    // The example's script keeps the file even though kerntune exits 4, and its rules fire on what it has written.
    fleet
        .files
        .write_executable("bin/kerntune", &format!("#!/bin/sh\nexec {} \"$@\"\n", crate::support::BINARY));
    let mut script = fleet.controller(checkout("examples/monitoring/write-status.sh"));
    script.env("PATH", format!("{}:/usr/bin:/bin", shared(&fleet, "bin")));
    run(script.args(["status.prom", "-i", &fleet.path("inventory.ini")])).succeeds();
    let written = fleet.files.read("status.prom");
    let series =
        written.lines().filter(|line| !line.starts_with('#')).map(|line| line.rsplit_once(' ').unwrap());
    let series =
        series.map(|(series, value)| serde_json::json!({"series": series, "values": format!("{value}x120")}));
    let firing = |alert: &str, host: &str| {
        let labels = format!("{{alertname=\"{alert}\",check=\"status\",host=\"{host}\"}}");
        serde_json::json!({"labels": labels, "value": 1})
    };
    let tests = serde_json::json!({
        "rule_files": [checkout("examples/monitoring/alerts.yml")],
        "tests": [{"interval": "1m", "input_series": Vec::from_iter(series), "promql_expr_test": [{
            "expr": "count by (alertname, check, host) (ALERTS{alertstate=\"firing\"})",
            "eval_time": "90m",
            "exp_samples": [firing("KerntuneDrift", "h2"), firing("KerntuneHostNotChecked", "h3")],
        }]}],
    });
    fleet.files.write("tests.yml", tests.to_string());
    run(promtool().args(["test", "rules", "tests.yml"])).succeeds();
}
