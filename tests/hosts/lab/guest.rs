//! An emulated machine with its own kernel and bootloader. Its inventory name is `guest`.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::fs::{FlockOperation, flock};

use super::Teardown;
use super::shell::{Shell, quote};
use crate::support::{BINARY, Outcome, Running, Sandbox, checkout, run};

#[derive(Clone, Copy, Debug)]
pub enum Image {
    /// Debian 12, Linux 6.1, GRUB; booted with `iommu.strict=1`.
    X86Grub,
    /// [`Self::X86Grub`] with Debian's TuneD and irqbalance.
    X86Tuned,
    /// Debian 13, Linux 6.12, systemd-boot under OVMF; /etc/default/grub is a decoy.
    X86Efi,
    /// Debian 13, Linux 6.12, dracut with systemd, GRUB on EFI, and /boot on LVM.
    Arm64,
    /// Debian 12, Linux 6.12, zipl; booted with `iommu.strict=1`.
    S390x,
    /// Debian 12, Linux 6.12, GRUB on pseries.
    Ppc64le,
}

impl Image {
    pub fn name(self) -> &'static str {
        match self {
            Self::X86Grub => "x86-grub",
            Self::X86Tuned => "x86-tuned",
            Self::X86Efi => "x86-efi",
            Self::Arm64 => "arm64",
            Self::S390x => "s390x",
            Self::Ppc64le => "ppc64le",
        }
    }
}

/// Only one exists on a machine at a time: a second `up` waits until the first is dropped.
pub struct Guest {
    // Fields drop in order: QEMU ends before its directory goes and the next guest starts.
    teardown: Option<Teardown>,
    /// The controller's working directory, for playbooks.
    pub files: Sandbox,
    run: Sandbox,
    image: Image,
    _turn: File,
}

impl Guest {
    pub fn up(image: Image) -> Self {
        Self::start(image, None)
    }

    /// An s390x guest of machine type `z13` or `z14`. [`Image::S390x`] alone is a z15.
    pub fn up_on_z(machine: &str) -> Self {
        Self::start(Image::S390x, Some(machine))
    }

    fn start(image: Image, cpu: Option<&str>) -> Self {
        // Before taking the turn, which a build needs for the image's first boot.
        let build = Running::start(&mut script(image, "build"));
        build.wait_at_most(Duration::from_secs(2700)).succeeds();
        let turn = File::create(cache().join("guest.lock")).unwrap();
        flock(&turn, FlockOperation::LockExclusive).unwrap();

        // Not TMPDIR: the monitor's socket needs a short path.
        let directory = Sandbox::under(Path::new("/tmp"));
        let files = Sandbox::new();
        let mut guest = Self { teardown: None, files, run: directory, image, _turn: turn };
        guest.teardown = Some(Teardown::new(&guest.script("down")));

        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut up = guest.script("up");
        up.env("LAB_PORT", port.to_string()).env("LAB_CPU", cpu.unwrap_or_default());
        eprint!("{}", run(&mut up).succeeds().stderr);
        guest
    }

    /// A generated file: `ssh_config`, `known_hosts` or `console.log`.
    pub fn path(&self, name: &str) -> String {
        self.run.path(name).display().to_string()
    }

