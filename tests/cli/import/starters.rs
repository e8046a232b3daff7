//! The starter playbooks.

use serde_json::{Value, json};

use super::isolation::eight_cpus;
use super::{has_row, rows_on, wanted};
use crate::support::{Sandbox, checkout};

/// Every row of the plan for the example site's hosts, none of which may be blocked.
#[track_caller]
fn plan(sandbox: &Sandbox, playbook: &str, more: &[&str]) -> Vec<Value> {
    let snapshots = checkout("examples/site/snapshots");
    let arguments =
        [&["plan", playbook, "--format", "json", "--snapshots", snapshots.to_str().unwrap()], more];
    let plan = sandbox.kerntune(&arguments.concat()).succeeds().json();
    plan["hosts"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|host| host["settings"].as_array().unwrap().clone())
        .collect()
}

#[track_caller]
fn starter(name: &str, host: &Value, variables: &str) -> Vec<Value> {
    rows_on(host, &format!("name: site\ninclude: [builtin:{name}]"), &["-e", variables])
}

#[test]
fn starters_plan_with_their_variables_and_stay_out_of_an_audit() {
    let sandbox = Sandbox::new();
    for (starter, variable, name, value) in [
        ("low-latency", "busy_poll_us=100", "net.core.busy_poll", "100"),
        ("throughput-100g", "socket_buffer_bytes=9000000", "net.ipv4.tcp_rmem", ">= 4096 4096 9000000"),
        ("database", "huge_pages=4", "2MiB pages", ">= 4"),
        ("kvm-host", "halt_poll_ns=1", "thp", "always"),
    ] {
        let only = ["-l", "web1.example", "-e", variable];
        assert_eq!(wanted(&plan(&sandbox, &format!("builtin:{starter}"), &only), name), value);
    }
    plan(&sandbox, "builtin:kvm-guest", &["-e", "dedicated_cpus=true"]);
    let snapshots = checkout("examples/site/snapshots");
    sandbox.kerntune(&["audit", "--snapshots", snapshots.to_str().unwrap()]).never_says("builtin:database");
}

#[test]
fn a_fast_nic_is_reset_only_on_request() {
    let by_default = starter("throughput-100g", &json!({}), "{fast_nic_drivers: [igb]}");
    assert_eq!(wanted(&by_default, "qdisc"), "fq");
    assert!(by_default.iter().all(|row| row["impact"] != "link_reset"), "{by_default:#?}");
    let variables =
        "{fast_nic_drivers: [igb], fast_nic_qdisc: false, rx_ring_entries: 2048, nic_channels: 1}";
    let asked = starter("throughput-100g", &json!({}), variables);
    assert_eq!([wanted(&asked, "rings.rx"), wanted(&asked, "channels.combined")], ["2048", "1"]);
    assert!(!has_row(&asked, "qdisc"));
}

#[test]
fn a_kvm_host_keeps_its_own_halt_polling_unless_told() {
    let host = json!({"names": ["/sys/class/misc/kvm"]});
    assert!(!has_row(&starter("kvm-host", &host, "a=1"), "kvm.halt_poll_ns"));
    assert_eq!(wanted(&starter("kvm-host", &host, "halt_poll_ns=50000"), "kvm.halt_poll_ns"), "50000");
}

#[test]
fn a_kubernetes_node_forwards_ipv6_only_on_request() {
    let rows = starter("kubernetes-node", &json!({}), "inotify_instances=9000");
    assert!(
        ["overlay", "br_netfilter", "net.bridge.bridge-nf-call-iptables"].iter().all(|it| has_row(&rows, it))
    );
    assert_eq!(wanted(&rows, "fs.inotify.max_user_instances"), ">= 9000");
    assert!(!has_row(&rows, "net.ipv6.conf.all.forwarding"));
    assert!(has_row(
        &starter("kubernetes-node", &json!({}), "ipv6_forwarding=true"),
        "net.ipv6.conf.all.forwarding"
    ));
}

#[test]
fn dpdk_isolates_the_listed_cpus_or_all_but_a_core() {
    assert_eq!(wanted(&starter("dpdk", &eight_cpus(), "huge_pages_per_node=8"), "nohz_full"), "1-3,5-7");
    let listed = starter("dpdk", &eight_cpus(), "{isolated_cpus: [3, 7], vfio: false}");
    assert_eq!(wanted(&listed, "nohz_full"), "3,7");
    assert!(!has_row(&listed, "vfio_pci") && !has_row(&listed, "vfio-pci"));
}
