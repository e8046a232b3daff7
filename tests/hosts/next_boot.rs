//! What a host's other files and daemons do at boot, and faults that other tools are known for.
//! These tests check that a live run reads each source. Which source wins is checked in tests/plans.

use serde_json::{Value, json};

use crate::lab::{Fleet, Shell};

fn state_and_next_boot(row: &Value) -> (&str, &Value, &str) {
    (row["state"].as_str().unwrap(), &row["next_boot"], row["next_boot_by"].as_str().unwrap_or(""))
}

#[test]
#[ignore = "needs root: tests/run"]
fn sysctl_files_are_read_through_links_and_ours_sorts_last() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let site = fleet.playbook("site", "sysctl: {net.core.somaxconn: 5}");
    host.sh("sysctl -q net.core.somaxconn=5");
    host.write("/usr/lib/sysctl.d/60-vendor.conf", "; comment\r\nnet/core/somaxconn = 7\r\n");
    host.write("/etc/sysctl.d/50-site.conf", "-net.core.somaxconn = 5");
    assert_eq!(
        state_and_next_boot(&fleet.settings(&site)[0]),
        ("to_persist", &json!(["7"]), "/usr/lib/sysctl.d/60-vendor.conf")
    );

    host.sh("ln -s /dev/null /etc/sysctl.d/60-vendor.conf");
    assert_eq!(
        state_and_next_boot(&fleet.settings(&site)[0]),
        ("in_sync", &json!(["5"]), "/etc/sysctl.d/50-site.conf")
    );
    let untouched = host.file_times();
    fleet.apply(&site).succeeds();
    assert_eq!(host.file_times(), untouched);

    host.sh(
        "echo 'net.core.somaxconn=40' >/etc/sysctl.conf; ln -s ../sysctl.conf /etc/sysctl.d/99-sysctl.conf",
    );
    fleet.apply(&site).succeeds().stdout_has("/etc/sysctl.conf sets 40, which wins when someone runs");
    assert_eq!(host.sh("cat /etc/sysctl.d/* | grep somaxconn | tail -n 1"), "net.core.somaxconn = 5");
}

#[test]
#[ignore = "needs root: tests/run"]
fn keys_keep_their_order_and_a_dotted_name_its_dot() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.sh(
        "ip link add eth0.100 type veth peer name other; sysctl -q net.ipv4.ip_local_port_range='2000 60000'",
    );
    // The first must come first: the kernel keeps the privileged ports below the local range.
    let sysctls = "net.ipv4.ip_local_port_range: 10000 60000, net.ipv4.ip_unprivileged_port_start: 5000, \
                   net.ipv4.conf.eth0/100.arp_announce: 2";
    let site = fleet.playbook("site", &format!("sysctl: {{{sysctls}}}"));
    fleet.apply(&site).succeeds();
    let values = "cd /proc/sys/net/ipv4; cat ip_local_port_range ip_unprivileged_port_start conf/eth0.100/arp_announce";
    assert_eq!(host.sh(values), "10000\t60000\n5000\n2");
    fleet.plan(&site).exits(0);

    fleet.apply(&fleet.playbook("site", "advice: none")).succeeds();
    assert_eq!(host.sh(values), "2000\t60000\n1024\n0");
    fleet.apply(&fleet.playbook("site", &format!("sysctl: {{{sysctls}}}"))).succeeds();
    host.sh("cd /proc/sys/net/ipv4; echo 0 | tee ip_unprivileged_port_start conf/eth0.100/arp_announce
        echo 2000 60000 >ip_local_port_range; sysctl -qp /etc/sysctl.d/*kerntune*");
    assert_eq!(host.sh(values), "10000\t60000\n5000\n2");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_key_that_a_module_provides_gets_the_module_loaded() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.replace_directory("/proc/sys/net", &[("netfilter/nf_conntrack_max", "500000\n")]);
    host.write("/etc/sysctl.d/50-site.conf", "net.netfilter.nf_conntrack_max=500000\n");
    let site = fleet.playbook("site", "sysctl: {net.netfilter.nf_conntrack_max: 500000}");
    assert_eq!(fleet.settings(&site)[0]["state"], "to_persist");
    fleet.apply(&site).succeeds();
    assert!(host.sh("cat /etc/modules-load.d/*kerntune*").ends_with("\nnf_conntrack"));
    fleet.plan(&site).exits(0);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_value_that_is_right_is_never_written_again() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.replace_directory("/sys/kernel/mm", &[("transparent_hugepage/enabled", "always madvise [never]\n")]);
    host.stand_in(
        "ethtool",
        r#"case $1 in -c) echo 'rx-usecs: 8' ;; -C) echo "$*" >>/tmp/set; exit 80 ;; esac"#,
    );
    let thp = "/sys/kernel/mm/transparent_hugepage/enabled";
    let site = fleet.playbook(
        "site",
        &format!("sysfs: {{{thp}: never}}, ethtool: [{{match: {{name: eth0}}, coalesce: {{rx-usecs: 8}}}}]"),
    );
    fleet.apply(&site).succeeds().stdout_has("persist");
    assert!(!host.exists("/tmp/set"));
    host.sh("sh /etc/kerntune-replay.sh");
    assert_eq!(host.read(thp), "always madvise [never]");

    host.write("/etc/tmpfiles.d/thp.conf", format!("w {thp} - - - - madvise\n"));
    host.sh("rm /etc/systemd/system/*/kerntune.service");
    let row = &fleet.settings(&fleet.playbook("site", &format!("sysfs: {{{thp}: never}}")))[0];
    assert_eq!(state_and_next_boot(row), ("to_persist", &json!(["madvise"]), "/etc/tmpfiles.d/thp.conf"));
}

