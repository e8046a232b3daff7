//! Whatever fails, a host ends wholly on its old settings or wholly on its new ones. See docs/concepts/safety.md.

mod faults;
mod files;
mod full_disk;
mod lock;
mod model;
mod ownership;
mod records;
mod revert;
mod rollback;
mod rollout;
mod samples;
mod saved_plans;
mod secrets;
mod soak;
mod status;
mod terminal;
mod undo;
mod unrestored;

use std::fs;
use std::sync::LazyLock;

use crate::lab::{Case, Fleet, Host, Shell};
use crate::support::{Outcome, Sandbox, checkout, run, wait_until};

const TTL: &str = "/proc/sys/net/ipv4/ip_default_ttl";
const BACKLOG: &str = "/proc/sys/net/core/somaxconn";
const SYSCTL_FILE: &str = "/etc/sysctl.d/zz-kerntune.conf";
const REPLAY_SCRIPT: &str = "/etc/kerntune-replay.sh";
const LEDGER: &str = "/var/lib/kerntune/ledger.json";
const HISTORY: &str = "/var/lib/kerntune/history";
const PENDING: &str = "/var/lib/kerntune/pending";
/// Only there to end a hang, on a machine that is very busy.
const PATIENCE: u64 = 240;

/// Writes `NAME.yaml`. `sections` and `rollout` are the insides of YAML flow mappings.
fn playbook(fleet: &Fleet, name: &str, sections: &str, rollout: &str) {
    let text = format!("name: {name}\ntunings: [{{name: Test, {sections}}}]\nrollout: {{{rollout}}}\n");
    fleet.files.write(&format!("{name}.yaml"), text);
}

fn ttl(value: u8) -> String {
    format!("sysctl: {{net.ipv4.ip_default_ttl: {value}}}")
}

#[track_caller]
fn apply(fleet: &Fleet, file: &str, more: &[&str]) -> Outcome {
    fleet.kerntune(&[&["apply", file, "--yes"], more].concat())
}

#[track_caller]
fn rollback(fleet: &Fleet, more: &[&str]) -> Outcome {
    // From a directory that holds no playbook and has seen no run.
    let elsewhere = Sandbox::new();
    let mut command = fleet.command(&[&["rollback", "--yes"], more].concat());
    run(command.current_dir(elsewhere.root()).env("HOME", elsewhere.root()))
}

/// Applies `sections` as the playbook `name`, and returns the run's id.
#[track_caller]
fn applied(fleet: &Fleet, name: &str, sections: &str, hosts: &str) -> String {
    playbook(fleet, name, sections, "");
    let run = apply(fleet, &format!("{name}.yaml"), &["-l", hosts, "--format", "json"]);
    run.succeeds().json()["run"].as_str().unwrap().into()
}

/// Changing a NIC's channels resets its link.
const LINK_RESET: &str = "ethtool: [{match: {name: lab0}, channels: {rx: 2}}]";

fn fleet_with_nics(size: usize) -> Fleet {
    let fleet = Fleet::up(size);
    for host in fleet.hosts() {
        host.sh(
            "ip link add lab0 numrxqueues 4 type veth peer name lab1 numrxqueues 4; ethtool -L lab0 rx 1",
        );
    }
    fleet
}

/// Hooks that log themselves. Each fails on a host for which there is a file such as `health.h2`.
fn logging_hooks(fleet: &Fleet) -> String {
    let (directory, host) = (shared(fleet, ""), "{{ inventory_hostname }}");
    let hook = |name, place| {
        format!(
            "{name}: {{{place}: 'echo {name} {host} >>{directory}log; [ ! -e {directory}{name}.{host} ]'}}"
        )
    };
    [hook("drain", "local"), hook("health", "remote"), hook("undrain", "local")].join(", ")
}

fn take_log(fleet: &Fleet) -> Vec<String> {
    let log = fleet.files.read("log");
    fleet.files.write("log", "");
    log.lines().map(Into::into).collect()
}

