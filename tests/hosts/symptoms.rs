//! The symptoms that a namespace host can have. Its CPU and memory counters are the whole machine's, so each test looks
//! only for its own.

use crate::lab::patient::{Patient, symptom_in};
use crate::lab::{Fleet, Host, Shell};

/// Runs `test` on a new host, after `setup`.
fn on_host(setup: &str, test: impl FnOnce(&Patient<Host>, Host)) {
    let fleet = Fleet::up(1);
    let (host, kerntune) = (fleet.host(1), |args: &[&str]| fleet.kerntune(args));
    let patient = Patient::new(&host, &fleet.files, &kerntune);
    host.sh(&format!("cd /proc/sys/net; ip link set lo mtu 1500; {setup}"));
    test(&patient, host);
}

/// Steers the host's own loopback to one CPU. On a busy machine its packets otherwise overtake each other between CPUs,
/// and TCP sends them again though none was lost.
const LOOPBACK_IN_ORDER: &str = "make_nic_writable lo; echo 1 >/sys/class/net/lo/queues/rx-0/rps_cpus";

/// Drops the incoming packets that match.
fn firewall(rule: &str) -> String {
    format!(
        "nft 'add table ip t; add chain ip t c {{ type filter hook input priority 0; }}; add rule ip t c {rule} drop'"
    )
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_full_listen_queue_is_the_kernels_limit_or_the_programs() {
    on_host("echo 4 >core/somaxconn", |patient, host| {
        // The manual's example, less its figures.
        let page = include_str!("../../docs/concepts/symptoms.md");
        let shown = patient.during_sample("provoke unaccepted 7001", &["audit", "--sample", "1s"]);
        for start in ["A listen queue", "  Fix ", "  Harm ", "  Advice ", "  Symptom "] {
            shown.stdout_has(page.lines().find(|line| line.starts_with(start)).unwrap());
        }
        patient.is_cured_of("listen-queue-overflow", "provoke unaccepted 7001", "net.core.somaxconn");
        assert_eq!(host.read("/proc/sys/net/core/somaxconn"), "4096");
        patient.gets_advice("listen-queue-overflow", "provoke unaccepted 7002 2", "own backlog");
    });
}

#[test]
#[ignore = "needs root: tests/run"]
fn half_open_connections_fill_a_short_queue() {
    on_host(&format!("echo 4 >core/somaxconn; {}", firewall("tcp sport 7001")), |patient, _| {
        patient.is_cured_of("syn-queue-overflow", "provoke unaccepted 7001", "net.core.somaxconn");
    });
}

#[test]
#[ignore = "needs root: tests/run"]
fn ports_run_out_in_time_wait_and_in_use() {
    on_host("echo 40000 40049 >ipv4/ip_local_port_range", |patient, host| {
        patient.is_cured_of("port-exhaustion", "provoke short_connections 7001", "net.ipv4.tcp_tw_reuse");
        patient.is_cured_of("port-exhaustion", "provoke connections 7002", "net.ipv4.ip_local_port_range");
        assert_eq!(host.read("/proc/sys/net/ipv4/ip_local_port_range"), "40000\t41123");
    });
}

#[test]
#[ignore = "needs root: tests/run"]
fn small_tables_for_time_wait_and_fragments_overflow() {
    let setup =
        "cd ipv4; echo 2 >tcp_max_tw_buckets; echo 0 >ipfrag_low_thresh; echo 10000 >ipfrag_high_thresh";
    on_host(setup, |patient, _| {
        patient.is_cured_of("time-wait-overflow", "provoke short_connections 7001", "tcp_max_tw_buckets");
        patient.is_cured_of("fragment-reassembly", "provoke fragments 7002", "ipfrag_high_thresh");
    });
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_low_ceiling_closes_the_window_and_a_stalled_reader_is_the_peers_fault() {
    on_host("echo 4096 16384 16384 >ipv4/tcp_rmem", |patient, _| {
        patient.is_cured_of("receive-window", "provoke transfer 7001", "net.ipv4.tcp_rmem");
        patient.gets_advice("peer-receive-window", "provoke stalled_transfer 7002", "Audit the peer");
    });
}

#[test]
#[ignore = "needs root: tests/run"]
fn loss_on_the_path_points_to_bbr_and_stays_until_the_path_is_mended() {
    let loss = firewall("tcp dport 7001 meta length 1000-65535 numgen inc mod 12 0");
    on_host(
        &format!("echo reno >ipv4/tcp_congestion_control; ip link set lo gso_max_segs 1; {loss}"),
        |patient, host| {
            host.furnish(LOOPBACK_IN_ORDER);
            let symptom = patient.shows("tcp-retransmits", "provoke transfer 7001");
            assert_eq!(symptom["seen"][0]["fix"]["sysctl"]["net.ipv4.tcp_congestion_control"], "bbr");
            // A namespace may choose only what its machine allows.
            if host.read("/proc/sys/net/ipv4/tcp_allowed_congestion_control").contains("bbr") {
                patient.takes_fix(&symptom, &[]);
                patient.gets_advice("tcp-retransmits", "provoke transfer 7001", "beyond this host");
            }
            host.sh("nft flush ruleset");
            patient.is_free_of("tcp-retransmits", "provoke transfer 7001");
        },
    );
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_short_qdisc_gets_a_fix_and_a_shaper_gets_none() {
    on_host("tc qdisc add dev near root pfifo limit 0", |patient, host| {
        patient.is_cured_of("qdisc-drops", "provoke outgoing 7001", "pfifo");
        host.sh("tc qdisc del dev near root; tc qdisc add dev near root tbf rate 8kbit burst 2kb limit 3kb");
        let symptom = patient.gets_advice("qdisc-drops", "provoke outgoing 7001", "set a shaper");
        assert!(symptom["seen"][0]["evidence"].to_string().contains("under tbf at 8Kbit"));
        patient.is_free_of("udp-send-buffer", "provoke outgoing 7001");
    });
}

/// No emulated NIC has these statistics, so ethtool is a stand-in that prints them as mlx5 and ENA do.
#[test]
#[ignore = "needs root: tests/run"]
fn a_drivers_own_statistics_are_read() {
    on_host("echo 5000000000 >/root/count", |patient, host| {
        let files = [
            "device/uevent",
            "queues/rx-0/rps_cpus",
            "statistics/rx_packets",
            "statistics/rx_crc_errors",
            "statistics/rx_missed_errors",
        ];
        let files =
            Vec::from_iter(files.map(|file| (file, "0\n")).into_iter().chain([("operstate", "up\n")]));
        host.replace_directory("/sys/class/net/far", &files);
        host.stand_in(
            "ethtool",
            r#"case $* in
            '-S far') for name in rx_out_of_buffer tx_pause_ctrl_phy pps_allowance_exceeded; do echo "     $name: $(cat /root/count)"; done ;;
            '-g far') printf 'Pre-set maximums:\nRX:\t\t8192\nRX Mini:\tn/a\nCurrent hardware settings:\nRX:\t\t1024\nRX Mini:\tn/a\n' ;;
            *) exec /usr/sbin/ethtool "$@" ;;
            esac"#,
        );
        let report = patient
            .audit("echo 5000090000 >/root/count; echo 30 >/sys/class/net/far/statistics/rx_crc_errors");
        for name in ["nic-crc-errors", "pause-frames", "ena-allowance"] {
            assert!(symptom_in(&report, name).is_some(), "no {name} in {report}");
        }
        assert_eq!(
            symptom_in(&report, "nic-ring-drops").unwrap()["seen"][0]["fix"]["ethtool"][0]["rings"]["rx"],
            2048
        );
    });
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_snapshot_keeps_its_sample_and_stays_small_beside_many_sockets() {
    on_host("echo 4 >core/somaxconn", |patient, host| {
        // A stand-in adds the listeners, since this machine may not allow so many.
        let many = r#"awk 'BEGIN { for (i = 0; i < 100000; i++) print "LISTEN 0 9 10." i ":1 *:*" }'"#;
        host.stand_in("ss", &format!("/bin/ss \"$@\"; case $1 in -ltnm | -tan) {many} ;; esac"));
        let taken =
            patient.during_sample("provoke unaccepted 7001", &["snapshot", "--out", "saved", "--sample"]);
        taken.succeeds();
        let saved =
            crate::support::snapshots::flat_snapshot(patient.files.path("saved/h1.json").as_ref()).unwrap();
        let outputs = saved["state"]["outputs"].as_object().unwrap().values().map(ToString::to_string);
        let listeners = outputs.filter(|output| output.contains("backlog=9"));
        assert_eq!(Vec::from_iter(listeners.map(|output| output.len() < 30_000)), [true, true]);
        let audit =
            patient.files.kerntune(&["audit", "--snapshots", "saved", "--format", "json"]).succeeds().json();
        assert!(symptom_in(&audit, "listen-queue-overflow").is_some(), "{audit}");
    });
}

#[test]
#[ignore = "needs root: tests/run"]
fn every_host_is_in_its_sample_at_once_however_few_the_workers() {
    let fleet = Fleet::up(3);
    let log = fleet.path("readings");
    for host in fleet.hosts() {
        host.stand_in(
            "grep",
            &format!("case $* in *softnet_stat*) hostname >>{log} ;; esac; exec /bin/grep \"$@\""),
        );
    }
    fleet.host(3).stand_in("tc", "exit 9");
    let untouched = fleet.host(2).file_times();
    let report = fleet.kerntune(&["audit", "--forks", "1", "--format", "json"]).succeeds().json();
    assert_eq!(std::fs::read_to_string(log).unwrap(), "h1\nh2\nh3\nh1\nh2\nh3\n");
    assert_eq!(fleet.host(2).file_times(), untouched);
    for host in report["sample"]["hosts"].as_array().unwrap() {
        assert!(host["load"]["seconds"].as_f64().unwrap() >= 2.99, "{host}");
        assert_eq!(host["load"]["network_idle"], true, "kerntune's own traffic is no load: {host}");
    }
    let mut unread = report["sample"]["unread"].as_array().unwrap().iter();
    let qdiscs = unread.find(|unread| unread["symptoms"][0] == "qdisc-drops").unwrap();
    assert!(
        qdiscs["hosts"] == serde_json::json!(["h3"]) && qdiscs["reason"].to_string().contains("tc failed")
    );
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_sample_that_has_run_its_length_ends_before_more_begin() {
    let fleet = Fleet::up(3);
    let log = fleet.path("readings");
    for (host, seconds) in fleet.hosts().zip([0, 1, 0]) {
        let note = format!("hostname >>{log}; sleep {seconds}");
        host.stand_in("grep", &format!("case $* in *softnet_stat*) {note} ;; esac; exec /bin/grep \"$@\""));
    }
    fleet.kerntune(&["audit", "--forks", "1", "--sample", "1s"]).succeeds();
    let readings = std::fs::read_to_string(log).unwrap();
    assert!(readings.starts_with("h1\nh2\nh1\n") && readings.lines().count() == 6, "{readings}");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_sample_that_is_cut_off_leaves_the_catalog_checked() {
    let fleet = Fleet::up(1);
    fleet
        .host(1)
        .stand_in("grep", r#"case $* in *softnet_stat*) kill -9 $PPID ;; esac; exec /bin/grep "$@""#);
    let audit = fleet.kerntune(&["audit", "--detailed-exitcode"]);
    audit.succeeds().stdout_has("every symptom on h1").stdout_has("1 not sampled").stdout_has("1 clean");
    fleet.kerntune(&["audit", "--detailed-exitcode", "--sample", "1s"]).exits(4);
    fleet
        .kerntune(&["snapshot", "--out", "saved", "--sample", "1s"])
        .exits(1)
        .stdout_has("could not be sampled");
}
