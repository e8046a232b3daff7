//! `plan --out`, then `apply FILE`.

use super::*;
use crate::support::{BINARY, Sandbox, run};

#[test]
#[ignore = "needs root: tests/run"]
fn it_does_what_was_planned_and_refuses_only_the_hosts_that_changed() {
    let fleet = Fleet::up(4);
    playbook(&fleet, "site", &ttl(70), "");
    fleet.kerntune(&["plan", "site.yaml", "--out", "plan.json"]).succeeds();
    assert!(fleet.hosts().all(|host| !host.exists("/var/lib/kerntune")));

    playbook(&fleet, "site", &ttl(80), "");
    fleet.host(1).write(TTL, "99");
    fleet.host(2).write("/etc/sysctl.d/50-site.conf", "net.ipv4.ip_default_ttl = 50\n");
    // The file remembers how to reach the hosts.
    let elsewhere = Sandbox::new();
    let mut command = fleet.controller(BINARY);
    command.args(["apply", &shared(&fleet, "plan.json"), "--yes", "--format", "json"]);
    let first = run(command.current_dir(elsewhere.root()));
    first.exits(4).stdout_has("changed since the plan was saved");
    assert_eq!(outcomes(&first), ["blocked", "blocked", "changed", "changed"]);
    assert_eq!(ttls(&fleet), ["99", "64", "70", "70"]);

    fleet.host(1).write(TTL, "64");
    fs::remove_file(fleet.files.path("site.yaml")).unwrap();
    assert_eq!(outcomes(run(&mut command).exits(4)), ["changed", "blocked", "in_sync", "in_sync"]);
    assert_eq!(ttls(&fleet), ["70", "64", "70", "70"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_plan_made_from_snapshots_applies_to_the_hosts() {
    let fleet = Fleet::up(2);
    fleet.hosts().for_each(furnish);
    // A snapshot does not say what a module needs, so a host that would load more than the plan shows is refused.
    for host in fleet.hosts() {
        host.sh("/usr/local/sbin/modprobe lab_root");
    }
    every_mechanism(&fleet, "");
    fleet.kerntune(&["snapshot", "--out", "snapshots"]).succeeds();
    fleet.files.kerntune(&["plan", "site.yaml", "--snapshots", "snapshots", "--out", "plan.json"]).succeeds();
    fleet.host(2).write(TTL, "99");
    let run = apply(&fleet, "plan.json", &["--format", "json"]);
    assert_eq!(outcomes(run.exits(4)), ["awaiting_reboot", "blocked"]);
    assert_eq!(ttls(&fleet), ["80", "99"]);
}
