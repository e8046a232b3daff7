//! Flips every switch under `net.*` and every feature of a veth, takes that back, and compares the whole state.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::*;

const HOSTS: usize = 4;
const SEED: u64 = 13;

/// Switches that cannot go back, and that act on the machine which all hosts share.
const NOT_OURS: [&str; 4] =
    ["nf_hooks_lwtunnel", "nf_log_all_netns", "child_ns_mode", "tcp_allowed_congestion_control"];

/// Sets each switch of eth1 and eth2, and a few others, against its default. Those two then differ from `all`, from
/// `default` and, every other switch, from each other.
const LEAVE_THE_DEFAULTS: &str = r#"
    cd /proc/sys/net; count=0
    for file in ipv[46]/conf/eth1/*; do
        case $file in */disable_ipv6 | */accept_dad | */addr_gen_mode | */mc_forwarding | */stable_secret) continue ;; esac
        count=$((count + 1))
        case $(cat $file) in 0) value=1 ;; 1) value=0 ;; *) continue ;; esac
        echo $value >$file || :
        [ $((count % 2)) = 0 ] || echo $value >$(echo $file | sed s/eth1/eth2/) || :
    done
    sysctl -qw net.ipv4.conf.all.accept_redirects=0 net.ipv6.conf.lo.disable_ipv6=1 net.ipv6.conf.eth1.mtu=1400
    sysctl -qw net.ipv6.conf.eth1.keep_addr_on_down=0 net.ipv6.conf.eth2.addr_gen_mode=1
    ethtool -K eth1 tx-tcp6-segmentation off tx-checksum-sctp off gro on rxvlan off >/dev/null"#;

/// The sections that flip each switch, one at a time. It takes the keys of `all`, `default` and eth1, and not those of
/// every other interface.
fn flips(host: Host) -> Vec<String> {
    let sysctls =
        host.sh("cd /proc/sys; find net -type f -perm -0600 -writable -exec grep -sHx '[01]' {} + | sort");
    let sysctls = sysctls.lines().filter_map(|line| line.split_once(':')).filter(|(path, _)| {
        let is_another_interfaces = ["/lo/", "/eth0/", "/eth2/"].iter().any(|name| path.contains(name));
        !is_another_interfaces && !NOT_OURS.iter().any(|name| path.ends_with(name))
    });
    let sysctls = sysctls.map(|(path, value)| format!("sysctl: {{{path}: {}}}", u8::from(value == "0")));
    let features = host.sh("ethtool -k eth1 | grep -v -e fixed -e '^Features'");
    let features = features.lines().filter_map(|line| line.trim().split_once(": ")).map(|(name, value)| {
        let flipped = if value.starts_with("on") { "off" } else { "on" };
        format!("ethtool: [{{match: {{name: eth1}}, features: {{{name}: {flipped}}}}}]")
    });
    sysctls.chain(features).collect()
}

/// Flips a switch, and has it taken back by a rollback, by the run's own undo or by dropping it. Returns how the apply
/// ended.
fn flip(fleet: &Fleet, host: Host, sections: &str, way: usize, start: &str) -> &'static str {
    let name = host.name();
    let kerntune = |args: &[&str]| fleet.kerntune(&[args, &["--yes", "-l", &name]].concat());
    let health = if way == 1 { ", health: {remote: 'false'}" } else { "" };
    let file = playbook(fleet, &name, sections, &format!("rollout: {{confirm_within: 20s{health}}}"));
    let run = kerntune(&["apply", &file]);
    let ending = match run.code {
        0 if way == 0 => {
            kerntune(&["rollback"]).succeeds();
            Some("rolled back")
        }
        0 => {
            kerntune(&["apply", &playbook(fleet, &name, HARMLESS, "")]).succeeds();
            Some("dropped")
        }
        1 => run.stdout.contains("rolled back").then_some("undone"),
        4 => Some("blocked"),
        _ => None,
    };
    assert_state(host, start, &format!("{sections}, {ending:?}\n{run}"));
    // A rollback reads every journal, which would slow the later flips.
    host.sh("rm -f /var/lib/kerntune/history/*.*");
    ending.unwrap_or_else(|| panic!("{sections}\n{run}"))
}

/// `KERNTUNE_FAULTS` limits it to a seeded sample, which always holds the switches that are known to move others.
#[test]
#[ignore = "needs root: tests/run"]
fn after_any_switch_is_flipped_and_taken_back_the_whole_state_is_as_it_was() {
    let fleet = Fleet::up(HOSTS);
    for host in fleet.hosts() {
        add_static_network(host);
        host.sh(LEAVE_THE_DEFAULTS);
    }
    let mut flips = flips(fleet.host(1));
    assert!(flips.len() > 250, "only {} switches", flips.len());
    fastrand::Rng::with_seed(SEED).shuffle(&mut flips);
    let is_far_reaching = |flip: &String| {
        ["forward", "disable_ipv6", "linkdown", "addr_gen", "scatter"].iter().any(|it| flip.contains(it))
    };
    let (mut work, rest): (Vec<_>, Vec<_>) = flips.into_iter().partition(is_far_reaching);
    let sample = std::env::var("KERNTUNE_FAULTS").ok().and_then(|size| size.parse::<usize>().ok());
    work.extend(rest.into_iter().take(sample.map_or(usize::MAX, |faults| faults / 4)));

    let count = work.len();
    let (waiting, endings) =
        (Mutex::new(work.into_iter().enumerate()), Mutex::new(BTreeMap::<_, usize>::new()));
    let next = || waiting.lock().unwrap().next();
    std::thread::scope(|scope| {
        for host in fleet.hosts() {
            let (fleet, endings, next) = (&fleet, &endings, &next);
            scope.spawn(move || {
                let start = state(host);
                while let Some((number, sections)) = next() {
                    // Every switch is rolled back. The other two ways take turns.
                    for way in [0, 1 + number % 2] {
                        let ending = flip(fleet, host, &sections, way, &start);
                        *endings.lock().unwrap().entry(ending).or_default() += 1;
                    }
                }
            });
        }
    });
    let endings = endings.into_inner().unwrap();
    println!("{count} switches: {endings:?}");
    assert!(endings["rolled back"] * 10 >= count * 8, "{endings:?}");
}
