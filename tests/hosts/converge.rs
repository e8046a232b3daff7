//! Plan and apply on a fleet, with the results read back without kerntune.

use std::collections::BTreeMap;

use serde_json::json;

use crate::lab::{Fleet, Shell};
use crate::support::{BINARY, run};

const NETWORK: &str = "sysctl: {net.core.somaxconn: 8192, net.ipv4.tcp_rmem: 4096 8192 65536}, \
                       ethtool: [{match: {name: eth0}, features: {gro: on}}]";

#[test]
#[ignore = "needs root: tests/run"]
fn fifty_hosts_converge_and_one_that_drifts_stands_out() {
    let fleet = Fleet::up(50);
    let site = fleet.playbook("site", NETWORK);
    let watched = [1, 25, 50].map(|number| fleet.host(number));
    let times = || watched.map(|host| host.file_times());

    let untouched = times();
    let plan = fleet.plan(&site);
    plan.exits(2).stdout_has("h[1:50]  50 hosts").stdout_has("site.yaml:3").stdout_has("50 to change");
    assert!(plan.stdout.lines().count() < 15, "{}", plan.stdout);
    assert_eq!(times(), untouched, "plan wrote to a host");

    fleet.apply(&site).succeeds().stdout_has("changed  50 hosts: h[1:50]");
    for host in fleet.hosts() {
        let state = host.sh("cat /proc/sys/net/core/somaxconn; ethtool -k eth0 | grep ^generic-rec
            grep -h somaxconn /etc/sysctl.d/*kerntune*");
        assert_eq!(state, "8192\ngeneric-receive-offload: on\nnet.core.somaxconn = 8192", "{}", host.name());
    }
    assert_ne!(times(), untouched);

    let applied = times();
    fleet.plan(&site).exits(0).stdout_has("50 in sync");
    fleet.apply(&site).succeeds().stdout_has("in sync  50 hosts");
    assert_eq!(times(), applied, "a second apply wrote to a host");

    fleet.sh(17, "sysctl -q net.core.somaxconn=100");
    let plan = fleet.kerntune(&["plan", &site, "--format", "json"]).json();
    let drifted: Vec<_> =
        plan["hosts"].as_array().unwrap().iter().filter(|host| host["status"] != "in_sync").collect();
    assert_eq!(drifted.len(), 1);
    let row = &drifted[0]["settings"][0];
    assert_eq!((&drifted[0]["name"], &row["state"]), (&json!("h17"), &json!("drifted")));
    assert_eq!(
        [&row["live"], &row["next_boot"], &row["wanted"]],
        [&json!(["100"]), &json!(["8192"]), &json!(["8192"])]
    );
    fleet.apply(&site).succeeds().stdout_has("1 host: h17");
    assert_eq!(fleet.host(17).sysctl("net.core.somaxconn"), "8192");
}

#[test]
#[ignore = "needs root: tests/run"]
fn after_any_sequence_of_playbooks_the_plan_is_empty_and_what_left_is_as_it_was() {
    const SYSCTLS: [(&str, [&str; 3]); 5] = [
        ("net.core.somaxconn", ["128", "4096", "65535"]),
        ("net.ipv4.tcp_fin_timeout", ["5", "60", "90"]),
        ("net.ipv4.ip_local_port_range", ["1024 65000", "32768 60999", "20000 30000"]),
        ("net.ipv4.conf.eth0.arp_announce", ["0", "1", "2"]),
        ("net.ipv4.ip_local_reserved_ports", ["80", "80-90", "1,8000-8010"]),
    ];
    const FEATURES: [&str; 3] = ["generic-receive-offload", "tx-nocache-copy", "tcp-segmentation-offload"];
    let fleet = Fleet::up(8);
    let read = |number| -> BTreeMap<_, _> {
        let host = fleet.host(number);
        let sysctls = SYSCTLS.map(|(key, _)| (key, host.sysctl(key)));
        sysctls.into_iter().chain(FEATURES.map(|name| (name, host.feature("eth0", name)))).collect()
    };
    let (original, all_features) = (read(1), fleet.sh(1, "ethtool -k eth0"));
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..5 {
        let mut playbook = String::from("name: random\ntunings:\n");
        let mut expected = vec![original.clone(); 8];
        for (number, expected) in (1..).zip(&mut expected) {
            playbook += &format!("  - name: Host\n    hosts: h{number}\n");
            let (mut sysctls, mut features) = (vec![], vec![]);
            for (key, values) in SYSCTLS.into_iter().filter(|_| round < 4) {
                let Some(value) = values.get(random.usize(..5)) else { continue };
                sysctls.push(format!("{key}: '{value}'"));
                expected.insert(key, (*value).into());
            }
            for name in FEATURES.into_iter().filter(|_| round < 4) {
                let Some(value) = ["on", "off"].into_iter().nth(random.usize(..3)) else { continue };
                features.push(format!("{name}: {value}"));
                expected.insert(name, value.into());
            }
            playbook += &format!("    sysctl: {{{}}}\n", sysctls.join(", "));
            if !features.is_empty() {
                playbook += &format!(
                    "    ethtool: [{{match: {{driver: veth}}, features: {{{}}}}}]\n",
                    features.join(", ")
                );
            }
        }
        fleet.files.write("random.yaml", &playbook);
        fleet.apply("random.yaml").succeeds();
        fleet.plan("random.yaml").exits(0);
        assert_eq!((1..=8).map(read).collect::<Vec<_>>(), expected, "{playbook}");
    }
    for host in fleet.hosts() {
        assert_eq!((host.sh("ethtool -k eth0"), host.our_files()), (all_features.clone(), String::new()));
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_value_that_does_not_take_undoes_the_whole_run() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let before = host.sysctl("net.core.somaxconn");

    let refused = fleet.playbook("site", "sysctl: {net.core.somaxconn: 777, net.ipv4.ip_default_ttl: 999}");
    fleet.apply(&refused).exits(1).stdout_has("rolled back").stdout_has("refused '999'");
    assert_eq!((host.sysctl("net.core.somaxconn"), host.our_files()), (before.clone(), String::new()));

    host.stand_in("ethtool", r#"[ "$1" = -K ] || exec /usr/sbin/ethtool "$@""#);
    let ignored = fleet.playbook("site", NETWORK);
    fleet.apply(&ignored).exits(1).stdout_has("eth0 gro reads back as off, not on");
    assert_eq!((host.sysctl("net.core.somaxconn"), host.our_files()), (before.clone(), String::new()));

    let unproven =
        "sysctl: {net.core.somaxconn: 777}, expect: [{file: /sys/class/net/eth*/mtu, equals: 9000}]";
    let unproven = fleet.playbook("site", unproven);
    fleet.apply(&unproven).exits(1).stdout_has("/sys/class/net/eth0/mtu reads 1500, not 9000");
    assert_eq!(host.sysctl("net.core.somaxconn"), before);
    host.sh("sysctl -q net.core.somaxconn=777");
    fleet.plan(&unproven).exits(4).stdout_has("reads 1500");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_blocked_or_unreachable_host_costs_only_itself() {
    let fleet = Fleet::up(4);
    fleet.sh(2, "echo 'net.core.somaxconn = 10' >/etc/sysctl.d/zzz-late.conf");
    fleet.sh(
        3,
        "nft 'add table inet t; add chain inet t in { type filter hook input priority 0; policy drop; }'",
    );
    fleet.host(4).stand_in("grep", "exec sleep 600");
    let site = fleet.playbook("site", NETWORK);

    let applied = fleet.kerntune(&["apply", &site, "--yes", "--timeout", "8", "--format", "json"]);
    applied.exits(4);
    let outcomes: Vec<_> =
        applied.json()["hosts"].as_array().unwrap().iter().map(|host| host["outcome"].clone()).collect();
    assert_eq!(outcomes, ["changed", "blocked", "unreachable", "unreachable"]);
    applied.stdout_has("/etc/sysctl.d/zzz-late.conf sets 10 after us at boot");
    assert_eq!(fleet.host(2).feature("eth0", "generic-receive-offload"), "off");

    let ignoring = |limit| fleet.kerntune(&["plan", &site, "-T", "5", "--ignore-unreachable", "-l", limit]);
    ignoring("h1,h3").exits(0).stdout_has("1 unreachable");
    ignoring("h1,h2").exits(4);
    ignoring("h1,h9").exits(1).stderr_has("h9");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_user_directory_that_never_answers_does_not_hang_the_run() {
    let fleet = Fleet::up(1);
    let getent = "#!/bin/sh\ntouch asked; while [ -e /proc/$PPID ]; do sleep 0.2; done";
    fleet.files.write_executable("bin/getent", getent);
    // As a user who is not in /etc/passwd, and whom ssh therefore refuses.
    let mut command = fleet.controller("unshare");
    command.env("PATH", format!("{}:/usr/bin:/usr/sbin", fleet.files.path("bin").display()));
    run(command.args(["--map-user=54321", BINARY, "facts", "-i", &fleet.path("inventory.ini")]))
        .exits(4)
        .stdout_has("54321");
    assert!(fleet.files.path("asked").exists());
}

#[test]
#[ignore = "needs root: tests/run"]
fn what_a_host_cannot_take_is_read_from_it_and_nothing_is_applied() {
    let fleet = Fleet::up(1);
    let site = fleet.playbook(
        "site",
        "sysctl: {net.ipv4.tcp_fin_timeout: 9, net.core.somaxcon: 1, vm.swappiness: 199}, \
         sysfs: {/sys/class/net/eth0/ifindex: 999, /sys/kernel/nothing: 1}, cmdline: psi=1, \
         ethtool: [{match: {name: eth0}, features: {lro: on}, rings: {rx: 512}, channels: {rx: 99999}, \
         private_flags: {x: on}}]",
    );
    let applied = fleet.apply(&site);
    for reason in [
        "no such key; did you mean somaxconn?",
        "read-only mount",
        "ifindex is read-only",
        "has no /sys/kernel/nothing",
        "bootloader",
        "fixed at off",
        "does not support rings",
        "maximum is",
        "does not support private flags",
    ] {
        applied.exits(4).stdout_has(reason);
    }
    assert_eq!(
        (fleet.host(1).sysctl("net.ipv4.tcp_fin_timeout"), fleet.host(1).our_files()),
        ("60".into(), String::new())
    );
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_error_that_one_host_brings_out_stops_all_before_any_change() {
    let fleet = Fleet::up(2);
    let playbook = |later: &str| {
        let first =
            "name: site\ntunings:\n  - {name: A, ethtool: [{match: {driver: veth}, features: {gro: on}}]}\n";
        fleet.files.write("site.yaml", format!("{first}  - {{name: B, hosts: h2, {later}}}\n"));
    };
    playbook("ethtool: [{match: {name: eth0}, features: {rx-gro: off}}]");
    fleet.apply("site.yaml").exits(1).stderr_has("site.yaml:4:").stderr_has("disagree").stderr_has("(on h2)");
    playbook("sysctl: {net.core.somaxconn: '{{ backlog }}'}");
    fleet.apply("site.yaml").exits(1).stderr_has("backlog").stderr_has("site.yaml:4:");
    assert_eq!(fleet.host(1).feature("eth0", "generic-receive-offload"), "off");

    playbook("override: true, ethtool: [{match: {name: eth0}, features: {rx-gro: off}}]");
    fleet.sh(2, "ip link add left type veth peer name right");
    fleet.apply("site.yaml").succeeds();
    let gro = |nic| fleet.host(2).feature(nic, "generic-receive-offload");
    assert_eq!([gro("eth0"), gro("left")], ["off", "on"]);
    fleet.sh(2, "ethtool -K eth0 gro on; ethtool -K left gro off; sh /etc/kerntune-replay.sh");
    assert_eq!([gro("eth0"), gro("left")], ["off", "on"], "the replay disagrees with the plan");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_setting_has_owners_and_goes_back_with_the_last() {
    let fleet = Fleet::up(1);
    let backlog = || fleet.host(1).sysctl("net.core.somaxconn");
    fleet.sh(1, "sysctl -q net.core.somaxconn=555");
    fleet.apply(&fleet.playbook("web", "sysctl: {net.core.somaxconn: 1000}")).succeeds();
    fleet.apply(&fleet.playbook("web", "sysctl: {net.core.somaxconn: 2000}")).succeeds();
    fleet
        .apply(&fleet.playbook("db", "sysctl: {net.core.somaxconn: 3000}"))
        .exits(4)
        .stdout_has("playbook web owns it");
    assert_eq!(backlog(), "2000");

    let db = fleet.playbook("db", "sysctl: {net.core.somaxconn: 2000}");
    fleet.plan(&db).exits(0);
    fleet.apply(&db).succeeds();
    fleet
        .apply(&fleet.playbook("web", "when: facts.cpus < 1, sysctl: {net.core.somaxconn: 2000}"))
        .succeeds();
    assert_eq!(backlog(), "2000");
    fleet.plan(&db).exits(0);

    let emptied = fleet.playbook("db", "advice: Nothing is left.");
    fleet.plan(&emptied).exits(2).stdout_has("restore").stdout_has("555").stdout_has("Nothing is left.");
    fleet.apply(&emptied).succeeds();
    assert_eq!((backlog(), fleet.host(1).our_files()), ("555".into(), String::new()));
}

#[test]
#[ignore = "needs root: tests/run"]
fn bounds_raise_only_what_is_below_them() {
    let fleet = Fleet::up(2);
    fleet.sh(1, "sysctl -q net.core.somaxconn=100");
    fleet.sh(2, "sysctl -q net.core.somaxconn=9000");
    let site = fleet.playbook("site", "sysctl: {net.core.somaxconn: {at_least: 2KiB}}");
    fleet.apply(&site).succeeds();
    for (host, value) in fleet.hosts().zip(["2048", "9000"]) {
        assert_eq!(host.sysctl("net.core.somaxconn"), value);
        assert!(host.sh("cat /etc/sysctl.d/*kerntune*").ends_with(&format!("= {value}")));
    }
    fleet.sh(1, "sysctl -q net.core.somaxconn=5000");
    fleet.plan(&site).exits(0);

    fleet.sh(1, "echo 'net.ipv4.tcp_fin_timeout = 900' >/etc/sysctl.d/60-site.conf");
    fleet.apply(&fleet.playbook("site", "sysctl: {net.ipv4.tcp_fin_timeout: {at_least: 100}}")).succeeds();
    assert!(fleet.sh(1, "cat /etc/sysctl.d/*.conf").ends_with("= 900"), "the next boot's value was lowered");
}

#[test]
#[ignore = "needs root: tests/run"]
fn snapshots_and_local_give_the_plan_that_ssh_does() {
    let fleet = Fleet::up(2);
    fleet.files.write(
        "site.yaml",
        format!("name: site\nhosts: fleet\ntunings: [{{name: A, when: facts.cpus > 0, {NETWORK}}}]"),
    );
    fleet.kerntune(&["apply", "site.yaml", "--yes", "-l", "h2"]).succeeds();
    fleet.sh(1, "echo 00000001-00000002-00000003-0badc0de >/proc/sys/net/ipv4/tcp_fastopen_key");
    fleet.kerntune(&["snapshot", "--out", "saved"]).succeeds().stdout_has("2 snapshots");
    assert!(!fleet.files.read("saved/h1.json").contains("0badc0de"));

    let live = fleet.kerntune(&["plan", "site.yaml", "--format", "json"]).json();
    let offline = fleet.files.kerntune(&["plan", "site.yaml", "--format", "json", "--snapshots", "saved"]);
    let mut offline = offline.succeeds().json();
    assert_eq!(offline["offline"].take()["age_days"], 0);
    assert_eq!(offline, live);
    assert_eq!((&live["summary"]["to_change"], &live["summary"]["in_sync"]), (&json!(1), &json!(1)));

    let inventory = fleet.path("inventory.ini");
    let local = fleet.host(1).kerntune_local(&["plan", "site.yaml", "--format", "json", "-i", &inventory]);
    let mut local = local.succeeds().json();
    let last_note = local["hosts"][0]["notes"].as_array_mut().unwrap().pop();
    assert_eq!(last_note.unwrap(), "This is the machine that kerntune runs on.");
    assert_eq!(local["hosts"], json!([live["hosts"][0]]));
    fleet
        .host(1)
        .kerntune_local(&["apply", "site.yaml", "--yes", "-v", "-i", &inventory])
        .succeeds()
        .stderr_has("changing the running kernel")
        .never_says("new connection");
    assert_eq!(fleet.host(1).sysctl("net.core.somaxconn"), "8192");

    let unknown = fleet.playbook("other", "sysfs: {/sys/class/net/eth0/ifalias: x}");
    fleet
        .files
        .kerntune(&["plan", &unknown, "--snapshots", "saved"])
        .exits(4)
        .stdout_has("is not in the snapshot");
    fleet.kerntune(&["snapshot", "--out", "saved", "--playbook", &unknown]).succeeds();
    let mut saved = fleet.files.kerntune(&["plan", &unknown, "--snapshots", "saved", "--format=json"]).json();
    saved["offline"].take();
    assert_eq!(saved, fleet.kerntune(&["plan", &unknown, "--format=json"]).json());

    // A snapshot that lacks what the playbook reads must not replace a whole one.
    let whole = fleet.files.read("saved/h1.json");
    let broken = fleet.playbook("broken", "sysfs: {'/sys/class/net/{{ facts.nics[99].name }}/ifalias': x}");
    fleet
        .kerntune(&["snapshot", "--out", "saved", "--playbook", &broken])
        .exits(1)
        .stdout_has("h1: the playbook has an error");
    assert_eq!(fleet.files.read("saved/h1.json"), whole);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_plan_takes_at_most_two_round_trips_however_many_settings() {
    let fleet = Fleet::up(1);
    // The transport sends each script down the standard input of one shell, and each probe starts once.
    fleet.host(1).stand_in("sh", "#!/bin/dash\ntee -a /tmp/received | /bin/dash \"$@\"");
    let round_trips = |playbook: &str| {
        fleet.sh(1, ": >/tmp/received");
        fleet.plan(playbook).exits(2);
        fleet.sh(1, "grep -c '^{ kt_main; }' /tmp/received")
    };
    let keys = fleet.sh(
        1,
        "cd /proc/sys; ls net/ipv4/conf/eth0/arp_* net/ipv4/neigh/eth0/*_solicit net/ipv4/tcp_*retries*",
    );
    let many = keys.lines().map(|key| format!("{key}: 1")).collect::<Vec<_>>().join(", ");
    assert!(keys.lines().count() > 10);
    assert_eq!(round_trips(&fleet.playbook("site", &format!("sysctl: {{{many}}}"))), "1");

    fleet.apply(&fleet.playbook("site", NETWORK)).succeeds();
    let with_facts = format!(
        "when: facts.nics | length > 0, optional: true, cmdline: psi=1, kconfig: {{HZ: 1}}, sysctl: {{{many}}}"
    );
    assert_eq!(round_trips(&fleet.playbook("site", &with_facts)), "2");
}
