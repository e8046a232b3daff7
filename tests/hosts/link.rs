//! `link` on real veths, macvlans and bridges. tests/plans has the planner's checks, and the x86 guest has the reboot.

use serde_json::Value;

use crate::lab::{Fleet, Host, Shell};

const ETH0: &str = "match: {name: eth0}";

fn mtus(host: Host, nics: &str) -> String {
    host.sh(&format!("for nic in {nics}; do cat /sys/class/net/$nic/mtu; done | xargs"))
}

/// Gives the controller's ends of the hosts' links this MTU, as a switch's ports would have.
fn switch_mtu(fleet: &Fleet, mtu: u32) {
    let script = format!("for port in v1 v2; do ip link set dev $port mtu {mtu}; done");
    crate::support::run(fleet.controller("sh").args(["-ec", &script])).succeeds();
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_larger_mtu_is_kept_only_if_the_peer_answers_a_full_size_ping() {
    let fleet = Fleet::up(2);
    let (host, peer) = (fleet.host(1), fleet.host(2));
    peer.sh("ip link set dev eth0 mtu 9000");
    for (number, host) in [(1, host), (2, peer)] {
        host.sh(&format!(
            "sysctl -qw net.ipv6.conf.eth0.disable_ipv6=0; ip addr add 2001:db8::{number}/64 dev eth0 nodad"
        ));
    }
    let apply = |address: &str| {
        let playbook = fleet.playbook("site", &format!("link: {{{ETH0}, mtu: 9000, peer: '{address}'}}"));
        fleet.kerntune(&["apply", &playbook, "--yes", "-l", "h1"])
    };
    for address in ["192.0.2.2", "2001:db8::2"] {
        // A veth lets four bytes more than its MTU through, for a VLAN tag.
        switch_mtu(&fleet, 8990);
        apply(address).exits(1).stdout_has("rolled back").stdout_has("no unfragmented one of 9000 bytes");
        assert_eq!([mtus(host, "eth0"), host.our_files()], ["1500", ""]);

        switch_mtu(&fleet, 9000);
        apply(address).succeeds();
        assert_eq!(mtus(host, "eth0"), "9000");
        fleet.kerntune(&["rollback", "--yes"]).succeeds();
        assert_eq!(mtus(host, "eth0"), "1500");
    }
    // An MTU that is right already is stored only once the peer has answered.
    host.sh("ip link set dev eth0 mtu 9000");
    switch_mtu(&fleet, 1500);
    apply("192.0.2.2").exits(1).stdout_has("no unfragmented one of 9000 bytes");
    assert_eq!(host.our_files(), "");
    switch_mtu(&fleet, 9000);
    apply("192.0.2.2").succeeds();
    fleet.kerntune(&["plan", "site.yaml", "--detailed-exitcode", "-l", "h1"]).exits(0);

    host.sh("ip link set dev eth0 mtu 1500");
    apply("192.0.2.1").exits(1).stdout_has("this host's own address");
    assert_eq!(mtus(host, "eth0"), "1500");
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_undo_and_a_rollback_bring_back_the_mtus_of_upper_devices() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.sh("ip link add child link eth0 type macvlan; ip link add small link eth0 mtu 1300 type macvlan
        ip link add top type bridge; ip link set dev child master top");
    let (stack, stock) = ("eth0 child small top", "1500 1500 1300 1500");
    assert_eq!(mtus(host, stack), stock);

    // The second rule changes an upper device too, whose undo must wait for that of the lower one.
    for rules in [
        format!("{{{ETH0}, mtu: 1400}}"),
        format!("{{match: {{name: child}}, mtu: 1350}}, {{{ETH0}, mtu: 1400}}"),
    ] {
        let failing = format!("link: [{rules}], expect: [{{file: /sys/class/net/eth0/mtu, equals: 1}}]");
        fleet.apply(&fleet.playbook("site", &failing)).exits(1).stdout_has("rolled back");
        assert_eq!(mtus(host, stack), stock);

        let playbook = fleet.playbook("site", &format!("link: [{rules}]"));
        fleet.apply(&playbook).succeeds().stdout_has("It may also lower the MTU of child, top");
        assert_ne!(mtus(host, "child top"), "1500 1500");
        fleet.kerntune(&["rollback", "--yes"]).succeeds();
        assert_eq!(mtus(host, stack), stock);
    }
    // The bridge was never set by hand, so it still follows its port.
    host.sh("ip link set dev child mtu 1450");
    assert_eq!(mtus(host, "top"), "1450");
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_mtu_out_of_range_or_too_small_for_ipv6_blocks() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let plan = |mtu: u32| fleet.plan(&fleet.playbook("site", &format!("link: {{{ETH0}, mtu: {mtu}}}")));
    plan(65536).exits(4).stdout_has("takes 68 to 65535");
    plan(1279).exits(2);
    host.sh("ip link add child link eth0 type macvlan; sysctl -qw net.ipv6.conf.child.disable_ipv6=0
        ip addr add 2001:db8::1/64 dev child nodad");
    plan(1279).exits(4).stdout_has("IPv6 is in use on child");
    plan(1280).exits(2);

    // Skipping eth0 would not spare it: the replay script has the same selector.
    host.sh("ip link add eth1 type veth peer name other");
    let optional = fleet.playbook("site", "optional: true, link: {match: {name: 'eth*'}, mtu: 1279}");
    fleet.plan(&optional).exits(4).stdout_has("Narrow the match");

    host.sh("ip link del child; sysctl -qw net.ipv6.conf.eth0.accept_ra=0");
    plan(1279).exits(4).stdout_has("net.ipv6.conf.eth0.accept_ra is not the default");
    let both = format!("link: {{{ETH0}, mtu: 9000}}, sysctl: {{net.ipv6.conf.eth0.mtu: 1400}}");
    fleet.plan(&fleet.playbook("site", &both)).exits(4).stdout_has("undoes its IPv6 MTU of 1400");
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_upper_device_keeps_what_its_owner_gave_it_and_returns_to_its_first_mtu() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.sh("ip link add child link eth0 type macvlan");
    let apply = |owner, nic, mtu: u32| {
        fleet
            .apply(&fleet.playbook(owner, &format!("link: {{match: {{name: {nic}}}, mtu: {mtu}}}")))
            .succeeds();
    };
    let roll_back = |scope: &[&str]| fleet.kerntune(&[&["rollback", "--yes"], scope].concat());

    // The child's own original is 1400, which the first run gave it.
    apply("lower", "eth0", 1400);
    apply("upper", "child", 1300);
    roll_back(&["--all"]).succeeds();
    assert_eq!(mtus(host, "eth0 child"), "1500 1500");

    apply("lower", "eth0", 1400);
    apply("upper", "child", 1300);
    roll_back(&["--playbook", "lower"]).succeeds();
    assert_eq!(mtus(host, "eth0 child"), "1500 1300");

    apply("lower", "eth0", 9000);
    apply("upper", "child", 9000);
    roll_back(&["--playbook", "lower"]).exits(4).stdout_has("child cannot have an MTU of 9000");
    assert_eq!(mtus(host, "eth0 child"), "9000 9000");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_boot_gives_stacked_devices_and_overridden_ones_what_the_plan_said() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let stack = "ip link add child link port type macvlan; ip link add top type bridge";
    host.furnish(&format!(
        "add_veth port 1; add_veth plain 1; add_veth other 1; {stack}; ip link set other master top"
    ));
    fleet.files.write(
        "site.yaml",
        "name: site
tunings:
  - {name: Upper first, link: [{match: {name: [child, port, plain, other]}, mtu: 9000}, {match: {name: top}, mtu: 1500}]}
  - {name: One, override: true, sysfs: {/sys/class/net/plain/mtu: 4000}}",
    );
    let (nics, tuned) = ("child port plain other top", "9000 9000 4000 9000 1500");
    fleet.apply("site.yaml").succeeds();
    assert_eq!(mtus(host, nics), tuned);

    host.sh(&format!(
        "ip link del child; ip link del top; for nic in port plain other; do ip link set dev $nic mtu 1500; done
        {stack}; sh /etc/kerntune-replay.sh; ip link set other master top"
    ));
    assert_eq!(mtus(host, nics), tuned);
    fleet.plan("site.yaml").exits(0);
    fleet.kerntune(&["rollback", "--all", "--yes"]).succeeds();
    assert_eq!(mtus(host, nics), "1500 1500 1500 1500 1500");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_nic_that_appears_gets_its_values_and_a_record_with_links_has_format_2() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let format = || host.sh("grep -m1 format /var/lib/kerntune/ledger.json | tr -dc 0-9");
    host.furnish("add_veth plain 1");
    fleet.apply(&fleet.playbook("other", "sysfs: {/sys/class/net/plain/mtu: 4000}")).succeeds();
    assert_eq!(format(), "1");
    fleet.files.write(
        "site.yaml",
        "name: site
tunings:
  - {name: All, link: {match: {name: 'data*'}, mtu: 9000, txqueuelen: 5000}}
  - {name: One, override: true, link: {match: {name: '*1'}, mtu: 4000}}",
    );
    fleet.apply("site.yaml").succeeds();
    assert_eq!(format(), "2");
    host.sh("ip link add data0 type veth peer name data1; sh /etc/kerntune-replay.sh net data0");
    assert_eq!(mtus(host, "data0 data1 eth0"), "9000 1500 1500");
    host.sh("sh /etc/kerntune-replay.sh net data1");
    assert_eq!(mtus(host, "data0 data1 eth0"), "9000 4000 1500");
    assert_eq!(host.read("/sys/class/net/data1/tx_queue_len"), "5000");
    fleet.plan("site.yaml").exits(0);
    fleet.kerntune(&["rollback", "--yes"]).succeeds();
    assert_eq!(format(), "1");
}

/// Each file, and what it makes of a plan for an MTU of 9000 on eth0.
const MANAGERS: &[(&str, &str, &str)] = &[
    ("/etc/systemd/network/10-a.network", "[Match]\nName=eth*\n[Link]\nMTUBytes=1500\n", "blocks"),
    ("/etc/systemd/network/10-a.network", "[Match]\nType=ether\nName=!lo\n[Link]\nMTUBytes = 4K\n", "blocks"),
    ("/run/systemd/network/10-netplan-a.network", "[Match]\nName=eth0\n[Link]\nMTUBytes=1500\n", "blocks"),
    ("/etc/systemd/network/10-a.network", "[Match]\nName=eth0\n[Link]\nMTUBytes=9000\n", "agrees"),
    ("/etc/systemd/network/10-a.network", "[Match]\nName=eth1\n[Link]\nMTUBytes=1500\n", "is ignored"),
    ("/etc/systemd/network/10-a.network", "[Match]\nName=eth0\n[Route]\nMTUBytes=1500\n", "is ignored"),
    ("/etc/systemd/network/10-a.network", "[Match]\nPath=pci-*\n[Link]\nMTUBytes=1500\n", "may win"),
    ("/etc/systemd/network/10-a.network", "[Match]\nName=eth0\n[DHCPv4]\nUseMTU=yes\n", "may win"),
    ("/etc/systemd/network/50-all.network.d/mtu.conf", "[Link]\nMTUBytes=1500\n", "blocks"),
    ("/etc/systemd/network/60-late.network", "[Match]\nName=eth0\n[Link]\nMTUBytes=1500\n", "is ignored"),
    (NM, "[connection]\ninterface-name=eth0\n[ethernet]\nmtu=1500\n[802-1x]\npassword=hunter2\n", "blocks"),
    (NM, "[connection]\ninterface-name=eth0\n[ipv6]\nmtu=1500\n", "is ignored"),
    (NM, "[connection]\ninterface-name=eth0\nautoconnect=false\n[ethernet]\nmtu=1500\n", "is ignored"),
    (NM, "[connection]\nid=any\n[ethernet]\nmtu=1500\n", "may win"),
    (
        NETPLAN,
        "network:\n  ethernets:\n    eth0:\n      auth:\n        password: hunter2\n      mtu: 1500 # old\n",
        "blocks",
    ),
    (
        NETPLAN,
        "network:\n  ethernets:\n    all:\n      match:\n        name: \"eth*\"\n      mtu: 1500\n",
        "blocks",
    ),
    (
        NETPLAN,
        "network:\n  ethernets:\n    eth0:\n      routes:\n        - to: default\n          mtu: 1500\n",
        "is ignored",
    ),
    (
        NETPLAN,
        "network:\n  ethernets:\n    eth0:\n      dhcp4: true\n    eth1:\n      mtu: 1500\n",
        "is ignored",
    ),
    ("/etc/network/interfaces", "iface eth0 inet static\n    wpa-psk hunter2\n    mtu 1500\n", "blocks"),
    (
        "/etc/network/interfaces",
        "iface eth0 inet dhcp\n    post-up ip link set dev $IFACE mtu 1500\n",
        "blocks",
    ),
    (
        "/etc/network/interfaces",
        "iface eth0 inet dhcp\n    up ip route add default dev eth0 mtu 1500\n",
        "is ignored",
    ),
    (
        "/etc/network/interfaces",
        "iface eth0 inet dhcp\n#   mtu 1500\niface eth1 inet dhcp\n    mtu 1500\n",
        "is ignored",
    ),
    ("/etc/sysconfig/network-scripts/ifcfg-lan", "MTU=\"1500\"\nDEVICE=eth0\n", "blocks"),
    ("/etc/sysconfig/network-scripts/ifcfg-eth0.bak", "DEVICE=eth0\nMTU=1500\n", "is ignored"),
    ("/etc/systemd/network/10-a.network", "[Match]\nDriver=veth\n[Link]\nMTUBytes=1500\n", "blocks"),
];
const NM: &str = "/etc/NetworkManager/system-connections/lan.nmconnection";
const NETPLAN: &str = "/etc/netplan/50-lan.yaml";

#[test]
#[ignore = "needs root: tests/run"]
fn a_network_manager_that_names_another_mtu_blocks() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.sh("rm -rf /etc/network /etc/netplan /etc/systemd/network /usr/lib/systemd/network");
    host.write("/etc/systemd/network/50-all.network", "[Match]\nName=*\n");
    let playbook = fleet.playbook("site", &format!("link: {{{ETH0}, mtu: 9000}}"));
    for (path, text, expected) in MANAGERS {
        host.write(path, text);
        let row = &fleet.settings(&playbook)[0];
        let names_it = |value: &Value| value.to_string().contains(path);
        let effect = match row["state"].as_str().unwrap() {
            "blocked" if names_it(&row["reason"]) && row["reason_code"] == "overridden" => "blocks",
            "drifted" if names_it(&row["next_boot_by"]) => "agrees",
            "to_change" if names_it(&row["notes"]) => "may win",
            "to_change" => "is ignored",
            other => other,
        };
        assert_eq!(effect, *expected, "{path}\n{text}\n{row}");
        if text.contains("hunter2") {
            fleet.kerntune(&["snapshot", "--out", "snapshots"]).succeeds();
            assert!(!fleet.files.read("snapshots/h1.json").contains("hunter2"), "{path}");
            fleet.files.kerntune(&["plan", &playbook, "--snapshots", "snapshots"]).exits(4).stdout_has(path);
        }
        host.sh(&format!("rm {path}"));
    }
}

/// Adds the IPv4 sizes of iproute2 6.3 to an older ip, with the kernel's rule for them.
const IP_WITH_IPV4_SIZES: &str = r#"case "$*" in
"link set dev big gso_ipv4_max_size "*) echo "$6" >/dev/shm/ipv4 ;;
"link set dev big gso_max_size "*) /usr/sbin/ip "$@" && { [ "$6" -gt 65536 ] || echo "$6" >/dev/shm/ipv4; } ;;
"-d -o link show"*) /usr/sbin/ip "$@" | sed -E "s/ gso_ipv4_max_size [0-9]+//; s/gro_max_size [0-9]+/& gso_ipv4_max_size $(cat /dev/shm/ipv4)/" ;;
*) exec /usr/sbin/ip "$@" ;;
esac"#;

