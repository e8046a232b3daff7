//! Loading modules, and the settings that come with them. modprobe and /sys/module are stand-ins here.

use crate::lab::{Fleet, Host, Shell};

const CALL_IPTABLES: &str = "/proc/sys/net/bridge/bridge-nf-call-iptables";
const CONNTRACK_MAX: &str = "/proc/sys/net/netfilter/nf_conntrack_max";

/// `br_netfilter` needs `bridge`. It and `nf_conntrack` bring a sysctl each, in a /proc/sys/net of plain files.
fn fresh_node(fleet: &Fleet) -> Host<'_> {
    let host = fleet.host(1);
    host.furnish(&format!(
        "add_modules bridge br_netfilter; add_modules nf_conntrack
        hide /proc/sys/net; put 64 /proc/sys/net/ipv4/ip_default_ttl
        cd /usr/local/share/modules
        put 'mkdir -p /proc/sys/net/bridge; echo 0 >{CALL_IPTABLES}' ./br_netfilter.sh
        put 'mkdir -p /proc/sys/net/netfilter; echo 262144 >{CONNTRACK_MAX}' ./nf_conntrack.sh"
    ));
    host
}

fn loads(host: Host) -> String {
    host.sh("cat /run/modprobe.log 2>/dev/null | paste -sd ,")
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_fresh_node_takes_one_apply_and_a_rollback_unloads_nothing() {
    let fleet = Fleet::up(1);
    let host = fresh_node(&fleet);
    let sysctls =
        "sysctl: {net.bridge.bridge-nf-call-iptables: 1, net.netfilter.nf_conntrack_max: {at_least: 1000}}";
    fleet.apply(&fleet.playbook("site", sysctls)).exits(4).stdout_has("add `modules_load: [br_netfilter]`");
    assert_eq!(loads(host), "");

    let modules = "modules_load: [br-netfilter, nf_conntrack], modules: {nf_conntrack: {hashsize: 4096}, bridge: {mode: 2}}";
    let playbook = fleet.playbook("site", &format!("{sysctls}, {modules}"));
    fleet
        .plan(&playbook)
        .exits(2)
        .stdout_has("It also loads bridge.")
        .stdout_has("appears once br_netfilter is loaded");
    fleet.apply(&playbook).succeeds();
    assert_eq!(loads(host), "load bridge mode=2,load br_netfilter,load nf_conntrack hashsize=4096");
    assert_eq!([host.read(CALL_IPTABLES), host.read(CONNTRACK_MAX)], ["1", "262144"]);
    // The bound does not lower the module's own default at the next boot.
    assert!(host.read("/etc/sysctl.d/zz-kerntune.conf").contains("nf_conntrack_max = 262144"));
    fleet.plan(&playbook).exits(0);

    fleet.kerntune(&["rollback", "--yes"]).succeeds().stdout_has("until a reboot");
    assert_eq!([host.read(CALL_IPTABLES), host.our_files()], ["0", ""]);
    assert!(!loads(host).contains("unload"), "{}", loads(host));
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_undo_unloads_what_its_run_loaded_and_no_more() {
    let fleet = Fleet::up(1);
    let host = fresh_node(&fleet);
    host.sh("modprobe bridge");
    let playbook = fleet.playbook("site", "modules_load: [br_netfilter], sysctl: {net.lab.never_appears: 1}");
    fleet.apply(&playbook).exits(1).stdout_has("rolled back").stdout_has("no such key");
    assert_eq!(loads(host), "load bridge,load br_netfilter,unload br_netfilter");
    assert_eq!(host.our_files(), "");
}

#[test]
#[ignore = "needs root: tests/run"]
fn what_a_boot_would_not_load_or_keep_out_blocks() {
    let fleet = Fleet::up(1);
    let host = fresh_node(&fleet);
    let blocks = |sections: &str, why: &str| {
        fleet.plan(&fleet.playbook("site", sections)).exits(4).stdout_has(why);
    };
    blocks("modules_load: [bridg]", "no such module");
    blocks("modules_load: [br_netfilter], modules_blacklist: [bridge]", "still be loaded for br_netfilter");
    blocks("modules_load: [bridge], sysctl: {net.ipv4.ip_default_tll: 9}", "did you mean ip_default_ttl");
    host.furnish("put 'blacklist nf-conntrack' /etc/modprobe.d/site.conf; mkdir /sys/module/built_in");
    blocks("modules_load: [nf_conntrack]", "/etc/modprobe.d/site.conf sets absent");
    blocks("modules_blacklist: [built_in]", "built into this kernel");
    host.furnish("put live /sys/module/raid1/initstate; put 1 /sys/module/raid1/refcnt");
    blocks("modules_blacklist: [raid1]", "not for a device of its own");
    host.furnish("put live /sys/module/overlay/initstate");
    blocks("modules_blacklist: [overlay]", "A mounted file system is of that type");
    fleet
        .plan(&fleet.playbook("site", "modules: {overlay: {}}"))
        .exits(1)
        .stderr_has("modules_load: [overlay]");
}
