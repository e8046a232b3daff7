//! The search for files that mention a setting.

use super::Effect::{Suspect, Unnamed};
use super::{bare_fleet, check, effect, enable};
use crate::lab::{Fleet, Shell};

const BACKLOG: &str = "sysctl: {net.core.somaxconn: 5000}";
const COMMAND: &str = "sysctl -w net.core.somaxconn=10\n";
const SCRIPT: &str = "#!/bin/sh\nsysctl -w net.core.somaxconn=10\n";

#[test]
#[ignore = "needs root: tests/run"]
fn only_what_is_active_is_a_suspect() {
    let fleet = bare_fleet();
    let host = fleet.host(1);
    enable(&fleet, "tune.service");
    enable(&fleet, "app.service");
    host.write("/etc/systemd/system/app.service", "[Service]\nExecStartPre=-/opt/app/prepare\n");
    host.write("/etc/ufw/ufw.conf", "ENABLED=yes\n");
    let unit = format!("[Service]\nExecStart=/sbin/{COMMAND}");
    check(
        &fleet,
        BACKLOG,
        &[
            ("/etc/rc.local", SCRIPT, Suspect),
            ("/etc/rc.local", COMMAND, Unnamed),
            ("/etc/systemd/system/tune.service", &unit, Suspect),
            ("/etc/systemd/system/app.service.d/tune.conf", &unit, Suspect),
            ("/etc/systemd/system/idle.service", &unit, Unnamed),
            ("/opt/app/prepare", "#!/bin/sh\necho 10 >/proc/sys/net/core/somaxconn\n", Suspect),
            ("/etc/cron.d/tune", "@reboot root sysctl -w 'net.core.somaxconn=10'\n", Suspect),
            ("/etc/rc.local", "#!/bin/sh\ncd /proc/sys/net/core\necho 10 > somaxconn\n", Suspect),
            ("/etc/rc.local", "#!/bin/sh\ncd /proc/sys/net/core\nls >x # echo 10 >somaxconn\n", Unnamed),
            ("/etc/cron.d/tune.dpkg-old", COMMAND, Unnamed),
            ("/etc/ufw/sysctl.conf", "net/core/somaxconn=10\n", Suspect),
            ("/etc/init.d/never-started", SCRIPT, Unnamed),
            (
                "/etc/app.conf",
                "# net.core.somaxconn\na=1 # net.core.somaxconn\nnet.core.somaxconn_max=1\n",
                Unnamed,
            ),
        ],
    );
}

#[test]
#[ignore = "needs root: tests/run"]
fn every_kind_of_setting_can_have_suspects() {
    let fleet = bare_fleet();
    let host = fleet.host(1);
    host.replace_directory("/sys/kernel/mm", &[("transparent_hugepage/enabled", "always madvise [never]\n")]);
    host.furnish("add_veth data0 2");
    let job = "/etc/cron.d/tune";
    let cases = [
        (job, "@reboot root cd /sys/kernel/mm/transparent_hugepage && echo always >enabled\n", Suspect),
        (job, "@reboot root echo always >/sys/kernel/mm/transparent_hugepage/defrag\n", Unnamed),
    ];
    check(&fleet, "memory: {thp: never}", &cases);
    let cases = [
        (job, "@reboot root /sbin/ethtool -K data0 gro off\n", Suspect),
        (job, "@reboot root /sbin/ethtool -K eth0 gro off; ethtool -K data0 lro off 2>/dev/null\n", Unnamed),
    ];
    check(&fleet, "ethtool: [{match: {name: data0}, features: {gro: on}}]", &cases);
    let forwarding = [(job, "@reboot root sysctl net.ipv4.conf.all.forwarding=0\n", Suspect)];
    check(&fleet, "sysctl: {net.ipv4.ip_forward: 1}", &forwarding);

    let each = "#!/bin/sh\nfor nic in /proc/sys/net/ipv4/conf/*; do\n  echo 0 >\"$nic/rp_filter\"\ndone\n";
    check(&fleet, "sysctl: {net.ipv4.conf.all.rp_filter: 1}", &[("/etc/rc.local", each, Suspect)]);
    check(&fleet, "sysctl: {net.ipv4.conf.all.arp_filter: 1}", &[("/etc/rc.local", each, Unnamed)]);

    enable(&fleet, "google-guest-agent.service");
    let script = "#!/bin/bash\nethtool -L \"$dev\" combined \"$most\"\necho 1 >\"$queue\"/xps_cpus\n";
    let google = [("/usr/bin/google_set_multiqueue", script, Suspect)];
    check(&fleet, "ethtool: [{match: {name: data0}, steering: {xps: '0'}}]", &google);
}