    /// kerntune as root, with `-F`, and with `-i guest,` unless `args` has a `-i`.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.files.command(BINARY);
        command.args(args).args(["-F", &self.path("ssh_config")]);
        if !args.contains(&"-i") {
            command.args(["-i", "guest,"]);
        }
        command
    }

    #[track_caller]
    pub fn kerntune(&self, args: &[&str]) -> Outcome {
        run(&mut self.command(args))
    }

    /// As the user `lab`, who has sudo without a password. Only the x86 guests have that user.
    #[track_caller]
    pub fn kerntune_with_sudo(&self, args: &[&str]) -> Outcome {
        run(self.command(args).args(["-u", "lab", "-b"]))
    }

    #[track_caller]
    pub fn spawn(&self, args: &[&str]) -> Running {
        Running::start(&mut self.command(args))
    }

    #[track_caller]
    pub fn boot_id(&self) -> String {
        self.read("/proc/sys/kernel/random/boot_id")
    }

    /// Waits until SSH answers on a boot other than `old_id`, and returns that boot's id.
    #[track_caller]
    pub fn await_boot_after(&self, old_id: &str) -> String {
        let start = Instant::now();
        let id = run(self.script("await").arg(old_id)).succeeds().stdout.trim().to_owned();
        eprintln!("guest: {} is back after {:.0?}", self.image.name(), start.elapsed());
        id
    }

    /// Waits until systemd has started everything: SSH answers before that.
    #[track_caller]
    pub fn settle(&self) {
        self.sh("systemctl is-system-running --wait || :; udevadm settle");
    }

    /// Reboots cleanly, and waits until the new boot has settled.
    #[track_caller]
    pub fn reboot(&self) {
        self.reboot_until_ssh_answers();
        self.settle();
    }

    #[track_caller]
    pub fn reboot_until_ssh_answers(&self) {
        // The connection may end before the status arrives; the new boot id is the proof.
        let asked = self.try_sh("cat /proc/sys/kernel/random/boot_id; systemctl reboot");
        assert!(!asked.stdout.is_empty(), "{asked}");
        self.await_boot_after(asked.stdout.trim());
    }

    /// Presses the reset button, so that whatever was not synced is lost, and waits for the
    /// boot after `old_id`. Take the id beforehand: asking would delay the reset.
    #[track_caller]
    pub fn hard_reset(&self, old_id: &str) {
        // Open until the boot is over: QEMU may drop what a closed socket has sent.
        let mut monitor = self.monitor();
        writeln!(monitor, "system_reset").unwrap();
        self.await_boot_after(old_id);
        self.settle();
    }

    /// Plugs in one of QEMU's devices, which stays through reboots.
    pub fn add_device(&self, device: &str) {
        let mut monitor = self.monitor();
        writeln!(monitor, "device_add {device}").unwrap();
        let answer = read_to_prompt(&mut monitor);
        assert!(!answer.contains("Error"), "{answer}");
        let mut added = File::options().append(true).open(self.run.path("added")).unwrap();
        writeln!(added, "-device\n{device}").unwrap();
    }

    /// QEMU's human monitor, at its prompt.
    fn monitor(&self) -> UnixStream {
        let mut socket = UnixStream::connect(self.run.path("monitor")).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        read_to_prompt(&mut socket);
        socket
    }

    /// Installs a copy of the kernel under a higher version through /etc/kernel/postinst.d,
    /// and returns that version. If it boots, `uname -r` still gives the old one.
    #[track_caller]
    pub fn install_later_kernel(&self) -> String {
        self.sh("/usr/local/sbin/lab-install-kernel")
    }

    /// On s390x, moves from a section in zipl.conf to a BLS entry, and runs zipl.
    #[track_caller]
    pub fn switch_to_bls(&self) {
        self.sh("/usr/local/sbin/lab-use-bls");
    }

    /// The serial console, over all boots so far.
    pub fn console(&self) -> String {
        let bytes = fs::read(self.run.path("console.log")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn end_of_console(&self) -> String {
        let console = self.console();
        let lines = Vec::from_iter(console.lines().map(|line| line.replace(char::is_control, "")));
        let last = lines[lines.len().saturating_sub(80)..].join("\n");
        format!("--- the end of {}'s console\n{last}", self.image.name())
    }

    fn script(&self, action: &str) -> Command {
        let mut command = script(self.image, action);
        command.env("LAB_RUN", self.run.root());
        command
    }
}

impl Shell for Guest {
    fn shell(&self, script: &str) -> Command {
        let mut command = self.script("ssh");
        command.arg(format!("exec sh -ec {}", quote(script)));
        command
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.end_of_console());
        }
    }
}

fn script(image: Image, action: &str) -> Command {
    let mut command = Command::new(checkout("tests/lab/guest.sh"));
    command.args([image.name(), action]);
    command
}

fn cache() -> PathBuf {
    let variable = |name| std::env::var_os(name).filter(|v| !v.is_empty()).map(PathBuf::from);
    let base = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    base.unwrap().join("kerntune-lab")
}

fn read_to_prompt(socket: &mut UnixStream) -> String {
    let mut text = Vec::new();
    while !text.ends_with(b"(qemu) ") {
        let mut byte = [0];
        socket.read_exact(&mut byte).unwrap();
        text.extend(byte);
    }
    String::from_utf8_lossy(&text).into_owned()
}
