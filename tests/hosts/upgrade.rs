//! Today's kerntune on hosts that earlier releases tuned. Their files and records are the samples in tests/formats.

use serde_json::Value;

use crate::lab::{Host, Shell};
use crate::loaders::layouts::System;
use crate::samples::{
    PLAYBOOKS, RECORDS, Sample, bls_host, changed_values, live_values, partly_forwarding_host,
    pretend_reboot, stock_host, write_inventory,
};

const STOCK_LINE: &str = "root=/dev/vda2 ro audit=1 console=tty1 console=ttyS0";
const TUNED_LINE: &str = "root=/dev/vda2 ro preempt=full init_on_alloc=0 console=tty1 console=ttyS0";
const SYSCTL_FILE: &str = "/etc/sysctl.d/zz-kerntune.conf";
/// What `second.yaml` adds to `first.yaml`.
const SECOND_RUN: [&str; 3] = [
    "/proc/sys/net/ipv4/ip_default_ttl 80",
    "/sys/class/net/eth0/mtu 9000",
    "/sys/class/net/eth0/tx_queue_len 10000",
];

/// The host of the `tuned` sample.
struct Tuned {
    system: System,
    sample: Sample,
    stock_values: String,
}

impl Tuned {
    /// With the sample's playbooks and saved plan at hand, and nothing applied.
    fn stock(sample: Sample) -> Self {
        let system = stock_host();
        for name in ["first.yaml", "second.yaml", "plan.json"] {
            system.0.files.write(name, sample.read(name));
        }
        Self { stock_values: live_values(system.host()), system, sample }
    }

    /// As the release left it, with the new command line staged.
    fn before_its_reboot(sample: Sample) -> Self {
        let tuned = Self::stock(sample);
        tuned.sample.lay_on(&tuned.system);
        set_values(tuned.host(), &tuned.sample.read("live.txt"));
        tuned
    }

    fn after_its_reboot(sample: Sample) -> Self {
        let tuned = Self::before_its_reboot(sample);
        pretend_reboot(&tuned.system);
        tuned
    }

    fn host(&self) -> Host<'_> {
        self.system.host()
    }

    /// A run that is known to have had a drain is taken back only with one.
    #[track_caller]
    fn roll_back(&self, flags: &[&str]) {
        let mut arguments = [&["rollback", "--yes"], flags].concat();
        if self.sample.journals().contains(r#""drains":true"#) {
            let hooks = "rollout: {drain: {remote: 'true'}, undrain: {remote: 'true'}}";
            self.system
                .0
                .files
                .write("paced.yaml", format!("name: site\ntunings: [{{name: A, advice: B}}]\n{hooks}"));
            arguments.extend(["--rollout", "paced.yaml"]);
        }
        self.system.0.kerntune(&arguments).succeeds();
    }

    /// The host has the sample's values, except that those in `less` are as on a stock host.
    #[track_caller]
    fn assert_tuned(&self, less: &[&str]) {
        let kept = self.sample.read("live.txt");
        let changed = changed_values(self.host(), &self.stock_values);
        assert_eq!(
            Vec::from_iter(changed.lines()),
            Vec::from_iter(kept.lines().filter(|line| !less.contains(line)))
        );
        assert_eq!(self.system.generated(), TUNED_LINE);
    }

    #[track_caller]
    fn assert_stock(&self) {
        assert_eq!(live_values(self.host()), self.stock_values);
        assert_eq!(self.system.generated(), STOCK_LINE);
        assert_eq!(self.host().our_files(), "");
    }

    /// Loses every live value, as a reboot does, and runs what brings them back.
    fn lose_values_and_replay(&self) {
        let kept = self.sample.read("live.txt");
        let is_tuned =
            |line: &&str| kept.lines().any(|tuned| tuned.split(' ').next() == line.split(' ').next());
        set_values(self.host(), &Vec::from_iter(self.stock_values.lines().filter(is_tuned)).join("\n"));
        assert_eq!(live_values(self.host()), self.stock_values);
        self.host().sh(&format!("sysctl -p {SYSCTL_FILE}; sh /etc/kerntune-replay.sh"));
    }
}

