//! A host that takes faults: it has a scene's devices, inject.sh, and a clock that the test moves.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::draw::{Blow, Scene};
use crate::lab::{Case, Fleet, Host, Shell, furnished};
use crate::safety::{CASES, PATIENCE, PLACES};
use crate::support::{BINARY, Outcome, Running, run, wait_until};

/// As shell.sh has it.
const FAULTS: &str = "/dev/shm/faults";
/// What runs leave for one boot.
const PLACES_IN_RUN: &str = "/run/kerntune* /run/systemd/system";
/// A file that only the earlier version of a playbook sets.
pub const KSM_SLEEP: &str = "/sys/kernel/mm/ksm/sleep_millisecs";
/// Longer than the lease of a controller that is gone, and shorter than that of one which is connected.
const LEAP: u64 = 300;

pub struct Subject {
    pub fleet: Fleet,
    /// The host's /proc/uptime. It stands still while a controller runs, so however busy the machine is, the host's
    /// timer ends no run early. Afterwards it leaps, so nobody waits for a lease.
    clock: u64,
}

impl Subject {
    pub fn new(scene: &Scene) -> Self {
        let subject = Self { fleet: Fleet::up(1), clock: 1000 };
        let host = subject.host();
        // The cases that need GRUB share a kernel's configuration.
        let boots = scene.cases().any(|case| case.needs_reboot);
        let is_due =
            |(index, case): &(usize, &Case)| scene.cases.contains(index) || boots && case.needs_reboot;
        let cases = Vec::from_iter(CASES.iter().enumerate().filter(is_due).map(|(_, case)| case));
        Case::furnish(cases.iter().copied(), host);
        host.sh(include_str!("disks.sh"));
        host.write(&format!("{FAULTS}/inject.sh"), include_str!("inject.sh"));
        let values = Case::script(cases, |case| format!("printf '%s: ' '{}'\n{}", case.name, case.read));
        host.write(&format!("{FAULTS}/state.sh"), furnished(&(values + include_str!("state.sh"))));
        host.stand_in("sh", include_str!("shell.sh"));
        subject.show_clock();
        // With the directory of systemd, a run also installs the unit that would undo it at boot.
        host.furnish(&format!(
            "mount --bind {FAULTS}/uptime /proc/uptime; mkdir -p /run/systemd/system
            mountpoint -q /sys/kernel/mm || hide /sys/kernel/mm; put 20 {KSM_SLEEP}"
        ));
        subject.arm(&[]);
        subject
    }