/// Applies a setting that line 3 of rc.local mentions.
fn with_a_suspect() -> Fleet {
    let fleet = bare_fleet();
    let text = "#!/bin/sh\nTOKEN=hunter2\nsysctl -w net.core.somaxconn=7654321 && curl -u me:hunter2 kernel.hunter2\n\
                login hunter2 && ethtool -K eth0 gro off # hunter2\n\
                ip link add t0 mtu 1400 type gre key 7654321 alias hunter2 1\ncd /proc/sys/net/ipv4; echo hunter2 >tcp_sack\n";
    let ifcfg = "DEVICE=eth1 KEY=hunter2\nETHTOOL_OPTS=\"wol s sopass\thunter2\"\n";
    fleet.host(1).write("/etc/sysconfig/network-scripts/ifcfg-eth1", ifcfg);
    fleet.host(1).write("/etc/rc.local", text);
    fleet.host(1).write("/etc/cron.d/nic", "@reboot root KEY=hunter2 ethtool -G eth0 rx 7654321\n");
    fleet.sh(1, "chmod 700 /etc/rc.local");
    fleet.apply(&fleet.playbook("site", BACKLOG)).succeeds().stdout_has("/etc/rc.local:3");
    fleet
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_suspect_is_a_place_and_changes_no_outcome() {
    let fleet = with_a_suspect();
    assert_eq!(fleet.host(1).sysctl("net.core.somaxconn"), "5000");
    fleet.plan("site.yaml").exits(0).stdout_has("mentioned in /etc/rc.local:3,").never_says("7654321");
    fleet.kerntune(&["snapshot", "--out", "saved"]).succeeds();
    let snapshot = fleet.files.read("saved/h1.json");
    assert!(!snapshot.contains("hunter2") && !snapshot.contains("7654321"));
    let offline = ["plan", "site.yaml", "--snapshots", "saved", "--detailed-exitcode"];
    fleet.files.kerntune(&offline).exits(0).stdout_has("/etc/rc.local:3");
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_search_ends_whatever_is_under_etc() {
    let fleet = with_a_suspect();
    fleet.sh(
        1,
        "cd /etc; mkdir -p network/if-up.d many; mkfifo cron.d/fifo fifo.conf network/interfaces network/if-up.d/fifo /opt/fifo
        ln -s loop cron.d/loop; ln -s /etc self; ln -s /dev/zero zero.conf
        echo '@reboot root /opt/fifo' >cron.d/launch
        { echo net.core.somaxconn=1; head -c 300000 /dev/zero | tr '\\0' '\\n'; } >large.conf; truncate -s 50G sparse.conf
        cd many; seq -f %g.conf 3000 | xargs -n 500 sh -c 'echo net.core.somaxconn=1 | tee \"$@\" >/dev/null' tee",
    );
    let (found, row) = effect(&fleet, "site.yaml", "/etc/many/");
    assert_eq!((found, &row["state"]), (Suspect, &"in_sync".into()));
    let note = row["notes"].to_string();
    assert!(note.contains("/etc/rc.local:3") && note.contains(" more,") && !note.contains("large"), "{note}");
    assert!(note.len() < 500, "{note}");
    let nic = fleet.playbook("nic", "ethtool: [{match: {name: eth0}, features: {gro: off}}]");
    assert_eq!(fleet.settings(&nic)[0]["live"][0], "off");
}

#[test]
#[ignore = "needs root: tests/run"]
fn busybox_finds_the_same() {
    let fleet = with_a_suspect();
    let host = fleet.host(1);
    host.write("/etc/udev/rules.d/70-nic.rules", "SUBSYSTEM==\"net\", \\\n ATTR{mtu}=\"1400\", RUN+=\"x\"\n");
    host.write("/etc/network/interfaces", "iface eth0 inet dhcp\n  offload-gro off # why\n  mtu 1400\n");
    host.write("/etc/NetworkManager/dispatcher.d/nic", "[ \"$2\" = up ] &&\n ethtool -K ${1} \\\n tso off\n");
    host.sh("chmod 755 /etc/NetworkManager/dispatcher.d/nic");
    let outputs = || {
        fleet.kerntune(&["snapshot", "--out", "saved"]).succeeds();
        let snapshot =
            crate::support::snapshots::flat_snapshot(fleet.files.path("saved/h1.json").as_ref()).unwrap();
        let keys = ["mentions", "hooks", "udev rules", "network configuration", "links in scripts"];
        keys.map(|key| snapshot["state"]["outputs"][key]["text"].as_str().unwrap().to_owned())
    };
    let expected = outputs();
    assert!(expected.iter().all(|text| !text.trim().is_empty()), "{expected:?}");
    host.sh(
        "for tool in grep sed stat find timeout; do ln -s $(command -v busybox) /usr/local/sbin/$tool; done",
    );
    assert_eq!(outputs(), expected);
}
