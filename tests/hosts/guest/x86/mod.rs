//! What the tests on the x86_64 guests share. kerntune logs in as the sudo user.

mod ansible;
mod daemons;
mod day_two;
mod devices;
mod fall_backs;
mod measure;
mod parameters;
mod queues;
mod settings;
mod slow_host;
mod trials;
mod unattended;
mod whole_host;

use super::stored::{assert_stored, stored};
use crate::lab::{Guest, Image, Shell};
use crate::support::{Outcome, Running};

const IGB: &str = "enp0s6";
const TRIAL_HOME: &str = "/etc/kerntune-trial";

/// They share a guest, as all but the last leave it as they found it.
#[test]
#[ignore = "needs root, QEMU and Ansible: tests/run"]
fn grub_comes_back_from_bad_lines_and_from_measuring_and_is_tuned_by_ansible() {
    let guest = boot(Image::X86Grub);
    trials::grub_comes_back_from_lines_that_do_not_boot(&guest);
    measure::each_run_has_its_own_boot_and_the_host_ends_as_found(&guest);
    ansible::tunes_a_guest_and_asks_for_a_reboot(&guest);
}

fn boot(image: Image) -> Guest {
    let guest = Guest::up(image);
    guest.settle();
    guest
}

/// Writes the playbook `NAME.yaml`, which has one tuning.
fn playbook(guest: &Guest, name: &str, tuning: &str, rollout: &str) {
    let text = format!("name: {name}\nrollout: {{{rollout}}}\ntunings: [{{name: Test, {tuning}}}]\n");
    guest.files.write(&format!("{name}.yaml"), text);
}

fn start(guest: &Guest, arguments: &str) -> Running {
    guest.spawn(&Vec::from_iter(arguments.split(' ').chain(["-u", "lab", "-b"])))
}

#[track_caller]
fn kerntune(guest: &Guest, arguments: &str) -> Outcome {
    start(guest, arguments).wait()
}

/// The words of a command line that start with `prefix`.
fn words(cmdline: &str, prefix: &str) -> String {
    Vec::from_iter(cmdline.split_whitespace().filter(|word| word.starts_with(prefix))).join(" ")
}

/// The `linux` line of GRUB's default entry.
fn grub_entry(guest: &Guest) -> String {
    guest.sh(r"grep -m1 '^\s*linux\s' /boot/grub/grub.cfg")
}

/// The `linux` line of the entry that waits for its trial.
fn trial_entry(guest: &Guest) -> String {
    guest.sh(r"grep -m1 '\slinux\s.*kerntune\.trial=' /boot/grub/kerntune-trial.cfg")
}

#[track_caller]
fn await_verdict(guest: &Guest) {
    await_path(guest, &format!("! -e {TRIAL_HOME}"));
}

fn rings(guest: &Guest, name: &str) -> String {
    guest.sh(&format!("ethtool -g {name} | sed -n '/^Current/,$s/^[RT]X://p' | xargs"))
}

#[track_caller]
fn await_path(guest: &Guest, test: &str) {
    guest.sh(&format!("timeout 300 sh -c 'until [ {test} ]; do sleep 0.5; done'"));
}