fn first_release() -> Sample {
    Sample::released("0.1.0", "tuned")
}

/// Takes `PATH VALUE` lines.
fn set_values(host: Host, lines: &str) {
    host.sh(&format!(
        "while read -r path value; do echo \"$value\" >\"$path\"; done <<END\n{}\nEND",
        lines.trim()
    ));
}

/// Each run as `KIND OUTCOME: CHANGES`, and the whole report.
#[track_caller]
fn history(system: &System) -> (Vec<String>, Value) {
    let runs =
        system.0.kerntune(&["history", "--format", "json"]).succeeds().json()["hosts"][0]["runs"].take();
    let line = |run: &Value| {
        let changes = run["changes"].as_array().unwrap().iter().map(|change| change.as_str().unwrap());
        let [kind, outcome] = ["kind", "outcome"].map(|key| run[key].as_str().unwrap());
        format!("{kind} {outcome}: {}", Vec::from_iter(changes).join("; "))
    };
    (runs.as_array().unwrap().iter().map(line).collect(), runs)
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_apply_renews_a_tuned_hosts_replay_and_changes_no_value() {
    let tuned = Tuned::after_its_reboot(first_release());
    let (fleet, host) = (&tuned.system.0, tuned.host());
    let value_times = || host.sh("find /sys /proc/sys /proc/irq -type f -printf '%p %T@\\n' | cksum");
    let before = value_times();
    let plan = fleet.kerntune(&["plan", "second.yaml", "--format", "json"]).succeeds().json();
    let rows = plan["hosts"][0]["settings"].as_array().unwrap().iter();
    let changes = rows.filter(|row| row["state"] != "in_sync").map(|row| row["name"].as_str().unwrap());
    assert_eq!(Vec::from_iter(changes), ["/etc/kerntune-replay.sh"]);
    fleet.apply("second.yaml").succeeds();
    assert!(host.read("/etc/udev/rules.d/zz-kerntune.rules").contains("add|bind|change"));

    let files = host.file_times();
    fleet.plan("second.yaml").succeeds().stdout_has("1 in sync");
    fleet.apply("second.yaml").succeeds().stdout_has("1 in sync");
    assert_eq!((host.file_times(), value_times()), (files, before));
    tuned.assert_tuned(&[]);

    // The old script would set eth0 again for any NIC's event.
    host.write("/sys/class/net/eth0/mtu", "1500\n");
    host.sh("sh /etc/kerntune-replay.sh net veth7");
    assert_eq!(host.read("/sys/class/net/eth0/mtu"), "1500");
}

/// 0.1.0 dealt CPUs to all interrupts in order, and stored their originals in that order.
#[test]
#[ignore = "needs root: tests/run"]
fn a_control_vector_that_was_steered_goes_back_too() {
    let tuned = Tuned::after_its_reboot(first_release());
    let (fleet, host) = (&tuned.system.0, tuned.host());
    host.sh("mkdir /proc/irq/40/eth0 /proc/irq/41/eth0-TxRx-0");
    fleet.apply("second.yaml").succeeds();
    assert_eq!(host.sh("cat /proc/irq/*/smp_affinity_list | xargs"), "2 2");
    fleet.kerntune(&["rollback", "--all", "--yes"]).succeeds();
    tuned.assert_stock();
}

#[test]
#[ignore = "needs root: tests/run"]
fn each_rollback_takes_back_one_run() {
    for tuned in Sample::of_each_release("tuned").into_iter().map(Tuned::after_its_reboot) {
        tuned.roll_back(&[]);
        tuned.assert_tuned(&SECOND_RUN);
        tuned.lose_values_and_replay();
        tuned.assert_tuned(&SECOND_RUN);

        tuned.roll_back(&[]);
        tuned.assert_stock();
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_rollback_of_everything_leaves_a_stock_host() {
    for tuned in Sample::of_each_release("tuned").into_iter().map(Tuned::after_its_reboot) {
        tuned.roll_back(&["--all"]);
        tuned.assert_stock();
    }
}

/// A run writes each file whole, from the claims in the ledger.
#[test]
#[ignore = "needs root: tests/run"]
fn another_playbooks_run_keeps_every_old_claim_for_the_next_boot() {
    for tuned in Sample::of_each_release("tuned").into_iter().map(Tuned::after_its_reboot) {
        let (fleet, host) = (&tuned.system.0, tuned.host());
        // Still within its bounds. The next boot must get the value that the ledger has pinned.
        host.write("/proc/sys/net/core/rmem_max", "2097152\n");
        for path in ["/proc/sys/vm/swappiness", "/sys/kernel/mm/ksm/run"] {
            host.write(path, "0\n");
        }
        let other = fleet.playbook("other", "sysctl: {vm.swappiness: 1}, sysfs: {/sys/kernel/mm/ksm/run: 1}");
        fleet.apply(&other).succeeds();
        assert!(host.read("/etc/kerntune-replay.sh").contains("ksm/run"));
        fleet.kerntune(&["rollback", "--playbook", "other", "--yes"]).succeeds();
        host.sh("rm /proc/sys/vm/swappiness /sys/kernel/mm/ksm/run");

        tuned.lose_values_and_replay();
        tuned.assert_tuned(&[]);
        host.sh(
        "grep -x nf_conntrack /etc/modules-load.d/*; grep -x 'options nvme io_timeout=60' /etc/modprobe.d/*",
    );

        // Of later disks, the old rule's guards admit only one that rotates and has a device.
        let read_aheads = host.sh("cd /sys/block; for disk in dm-0 sdc sdd; do cp -R sdb $disk; done
        rm -r dm-0/device; echo 0 >sdc/queue/rotational
        sh /etc/kerntune-replay.sh; for disk in dm-0 sdc sdd; do cat $disk/queue/read_ahead_kb; done");
        assert_eq!(read_aheads, "128\n128\n4096");
    }
}

/// A failed trial falls back to the parameters that the ledger holds as booted.
#[test]
#[ignore = "needs root: tests/run"]
fn staged_parameters_count_as_booted_only_after_a_reboot() {
    for (tuned, exit_code, booted) in
        [(Tuned::before_its_reboot(first_release()), 3, 0), (Tuned::after_its_reboot(first_release()), 0, 3)]
    {
        let fleet = &tuned.system.0;
        fleet.apply(&fleet.playbook("other", "cmdline: consoleblank=77")).succeeds();
        fleet.plan("second.yaml").exits(exit_code);
        let ledger: Value =
            serde_json::from_str(&tuned.host().read(&format!("{RECORDS}/ledger.json"))).unwrap();
        assert_eq!(ledger["staged"]["booted"]["site"].as_array().map_or(0, Vec::len), booted);
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_saved_plan_is_carried_out_with_its_hooks() {
    for tuned in Sample::of_each_release("tuned").into_iter().map(Tuned::stock) {
        let host = tuned.host();
        write_inventory(host);
        host.kerntune_local(&["apply", "plan.json", "--yes", "-i", "/srv/tuning/inventory.ini"]).succeeds();
        tuned.assert_tuned(&SECOND_RUN);
        assert_eq!(host.read("/run/hooks"), "drain\nhealth\nundrain");
        tuned.lose_values_and_replay();
        tuned.assert_tuned(&SECOND_RUN);
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_bootloaders_own_files_go_back_byte_for_byte() {
    let roll_back = |sample: Sample, system: &System, refresh| {
        let stock = system.boot_files();
        sample.lay_on(system);
        system.host().sh(refresh);
        assert_ne!(system.boot_files(), stock);
        system.0.kerntune(&["rollback", "--all", "--yes"]).succeeds();
        assert_eq!(system.boot_files(), stock);
        assert_eq!(system.host().our_files(), "");
    };
    Sample::of_each_release("bls").into_iter().for_each(|sample| roll_back(sample, &bls_host(), ":"));
    for sample in Sample::of_each_release("zipl") {
        let zipl = System::zipl_with_parmfile();
        roll_back(sample, &zipl, "zipl");
        assert_eq!(zipl.boot_map(), "root=/dev/vda2 ro");
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_saved_plan_of_several_playbooks_is_carried_out_and_side_effects_go_back() {
    for sample in Sample::of_each_release("several") {
        let system = partly_forwarding_host();
        let host = system.host();
        let values = || {
            host.sh("cd /proc/sys/net/ipv4
                cat ip_forward conf/lo/forwarding conf/all/accept_redirects ip_default_ttl tcp_syn_retries | xargs")
        };
        let stock = values();
        sample.lay_tree_on("before", &system);
        host.sh(&format!("sysctl -p {SYSCTL_FILE}"));
        for name in ["base.yaml", "web.yaml", "plan.json"] {
            host.write(&format!("{PLAYBOOKS}/{name}"), sample.read(name));
        }
        let (plan, inventory) = (format!("{PLAYBOOKS}/plan.json"), format!("{PLAYBOOKS}/inventory.ini"));
        host.kerntune_local(&["apply", &plan, "--yes", "-i", &inventory]).succeeds();
        assert_eq!(values(), "1 1 0 70 6");
        assert_eq!(host.sysctl("net.ipv4.tcp_fastopen_key"), "00000001-00000002-00000003-00000004");

        // The release's own records of that run take the place of today's.
        host.sh(&format!("rm -r {RECORDS}"));
        sample.lay_on(&system);
        system.0.kerntune(&["rollback", "--all", "--yes"]).succeeds();
        assert_eq!((values(), host.our_files()), (stock, String::new()));
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn history_shows_how_each_run_ended_and_a_rollback_takes_the_newest_in_force() {
    for sample in Sample::of_each_release("outcomes") {
        let system = stock_host();
        sample.lay_on(&system);
        let (lines, runs) = history(&system);
        assert_eq!(
            lines,
            [
                "apply applied: sysctl net.ipv4.ip_default_ttl: 64 -> 70",
                "apply rolled_back: sysctl net.ipv4.ip_default_ttl: 70 -> 71",
                "rollback applied: sysctl net.ipv4.ip_default_ttl: 71 -> 70",
                "apply undone: sysctl net.ipv4.ip_default_ttl: 70 -> 72",
                "measure undone: sysctl net.ipv4.ip_default_ttl: 70 -> 73",
                "apply partly_undone: sysctl net.ipv4.ip_default_ttl: 70 -> 74",
                "apply applied: sysctl net.ipv4.ip_default_ttl: 74 -> 75",
                "rollback partly_applied: sysctl net.ipv4.ip_default_ttl: 75 -> 74",
            ]
        );
        assert_eq!(runs[2]["undoes"][0], runs[1]["id"]);
        assert_eq!(runs[3]["detail"], "the health hook exited with 1");

        // The rollback that failed is repeated, and the run that was only partly undone is next.
        let ttl = "/proc/sys/net/ipv4/ip_default_ttl";
        system.host().write(ttl, "74\n");
        for expected in ["74", "70", "64"] {
            system.0.kerntune(&["rollback", "--yes"]).succeeds();
            assert_eq!(system.host().read(ttl), expected);
        }
        assert_eq!(system.host().our_files(), "");
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn history_shows_the_runs_of_a_trial_boot() {
    let system = System::bare();
    let runs_of = |sample: &Sample, tree| {
        system.host().sh(&format!("rm -rf {RECORDS}"));
        sample.lay_tree_on(tree, &system);
        history(&system).0
    };
    let change = "apply applied: cmdline consoleblank: unset -> 77";
    for name in ["grub-trial", "systemd-boot-trial", "zipl-trial"] {
        for sample in Sample::of_each_release(name) {
            assert_eq!(runs_of(&sample, "host"), [change, "unstage applied: ", change], "{name}");
        }
    }
    for name in ["grub-trial", "systemd-boot-trial"] {
        assert_eq!(runs_of(&Sample::released("0.2.0", name), "waiting"), [change], "{name}");
    }
}
