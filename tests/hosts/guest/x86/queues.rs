//! Qdiscs, offload sizes and RSS on igb, which has 8 queues of which 2 are in use.

use super::{IGB, boot, kerntune, playbook};
use crate::lab::{Guest, Image, Shell};
use crate::support::wait_until;

/// It carries SSH, and has one queue.
const VIRTIO: &str = "enp0s2";
const STOCK: &str = "2 fq_codel 1 mq; 1 fq_codel; 65536 65536; 2 channels; 0 1; 2 fields";
const TUNED: &str = "8 fq 20Gbit 1 mq; 1 fq 20Gbit; 30000 185000; 4 channels; 0 1 2; 4 fields";

/// The qdiscs of both NICs, and igb's sizes, channels, queues in the table and hash fields for UDP.
fn state(guest: &Guest) -> String {
    guest.sh(&format!(
        r#"kinds() {{ tc qdisc show dev $1 | sed -E 's/^qdisc ([a-z_]+) .*maxrate ([^ ]+).*/\1 \2/; s/^qdisc ([a-z_]+) .*/\1/' | sort | uniq -c; }}
        echo $(kinds {IGB})\; $(kinds {VIRTIO})\; $(ip -d link show {IGB} | grep -oE 'g[sr]o_max_size [0-9]+' | cut -d ' ' -f 2)\; \
            $(ethtool -l {IGB} | sed -n '$s/[^0-9]//gp') channels\; \
            $(ethtool -x {IGB} | sed -n 's/^ *[0-9]*://p' | xargs -n 1 | sort -u)\; \
            $(ethtool -n {IGB} rx-flow-hash udp4 | grep -cE '^(IP|L4)') fields"#
    ))
}

fn tuning(channels: u32, queues: u32) -> String {
    format!(
        "sysctl: {{net.core.default_qdisc: pfifo}},
        link: [{{match: {{name: [{IGB}, {VIRTIO}]}}, qdisc: {{kind: fq, maxrate: 20Gbit}}}},
               {{match: {{driver: igb}}, gso_max_size: 30000, gro_max_size: 185000}}],
        ethtool: {{match: {{driver: igb}}, channels: {{combined: {channels}}}, rss: {{queues: {queues}, hash: {{udp4: sdfn}}}}}}"
    )
}

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn qdiscs_and_rss_follow_channels_last_a_reboot_and_roll_back() {
    let guest = boot(Image::X86Grub);
    guest.sh(&format!("ip link set {IGB} up"));
    assert_eq!(state(&guest), STOCK);
    what_cannot_be_done_blocks(&guest);

    playbook(&guest, "site", &tuning(4, 3), "health: {remote: 'test ! -e /var/lib/kerntune/pending/holder'}");
    kerntune(&guest, "apply site.yaml --yes").exits(1).stdout_has("rolled back");
    assert_eq!(state(&guest), STOCK, "after an undo");
    for (channels, queues) in [(8, 6), (4, 3)] {
        playbook(&guest, "site", &tuning(channels, queues), "");
        kerntune(&guest, "apply site.yaml --yes").succeeds();
    }
    assert_eq!(state(&guest), TUNED);

    // igb is down at boot, and fills its table when it first comes up.
    guest.reboot();
    assert!(state(&guest).starts_with("8 fq 20Gbit 1 mq; 1 fq 20Gbit; 30000 185000; 4 channels"));
    guest.sh(&format!("ip link set {IGB} up"));
    wait_until("the table is set again", 60, || state(&guest) == TUNED);
    kerntune(&guest, "plan site.yaml --detailed-exitcode").exits(0);

    kerntune(&guest, "rollback --yes").succeeds();
    assert_eq!(state(&guest), TUNED.replace("4 channels; 0 1 2", "8 channels; 0 1 2 3 4 5"));
    kerntune(&guest, "rollback --yes").succeeds();
    assert_eq!(state(&guest), STOCK, "after both rollbacks");
    // Only a default table lets the kernel take a queue away.
    guest.sh(&format!("ethtool -L {IGB} combined 1"));
    parameters_are_read_back_and_restored(&guest);
}

