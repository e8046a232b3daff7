//! `bisect` on namespace hosts. All benchmarks but iperf3 work their result out from the settings, so that it is known.

use rustix::process::Signal;
use serde_json::json;

use crate::lab::{Fleet, Shell};
use crate::support::{Outcome, Running, wait_until};

/// Sysctls under `net.ipv4` that a short transfer does not feel, each with a value that is not its default.
const INNOCENT: [(&str, u32); 29] = [
    ("icmp_echo_ignore_broadcasts", 0),
    ("icmp_errors_use_inbound_ifaddr", 1),
    ("icmp_ignore_bogus_error_responses", 0),
    ("icmp_ratelimit", 500),
    ("igmp_max_memberships", 40),
    ("igmp_max_msf", 20),
    ("igmp_qrv", 3),
    ("ip_default_ttl", 100),
    ("ip_nonlocal_bind", 1),
    ("ipfrag_max_dist", 128),
    ("ipfrag_time", 20),
    ("tcp_abort_on_overflow", 1),
    ("tcp_fastopen", 3),
    ("tcp_fin_timeout", 30),
    ("tcp_keepalive_intvl", 30),
    ("tcp_keepalive_probes", 5),
    ("tcp_keepalive_time", 600),
    ("tcp_max_reordering", 200),
    ("tcp_mtu_probing", 1),
    ("tcp_no_metrics_save", 1),
    ("tcp_orphan_retries", 3),
    ("tcp_probe_interval", 300),
    ("tcp_retries1", 4),
    ("tcp_retries2", 10),
    ("tcp_rfc1337", 1),
    ("tcp_slow_start_after_idle", 0),
    ("tcp_syn_retries", 4),
    ("tcp_synack_retries", 3),
    ("tcp_tw_reuse", 1),
];

/// Writes `site.yaml`. The benchmark prints `result`, a shell expression in which `v NAME` is a sysctl's value.
fn write_playbook(fleet: &Fleet, tunings: &str, result: &str) {
    let command = json!(format!("v() {{ cat /proc/sys/net/ipv4/$1; }}; echo $(({result}))"));
    let measure = format!("{{command: {command}, parse: {{regex: '(\\d+)'}}, rounds: 4, warmup: 0}}");
    let text =
        format!("name: site\nrollout: {{confirm_within: 10s}}\nmeasure: {measure}\ntunings:\n{tunings}");
    fleet.files.write("site.yaml", text);
}

fn innocent_tuning(count: usize) -> String {
    let settings = INNOCENT.iter().take(count).map(|(key, value)| format!("net.ipv4.{key}: {value}"));
    format!("- {{name: Many, sysctl: {{{}}}}}\n", Vec::from_iter(settings).join(", "))
}

fn bisect(fleet: &Fleet, more: &[&str]) -> Outcome {
    let outcome = fleet.kerntune(&[&["bisect", "site.yaml", "-l", "h1", "--yes"], more].concat());
    println!("{outcome}");
    outcome
}

/// What the causes' playbook would change on h1, as `name=value`.
fn planned(fleet: &Fleet, causes: &Outcome) -> Vec<String> {
    fleet.files.write("causes.yaml", &causes.stdout);
    let plan = fleet.kerntune(&["plan", "causes.yaml", "--format", "json"]).json();
    assert_eq!(plan["hosts"].as_array().unwrap().len(), 1, "{plan}");
    let settings =
        plan["hosts"][0]["settings"].as_array().unwrap().iter().filter(|it| it["section"] != "file");
    settings.map(|it| format!("{}={}", it["name"], it["wanted"][0]).replace('"', "")).collect()
}

/// h1's sysctls and features, and all of kerntune's files but its history.
fn state(fleet: &Fleet) -> String {
    let files =
        "find /etc/sysctl.d /var/lib/kerntune -type f ! -path '*/history/*' -exec md5sum {} + 2>/dev/null";
    fleet.sh(1, &format!("grep -rs . /proc/sys/net/ipv4 | sort; ethtool -k eth0; {files} | sort"))
}

