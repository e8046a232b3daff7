//! Whole hosts, as trees of files.

mod debian;
mod detection;
mod entries;
mod keep;
mod kexec;
mod red_hat;
mod shell;
mod trials;
mod waiting;
mod zipl;

use std::time::Duration;

use super::edit::edits;
use super::{Boot, Cmdline, Fallback, OriginalLines, Trial, Update};
use crate::script::probe::Snapshot;
use crate::script::step::{BootRefresh, FileEdit, TrialStep};

const GRUB_CFG: &str = include_str!("../../../tests/samples/x86_64/grub.cfg");

#[derive(Clone)]
pub struct TestHost {
    snapshot: Snapshot,
    originals: OriginalLines,
}

impl TestHost {
    fn new(arch: &str, files: &[(&str, &str)]) -> Self {
        let snapshot = Snapshot::of_files(files.iter().copied()).with_output("uname -m", 0, arch);
        Self { snapshot, originals: OriginalLines::default() }
            .output("boot mounts", "/dev/vda1 / ext4 rw 0 0\n")
    }

    fn with(mut self, path: &str, text: &str) -> Self {
        self.snapshot.files.insert(path, text);
        self
    }

    fn without(mut self, path: &str) -> Self {
        self.snapshot.files.remove(path).unwrap();
        self
    }

    fn replacing(self, path: &str, old: &str, new: &str) -> Self {
        assert!(self.file(path).contains(old), "{old} is not in {}", self.file(path));
        let text = self.file(path).replace(old, new);
        self.with(path, &text)
    }

    fn output(self, key: &str, text: &str) -> Self {
        Self { snapshot: self.snapshot.with_output(key, 0, text), ..self }
    }

    fn file(&self, path: &str) -> &str {
        self.snapshot.files.get(path).unwrap()
    }

    fn boot(&self) -> Boot<'_> {
        Boot::detect(&self.snapshot).unwrap()
    }

    fn next_boot(&self) -> String {
        self.boot().next_boot().unwrap().cmdline.to_string()
    }

    fn later_kernels(&self) -> String {
        self.boot().later_kernels().unwrap().unwrap().cmdline.to_string()
    }

    fn update(&self, wanted: &str) -> Result<Update, String> {
        Boot::detect(&self.snapshot)?.update(&Vec::from_iter(&edits(wanted)), &self.originals)
    }

    fn refusal(&self, wanted: &str) -> String {
        self.update(wanted).unwrap_err()
    }

    fn written(mut self, files: &[FileEdit]) -> Self {
        for file in files {
            assert_eq!(self.snapshot.files.remove(&file.path), file.before);
            self.snapshot.files.extend(file.after.clone().map(|text| (file.path.clone(), text)));
        }
        self
    }

    /// Writes the files, with no refresh, and checks that doing so again would write nothing.
    fn apply(self, wanted: &str) -> Self {
        let update = self.update(wanted).unwrap();
        let stored = serde_json::to_string(&update.originals).unwrap();
        let after = Self { originals: serde_json::from_str(&stored).unwrap(), ..self.written(&update.files) };
        let again = after.update(wanted).unwrap();
        assert_eq!((again.files, &again.originals), (vec![], &after.originals));
        after
    }

    /// After each of `changes` in turn and then none, every file is as it was.
    fn assert_restores(&self, changes: &[&str]) {
        let after = changes.iter().fold(self.clone(), |machine, wanted| machine.apply(wanted)).apply("");
        for path in self.snapshot.files.keys().chain(after.snapshot.files.keys()) {
            assert_eq!(
                after.snapshot.files.get(path),
                self.snapshot.files.get(path),
                "{path} after {changes:?}"
            );
        }
        assert_eq!(after.originals, crate::boot::OriginalLines::default());
    }

    fn trial(&self, line: &str) -> Trial {
        self.boot().trial(&Cmdline::parse(line), "kerntune.trial=7", Duration::from_secs(300)).unwrap()
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}

fn debian() -> TestHost {
    let defaults = "GRUB_DISTRIBUTOR=`lsb_release -i -s 2> /dev/null || echo Debian`\n\
        GRUB_CMDLINE_LINUX_DEFAULT=\"quiet\"\nGRUB_CMDLINE_LINUX=\"\"\n#GRUB_CMDLINE_LINUX=\"it's off\"\n";
    let lab = "GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX console=ttyS0,115200 intel_iommu=on\"\n";
    let config = GRUB_CFG.replace("root=UUID=503c0d43-ab82-4448-a7bd-2341572a516b", "root=/dev/vda1");
    TestHost::new(
        "x86_64",
        &[
            ("/proc/cmdline", "BOOT_IMAGE=/boot/vmlinuz-6.1.0-59-amd64 root=/dev/vda1 ro\n"),
            ("/boot/grub/grub.cfg", &config),
            ("/etc/default/grub", defaults),
            ("/etc/default/grub.d/10-lab.cfg", lab),
            ("/usr/share/initramfs-tools/init", ""),
        ],
    )
}
