//! What a change moves besides its own value, and the settings that would cut SSH off. See
//! docs/concepts/side-effects.md.

mod addresses;
mod devices;
mod lockout;
mod refused;
mod sweep;
mod sysctls;

use crate::lab::{Fleet, Host, Shell};
use crate::support::{Outcome, wait_until};

/// Only there to end a hang, on a machine that is very busy.
const PATIENCE: u64 = 240;

/// The network's whole state. It leaves out counters, and the sysctls that the hosts share with the machine.
const STATE: &str = r#"
    find /proc/sys/net -type f -perm -0600 ! -name 'tcp_allowed_*' ! -name tcp_fastopen_key -exec grep -sH '' {} + | sort
    for nic in $(ls /sys/class/net); do ethtool -k $nic; ethtool -l $nic || :; done 2>&1
    ip -o link; ip -o address
    { ip -4 -o route show table all; ip -6 -o route show table all; } | sort
    ip neighbour show nud permanent; ip neighbour show proxy; ip neighbour show nud noarp to 2001:db8::/32"#;

/// Waits until no address is still being checked for a duplicate, and then reads the state.
#[track_caller]
fn state(host: Host) -> String {
    wait_until("no address is tentative", PATIENCE, || host.sh("ip -6 address show tentative").is_empty());
    host.sh(STATE)
}

#[track_caller]
fn assert_state(host: Host, expected: &str, after: &str) {
    let now = state(host);
    let diff = similar::TextDiff::from_lines(expected, &now).unified_diff().context_radius(0).to_string();
    assert!(now == expected, "after {after}:\n{diff}");
}

/// Adds eth1 and its peer eth2, turns IPv6 on, and gives eth0 and eth1 static addresses and routes.
fn add_static_network(host: Host) {
    host.sh(
        "ip link add eth1 type veth peer name eth2
        sysctl -qw net.ipv6.conf.all.accept_dad=0 net.ipv6.conf.eth0.accept_dad=0 net.ipv6.conf.eth1.accept_dad=0 \
            net.ipv6.conf.eth2.accept_dad=0 net.ipv6.conf.all.disable_ipv6=0
        ip link set eth1 up; ip link set eth2 up
        ip address add 198.51.100.1/24 dev eth1
        ip address add 2001:db8::1/64 dev eth0
        ip address add 2001:db8:1::1/64 dev eth1; ip address add 2001:db8:1::2/64 dev eth1 noprefixroute
        ip address add fe80::1/64 dev eth1
        ip route add default via 2001:db8::fe
        ip route add 2001:db8:7::/48 via 2001:db8:1::fe src 2001:db8:1::1 table 7 proto static metric 9 mtu 1400 rto_min 50ms
        ip address add 2001:db8:28::1/128 dev eth1 preferred_lft 0
        ip neighbour add 2001:db8:1::7 lladdr 02:00:00:00:00:07 dev eth1 nud noarp
        ip route add 2001:db8:8::/48 nexthop via 2001:db8::a dev eth0 nexthop via 2001:db8:1::b dev eth1 weight 2
        ip neighbour add 2001:db8:1::9 lladdr 02:00:00:00:00:09 dev eth1
        ip neighbour add proxy 2001:db8:1::8 dev eth1",
    );
    wait_until("each link has its own address", PATIENCE, || {
        host.sh("ip -6 -o address show scope link | wc -l") == "4"
    });
}

/// Writes `NAME.yaml`. `sections` and `more` are the insides of YAML flow mappings: of its tuning and of itself.
fn playbook(fleet: &Fleet, name: &str, sections: &str, more: &str) -> String {
    let file = format!("{name}.yaml");
    fleet.files.write(&file, format!("{{name: {name}, tunings: [{{name: Test, {sections}}}], {more}}}"));
    file
}

#[track_caller]
fn apply(fleet: &Fleet, name: &str, sections: &str) -> Outcome {
    fleet.apply(&playbook(fleet, name, sections, ""))
}

#[track_caller]
fn roll_back(fleet: &Fleet, more: &[&str]) -> Outcome {
    fleet.kerntune(&[&["rollback", "--yes"], more].concat())
}

/// A setting that no test cares about, for a playbook that has dropped all others.
const HARMLESS: &str = "sysctl: {net.ipv4.tcp_fin_timeout: 60}";

/// Makes the change, and takes it back in each way that there is. The host must end each as it began.
#[track_caller]
fn every_way_back_restores(fleet: &Fleet, sections: &str, read: impl Fn() -> String) {
    let (host, start) = (fleet.host(1), read());
    let check = |way: &str| {
        let now = read();
        let diff = similar::TextDiff::from_lines(&start, &now).unified_diff().context_radius(0).to_string();
        assert!(now == start, "after {way}:\n{diff}");
    };

    fleet
        .apply(&playbook(fleet, "site", sections, "rollout: {health: {remote: 'false'}}"))
        .exits(1)
        .stdout_has("rolled back");
    check("a failed health check");

    // The controller is killed at its second login, so the host knows nothing but what it saw beforehand.
    let file = playbook(fleet, "site", sections, "rollout: {confirm_within: 3s}");
    host.stand_in("sh", "[ $# != 0 ] || [ ! -e /var/lib/kerntune/pending ] || { : >/run/again; exec sleep 600; }; exec /bin/sh \"$@\"");
    let running = fleet.spawn(&["apply", &file, "--yes"]);
    wait_until("the second login", PATIENCE, || host.exists("/run/again"));
    running.kill().exits(137);
    host.sh("rm /usr/local/sbin/sh");
    wait_until("the timer", PATIENCE, || !host.exists("/var/lib/kerntune/pending"));
    assert!(host.sh("cat $(ls /var/lib/kerntune/history/*.outcome | tail -n 1)").starts_with("undone"));
    check("the timer");

    for way in [&[][..], &["--all"], &["--playbook", "site"]] {
        apply(fleet, "site", sections).succeeds();
        assert_ne!(read(), start);
        roll_back(fleet, way).succeeds();
        check(&format!("rollback {way:?}"));
        assert!(!host.exists("/var/lib/kerntune/ledger.json"));
    }

    apply(fleet, "site", sections).succeeds();
    let applied = read();
    let measure = "measure: {command: 'echo 1$(od -An -N1 -tu1 /dev/urandom | tr -d \" \")', parse: {regex: '(\\d+)'}, rounds: 3, warmup: 0}";
    let file = playbook(fleet, "site", sections, measure);
    fleet.kerntune(&["measure", &file, "--yes"]).succeeds();
    assert_eq!(read(), applied, "after measuring a playbook that is applied");
    apply(fleet, "site", HARMLESS).succeeds();
    check("dropping the key");
    roll_back(fleet, &[]).succeeds();
    assert_eq!(read(), applied, "after a rollback of dropping the key");
    roll_back(fleet, &["--all"]).succeeds();
    check("a rollback of all that");

    let file = playbook(fleet, "site", sections, measure);
    fleet.kerntune(&["measure", &file, "--yes"]).succeeds();
    check("measure");
}