fn what_cannot_be_done_blocks(guest: &Guest) {
    let tuning = format!(
        "link: [{{match: {{name: {VIRTIO}}}, qdisc: fq}}, {{match: {{name: {IGB}}}, gso_max_size: 185000, gro_ipv4_max_size: 9000}}],
        ethtool: {{match: {{name: {IGB}}}, rss: {{queues: 3, hash: {{tcp4: sd}}}}}}"
    );
    playbook(guest, "site", &tuning, "");
    guest.sh(&format!(
        "tc qdisc add dev {VIRTIO} root handle 1: fq_codel
        tc filter add dev {VIRTIO} parent 1: protocol ip u32 match u32 0 0 flowid 1:1"
    ));
    let plan = kerntune(guest, "plan site.yaml");
    for reason in
        ["fq_codel with filters", "tso_max_size is 65536", "too old", "2 receive queues", "only sdfn"]
    {
        plan.exits(4).stdout_has(reason);
    }
    guest.sh(&format!("tc qdisc del dev {VIRTIO} root"));
}

/// Each kind has every parameter away from its default, as the playbook's qdisc and as the earlier one.
fn parameters_are_read_back_and_restored(guest: &Guest) {
    let kinds = [
        "fq limit 999 flow_limit 9 buckets 2048 orphan_mask 255 pacing off quantum 3000 initial_quantum 15400 \
         maxrate 12345672bit low_rate_threshold 1Mbit refill_delay 60ms ce_threshold 2500us timer_slack 15us \
         horizon 2s horizon_drop off",
        "fq_codel limit 999 flows 512 quantum 300 target 3ms interval 50ms ce_threshold 1ms memory_limit 1000000 \
         ecn off drop_batch 32",
        "codel limit 99 target 4ms interval 80ms ce_threshold 2ms ecn on",
    ];
    let shown = || guest.sh("tc qdisc show | sed 's/ refcnt [0-9]*//' | grep -e ' n[0-9] ' | sort");
    guest.sh("for n in 0 1 2; do ip link add n$n numtxqueues 1 type veth; done
        tc qdisc add dev n0 root tbf rate 10gbit burst 1250000 limit 3000000");
    let mut history = vec![];
    for turn in 0..2 {
        history.push(shown());
        let rule = |n: usize| format!("{{match: {{name: n{n}}}, qdisc: {}}}", kinds[(n + turn) % 3]);
        playbook(guest, "site", &format!("link: [{}]", [0, 1, 2].map(rule).join(", ")), "");
        kerntune(guest, "apply site.yaml --yes").succeeds();
        for word in ["nopacing", "maxrate 12345Kbit", "horizon_cap", "flows 512", "interval 80ms ecn"] {
            assert!(shown().contains(word), "no {word} in\n{}", shown());
        }
    }
    for earlier in history.iter().rev() {
        kerntune(guest, "rollback --yes").succeeds();
        assert_eq!(shown(), *earlier);
    }
}

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn an_audit_finds_a_throttled_nic_and_its_fixes_mend_it() {
    let guest = boot(Image::X86Grub);
    let audit = || kerntune(&guest, "audit --sample 0 --detailed-exitcode --format json");
    guest.sh(&format!("ip link set {IGB} up"));
    audit().exits(0);

    let interrupts = format!("$(ls /sys/class/net/{IGB}/device/msi_irqs)");
    guest.sh(&format!(
        "for irq in {interrupts}; do echo 0 >/proc/irq/$irq/smp_affinity_list; done
        ethtool -X {IGB} equal 1; ethtool -K {IGB} gro off sg off; ip link set {IGB} gso_max_size 8000
        tc qdisc replace dev {IGB} root tbf rate 1mbit burst 4k latency 400ms"
    ));
    let throttled = state(&guest);
    let report = audit().exits(2).json();
    let fixes = Vec::from_iter(
        report["findings"].as_array().unwrap().iter().map(|it| it["include"].as_str().unwrap()),
    );
    let mut found = Vec::from_iter(fixes.iter().map(|fix| fix.trim_start_matches("builtin:nic-")));
    found.sort_unstable();
    assert_eq!(
        found.join(" "),
        "interrupts-on-one-cpu receive-offload segmentation-offload shaper single-rss-queue small-gso-size"
    );

    guest.files.write("fixes.yaml", format!("name: fixes\ninclude: {fixes:?}"));
    kerntune(&guest, "apply fixes.yaml --yes").succeeds();
    assert_eq!(state(&guest), STOCK.replace("2 fq_codel", "8 fq_codel"));
    assert_eq!(
        guest
            .sh(&format!("for irq in {interrupts}; do cat /proc/irq/$irq/smp_affinity_list; done | sort -u")),
        "0\n1"
    );
    audit().exits(0);
    kerntune(&guest, "rollback --yes").succeeds();
    assert_eq!(state(&guest), throttled);
}
