//! `diff` and `capture` on a host that was made slow by hand, in ways that no sysctl shows.

use serde_json::Value;

use super::*;

const MISTUNE: &str = "for irq in $(ls /sys/class/net/enp0s6/device/msi_irqs); do echo 0 >/proc/irq/$irq/smp_affinity_list; done
    ethtool -X enp0s6 equal 1
    tc qdisc add dev enp0s6 root tbf rate 1mbit burst 4096 limit 50000
    ip link set enp0s6 gso_max_size 8000
    cd /sys/kernel/debug/sched; echo full >preempt; echo 5000000 >migration_cost_ns; echo NO_TTWU_QUEUE >features";
const STATE: &str = r"cd /sys/kernel/debug/sched
    echo $(grep -l . /proc/irq/*/enp0s6-*/../smp_affinity_list | xargs sort -u)\; \
        $(ethtool -x enp0s6 | sed -n 's/^ *[0-9]*://p' | xargs -n 1 | sort -u)\; $(tc qdisc show dev enp0s6 | grep -c tbf) tbf\; \
        $(ip -d link show enp0s6 | grep -o 'gso_max_size [0-9]*') $(grep -o '(.*)' preempt) $(cat migration_cost_ns) \
        $(grep -o '[A-Z_]*TTWU_QUEUE' features)";
const SLOW: &str = "0; 0; 1 tbf; gso_max_size 8000 (full) 5000000 NO_TTWU_QUEUE";
const FAST: &str = "0 1; 0 1; 0 tbf; gso_max_size 65536 (voluntary) 500000 TTWU_QUEUE";

/// Leaves the guest mistuned until its next boot.
pub fn diff_names_each_cause_and_capture_takes_it_away(guest: &Guest) {
    guest.sh("ip link set enp0s6 up; modprobe sch_tbf");
    kerntune(guest, "snapshot --out fast").succeeds();
    let stock = kerntune(guest, "capture fast/guest.json");
    assert!(stock.succeeds().stdout.lines().count() < 100, "{stock}");
    guest.sh(MISTUNE);
    assert_eq!(guest.sh(STATE), SLOW);
    kerntune(guest, "snapshot --out slow").succeeds();

    let report = kerntune(guest, "diff fast/guest.json slow/guest.json --format json").succeeds().json();
    let names = Vec::from_iter(report["differences"].as_array().unwrap().iter().map(|it| &it["name"]));
    let all = [
        "feature TTWU_QUEUE",
        "migration_cost_ns",
        "preempt",
        "gso_max_size",
        "qdisc",
        "rss queues",
        "steering irqs",
    ];
    assert_eq!((names, &report["unread"]), (all.map(Value::from).iter().collect(), &Value::Array(vec![])));

    // A playbook cannot set a shaper. It comes back here as the second playbook lets go of the qdisc.
    let slow = kerntune(guest, "capture slow/guest.json --against fast/guest.json");
    slow.succeeds().stderr_has("left out nic enp0s6 qdisc");
    let fast = kerntune(guest, "capture fast/guest.json --against slow/guest.json");
    for (playbook, state) in [(&fast, FAST), (&slow, SLOW)] {
        guest.files.write("like.yaml", &playbook.succeeds().stdout);
        kerntune(guest, "apply like.yaml --yes").succeeds();
        assert_eq!(guest.sh(STATE), state, "{playbook}");
    }
}
