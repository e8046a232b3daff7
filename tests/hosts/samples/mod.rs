//! Makes the samples in tests/formats, and lays them on fleet hosts. CONTRIBUTING.md has the rules.

mod recipes;

use std::fs;
use std::path::PathBuf;

use crate::lab::{Host, Shell};
use crate::loaders::layouts::System;
use crate::support::{BINARY, Outcome, Sandbox, checkout, run};

/// Where playbooks are on a sample's host. A saved plan records the path.
pub const PLAYBOOKS: &str = "/srv/tuning";
pub const RECORDS: &str = "/var/lib/kerntune";

/// The kerntune that writes samples: `KERNTUNE_SAMPLES_BINARY`, or else today's.
pub fn writer() -> String {
    std::env::var("KERNTUNE_SAMPLES_BINARY").unwrap_or_else(|_| BINARY.into())
}

/// A directory of samples. Its `host` is a tree of files that kerntune left on a host.
pub struct Sample {
    directory: PathBuf,
    _scratch: Option<Sandbox>,
}

impl Sample {
    /// What a release wrote.
    pub fn released(release: &str, name: &str) -> Self {
        Self { directory: checkout("tests/formats").join(release).join(name), _scratch: None }
    }

    /// From each release that has a sample of this name. There is at least one.
    pub fn of_each_release(name: &str) -> Vec<Self> {
        let releases = fs::read_dir(checkout("tests/formats")).unwrap().map(|it| it.unwrap().file_name());
        let mut samples = Vec::from_iter(releases.map(|it| Self::released(it.to_str().unwrap(), name)));
        samples.retain(|sample| sample.directory.exists());
        assert!(!samples.is_empty(), "no release has the sample {name}");
        samples
    }

    /// An empty one. It is kept only with `KERNTUNE_SAMPLES=RELEASE`, in tests/formats/RELEASE.
    pub fn create(name: &str) -> Self {
        let scratch = Sandbox::new();
        let release = match std::env::var("KERNTUNE_SAMPLES") {
            Ok(release) => checkout("tests/formats").join(release),
            Err(_) => scratch.root().into(),
        };
        let directory = release.join(name);
        assert!(!directory.exists(), "kept samples are never replaced");
        Self { directory, _scratch: Some(scratch) }
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.directory.join(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.directory.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{}\n", text.trim_end())).unwrap();
    }

    /// Copies `paths`, which are shell words, from a host.
    pub fn keep(&self, host: &impl Shell, paths: &str) {
        self.keep_as("host", host, paths);
    }

    /// The same, into a further tree, for an earlier moment.
    pub fn keep_as(&self, tree: &str, host: &impl Shell, paths: &str) {
        let (tree, scratch) = (self.directory.join(tree), Sandbox::new());
        fs::create_dir_all(&tree).unwrap();
        scratch
            .write("archive", host.sh(&format!("tar -cf /run/sample.tar {paths}; base64 /run/sample.tar")));
        run(scratch.command("sh").args(["-c", r#"base64 -d archive | tar -xC "$0""#]).arg(tree)).succeeds();
    }

    /// The text of every journal.
    pub fn journals(&self) -> String {
        let history = fs::read_dir(self.directory.join(format!("host{RECORDS}/history"))).unwrap();
        let paths = history.map(|entry| entry.unwrap().path());
        let journals = paths.filter(|path| path.extension() == Some("journal".as_ref()));
        journals.map(|path| fs::read_to_string(path).unwrap()).collect()
    }

    /// Copies the kept files to their places on the host.
    pub fn lay_on(&self, system: &System) {
        self.lay_tree_on("host", system);
    }

    pub fn lay_tree_on(&self, tree: &str, system: &System) {
        let files = &system.0.files;
        run(files.command("cp").arg("-RP").arg(self.directory.join(tree)).arg("kept")).succeeds();
        system.host().sh(&format!("cd {0}; cp -RP . /; cd /; rm -r {0}", files.path("kept").display()));
    }
}

/// A host with GRUB, an igb, and a few kernel files of every kind, which kerntune has never touched.
pub fn stock_host() -> System {
    let system = System::ubuntu("GRUB_CMDLINE_LINUX=\"audit=1\"\n");
    let host = system.host();
    host.sh(include_str!("stock-host.sh"));
    host.stand_in("ethtool", include_str!("igb-ethtool.sh"));
    host.write("/proc/cmdline", format!("BOOT_IMAGE=/vmlinuz {}\n", system.generated()));
    system
}

/// GRUB with BLS entries, whose defaults hold no command line.
pub fn bls_host() -> System {
    let system = System::rhel_9("root=/dev/vda2 ro quiet");
    system.host().write("/etc/default/grub", "GRUB_TIMEOUT=5\n");
    system
}

/// Real sysctls. Only the loopback forwards, which a write to `ip_forward` overwrites.
pub fn partly_forwarding_host() -> System {
    let system = System::bare();
    system.host().replace_file("/proc/sys/kernel/osrelease", "6.1.0-lab\n");
    system.host().sh(
        "cd /proc/sys/net/ipv4; echo 0 >ip_forward; echo 1 >conf/lo/forwarding; echo 1 >conf/all/accept_redirects",
    );
    write_inventory(system.host());
    system
}

/// Shows a stock host as it would be after a reboot in which every setting came back.
pub fn pretend_reboot(system: &System) {
    system.host().write("/proc/cmdline", format!("BOOT_IMAGE=/vmlinuz {}\n", system.generated()));
    system.host().write("/proc/sys/kernel/random/boot_id", "00000000-0000-4000-8000-000000000002\n");
}

/// A `PATH VALUE` line for each of a stock host's kernel files and NIC settings.
pub fn live_values(host: Host) -> String {
    host.sh(r"find /proc/sys /proc/irq /sys /run/ethtool -type f ! -name boot_id ! -name uevent -exec \
            awk '{ print FILENAME, $0 }' {} + | sort")
}

/// The lines of `live_values` that are not in `before`.
pub fn changed_values(host: Host, before: &str) -> String {
    let now = live_values(host);
    Vec::from_iter(now.lines().filter(|line| !before.lines().any(|old| old == *line))).join("\n")
}

/// An inventory for the host itself, with the variable that `first.yaml` paces its rollout by.
pub fn write_inventory(host: Host) {
    host.write(&format!("{PLAYBOOKS}/inventory.ini"), "h1 rack=a\n");
}

/// Runs the kerntune that writes samples on the host itself, so that its records name no other machine.
#[track_caller]
fn write_with(system: &System, arguments: &str) -> Outcome {
    let copy = system.0.files.path("writer");
    if !copy.exists() {
        run(system.0.files.command("cp").arg(writer()).arg(&copy)).succeeds();
    }
    system.host().try_sh(&format!("cd {PLAYBOOKS}; {} {arguments} --local", copy.display()))
}
