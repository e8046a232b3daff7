//! Working in an Ansible repository: its ansible.cfg, vaults, plugins and templates.

mod agreement;
mod config;
mod plugins;
mod templates;
mod vault;

use std::collections::BTreeMap;

use crate::support::{BINARY, Outcome, Sandbox, checkout, run};

const PLAYBOOK: &str =
    "name: site\nvars: {backlog: 4096}\ntunings: [{sysctl: {net.core.somaxconn: '{{ backlog }}'}}]\n";

/// Stands in for ssh. It logs what the real ssh makes of its arguments, and the command, and contacts no host.
const LOGGING_SSH: &str = r#"#!/bin/sh
case " $* " in *" -G "*) exec ssh "$@" ;; esac
for command; do :; done
case $command in *sudo*) method=sudo ;; *\"su\"* | *'su '*) method=su ;; *) method=none ;; esac
keys='host|hostname|port|user|identityfile|stricthostkeychecking|proxyjump|addressfamily'
echo "$(ssh -G "$@" 2>/dev/null | grep -E "^($keys) " | sort | tr '\n' ' ')become $method" >>"$HOME/logins"
echo 'Permission denied' >&2
exit 255
"#;

/// Two hosts, with a snapshot of each, and a playbook below the top.
fn repository(config: &str) -> Sandbox {
    let site = Sandbox::with(&[
        ("ansible.cfg", &format!("[defaults]\ninventory = inventories/prod\n{config}")),
        ("inventories/prod/hosts", "[web]\nweb1\n[db]\ndb1\n"),
        ("tuning/site.yaml", PLAYBOOK),
    ]);
    site.write_executable("logging-ssh", LOGGING_SSH);
    add_snapshots(&site, ["web1", "db1"]);
    site
}

fn add_snapshots<'a>(site: &Sandbox, hosts: impl IntoIterator<Item = &'a str>) {
    let mut snapshot = crate::support::snapshots::example_snapshot("web1").unwrap();
    (snapshot["groups"], snapshot["known_groups"]) = (serde_json::json!([]), serde_json::json!([]));
    for host in hosts {
        snapshot["host"] = host.into();
        site.write(&format!("snapshots/{host}.json"), format!("{snapshot:#}"));
    }
}

/// Runs kerntune with the words of `line`. Those in front that hold a `=` go into its environment.
fn kerntune(site: &Sandbox, line: &str) -> Outcome {
    let mut command = site.command(BINARY);
    command.env("ANSIBLE_SSH_EXECUTABLE", site.path("logging-ssh")).env("LC_ALL", "C.UTF-8");
    command.envs(line.split(' ').map_while(|word| word.split_once('=')));
    run(command.args(line.split(' ').skip_while(|word| word.contains('='))))
}

fn plan(site: &Sandbox, more: &str) -> Outcome {
    kerntune(site, format!("plan tuning/site.yaml --snapshots snapshots --format json {more}").trim_end())
}

/// The value that a plan wants for each setting of each host.
#[track_caller]
fn wanted(plan: &Outcome) -> BTreeMap<String, BTreeMap<String, String>> {
    assert_ne!(plan.code, 1, "{plan}");
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let settings = |host: &serde_json::Value| {
        host["settings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| (text(&row["name"]), text(&row["wanted"][0])))
            .collect()
    };
    plan.json()["hosts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|host| (text(&host["name"]), settings(host)))
        .collect()
}

/// Each host with its values, as in `db1=1 web1=2`.
#[track_caller]
fn values(plan: &Outcome) -> String {
    let of_host = |(host, settings): (String, BTreeMap<_, String>)| {
        format!("{host}={}", Vec::from_iter(settings.into_values()).join(","))
    };
    Vec::from_iter(wanted(plan).into_iter().map(of_host)).join(" ")
}

/// What `LOGGING_SSH` has logged since the last call, sorted.
fn take_logins(site: &Sandbox) -> Vec<String> {
    let text = std::fs::read_to_string(site.path("logins")).unwrap_or_default();
    site.write("logins", "");
    Vec::from_iter(std::collections::BTreeSet::from_iter(text.lines().map(String::from)))
}

/// Checks that a command gave one error and contacted no host.
#[track_caller]
fn assert_one_error(site: &Sandbox, line: &str, cause: &str) {
    let outcome = kerntune(site, line);
    outcome.exits(1).stderr_has(cause).never_says("hunter2");
    assert_eq!(outcome.stderr.matches("error: ").count(), 1, "{outcome}");
    assert_eq!(take_logins(site), [""; 0]);
}