#[test]
#[ignore = "needs root: tests/run"]
fn offload_sizes_are_checked_and_the_ipv4_size_comes_back() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.furnish("add_veth big 1; echo 100000 >/dev/shm/ipv4");
    host.stand_in("ip", IP_WITH_IPV4_SIZES);
    let sizes = || {
        host.sh("ip -d -o link show dev big | grep -oE 'g(so|ro|so_ipv4)_max_size [0-9]+' | cut -d ' ' -f 2 | xargs")
    };
    let playbook =
        |name: &str, keys: &str| fleet.playbook(name, &format!("link: {{match: {{name: big}}, {keys}}}"));
    fleet.plan(&playbook("site", "gso_max_size: 600000")).exits(4).stdout_has("tso_max_size is 524280");

    let unhealthy = "rollout: {health: {remote: 'test ! -e /var/lib/kerntune/pending/holder'}}\n";
    for (keys, expected) in [
        ("gso_max_size: 185000, gro_max_size: 185000", "185000 185000 100000"),
        ("gso_max_size: 8000", "8000 65536 8000"),
        ("gso_ipv4_max_size: 100000, gso_max_size: 8000", "8000 65536 100000"),
        ("gso_ipv4_max_size: 90000, gso_max_size: 8000", "8000 65536 90000"),
    ] {
        let site = playbook("site", keys);
        fleet.files.write("unhealthy.yaml", fleet.files.read(&site) + unhealthy);
        fleet.apply("unhealthy.yaml").exits(1).stdout_has("rolled back");
        assert_eq!(sizes(), "65536 65536 100000", "after the undo of {keys}");
        fleet.apply(&site).succeeds();
        assert_eq!(sizes(), expected);
        host.furnish(
            "ip link set dev big gso_max_size 65536; ip link set dev big gso_ipv4_max_size 100000; boot",
        );
        assert_eq!(sizes(), expected, "after a boot");
        fleet.kerntune(&["rollback", "--yes"]).succeeds();
        assert_eq!(sizes(), "65536 65536 100000", "after the rollback of {keys}");
    }
}