fn backlog(value: &str) -> String {
    format!("sysctl: {{net.core.somaxconn: {value}}}")
}

/// The lines of a file that are neither comments nor empty.
fn settings_in(host: Host, file: &str) -> Vec<String> {
    host.sh(&format!("grep -sv -e '^#' -e '^$' {file} || :")).lines().map(Into::into).collect()
}

fn add_user(host: Host) {
    host.sh("echo 'ops:x:4321:4321::/:/bin/sh' >>/etc/passwd; echo 'ops:*:1::::::' >>/etc/shadow");
}

fn ttls(fleet: &Fleet) -> Vec<String> {
    fleet.hosts().map(|host| host.read(TTL)).collect()
}

/// Each host's outcome, from `--format json`.
#[track_caller]
fn outcomes(run: &Outcome) -> Vec<String> {
    let report = run.json();
    report["hosts"].as_array().unwrap().iter().map(|host| host["outcome"].as_str().unwrap().into()).collect()
}

/// A path that the controller and every host can reach.
fn shared(fleet: &Fleet, name: &str) -> String {
    fleet.files.path(name).display().to_string()
}

/// Holds up a hook, so that a test can act in the middle of a run.
struct Gate<'f>(&'f Fleet);

impl<'f> Gate<'f> {
    fn shut(fleet: &'f Fleet) -> Self {
        fleet.files.write("gate", "");
        Self(fleet)
    }

    /// The inside of a `rollout` whose health hook waits here.
    fn health_hook(&self) -> String {
        let gate = shared(self.0, "gate");
        format!("health: {{local: ': >{gate}.reached; while [ -e {gate} ]; do sleep 0.05; done'}}")
    }

    #[track_caller]
    fn await_arrival(&self) {
        wait_until("the run is at the gate", PATIENCE, || self.0.files.path("gate.reached").exists());
    }

    fn open(self) {
        fs::remove_file(self.0.files.path("gate")).unwrap();
    }
}

#[track_caller]
fn await_no_pending_run(host: Host) {
    wait_until("the host has ended the run", PATIENCE, || !host.exists(PENDING));
}

/// The conformance cases that one run takes through every mechanism.
static CASES: LazyLock<Vec<Case>> = LazyLock::new(Case::for_each_kind_of_step);

/// Writes `site.yaml` with every mechanism, for a host that has been through `furnish`.
fn every_mechanism(fleet: &Fleet, rollout: &str) {
    let text = format!("name: site\ntunings: {}\nrollout: {{{rollout}}}\n", Case::tunings(&*CASES));
    fleet.files.write("site.yaml", text);
}

/// Where a host that has been through `furnish` keeps all that a run can write.
const PLACES: &str = "/boot/grub /etc/default/grub.d /etc/sysctl.d /etc/modprobe.d /etc/modules-load.d \
                      /etc/udev/rules.d /etc/systemd/system /etc/kerntune-replay.sh /var/lib/kerntune";

/// Takes away what a rollback leaves until the next boot.
fn end_what_outlasts_a_rollback(host: Host) {
    host.furnish(&Case::script(&*CASES, |case| {
        if case.outlasts_a_rollback { case.drift.clone() } else { String::new() }
    }));
    host.sh("rm -f /run/kerntune-until-reboot.json");
}

fn furnish(host: Host) {
    Case::furnish(&*CASES, host);
}

/// The values and files that a run can change, less the history and the script lock's files.
fn state(host: Host) -> String {
    let values = Case::script(&*CASES, |case| format!("printf '%s: ' '{}'\n{}", case.name, case.read));
    host.furnish(&format!(
        "{values}grep -H '' {BACKLOG}
        find {PLACES} /etc/.kerntune* -name history -prune -o -name 'turn.*' -o \
            ! -type d -printf '%p %m %u %l\\n' -type f -exec md5sum {{}} + 2>/dev/null | sort"
    ))
}