#[test]
#[ignore = "needs root and iperf3: tests/run"]
fn iperf3_is_slowed_by_one_of_30_differences_between_two_hosts() {
    let fleet = Fleet::up(3);
    let writes = INNOCENT.map(|(key, value)| format!("echo {value} >{key}")).join("; ");
    fleet.sh(1, &format!("cd /proc/sys/net/ipv4; {writes}; echo 4096 4096 4096 >tcp_rmem"));
    fleet.sh(3, "iperf3 --server --daemon");
    wait_until("iperf3 listens", 60, || fleet.sh(3, "ss -ltn").contains(":5201"));
    let command = format!("iperf3 --client {} --reverse --time 1 --json", fleet.host(3).address());
    fleet.files.write("site.yaml", format!("name: bench\nmeasure: {{command: {command}, parse: iperf3}}"));
    let before = state(&fleet);

    let outcome = bisect(&fleet, &["--like", "h2"]);
    outcome.succeeds().stderr_has("h1  30 suspects").stderr_has("to go, with");
    assert_eq!(state(&fleet), before);
    let fast = fleet.host(2).read("/proc/sys/net/ipv4/tcp_rmem");
    assert_eq!(planned(&fleet, &outcome), [format!("net.ipv4.tcp_rmem={}", fast.replace('\t', " "))]);
    fleet.kerntune(&["apply", "causes.yaml", "--yes"]).succeeds();
    assert_eq!(fleet.host(1).read("/proc/sys/net/ipv4/tcp_rmem"), fast);
}

