//! Hosts `h1` to `hN`, in group `fleet`: namespaces, each with a real sshd.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Teardown;
use super::shell::{Shell, quote};
use crate::support::{BINARY, Outcome, Running, Sandbox, checkout, run};

pub struct Fleet {
    /// The controller's working directory, for playbooks. Hosts see it at the same path.
    pub files: Sandbox,
    size: usize,
    dir: PathBuf,
    _teardown: Teardown,
}

impl Fleet {
    pub fn up(size: usize) -> Self {
        Self::with_sshd_config(size, "")
    }

    /// `lines` take priority in every host's sshd_config.
    pub fn with_sshd_config(size: usize, lines: &str) -> Self {
        // Not TMPDIR: users on the hosts must be able to reach it, and socket paths are short.
        let dir = tempfile::TempDir::with_prefix_in("kerntune-fleet-", "/tmp").unwrap().keep();
        let script = || {
            let mut command = Command::new(checkout("tests/lab/fleet.sh"));
            command.env("FLEET_DIR", &dir);
            command
        };
        let teardown = Teardown::new(script().arg("down"));
        run(script().args(["up", &size.to_string()]).env("FLEET_SSHD_EXTRA", lines)).succeeds();
        Self { files: Sandbox::under(&dir), size, dir, _teardown: teardown }
    }

    /// Host `h{number}`, counted from 1.
    pub fn host(&self, number: usize) -> Host<'_> {
        assert!((1..=self.size).contains(&number), "there is no host h{number}");
        Host { fleet: self, number }
    }

    pub fn hosts(&self) -> impl Iterator<Item = Host<'_>> {
        (1..=self.size).map(|number| self.host(number))
    }

    /// A generated file: `inventory.ini`, `ssh_config`, `known_hosts`, `id_ed25519`,
    /// `authorized_keys`, or an sshd's log such as `logs/h1`.
    pub fn path(&self, name: &str) -> String {
        self.dir.join(name).display().to_string()
    }

    /// A command on the controller, the only place where the hosts answer.
    pub fn controller(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.script();
        command.arg("exec").arg(program);
        command
    }

    /// kerntune on the controller, with the fleet's inventory unless `args` has a `-i`.
    pub fn command(&self, args: &[&str]) -> Command {
        self.command_of(BINARY, args)
    }

    /// As [`Self::command`], for another build.
    pub fn command_of(&self, binary: impl AsRef<OsStr>, args: &[&str]) -> Command {
        let mut command = self.controller(binary);
        command.args(args);
        if !args.contains(&"-i") {
            command.args(["-i", &self.path("inventory.ini")]);
        }
        if !args.contains(&"-F") {
            command.args(["-F", &self.path("ssh_config")]);
        }
        command
    }

    #[track_caller]
    pub fn kerntune(&self, args: &[&str]) -> Outcome {
        self.spawn(args).wait()
    }

    /// The child is kerntune itself, so signals reach it.
    #[track_caller]
    pub fn spawn(&self, args: &[&str]) -> Running {
        Running::start(&mut self.command(args))
    }

    #[track_caller]
    pub fn sh(&self, number: usize, script: &str) -> String {
        self.host(number).sh(script)
    }

    fn script(&self) -> Command {
        let mut command = self.files.command(checkout("tests/lab/fleet.sh"));
        command.env("FLEET_DIR", &self.dir);
        command
    }
}

/// One host, reached through its namespaces: this works while its SSH is cut.
#[derive(Clone, Copy)]
pub struct Host<'a> {
    fleet: &'a Fleet,
    number: usize,
}

impl Shell for Host<'_> {
    fn shell(&self, script: &str) -> Command {
        let mut command = self.fleet.script();
        command.args(["on", &self.number.to_string(), "sh", "-ec", script]);
        command
    }
}

impl Host<'_> {
    pub fn name(&self) -> String {
        format!("h{}", self.number)
    }

    pub fn address(&self) -> String {
        format!("192.0.2.{}", self.number)
    }

    /// The host's root directory. An absolute link in it leads to this machine's files.
    pub fn root(&self) -> PathBuf {
        let record = fs::read_to_string(self.fleet.path(&format!("pids/{}", self.name()))).unwrap();
        format!("/proc/{}/root", record.split(' ').next().unwrap()).into()
    }

    /// Runs kerntune on the host itself, in the fleet's `files`, with `--local` added.
    #[track_caller]
    pub fn kerntune_local(&self, args: &[&str]) -> Outcome {
        // The build directory may be in a place that hosts hide.
        let binary = self.fleet.path(&format!("kerntune-{}", self.name()));
        if !Path::new(&binary).exists() && fs::hard_link(BINARY, &binary).is_err() {
            run(Command::new("cp").args([BINARY, &binary])).succeeds();
        }
        let mut command = self.shell(r#"cd "$0"; exec "$@" --local"#);
        run(command.arg(self.fleet.files.root()).arg(binary).args(args))
    }

    /// Covers a directory of /sys with a writable copy of it, on this host alone, and adds
    /// `(relative path, text)` files. The copied values no longer follow the kernel.
    #[track_caller]
    pub fn lay_over(&self, directory: &str, files: &[(&str, &str)]) {
        // overlayfs refuses sysfs. Some files cannot be read, and a PCI resource must not be.
        self.sh(&format!(
            "cd {}; copy=$(mktemp -d /dev/shm/tree.XXXXXX); chmod 755 $copy
            find . -type d -printf \"$copy/%p\\0\" | xargs -0 mkdir -p
            find . ! -type d ! -name 'resource[0-9]*' -exec cp -P --parents -t $copy {{}} + || :
            mount --bind $copy .",
            quote(directory)
        ));
        self.write_all(directory, files);
    }

    /// As [`Self::lay_over`], but hides what was there. This also works in /proc.
    #[track_caller]
    pub fn replace_directory(&self, directory: &str, files: &[(&str, &str)]) {
        self.sh(&format!("mount -t tmpfs -o mode=755 tmpfs {}", quote(directory)));
        self.write_all(directory, files);
    }

    /// Covers an existing file of /proc or /sys with a plain, writable one, on this host alone.
    #[track_caller]
    pub fn replace_file(&self, path: &str, contents: &str) {
        let cover = self.sh("mktemp /dev/shm/file.XXXXXX");
        self.write(&cover, contents);
        self.sh(&format!("chmod 644 {cover}; mount --bind {cover} {}", quote(path)));
    }

    #[track_caller]
    fn write_all(&self, directory: &str, files: &[(&str, &str)]) {
        for (name, contents) in files {
            self.write(&format!("{directory}/{name}"), contents);
        }
    }
}
