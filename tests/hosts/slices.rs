//! What a rollout's limits mean when several controllers share a fleet. See docs/guides/large-fleets.md.

use crate::ansible::with_collection;
use crate::lab::{Fleet, Shell};
use crate::support::Running;

/// Rack `a` has h1 and h2, and rack `b` has h3 and h4. Each host's `health` hook first waits until two hosts have come
/// to theirs, so that two runs surely overlap. It notes a second host of its rack, and fails on h1.
fn two_racks() -> Fleet {
    let fleet = Fleet::up(4);
    fleet.files.write("racks.ini", "[a]\nh1\nh2\n[b]\nh3\nh4\n[a:vars]\nrack=a\n[b:vars]\nrack=b\n");
    fleet.files.write_executable(
        "health",
        r#"#!/bin/sh
        cd "${0%/*}"
        mkdir "busy-$2" || echo "$2" >>crowded
        echo "$1" >>arrived
        until [ "$(wc -l <arrived)" -ge 2 ]; do sleep 0.05; done
        rmdir "busy-$2"
        [ "$1" != h1 ]"#,
    );
    let health = fleet.files.path("health").display().to_string();
    fleet.files.write("crowded", "").write(
        "site.yaml",
        format!(
            "name: site\ntunings: [{{name: TTL, sysctl: {{net.ipv4.ip_default_ttl: 70}}}}]
rollout: {{canary: 0, per: {{rack: 1}}, max_failures: 0, health: {{local: '{health} {{{{ inventory_hostname }}}} {{{{ rack }}}}'}}}}"
        ),
    );
    fleet
}

fn ttls(fleet: &Fleet) -> Vec<String> {
    fleet.hosts().map(|host| host.read("/proc/sys/net/ipv4/ip_default_ttl")).collect()
}

#[test]
#[ignore = "needs root and Ansible: tests/run"]
fn the_slices_of_an_awx_job_keep_neither_per_nor_max_failures_and_say_so() {
    let fleet = two_racks();
    fleet.files.write(
        "play.yml",
        "- {hosts: all, gather_facts: false, serial: 1, max_fail_percentage: 0,
   tasks: [kerntune.core.apply: {playbook: site.yaml}]}",
    );
    // AWX sorts the hosts by name and deals them out in turn. Each job gets an inventory of its own hosts.
    let inventory =
        std::fs::read_to_string(fleet.path("inventory.ini")).unwrap() + &fleet.files.read("racks.ini");
    let slices = [["h2", "h4"], ["h1", "h3"]].map(|others| {
        let lines = inventory.lines().filter(|line| !others.iter().any(|host| line.starts_with(host)));
        let name = format!("without-{}.ini", others[0]);
        fleet.files.write(&name, Vec::from_iter(lines).join("\n"));
        let mut command = with_collection(fleet.controller("ansible-playbook"), &fleet.files);
        Running::start(command.args(["play.yml", "-i", &name]))
    });
    let [failed, other] = slices.map(Running::wait);
    failed.exits(2).stdout_has("rolled back");
    let warnings = Vec::from_iter(other.succeeds().stderr.split_whitespace()).join(" ");
    assert!(warnings.contains("cannot keep to the rollout's `canary`, `per`: only the play's"), "{warnings}");
    assert_eq!(fleet.files.read("crowded"), "a\n");
    assert_eq!(ttls(&fleet), ["64", "70", "64", "70"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn runs_on_whole_racks_keep_per_and_each_has_its_own_failures() {
    let fleet = two_racks();
    let inventory = fleet.path("inventory.ini");
    let apply =
        |rack| fleet.spawn(&["apply", "site.yaml", "-i", &inventory, "-i", "racks.ini", "-l", rack, "--yes"]);
    let [failed, other] = ["a", "b"].map(apply).map(Running::wait);
    failed.exits(1).stdout_has("more hosts failed than max_failures allows");
    other.succeeds();
    assert_eq!(fleet.files.read("crowded"), "");
    assert_eq!(ttls(&fleet), ["64", "64", "70", "70"]);
}
