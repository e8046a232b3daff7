//! The planner and the replay script give each NIC the same rule: by address in a bond, and among many rules.

use crate::lab::{Fleet, Shell};

const TSO: &str = "tcp-segmentation-offload";

/// Each NIC is a veth underneath. Sysfs shows them as a bond, which has the address of its first member.
#[test]
#[ignore = "needs root: tests/run"]
fn a_member_of_a_bond_goes_by_its_own_address() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.furnish(
        "for name in bond0 ens1 ens2; do add_plain_nic $name; put 02:00:00:00:00:01 /sys/class/net/$name/address; done
        echo DEVTYPE=bond >>/sys/class/net/bond0/uevent
        for n in 1 2; do
            put 02:00:00:00:00:0$n /sys/class/net/ens$n/bonding_slave/perm_hwaddr
            ln -s ../bond0 /sys/class/net/ens$n/master
        done
        put 0 /sys/class/net/ens1/carrier /sys/class/net/ens2/carrier",
    );
    let nics = ["bond0", "ens1", "ens2"];
    let without_tso = || Vec::from_iter(nics.into_iter().filter(|nic| host.feature(nic, TSO) == "off"));
    let reset = || host.sh(&format!("for nic in {}; do ethtool -K $nic tso on; done", nics.join(" ")));
    for (mac, nic) in [("02:00:00:00:00:01", "ens1"), ("02:00:00:00:00:02", "ens2")] {
        let rule = format!("ethtool: [{{match: {{mac: '{mac}'}}, features: {{tso: off}}}}]");
        fleet.apply(&fleet.playbook("site", &rule)).succeeds();
        assert_eq!(without_tso(), [nic]);
        reset();
        host.furnish("boot");
        assert_eq!(without_tso(), [nic], "at boot");
        reset();
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn among_many_rules_the_last_that_matches_wins_and_the_script_stays_linear() {
    const RULES: usize = 100;
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.furnish("for name in nic3 nic4 nicx; do add_veth $name 1; done");
    let tuning = |(number, pattern, tso): (usize, String, &str)| {
        let (nics, length) = (format!("match: {{name: '{pattern}'}}"), 2000 + number);
        format!(
            "- {{name: t{number}, override: true, ethtool: [{{{nics}, features: {{tso: {tso}}}}}], \
             link: [{{{nics}, txqueuelen: {length}}}]}}\n"
        )
    };
    let each = (1..RULES).map(|number| (number, format!("ni[c]{number}"), ["off", "on"][number % 2]));
    let tunings: String = [(0, "nic*".into(), "off")].into_iter().chain(each).map(tuning).collect();
    fleet.files.write("site.yaml", format!("name: site\ntunings:\n{tunings}"));
    let state = || {
        ["nic3", "nic4", "nicx"].map(|nic| {
            format!("{} {}", host.feature(nic, TSO), host.read(&format!("/sys/class/net/{nic}/tx_queue_len")))
        })
    };
    let expected = ["on 2003", "off 2004", "off 2000"];

    fleet.apply("site.yaml").succeeds();
    assert_eq!(state(), expected);
    host.sh("ethtool -K nic3 tso off; ethtool -K nic4 tso on; ethtool -K nicx tso on
        for nic in nic3 nic4 nicx; do ip link set $nic txqueuelen 1; done");
    host.furnish("boot");
    assert_eq!(state(), expected, "at boot");

    let script = host.read("/etc/kerntune-replay.sh");
    let calls = script.rsplit_once("kt_main() {").unwrap().1.lines().count();
    assert!(calls < 9 * RULES, "{calls} calls");
}
