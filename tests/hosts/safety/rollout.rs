//! Canaries, batches, the failure budget and hooks, as the hooks' own log shows them.

use super::*;

#[test]
#[ignore = "needs root: tests/run"]
fn batches_and_racks_are_kept_to_and_the_plan_shows_the_waves() {
    let fleet = fleet_with_nics(7);
    let rack = |host: &str| if ["h1", "h2", "h3"].contains(&host) { "a".into() } else { host.to_owned() };
    for host in fleet.hosts() {
        fleet.files.write(&format!("host_vars/{}.yml", host.name()), format!("rack: {}", rack(&host.name())));
    }
    playbook(&fleet, "site", LINK_RESET, &format!("batch: 3, per: {{rack: 1}}, {}", logging_hooks(&fleet)));
    fleet.kerntune(&["plan", "site.yaml"]).succeeds().stdout_has("link reset").stdout_has("canary");
    let plan = fleet.kerntune(&["plan", "site.yaml", "--format", "json"]).succeeds().json();
    let waves: Vec<_> =
        plan["waves"].as_array().unwrap().iter().map(|wave| wave["hosts"].to_string()).collect();
    assert_eq!(waves, [r#"["h1"]"#, r#"["h2","h4","h5"]"#, r#"["h3","h6","h7"]"#]);

    apply(&fleet, "site.yaml", &[]).succeeds();
    let log = take_log(&fleet);
    assert_eq!(log[..3], ["drain h1", "health h1", "undrain h1"]);
    let mut drained: Vec<String> = vec![];
    for (hook, host) in log.iter().map(|line| line.split_once(' ').unwrap()) {
        match hook {
            "drain" => {
                assert!(
                    drained.len() < 3 && drained.iter().all(|other| rack(other) != rack(host)),
                    "{log:?}"
                );
                drained.push(host.to_owned());
            }
            "health" => assert!(drained.iter().any(|other| other == host), "{log:?}"),
            _ => drained.retain(|other| other != host),
        }
    }
    assert_eq!((log.len(), drained.len()), (21, 0));
    for host in fleet.hosts() {
        host.sh("ethtool -l lab0 | sed -n '/Current/,$p' | grep -q '^RX:.*2$'");
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn after_the_canary_what_disrupts_nothing_goes_to_a_small_fleet_at_once_with_no_drain() {
    let fleet = Fleet::up(4);
    // Past the canary, no host is healthy until all have arrived.
    let seen = shared(&fleet, "seen");
    let health = format!(
        "hostname >>{seen}; [ $(hostname) = h1 ] || timeout {PATIENCE} sh -c \"until grep -c h {seen} | grep -q 4; do sleep 0.1; done\""
    );
    playbook(&fleet, "site", &ttl(70), &format!("drain: {{local: 'false'}}, health: {{remote: '{health}'}}"));
    apply(&fleet, "site.yaml", &[]).succeeds();
    assert!(fleet.files.read("seen").starts_with("h1\n"));
    assert_eq!(ttls(&fleet), ["70"; 4]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn one_budget_spans_the_waves_and_the_same_command_resumes() {
    let fleet = fleet_with_nics(6);
    let sections = format!("{LINK_RESET}, {}", ttl(70));
    playbook(&fleet, "site", &sections, &format!("batch: 1, max_failures: 1, {}", logging_hooks(&fleet)));
    fleet.files.write("health.h2", "").write("drain.h4", "");
    let run = apply(&fleet, "site.yaml", &["--format", "json"]);
    run.exits(1).stdout_has("the health hook exited with 1").stdout_has("max_failures");
    assert_eq!(outcomes(&run), ["changed", "rolled_back", "changed", "failed", "not_started", "not_started"]);
    assert_eq!(ttls(&fleet), ["70", "64", "70", "64", "64", "64"]);
    let log = take_log(&fleet);
    assert_eq!(log[3..6], ["drain h2", "health h2", "undrain h2"]);
    assert_eq!(log[9..], ["drain h4", "undrain h4"]);

    for name in ["health.h2", "drain.h4"] {
        fs::remove_file(fleet.files.path(name)).unwrap();
    }
    apply(&fleet, "site.yaml", &[]).succeeds();
    assert_eq!(ttls(&fleet), ["70"; 6]);
    assert!(take_log(&fleet).iter().all(|line| !line.ends_with("h1") && !line.ends_with("h3")));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_failed_canary_stops_the_rest_and_an_unreachable_one_is_replaced() {
    let fleet = Fleet::up(3);
    playbook(&fleet, "site", &ttl(70), &format!("max_failures: 100%, {}", logging_hooks(&fleet)));
    fleet.sh(1, "kill $(cat /run/sshd.pid)");
    fleet.files.write("health.h2", "");
    let run = apply(&fleet, "site.yaml", &["--format", "json"]);
    assert_eq!(outcomes(run.exits(1)), ["unreachable", "rolled_back", "not_started"]);
    assert_eq!(ttls(&fleet), ["64"; 3]);

    fs::remove_file(fleet.files.path("health.h2")).unwrap();
    apply(&fleet, "site.yaml", &[]).exits(4).stdout_has("unreachable  1 host: h1").stdout_has("2 hosts: h");
    assert_eq!(ttls(&fleet), ["64", "70", "70"]);
    apply(&fleet, "site.yaml", &["--ignore-unreachable"]).succeeds();
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_lost_canary_stops_the_rest_stays_drained_and_reverts() {
    let fleet = fleet_with_nics(2);
    fleet
        .host(1)
        .stand_in("ethtool", r#"[ "$1" != -L ] || ip link set eth0 down; exec /usr/sbin/ethtool "$@""#);
    let rollout = format!("confirm_within: 2s, max_failures: 5, {}", logging_hooks(&fleet));
    playbook(&fleet, "site", &format!("{LINK_RESET}, {}", ttl(70)), &rollout);
    let run = apply(&fleet, "site.yaml", &["--format", "json", "-T", "10"]);
    assert_eq!(outcomes(run.exits(1).stdout_has("left drained")), ["lost", "not_started"]);
    assert_eq!(take_log(&fleet), ["drain h1"]);
    await_no_pending_run(fleet.host(1));
    assert_eq!(ttls(&fleet), ["64"; 2]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn values_in_hooks_stay_data() {
    let fleet = fleet_with_nics(1);
    let (out, canary) = (shared(&fleet, "out"), shared(&fleet, "ran"));
    let value = format!("it's \"a\" $(touch {canary}) `touch {canary}`; touch {canary} \\ *");
    fleet.files.write("host_vars/h1.json", serde_json::json!({"note": value}).to_string());
    let command = serde_json::json!(format!(
        r#"printf '%s\n' {{{{ note }}}} "{{{{ note }}}}" '{{{{ note }}}}' >>{out}"#
    ));
    playbook(
        &fleet,
        "site",
        LINK_RESET,
        &format!("drain: {{local: {command}}}, health: {{remote: {command}}}"),
    );
    apply(&fleet, "site.yaml", &[]).succeeds();
    assert_eq!(fleet.files.read("out"), format!("{value}\n").repeat(6));
    assert!(!fleet.files.path("ran").exists());
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_local_hook_has_the_users_path() {
    let fleet = Fleet::up(1);
    fleet.files.write_executable("bin/getent", "#!/bin/sh\necho mine >out\n");
    playbook(&fleet, "site", &ttl(70), "health: {local: getent}");
    let path = format!("{}:{}", shared(&fleet, "bin"), std::env::var("PATH").unwrap());
    crate::support::run(fleet.command(&["apply", "site.yaml", "--yes"]).env("PATH", path)).succeeds();
    assert_eq!(fleet.files.read("out"), "mine\n");
}

#[test]
#[ignore = "needs root: tests/run"]
fn secrets_reach_their_hook_and_nothing_else() {
    let fleet = fleet_with_nics(1);
    fleet.files.write("host_vars/h1.yml", "token: hush-inventory\nansible_become_password: hush-sudo");
    fleet.files.write("extra.yml", "key: hush-extra");
    let (got, processes) = (shared(&fleet, "got"), shared(&fleet, "processes"));
    let spy = format!("echo {{{{ token }}}} {{{{ key }}}} >>{got}; ps -eww -o args >>{processes}");
    let rollout = format!(
        "drain: {{local: '{spy}'}}, health: {{remote: '{spy}; echo bad {{{{ token }}}} >&2; {{{{ key }}}}'}}"
    );
    playbook(&fleet, "site", LINK_RESET, &rollout);

    fleet
        .kerntune(&["plan", "site.yaml", "-v", "-e", "@extra.yml", "--out", "plan.json"])
        .succeeds()
        .never_says("hush-");
    apply(&fleet, "plan.json", &[]).exits(1).stderr_has("give its -e options again").never_says("hush-");
    for file in ["plan.json", "site.yaml"] {
        apply(&fleet, file, &["-v", "-e", "@extra.yml"])
            .exits(1)
            .stdout_has("***: not found")
            .never_says("hush-");
    }
    assert_eq!(fleet.files.read("got"), "hush-inventory hush-extra\n".repeat(4));
    assert!(fleet.files.read("processes").contains("kerntune-recover.sh"));
    for file in ["plan.json", "processes"] {
        assert!(!fleet.files.read(file).contains("hush-"), "a secret is in {file}");
    }
    fleet.host(1).try_sh("grep -r hush- /var/lib/kerntune").exits(1);
}

/// The kernel that tests run on may lack bonding, so the members' directories are laid over.
#[test]
#[ignore = "needs root: tests/run"]
fn a_bonds_member_is_back_before_the_next_is_reset() {
    let fleet = fleet_with_nics(1);
    let host = fleet.host(1);
    host.sh("ethtool -L lab1 rx 1; ip link set lab0 up; ip link set lab1 up");
    for nic in ["lab0", "lab1"] {
        host.lay_over(
            &format!("/sys/class/net/{nic}"),
            &[("carrier", "1\n"), ("bonding_slave/mii_status", "up\n")],
        );
    }
    host.stand_in(
        "ethtool",
        r#"if [ "$1" = -L ]; then
            echo "$2" $(cat /sys/class/net/lab?/bonding_slave/mii_status) >>/run/resets
            status=/sys/class/net/$2/bonding_slave/mii_status
            echo down >$status
            (sleep 2; echo up >$status) >/dev/null 2>&1 &
        fi
        exec /usr/sbin/ethtool "$@""#,
    );
    playbook(&fleet, "site", "ethtool: [{match: {name: 'lab?'}, channels: {rx: 2}}]", "");
    apply(&fleet, "site.yaml", &[]).succeeds();
    assert_eq!(host.read("/run/resets"), "lab0 up up\nlab1 up up");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_batch_and_a_rack_limit_pace_live_changes_too() {
    let fleet = Fleet::up(7);
    let rack = |host: &str| if ["h1", "h2", "h3"].contains(&host) { "a".into() } else { host.to_owned() };
    for host in fleet.hosts() {
        fleet.files.write(&format!("host_vars/{}.yml", host.name()), format!("rack: {}", rack(&host.name())));
    }
    let log = shared(&fleet, "log");
    let health =
        format!("health: {{remote: 'echo + $(hostname) >>{log}; sleep 0.5; echo - $(hostname) >>{log}'}}");
    playbook(&fleet, "site", &ttl(70), &format!("batch: 2, per: {{rack: 1}}, {health}"));
    apply(&fleet, "site.yaml", &[]).succeeds();
    let (log, mut changing) = (take_log(&fleet), Vec::<&str>::new());
    for (sign, host) in log.iter().map(|line| line.split_once(' ').unwrap()) {
        if sign == "+" {
            assert!(changing.len() < 2 && changing.iter().all(|other| rack(other) != rack(host)), "{log:?}");
            changing.push(host);
        } else {
            changing.retain(|other| *other != host);
        }
    }
    assert_eq!((log.len(), ttls(&fleet)), (14, vec!["70".to_owned(); 7]));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_value_that_only_some_hosts_get_has_its_own_canary() {
    let fleet = Fleet::up(4);
    let health = format!("max_failures: 100%, health: {{remote: 'grep -qx 70 {TTL}'}}");
    let value = "'{{ 70 if inventory_hostname in [\"h1\", \"h2\"] else 80 }}'";
    playbook(&fleet, "site", &format!("sysctl: {{net.ipv4.ip_default_ttl: {value}}}"), &health);
    let run = apply(&fleet, "site.yaml", &["--format", "json"]);
    assert_eq!(outcomes(run.exits(1)), ["changed", "not_started", "rolled_back", "not_started"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_next_run_undrains_what_a_killed_controller_left_drained_once_it_is_healthy() {
    let fleet = fleet_with_nics(1);
    let (gate, hooks) = (Gate::shut(&fleet), logging_hooks(&fleet));
    // The controller dies after the commit, so the next run has no setting to change.
    let stuck = hooks.split(", undrain").next().unwrap().to_owned()
        + ", "
        + &gate.health_hook().replace("health", "undrain");
    playbook(&fleet, "site", LINK_RESET, &stuck);
    let running = fleet.spawn(&["apply", "site.yaml", "--yes"]);
    gate.await_arrival();
    running.kill().exits(137);
    gate.open();
    assert_eq!(take_log(&fleet), ["drain h1", "health h1"]);
    fleet.kerntune(&["status", "--detailed-exitcode"]).exits(2).stdout_has("left it drained");

    playbook(&fleet, "other", &ttl(70), &hooks);
    apply(&fleet, "other.yaml", &[]).succeeds().stdout_has("An apply of site undrains it");
    playbook(&fleet, "site", LINK_RESET, &hooks);
    fleet.files.write("health.h1", "");
    apply(&fleet, "site.yaml", &[]).exits(1).stdout_has("it is left drained");
    assert_eq!(take_log(&fleet), ["health h1", "health h1"]);

    fs::remove_file(fleet.files.path("health.h1")).unwrap();
    for _ in 0..2 {
        apply(&fleet, "site.yaml", &[]).succeeds();
    }
    assert_eq!(take_log(&fleet), ["health h1", "undrain h1"]);
    fleet.kerntune(&["status", "--detailed-exitcode"]).succeeds();
}

#[test]
#[ignore = "needs root: tests/run"]
fn hosts_that_refuse_the_same_login_share_one_line() {
    let fleet = Fleet::up(3);
    playbook(&fleet, "site", &ttl(70), "");
    for transport in ["ssh2", "openssh"] {
        for command in [&["plan", "site.yaml"][..], &["history"], &["status"]] {
            let run = fleet
                .kerntune(&[command, &["-e", "ansible_user=nobody-here", "--transport", transport]].concat());
            run.exits(4).stdout_has("h[1:3]");
            assert_eq!(run.stdout.lines().filter(|line| line.contains("nobody-here")).count(), 1, "{run}");
        }
    }
}
