//! Whatever fails, a host ends wholly on its old settings or wholly on its new ones. See docs/concepts/safety.md.

mod faults;
mod files;
mod lock;
mod revert;
mod rollback;
mod rollout;
mod samples;
mod saved_plans;
mod terminal;

use std::fs;

use crate::lab::{Fleet, Host, Shell};
use crate::support::{Outcome, checkout, wait_until};

const TTL: &str = "/proc/sys/net/ipv4/ip_default_ttl";
const BACKLOG: &str = "/proc/sys/net/core/somaxconn";
const SYSCTL_FILE: &str = "/etc/sysctl.d/zz-kerntune.conf";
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

/// One setting of each mechanism, for a host that has been through `furnish`.
const EVERY_MECHANISM: &str = "\
    sysctl: {net.ipv4.ip_default_ttl: 80, net.ipv4.tcp_fin_timeout: 33}, \
    sysfs: {/sys/kernel/mm/ksm/pages_to_scan: 500}, \
    ethtool: [{match: {name: eth0}, features: {tso: off}}], \
    modules: {nvme: {io_timeout: 60}}, \
    cmdline: preempt=full";

/// Where a host that has been through `furnish` keeps all that a run can write.
const PLACES: &str = "/boot/grub /etc/default/grub.d /etc/sysctl.d /etc/modprobe.d /etc/modules-load.d \
                      /etc/udev/rules.d /etc/systemd/system /etc/kerntune-replay.sh /var/lib/kerntune";

/// Gives a host a sysfs file, a module, and Debian's GRUB with a stand-in for its generator.
fn furnish(host: Host) {
    let config = fs::read_to_string(checkout("tests/samples/x86_64/grub.cfg")).unwrap();
    host.write("/boot/grub/grub.cfg", &config);
    host.write("/usr/local/share/grub.cfg", &config);
    host.write(
        "/etc/default/grub",
        "GRUB_CMDLINE_LINUX=\"\"\nGRUB_CMDLINE_LINUX_DEFAULT=\"console=ttyS0,115200 intel_iommu=on quiet\"\n",
    );
    host.stand_in("grub-mkconfig", include_str!("grub-mkconfig.sh"));
    host.replace_file("/proc/cmdline", "BOOT_IMAGE=/boot/vmlinuz root=/dev/vda1 ro quiet\n");
    host.lay_over("/sys/kernel/mm", &[("ksm/pages_to_scan", "100\n")]);
    host.replace_directory(
        "/sys/module",
        &[("nvme/initstate", "live\n"), ("nvme/parameters/io_timeout", "30\n")],
    );
}

/// The values and files that a run can change, less the history and the files that name a turn.
fn state(host: Host) -> String {
    host.sh(&format!(
        "grep -H '' {TTL} {BACKLOG} /proc/sys/net/ipv4/tcp_fin_timeout /sys/kernel/mm/ksm/pages_to_scan \
             /sys/module/nvme/parameters/io_timeout
        ethtool -k eth0 | grep segmentation
        find {PLACES} /etc/.kerntune* -name history -prune -o -name 'turn.*' -o \
            ! -type d -printf '%p %m %u %l\\n' -type f -exec md5sum {{}} + 2>/dev/null | sort"
    ))
}