#[test]
#[ignore = "needs root: tests/run"]
fn network_configuration_is_read_without_its_passwords() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let profile = "/etc/NetworkManager/system-connections/eth0.nmconnection";
    host.write(
        profile,
        "[connection]\ninterface-name=eth0\n[802-1x]\npassword=hunter2\n[ethtool]\nfeature-gro=true\n",
    );
    let site = fleet.playbook("site", "ethtool: [{match: {name: eth0}, features: {gro: off}}]");
    fleet.plan(&site).exits(4).stdout_has(&format!("{profile} sets on after us"));
    fleet.kerntune(&["snapshot", "--out", "saved"]).succeeds();
    assert!(!fleet.files.read("saved/h1.json").contains("hunter2"));

    host.sh(&format!("rm {profile}"));
    host.write(
        "/etc/systemd/network/10-eth.link",
        "[Match]\nOriginalName=eth*\n[Link]\nGenericReceiveOffload=yes\n",
    );
    assert_eq!(
        state_and_next_boot(&fleet.settings(&site)[0]),
        ("to_persist", &json!(["on"]), "/etc/systemd/network/10-eth.link")
    );
    host.write(
        "/etc/network/interfaces",
        "iface eth0 inet dhcp\n  post-up /sbin/ethtool -K $IFACE tso off gro on\n",
    );
    fleet.plan(&site).exits(4).stdout_has("/etc/network/interfaces sets on after us");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_rule_waits_for_a_nic_and_follows_its_final_name() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let rule = "ethtool: [{match: {driver: veth, name: 'ens*'}, features: {gro: on}, channels: {rx: max}}]";
    let site = fleet.playbook("site", rule);
    fleet.apply(&site).succeeds().stdout_has("Nothing matches it now");
    fleet.plan(&site).exits(0);

    // No udev runs here, so the rule's command is run as udev would; the guests test the real one.
    host.sh("ip link add eth3 numrxqueues 4 type veth peer name other; ethtool -L eth3 rx 1; ip link set eth3 name ens7");
    let command = host.sh(r#"sed -n 's/.*"net", RUN+="\(.*\)"/\1/p' /etc/udev/rules.d/*kerntune*"#);
    host.sh(&command.replace("$name", "ens7"));
    assert_eq!(
        ["ens7", "other", "eth0"].map(|nic| host.feature(nic, "generic-receive-offload")),
        ["on", "off", "off"]
    );
    assert_eq!(host.sh("ls -d /sys/class/net/ens7/queues/rx-* | wc -l"), "4");
    fleet.plan(&site).exits(0);
}