    pub fn host(&self) -> Host<'_> {
        self.fleet.host(1)
    }

    /// A file of inject.sh, reached without starting a process.
    fn file(&self, name: &str) -> PathBuf {
        self.host().root().join(&FAULTS[1..]).join(name)
    }

    fn show_clock(&self) {
        let file = File::options().create(true).truncate(false).write(true).open(self.file("uptime"));
        file.unwrap().write_all(format!("{}.00 0.00\n", self.clock).as_bytes()).unwrap();
    }

    /// Saves all files that a run can write under `name`, and the stand-ins for the kernel's for inject.sh.
    pub fn keep_files(&self, name: &str) {
        self.host().sh(&format!(
            "tar -cf {FAULTS}/{name}.tar --ignore-failed-read {PLACES} {PLACES_IN_RUN} 2>/dev/null
            rm -rf {FAULTS}/before; mkdir {FAULTS}/before
            cp -a --parents $(findmnt -rnt tmpfs -o TARGET | grep -E '^/(sys|proc/irq)') {FAULTS}/before"
        ));
    }

    /// Puts the files back as they were kept under `name`, and then runs `script`, with the functions of furnish.sh.
    pub fn put_back(&self, name: &str, script: &str) {
        self.host()
            .furnish(&format!("rm -rf {PLACES} {PLACES_IN_RUN}; tar -C / -xf {FAULTS}/{name}.tar\n{script}"));
    }

    /// Numbers the points anew, and sets each blow at its point.
    pub fn arm(&self, blows: &[(usize, Blow)]) {
        for name in ["blow.1", "blow.2", "struck.1", "struck.2", "greedy", "has-room"] {
            let _ = fs::remove_file(self.file(name));
        }
        let _ = fs::remove_dir_all(self.file("points"));
        fs::create_dir(self.file("points")).unwrap();
        for name in ["count", "calls"] {
            fs::write(self.file(name), "").unwrap();
        }
        for (index, (point, blow)) in blows.iter().enumerate() {
            fs::write(self.file(&format!("blow.{}", index + 1)), format!("{point} {blow}\n")).unwrap();
        }
    }

    /// The name of each point since the host was armed.
    pub fn calls(&self) -> Vec<String> {
        fs::read_to_string(self.file("calls")).unwrap().lines().map(Into::into).collect()
    }

    /// The point of each blow that has struck.
    pub fn struck(&self) -> Vec<usize> {
        let lines = ["struck.1", "struck.2"].map(|name| fs::read_to_string(self.file(name)));
        lines.iter().flatten().map(|line| line.split(' ').next().unwrap().parse().unwrap()).collect()
    }

    /// Runs kerntune, and kills it if the host asks for that. `KERNTUNE_FAULTS_BINARY` may name an optimised build.
    pub fn kerntune(&self, args: &[&str]) -> Outcome {
        let binary = std::env::var_os("KERNTUNE_FAULTS_BINARY").unwrap_or(BINARY.into());
        let mut running = Running::start(&mut self.fleet.command_of(binary, args));
        let hold = self.file("hold");
        wait_until("kerntune ends", PATIENCE, || running.has_ended() || hold.exists());
        let outcome = running.kill();
        let _ = fs::remove_file(hold);
        outcome.never_says("panicked").never_says(": not found");
        outcome
    }

    /// Waits until the scripts of all logins have ended. The host's timer may still run.
    pub fn await_logins(&self) {
        self.await_processes(|command| command.ends_with("guard\0"));
    }

    /// Lets every lease end, waits until the host runs nothing of kerntune's, and mends what `blows` have left broken.
    pub fn settle(&mut self, blows: &[(usize, Blow)]) {
        // A script that outlives its controller renews the lease, so the clock leaps before and after it.
        self.leap();
        self.await_logins();
        self.leap();
        if blows.iter().any(|(_, blow)| matches!(blow, Blow::FillDisks { .. })) {
            // The host's timer meets the full disk too, and may then wait for room.
            let start = Instant::now();
            self.await_processes(|_| start.elapsed() > Duration::from_secs(3));
            self.host()
                .sh(&format!(": >{FAULTS}/has-room; rm -f /etc/.filler /boot/.filler /var/lib/.filler"));
        }
        self.await_processes(|_| false);
        if blows.iter().any(|(_, blow)| *blow == Blow::CutLink) {
            self.host().sh("nft delete table inet cut 2>/dev/null || :");
        }
    }

    fn leap(&mut self) {
        self.clock += LEAP;
        self.show_clock();
    }

    /// Waits until each process is the host's own, only sleeps, or passes `may_stay`.
    fn await_processes(&self, may_stay: impl Fn(&str) -> bool) {
        let (root, hold) = (self.host().root(), self.file("hold"));
        let sshd: u32 = fs::read_to_string(root.join("run/sshd.pid")).unwrap().trim().parse().unwrap();
        let is_idle = |command: &str| {
            command.is_empty() || command.starts_with("sleep") || command.contains("infinity")
        };
        // One look can miss a process that is started and left by its parent meanwhile.
        let mut quiet_looks = 0;
        wait_until("the host's scripts have ended", PATIENCE, || {
            let _ = fs::remove_file(&hold);
            let entries = fs::read_dir(root.join("proc")).unwrap().flatten();
            let is_quiet = entries
                .filter(|entry| entry.file_name().to_string_lossy().parse().is_ok_and(|id: u32| id != sshd))
                .filter_map(|entry| fs::read_to_string(entry.path().join("cmdline")).ok())
                .all(|command| is_idle(&command) || may_stay(&command));
            quiet_looks = if is_quiet { quiet_looks + 1 } else { 0 };
            quiet_looks == 2
        });
    }

    /// The whole host, read over a new SSH login and without kerntune.
    pub fn state(&self) -> String {
        let mut ssh = self.fleet.controller("ssh");
        // The default exchange takes longer than the rest of this login.
        ssh.args(["-F", &self.fleet.path("ssh_config"), "-oKexAlgorithms=curve25519-sha256", "h1"]);
        run(ssh.arg(format!("set -e; . {FAULTS}/state.sh"))).succeeds().stdout.clone()
    }
}