#[test]
#[ignore = "needs root: tests/run"]
fn causes_are_found_alone_and_in_pairs_and_written_back_as_rendered() {
    let fleet = Fleet::up(2);
    let tunings = innocent_tuning(8)
        + "- {name: TTL, override: true, tradeoff: Loops last., sysctl: {net.ipv4.ip_default_ttl: '{{ 2 * 64 }}'}}\n\
           - {name: NIC, ethtool: [{match: {name: eth0}, features: {gro: on, rx-vlan-offload: off}}]}\n\
           - {name: As it is, sysctl: {net.ipv4.tcp_sack: 1}}";
    let pair = "1 + ($(v igmp_qrv) == 3) * $(ethtool -k eth0 | grep -c '^generic-receive-offload: on')";
    write_playbook(&fleet, &tunings, &format!("$(v ip_default_ttl) * ({pair})"));
    let before = state(&fleet);

    let outcome = bisect(&fleet, &[]);
    outcome.succeeds().stderr_has("h1  10 suspects").stderr_has("3 causes found");
    outcome.stderr_has("Together: better, 4.000x").stdout_has("tradeoff: Loops last.");
    assert_eq!(state(&fleet), before);
    assert_eq!(planned(&fleet, &outcome), ["net.ipv4.igmp_qrv=3", "net.ipv4.ip_default_ttl=128", "gro=on"]);
    let history = fleet.kerntune(&["history", "-l", "h1"]);
    assert!(
        history.succeeds().stdout_has("more runs of the same command").stdout.lines().count() < 6,
        "{history}"
    );
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_applied_playbook_is_searched_for_the_setting_that_harms_and_stays_applied() {
    let fleet = Fleet::up(1);
    write_playbook(
        &fleet,
        &(innocent_tuning(9) + "- {name: MTU, link: {match: {name: eth0}, mtu: 1300}}"),
        "6400 / $(v ip_default_ttl)",
    );
    fleet.kerntune(&["apply", "site.yaml", "--yes"]).succeeds();
    let before = state(&fleet);
    let outcome = bisect(&fleet, &[]);
    outcome
        .succeeds()
        .stderr_has("sysctl net.ipv4.ip_default_ttl: 64 -> 100")
        .stdout_has("was worse, 0.6400x");
    assert_eq!(state(&fleet), before);
    assert_eq!(planned(&fleet, &outcome), ["net.ipv4.ip_default_ttl=100"]);
    fleet.kerntune(&["rollback", "--yes"]).succeeds();
    assert_eq!(fleet.host(1).read("/proc/sys/net/ipv4/ip_default_ttl"), "64");
}

#[test]
#[ignore = "needs root: tests/run"]
fn what_a_file_or_another_playbook_holds_is_a_suspect_too() {
    let fleet = Fleet::up(2);
    fleet.kerntune(&["snapshot", "-l", "h2", "--out", "fast"]).succeeds();
    fleet.files.write("old.yaml", "name: old\ntunings: [{name: TTL, sysctl: {net.ipv4.ip_default_ttl: 32}}]");
    fleet.kerntune(&["apply", "old.yaml", "-l", "h1", "--yes"]).succeeds();
    fleet.sh(1, "echo net.ipv4.igmp_qrv=1 >/etc/sysctl.d/zzz.conf; cd /proc/sys/net/ipv4; echo 1 >igmp_qrv; echo 9 >igmp_max_msf");
    write_playbook(&fleet, "", "$(v ip_default_ttl) * $(v igmp_qrv)");
    let before = state(&fleet);
    let outcome = bisect(&fleet, &["--like", "fast/h2.json"]);
    outcome.succeeds().stderr_has("h1  3 suspects").stderr_has("2 causes found");
    outcome.stderr_has("the playbook old owns it").stderr_has("/etc/sysctl.d/zzz.conf sets 1");
    assert_eq!(state(&fleet), before);
    assert_eq!(planned(&fleet, &outcome), ["net.ipv4.igmp_qrv=2", "net.ipv4.ip_default_ttl=64"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn with_no_cause_it_says_so_and_names_what_it_could_not_try() {
    let fleet = Fleet::up(2);
    fleet.host(1).replace_file("/proc/sys/kernel/unprivileged_bpf_disabled", "0\n");
    let untried =
        "- {name: Others, sysctl: {kernel.unprivileged_bpf_disabled: 1, net.ipv4.tcp_no_such: 1}}\n";
    let refused = "- {name: Refused, optional: true, sysctl: {net.ipv4.tcp_syn_retries: 9999}}\n";
    write_playbook(&fleet, &format!("{}{untried}{refused}", innocent_tuning(5)), "7");
    let outcome = bisect(&fleet, &[]);
    outcome.succeeds().stderr_has("the cause is not among the suspects").stderr_has("That took 8 runs");
    outcome.stderr_has("unprivileged_bpf_disabled: it is one-way").stderr_has("tcp_no_such: ");
    outcome.stderr_has("tcp_syn_retries: the kernel refused").stdout_has("tunings: []");
    assert_eq!(fleet.host(1).read("/proc/sys/kernel/unprivileged_bpf_disabled"), "0");

    write_playbook(&fleet, untried, "7");
    bisect(&fleet, &[]).exits(4).stderr_has("nothing to compare");
    write_playbook(&fleet, &innocent_tuning(5), "$(touch /tmp/ran)");
    fleet.kerntune(&["bisect", "site.yaml", "--yes"]).exits(1).stderr_has("one host, and 2 are selected");
    fleet.kerntune(&["bisect", "site.yaml", "-l", "h1"]).exits(1).stderr_has("--yes");
    assert!(!fleet.host(1).exists("/tmp/ran"));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_setting_that_holds_a_value_against_a_cause_is_in_every_run_and_in_the_playbook() {
    let fleet = Fleet::up(1);
    let tunings = "- {name: Route, sysctl: {net.ipv4.ip_forward: 1, net.ipv4.conf.eth0.forwarding: 0}}\n\
        - {name: ARP, sysctl: {net.ipv4.conf.*.arp_announce: 1}}\n\
        - {name: But, override: true, sysctl: {net.ipv4.conf.eth0.arp_announce: 0}}";
    let on_eth0 = "$(v conf/eth0/forwarding >>/tmp/eth0; v conf/eth0/arp_announce >>/tmp/eth0; echo 1)";
    write_playbook(&fleet, tunings, &format!("{on_eth0} + $(v ip_forward)"));
    let outcome = bisect(&fleet, &[]);
    outcome.succeeds().stderr_has("h1  2 suspects").stderr_has("1 cause found");
    assert_eq!(fleet.sh(1, "sort -u /tmp/eth0"), "0");
    assert_eq!(planned(&fleet, &outcome), ["net.ipv4.ip_forward=1", "net.ipv4.conf.eth0.forwarding=0"]);

    // A later search that finds nothing gives a playbook that leaves the first one's causes in place.
    fleet.apply("causes.yaml").succeeds();
    write_playbook(&fleet, &innocent_tuning(1), "7");
    assert_eq!(planned(&fleet, bisect(&fleet, &[]).succeeds()), [""; 0]);
}

/// Returns while the benchmark runs with the suspects on. It ends once /tmp/go exists.
fn start_and_hold(fleet: &Fleet) -> Running {
    let hold = "[ $(v igmp_qrv) = 2 ] || { touch /tmp/held; until [ -e /tmp/go ]; do sleep 0.05; done; }";
    write_playbook(fleet, &innocent_tuning(8), &format!("$({hold}; echo 1)"));
    let running = fleet.spawn(&["bisect", "site.yaml", "--yes"]);
    wait_until("the benchmark runs", 120, || fleet.host(1).exists("/tmp/held"));
    running
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_host_goes_back_after_ctrl_c_and_after_the_controller_is_killed() {
    let fleet = Fleet::up(1);
    let before = state(&fleet);
    let running = start_and_hold(&fleet);
    fleet.kerntune(&["apply", "site.yaml", "--yes"]).exits(4).stdout_has("holds its lock");
    running.signal(Signal::INT);
    wait_until("it is noticed", 60, || running.stderr_so_far().contains("Interrupted"));
    fleet.sh(1, "touch /tmp/go");
    let outcome = running.wait();
    assert_eq!(outcome.exits(1).stderr_has("rolled back").never_says("nothing was changed").stdout, "");
    assert_eq!(state(&fleet), before);

    fleet.sh(1, "rm /tmp/go /tmp/held");
    start_and_hold(&fleet).kill().exits(137);
    fleet.sh(1, "touch /tmp/go");
    wait_until("the host has reverted", 120, || state(&fleet) == before);
}