#[test]
#[ignore = "needs root: tests/run"]
fn idle_states_are_chosen_by_name_and_latency_and_never_by_index() {
    let fleet = Fleet::up(2);
    let add_cpu = |number: usize, cpu: usize| {
        let states = [("POLL", 0), ("C1", 2), ("Shared Cede", 10), [("C3", 40), ("C6", 170)][number - 1]];
        for (index, (name, latency)) in states.iter().enumerate() {
            fleet.sh(
                number,
                &format!(
                    "d=/sys/devices/system/cpu/cpu{cpu}/cpuidle/state{index}; mkdir -p $d; cd $d
                echo '{name}' >name; echo {latency} >latency; echo 0 >disable"
                ),
            );
        }
    };
    for number in [1, 2] {
        fleet.host(number).replace_directory("/sys/devices/system/cpu", &[("present", "0-2\n")]);
        (0..2).for_each(|cpu| add_cpu(number, cpu));
    }
    let disabled = |number, cpu| {
        fleet.sh(number, &format!("cat /sys/devices/system/cpu/cpu{cpu}/cpuidle/*/disable | tr -d '\\n'"))
    };
    let site = fleet.playbook("site", "idle: {max_latency_us: 70, states: {'*CEDE': off}}");
    let applied = fleet.apply(&site);
    assert_eq!(applied.succeeds().stdout.matches("Shared Cede").count(), 2, "one line for each kind of host");
    assert_eq!([disabled(1, 1), disabled(2, 1)], ["0010", "0011"]);

    add_cpu(2, 2);
    fleet.sh(2, "sh /etc/kerntune-replay.sh cpu cpu2");
    assert_eq!(disabled(2, 2), "0011");
    fleet.plan(&site).exits(0);
    fleet.apply(&fleet.playbook("site", "advice: none")).succeeds();
    assert_eq!([disabled(2, 0), disabled(2, 2)], ["0000", "0000"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn module_options_are_set_live_where_they_can_be_and_always_stored() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let loaded = [
        ("kvm/initstate", "live\n"),
        ("kvm/parameters/halt_poll_ns", "200000\n"),
        ("nvme/initstate", "live\n"),
        ("nvme/parameters/poll_queues", "0\n"),
    ];
    host.replace_directory("/sys/module", &loaded);
    host.write("/etc/modprobe.d/50-site.conf", "options nvme use_cmb_sqes=1 \\\n  poll-queues=1\n");
    let site =
        fleet.playbook("site", "idle: {kvm: {halt_poll_ns: 50000}}, modules: {nvme: {poll_queues: 2}}");
    assert_eq!(
        state_and_next_boot(&fleet.settings(&site)[1]),
        ("to_change", &json!(["1"]), "/etc/modprobe.d/50-site.conf")
    );
    fleet.apply(&site).succeeds().stdout_has("initramfs").stdout_has("awaiting a reboot");
    assert_eq!(host.sh("cat /sys/module/*/parameters/*"), "50000\n0");
    assert_eq!(host.sh("modprobe -c | grep '^options nvme' | tail -n 1"), "options nvme poll_queues=2");
    fleet.plan(&site).exits(3);
    fleet.kerntune(&["apply", &site, "--yes", "--reboot"]).exits(4).stdout_has("needs a reboot");
}

#[test]
#[ignore = "needs root: tests/run"]
fn what_cannot_be_read_is_never_taken_to_be_absent() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    host.sh("useradd -m -s /bin/sh -p '*' plain");
    let inventory =
        fleet.files.read(&fleet.path("inventory.ini")).replace("ansible_user=root", "ansible_user=plain");
    fleet.files.write("plain.ini", inventory);
    let site = fleet.playbook("site", "sysctl: {net.core.somaxconn: 20}");
    let as_plain = |args: &[&str]| fleet.kerntune(&[args, &[&site, "-i", "plain.ini"]].concat());
    as_plain(&["plan", "--detailed-exitcode"]).exits(2);
    as_plain(&["apply", "--yes"]).exits(4).stdout_has("takes root");

    host.sh("echo 'net.core.somaxconn=1' >/etc/sysctl.d/zzz.conf; chmod 600 /etc/sysctl.d/zzz.conf");
    as_plain(&["plan"]).exits(4).stdout_has("/etc/sysctl.d/zzz.conf: Permission denied");
    host.sh("chmod 700 /etc/sysctl.d");
    as_plain(&["plan"]).exits(4).stdout_has("Permission denied");

    host.sh("rm /etc/sysctl.d/zzz.conf");
    host.stand_in("sudo", "echo 'sudo: Ein Passwort ist notwendig' >&2; exit 1");
    host.sh("mv /usr/local/sbin/sudo /usr/local/bin/");
    as_plain(&["apply", "--yes", "-b"]).exits(4).stdout_has("Ein Passwort");
    host.sh("rm /usr/local/bin/sudo; echo 'plain ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/plain");
    as_plain(&["apply", "--yes", "-b"]).succeeds();
    assert_eq!(host.sysctl("net.core.somaxconn"), "20");
}

#[test]
#[ignore = "needs root: tests/run"]
fn text_from_a_playbook_or_a_host_stays_text() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let (file, original) = ("/sys/kernel/mm/a b/note", "\x1b[2J$(touch /tmp/ran)  `touch /tmp/ran`'");
    host.replace_directory("/sys/kernel/mm", &[("a b/note", &format!("{original}\n"))]);
    let wanted = r#"x'; touch /tmp/ran; "$(touch /tmp/ran)" \n %s *"#;
    let site = fleet
        .playbook("site", &format!("sysfs: {{'/sys/kernel/mm/a*/note': '{}'}}", wanted.replace('\'', "''")));
    fleet.apply(&site).succeeds().never_says("\x1b");
    assert_eq!(host.read(file), wanted);
    host.sh(&format!("echo lost >'{file}'; sh /etc/kerntune-replay.sh"));
    assert_eq!(host.read(file), wanted);
    fleet.apply(&fleet.playbook("site", "advice: none")).succeeds();
    assert_eq!((host.read(file).as_str(), host.exists("/tmp/ran")), (original, false));
}
