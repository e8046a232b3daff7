//! That a live plan reads all that a TuneD profile depends on. TuneD itself never runs: what it would do is checked
//! in tests/plans.

use crate::lab::{Fleet, Host, Shell};
use crate::support::tuned_files;

const PROFILE: &str = "/etc/tuned/site/tuned.conf";
const MAIN: &str = "/etc/tuned/tuned-main.conf";
const GRO: &str = "ethtool: [{match: {name: eth0}, features: {gro: on}}]";

/// Makes `site` the active profile of a TuneD that starts at boot, and lets it win over sysctl.d.
fn enable(host: Host) {
    host.write("/etc/tuned/active_profile", "site\n");
    host.write(MAIN, "reapply_sysctl = 0\n");
    host.write("/etc/systemd/system/multi-user.target.wants/tuned.service", "");
}

#[test]
#[ignore = "needs root: tests/run"]
fn it_is_read_only_where_it_runs() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.write("/etc/tuned/active_profile", "site\n");
    host.write(MAIN, "reapply_sysctl = 0");
    host.write(PROFILE, "[main]\ninclude=base\n");
    host.write(
        "/usr/lib/tuned/base/tuned.conf",
        "[sysctl]\nnet.core.somaxconn=10\n[net]\nfeatures=gro off\n",
    );
    let site = fleet.playbook("site", "sysctl: {net.core.somaxconn: 20}");
    fleet.plan(&site).exits(2).never_says("TuneD");

    host.write("/run/tuned/tuned.pid", "1\n");
    fleet.plan(&site).exits(4).stdout_has("TuneD's profile site sets 10 after us at boot");
    host.write(MAIN, "");
    fleet.plan(&site).exits(2).never_says("after us");

    // TuneD leaves a virtual interface alone.
    let nic = fleet.playbook("site", GRO);
    fleet.plan(&nic).exits(2).never_says("TuneD");
    host.lay_over("/sys/devices/virtual/net/eth0", &[]);
    host.sh("cd /sys/class/net/eth0; mkdir device /run/veth; ln -s /run/veth device/driver");
    fleet.plan(&nic).exits(4).stdout_has("TuneD's profile site sets off");
}

#[test]
#[ignore = "needs root: tests/run"]
fn conditions_and_variables_are_answered_by_the_host() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    enable(host);
    let site = fleet.playbook("site", "sysctl: {net.core.somaxconn: 20}");
    let uname = format!("^Linux {} .* {}$", host.sh("uname -n"), host.sh("uname -m"));
    let sets = |profile: &str, value: &str| {
        host.write(PROFILE, profile);
        fleet.plan(&site).exits(4).stdout_has(&format!("site sets {value} after us"));
    };
    sets(
        &format!(
            "[sysctl]\nuname_regex={uname}\ncpuinfo_regex=^model name\nnet.core.somaxconn=1${{f:lscpu_check:^Arch:1:2}}\n\
             [other]\ntype=sysctl\ncpuinfo_regex=No such CPU\nnet.core.somaxconn=12\n"
        ),
        "11",
    );

    host.write("/etc/tuned/app.conf", "password=hunter2\nbacklog = 13\n");
    sets("[variables]\ninclude=/etc/tuned/app.conf\n[sysctl]\nnet.core.somaxconn=${backlog}\n", "13");
    fleet.kerntune(&["snapshot", "--out", "saved"]).succeeds();
    let saved = fleet.files.read(&format!("saved/{}.json", host.name()));
    assert!(saved.contains("backlog = 13") && !saved.contains("hunter2"));

    host.write("/etc/tuned/site/own.conf", "backlog=14\n");
    sets("[variables]\ninclude=${i:PROFILE_DIR}/own.conf\n[sysctl]\nnet.core.somaxconn=${backlog}\n", "14");

    host.write(MAIN, "reapply_sysctl = 0\nprofile_dirs = /etc/tuned, /opt/profiles\n");
    host.write("/opt/profiles/base/tuned.conf", "[sysctl]\nnet.core.somaxconn=15\n");
    sets("[main]\ninclude=base\n", "15");
}

#[test]
#[ignore = "needs root: tests/run"]
fn disks_are_picked_by_their_udev_properties() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    enable(host);
    host.write(PROFILE, "[disk]\ndevices_udev_regex=^ID_MODEL=Big$\nreadahead=4096\n");
    host.replace_directory(
        "/sys/block",
        &[("sda/queue/read_ahead_kb", "128\n"), ("sdb/queue/read_ahead_kb", "128\n")],
    );
    host.stand_in(
        "udevadm",
        r"printf 'P: /block/%s\nE: DEVPATH=/block/%s\nE: SUBSYSTEM=block\nE: ID_MODEL=%s\n\n' sda sda Big sdb sdb Small",
    );
    let on = |disk: &str| {
        fleet.playbook("site", &format!("sysfs: {{/sys/block/{disk}/queue/read_ahead_kb: 256}}"))
    };
    fleet.plan(&on("sda")).exits(4).stdout_has("site sets 4096 after us");
    fleet.plan(&on("sdb")).exits(2).never_says("TuneD");
}

#[test]
#[ignore = "needs root, and Debian's tuned package: tests/run"]
fn its_own_profiles_are_followed_through_their_includes() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let needed = ["/openshift", "/virtual-guest/", "/throughput-performance/"];
    for (path, text) in tuned_files().iter().filter(|(path, _)| needed.iter().any(|name| path.contains(name)))
    {
        host.write(path, text);
    }
    enable(host);
    host.write("/etc/tuned/active_profile", "openshift-node\n");
    let backlog = |value: u32| fleet.playbook("site", &format!("sysctl: {{net.core.somaxconn: {value}}}"));
    fleet.plan(&backlog(20)).exits(4).stdout_has("TuneD's profile openshift-node sets 2048 after us");
    fleet.plan(&backlog(3000)).exits(2).never_says("TuneD");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_profile_in_a_closed_directory_is_unknown_not_absent() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    enable(host);
    host.write(PROFILE, "[sysctl]\nnet.core.somaxconn=10\n");
    host.sh("useradd --password '*' reader; chmod 700 /etc/tuned/site");
    let site = fleet.playbook("site", "sysctl: {net.core.somaxconn: 20}");
    let plan = fleet.kerntune(&["plan", &site, "-e", "ansible_user=reader"]);
    plan.succeeds().stdout_has("TuneD's profile site may set it at boot: cannot read");
}
