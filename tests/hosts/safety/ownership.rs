//! Several playbooks on one host.

use super::*;

#[track_caller]
fn assert_backlog(host: Host, value: &str) {
    assert_eq!(host.read(BACKLOG), value);
    assert_eq!(settings_in(host, SYSCTL_FILE), [format!("net.core.somaxconn = {value}")]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn bounds_combine_whatever_the_names_and_the_order() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    for (low, high) in [("base", "web"), ("web", "base")] {
        playbook(&fleet, low, &backlog("{at_least: 5000}"), "");
        playbook(&fleet, high, &backlog("{at_least: 9000}"), "");
        for runs in [&["base.yaml", "web.yaml"][..], &["web.yaml", "base.yaml"], &["base.yaml web.yaml"]] {
            for files in runs {
                fleet
                    .kerntune(&[&["apply", "--yes"][..], &Vec::from_iter(files.split(' '))].concat())
                    .succeeds();
            }
            assert_backlog(host, "9000");
            fleet.kerntune(&["plan", "base.yaml", "web.yaml", "--detailed-exitcode"]).succeeds();
            playbook(&fleet, "cap", &backlog("{at_most: 9500}"), "");
            host.sh(&format!("echo 20000 >{BACKLOG}"));
            apply(&fleet, "cap.yaml", &[]).succeeds();
            assert_backlog(host, "9000");
            rollback(&fleet, &["--playbook", "cap"]).succeeds();
            rollback(&fleet, &["--playbook", high]).succeeds();
            assert_backlog(host, "5000");
            rollback(&fleet, &["--playbook", low]).succeeds();
            assert!(host.read(BACKLOG) == "4096" && !host.exists(SYSCTL_FILE));
        }
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_shared_value_changes_in_one_run_and_the_block_says_so() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    for name in ["base", "web"] {
        applied(&fleet, name, &backlog("30"), "all");
        playbook(&fleet, name, &backlog("20"), "");
    }
    let blocked = apply(&fleet, "web.yaml", &[]);
    blocked.exits(4).stdout_has("both files to one `kerntune apply`").stdout_has("formerly: base");
    fleet.kerntune(&["plan", "base.yaml", "web.yaml", "--out", "plan.json"]).succeeds();
    apply(&fleet, "plan.json", &[]).succeeds();
    assert_backlog(host, "20");
    fleet.kerntune(&["history"]).succeeds().stdout_has("base, web");

    playbook(&fleet, "web", &backlog("10"), "");
    apply(&fleet, "base.yaml", &["web.yaml"]).exits(4).stdout_has("in the same run");
    rollback(&fleet, &[]).succeeds();
    assert_backlog(host, "30");
}

#[test]
#[ignore = "needs root: tests/run"]
fn each_playbook_of_a_run_keeps_its_hosts_variables_and_hooks() {
    let fleet = Fleet::up(2);
    let log = shared(&fleet, "log");
    for (name, hosts, key, value) in
        [("base", "all", "core.somaxconn", 1000), ("web", "h2", "ipv4.ip_default_ttl", 70)]
    {
        let rollout = format!(
            "{{health: {{local: 'echo {name} {{{{ inventory_hostname }}}} {{{{ value }}}} >>{log}'}}}}"
        );
        let tunings = format!("[{{sysctl: {{net.{key}: '{{{{ value }}}}'}}}}]");
        fleet.files.write(&format!("{name}/group_vars/all.yml"), format!("value: {value}"));
        fleet.files.write(
            &format!("{name}/site.yaml"),
            format!("name: {name}\nhosts: {hosts}\ntunings: {tunings}\nrollout: {rollout}"),
        );
    }
    apply(&fleet, "base/site.yaml", &["web/site.yaml"]).succeeds();
    assert_eq!(ttls(&fleet), ["64", "70"]);
    assert!(fleet.hosts().all(|host| host.read(BACKLOG) == "1000"));
    assert_eq!(take_log(&fleet), ["base h2 1000", "web h2 70", "base h1 1000"]);

    // What one of them has lost does not come back with the rest of their run.
    rollback(&fleet, &["--playbook", "web"]).succeeds();
    assert_eq!([fleet.host(2).read(TTL), fleet.host(2).read(BACKLOG)], ["64", "1000"]);
    rollback(&fleet, &[]).succeeds();
    assert!(fleet.hosts().all(|host| host.read(BACKLOG) == "4096" && !host.exists(LEDGER)));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_renamed_playbook_takes_its_settings_and_their_originals_along() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    applied(&fleet, "old", "sysctl: {net.ipv4.ip_default_ttl: 70, net.core.somaxconn: 1000}", "all");
    fleet.files.write("new.yaml", format!("name: new\nformerly: old\ntunings: [{{name: T, {}}}]", ttl(70)));
    fleet.kerntune(&["plan", "new.yaml", "--detailed-exitcode"]).exits(2).stdout_has("hand-over");
    apply(&fleet, "new.yaml", &[]).succeeds();
    assert_eq!([host.read(TTL), host.read(BACKLOG)], ["70", "4096"]);
    fleet.kerntune(&["plan", "new.yaml", "--detailed-exitcode"]).succeeds();

    rollback(&fleet, &["--playbook", "old"]).exits(4).stdout_has("--playbook new");
    rollback(&fleet, &["--playbook", "new"]).succeeds();
    rollback(&fleet, &[]).succeeds().stderr_has("no run to take back");
    assert!(host.read(TTL) == "64" && !host.exists(SYSCTL_FILE));
}
