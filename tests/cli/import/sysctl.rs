//! `import sysctl`.

use serde_json::{Value, json};

use super::{playbook, rows_on, wanted};
use crate::support::{Outcome, Sandbox};

const MUCH_COPIED: &str = include_str!("../../samples/sysctl/much-copied.conf");

fn import(text: &str) -> Outcome {
    Sandbox::with(&[("sysctl.conf", text)]).kerntune(&["import", "sysctl", "sysctl.conf"])
}

/// Each sysctl of the playbook, with its value.
#[track_caller]
fn sysctls(outcome: &Outcome) -> Value {
    let playbook = playbook(outcome);
    let sections = playbook["tunings"].as_array().unwrap().iter().filter_map(|it| it["sysctl"].as_object());
    sections.flatten().map(|(key, value)| (key.clone(), value.clone())).collect()
}

#[track_caller]
fn tuning_of(outcome: &Outcome, key: &str) -> Value {
    playbook(outcome)["tunings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| !it["sysctl"][key].is_null())
        .unwrap()
        .clone()
}

#[test]
fn a_much_copied_file_gives_what_it_sets_and_names_the_rest() {
    let outcome = import(MUCH_COPIED);
    assert_eq!(
        sysctls(&outcome),
        json!({
            "net.ipv4.conf.*.rp_filter": 2,
            "net.core.rmem_max": 16_777_216,
            "net.core.wmem_max": 16_777_216,
            "net.ipv4.tcp_rmem": "4096 87380 16777216",
            "net.ipv4.tcp_wmem": "4096 65536 16777216",
            "net.ipv4.tcp_fin_timeout": 15,
            "net.ipv4.conf.eth0.rp_filter": 1,
            "net.ipv4.conf.eth0/100.rp_filter": 0,
            "net.ipv4.conf.eth0/200.rp_filter": 0,
            "net.netfilter.nf_conntrack_max": 262_144,
            "net.bridge.bridge-nf-call-iptables": 1,
            "net.sctp.auth_enable": 1,
            "kernel.sched_migration_cost_ns": 5_000_000,
            "kernel.core_pattern": "/var/crash/%e.{{%p",
            "net.ipv4.tcp_fastopen_key": "{{ sysctl_net_ipv4_tcp_fastopen_key }}",
            "vm.swappiness": 1,
            "vm.dirty_bytes": 268_435_456,
        })
    );
    for line in [6, 7, 20, 22, 23, 39] {
        let place = format!("sysctl.conf:{line}:");
        outcome.stderr_has(&place).stdout_has(&format!("# {place}"));
    }
    outcome
        .stdout_has("line 42 sets it too, and wins")
        .stderr_has("loads that module")
        .never_says("0badc0de");
    let of = |key, field: &str| tuning_of(&outcome, key)[field].clone();
    assert_eq!(of("net.core.wmem_max", "why"), "Buffers for the long link to the second site");
    assert_eq!(of("net.ipv4.tcp_fin_timeout", "why"), "Reuse sockets (was 60)");
    assert_eq!(of("net.bridge.bridge-nf-call-iptables", "modules_load"), json!(["br_netfilter"]));
    assert_eq!(
        [of("net.sctp.auth_enable", "modules_load"), of("vm.swappiness", "optional")],
        [Value::Null, Value::Null]
    );
    assert_eq!(
        [of("net.sctp.auth_enable", "optional"), of("net.ipv4.conf.eth0.rp_filter", "optional")],
        [true, true]
    );
    let sandbox = Sandbox::with(&[("site.yaml", &outcome.stdout)]);
    assert_eq!(sandbox.kerntune(&["validate", "site.yaml"]).succeeds().stderr, "");
    let rows = rows_on(&json!({}), &outcome.stdout, &[]);
    assert_eq!(wanted(&rows, "kernel.core_pattern"), "/var/crash/%e.{{%p");
    assert_eq!(wanted(&rows, "/sys/kernel/debug/sched/migration_cost_ns"), "5000000");
}

#[test]
fn a_file_from_windows_gives_the_same_playbook() {
    let saved = format!("\u{feff}{}", MUCH_COPIED.replace('\n', " \r\n"));
    assert_eq!(import(&saved).succeeds().stdout, import(MUCH_COPIED).stdout);
}

#[test]
fn a_named_or_exempt_key_is_spared_by_a_pattern_wherever_that_stands() {
    let outcome = import(
        "net.ipv4.conf.lo.arp_ignore=1\nnet.ipv4.conf.*.arp_ignore=2\n-net.ipv4.conf.all.arp_ignore\n",
    );
    // Each file's live value tells which row has it.
    let files = [("all", "5"), ("lo", "6"), ("default", "7"), ("enp0s6", "8")];
    let files =
        Value::from_iter(files.map(|(name, it)| (format!("/proc/sys/net/ipv4/conf/{name}/arp_ignore"), it)));
    let rows = rows_on(&json!({ "files": files }), &outcome.succeeds().stdout, &[]);
    let target = |live: &str| {
        let rows = rows.iter().filter(|row| row["live"].as_array().unwrap().contains(&live.into()));
        Vec::from_iter(rows.map(|row| row["wanted"][0].as_str().unwrap())).concat()
    };
    assert_eq!(["5", "6", "7", "8"].map(target), ["", "1", "2", "2"]);
    import("net.ipv4.conf.e*.arp_ignore=2\n-net.ipv4.conf.eth0.arp_ignore\n").stdout_has("cannot spare");
}

#[test]
fn a_line_that_sets_nothing_today_never_beats_one_that_works() {
    let outcome = import(
        "net.nf_conntrack_max = 9\nnet.ipv4.ip_conntrack_max = 1\nvm.dirty_bytes=8192\nvm.dirty_ratio=0",
    );
    assert_eq!(sysctls(&outcome), json!({"net.nf_conntrack_max": 9, "vm.dirty_bytes": 8192}));
}

#[test]
fn directories_are_read_as_a_host_reads_them() {
    let sandbox = Sandbox::with(&[
        ("etc/sysctl.conf", "vm.a = 1"),
        ("etc/resolv.conf", "nameserver 192.0.2.1"),
        ("etc/sysctl.d/10-early.conf", "vm.a = 2\nvm.b = 2"),
        ("etc/sysctl.d/50-both.conf", "vm.c = 3"),
        ("etc/sysctl.d/60-old.conf.bak", "vm.d = 4"),
        ("etc/sysctl.d/zz-kerntune.conf", "vm.e = 5"),
        ("lib/20-later.conf", "vm.b = 6"),
        ("lib/50-both.conf", "vm.f = 7"),
        ("lib/70-masked.conf", "vm.g = 8"),
    ]);
    for (link, target) in
        [("99-sysctl.conf", "../sysctl.conf"), ("70-masked.conf", "/dev/null"), ("80-gone.conf", "x")]
    {
        std::os::unix::fs::symlink(target, sandbox.path("etc/sysctl.d").join(link)).unwrap();
    }
    let outcome = sandbox.kerntune(&["import", "sysctl", "etc", "lib", "--name", "web"]);
    assert_eq!(sysctls(&outcome), json!({"vm.a": 1, "vm.b": 6, "vm.c": 3}));
    assert_eq!(playbook(&outcome)["name"], "web");
    outcome
        .stdout_has("line 1 of 20-later.conf sets it too")
        .stdout_has("left out 80-gone.conf")
        .never_says("the same");
}

#[test]
fn what_is_no_sysctl_file_is_refused_and_no_secret_is_copied() {
    import("[main]\ninclude=x\n").exits(1).stderr_has("sysctl.conf:1:");
    import("# vm.a = 1\n").succeeds().stderr_has("the playbook is empty");
    import(&"vm.a=1\n".repeat(10_001)).exits(1).stderr_has("limit of 10000");
    let sandbox = Sandbox::with(&[("empty/README", "")]);
    sandbox.kerntune(&["import", "sysctl", "empty"]).exits(1).stderr_has("no file whose name ends in .conf");
    sandbox.kerntune(&["import", "sysctl", "absent.conf"]).exits(1).stderr_has("absent.conf");
    import(
        "# was net.ipv4.tcp_fastopen_key = hush\n#net.ipv6.conf.all.stable_secret = hush\nvm.a = 1\n\
         net.ipv4.tcp_fastopen_key = hush\nnet.ipv4.tcp_fastopen_key = hush2 # before: hush3\n\
         net.ipv4.tcp_fastopen_key hush\nkernel.core_pattern = |/bin/send https://me:hush@example.org\n",
    )
    .succeeds()
    .never_says("hush");
}
