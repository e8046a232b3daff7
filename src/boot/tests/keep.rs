//! An update that is stored later, by the real script on real files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::entries::*;
use super::*;
use crate::base::text_map::TextMap;
use crate::script::shell::{Call, Script};

const DEFAULTS: &str = "/etc/default/grub";

/// A host's files in a temporary directory, and a shell to run calls on them.
struct BootDisk {
    root: tempfile::TempDir,
    shell: &'static [&'static str],
}

impl BootDisk {
    fn each(host: &TestHost) -> [Self; 2] {
        [&["dash"][..], &["busybox", "sh"]].map(|shell| {
            let disk = Self { root: tempfile::tempdir().unwrap(), shell };
            host.snapshot.files.iter().for_each(|(path, text)| disk.write(path, text));
            disk
        })
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(&path[1..])
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn files(&self) -> TextMap {
        fn under(path: &Path) -> Vec<PathBuf> {
            match fs::read_dir(path) {
                Ok(entries) => entries.flat_map(|entry| under(&entry.unwrap().path())).collect(),
                Err(_) => vec![path.into()],
            }
        }
        let name = |path: &Path| format!("/{}", path.strip_prefix(&self.root).unwrap().display());
        under(self.root.path()).iter().map(|path| (name(path), fs::read_to_string(path).unwrap())).collect()
    }

    /// Runs the calls until one fails, with each one's path moved into the directory.
    fn run(&self, calls: &[Call]) -> Result<(), String> {
        let mut script = Script::from_iter(calls.iter().cloned()).text();
        script.truncate(script.find("kt_main() {").unwrap());
        for call in calls {
            assert!(call.words()[0].starts_with("kt_keep_"), "{call} must not run on this machine");
            script += &format!("{} || exit\n", call.to_string().replacen(" /", " ./", 1));
        }
        let mut shell = Command::new(self.shell[0]);
        let output =
            shell.args(&self.shell[1..]).arg("-c").arg(script).current_dir(&self.root).output().unwrap();
        if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
    }
}

/// The calls that keep `wanted`, and those that take it back.
fn calls(host: &TestHost, wanted: &str) -> [Vec<Call>; 2] {
    let boot = host.boot();
    let update = boot.update_for_trial(&Vec::from_iter(&edits(wanted)), &host.originals).unwrap();
    [boot.keep_calls(&update), boot.unkeep_calls(&update)]
}

#[test]
fn untouched_files_become_what_was_planned_and_a_keep_is_taken_back_from_any_point() {
    let host = rhel("root=/dev/vda2 quiet");
    let [keep, unkeep] = calls(&host, "psi=1 q=\"a *\"; -quiet");
    let planned = host.clone().apply("psi=1 q=\"a *\"; -quiet").snapshot.files;
    for disk in BootDisk::each(&host) {
        for done in [0, keep.len() - 3, keep.len()] {
            disk.run(&keep[..done]).unwrap();
            disk.run(&unkeep).unwrap();
            assert_eq!(disk.files(), host.snapshot.files);
        }
        disk.run(&[&keep[..keep.len() - 3], &keep, &keep].concat()).unwrap();
        assert_eq!(disk.files(), planned);
    }
}

#[test]
fn a_keep_follows_a_kernel_update() {
    let host = rhel("root=/dev/vda2 $tuned_params");
    let [keep, unkeep] = calls(&host, "psi=1");
    let named = |name| format!("/boot/loader/entries/{name}.conf");
    for disk in BootDisk::each(&host.clone().written(&host.trial("root=/dev/vda2 psi=1").files).without(OLD))
    {
        disk.write(NEWER, &entry("root=/dev/vda2  $tuned_params\ngrub_class rhel\n"));
        disk.write(NEW, &format!("grub_users me\n{}", host.file(NEW)));
        disk.write(DEFAULTS, &format!("{}GRUB_TIMEOUT=1\n", host.file(DEFAULTS)));
        disk.write(&named("other"), &entry("root=/dev/vdb"));
        disk.write(&named("new-0-rescue"), &entry("root=/dev/vda2"));
        disk.write(&named("a-kerntune-trial"), &entry("root=/dev/vda2"));
        let before = disk.files();
        let mut expected = before.clone();
        expected.extend([
            (NEWER, entry("root=/dev/vda2 psi=1 $tuned_params\ngrub_class rhel\n")),
            (NEW, format!("grub_users me\n{} psi=1", host.file(NEW))),
            (DEFAULTS, before.get(DEFAULTS).unwrap().replace("\"ro\"", "\"ro psi=1\"")),
            (TEMPLATE, "root=/dev/vda2 psi=1\n".into()),
        ]);
        disk.run(&[&keep[..], &keep].concat()).unwrap();
        assert_eq!(disk.files(), expected);
        disk.run(&unkeep).unwrap();
        assert_eq!(disk.read(NEWER), entry("root=/dev/vda2 $tuned_params\ngrub_class rhel\n"));
        assert_eq!(
            [NEW, DEFAULTS].map(|path| disk.read(path)),
            [NEW, DEFAULTS].map(|path| before.get(path).unwrap())
        );
    }
}

#[test]
fn systemd_boots_new_entry_keeps_its_machine_id() {
    let host = systemd_boot("root=/dev/vda2").with(TEMPLATE, "root=/dev/vda2\nro\n");
    let ([keep, _], new) = (calls(&host, "psi=1"), "/efi/loader/entries/id-6.12.conf");
    for disk in BootDisk::each(&host) {
        disk.write(new, "options    root=/dev/vda2 ro systemd.machine_id=1\nlinux      /linux\n");
        disk.run(&keep).unwrap();
        assert_eq!(
            disk.read(new),
            "options root=/dev/vda2 ro psi=1 systemd.machine_id=1\nlinux      /linux\n"
        );
    }
}

#[test]
fn grubenv_keeps_its_other_variables_and_its_size() {
    for (old, new) in
        [("kernelopts=ro\n", "kernelopts=ro psi=1\n"), ("", "kernelopts=root=/dev/vda2 fallback psi=1\n")]
    {
        let host = rhel("$kernelopts").with(GRUBENV, &grubenv(&format!("boot_success=0\n{old}")));
        let [keep, unkeep] = calls(&host, "psi=1");
        let with = |line| grubenv(&format!("saved_entry=new\nboot_success=1\n{line}"));
        for disk in BootDisk::each(&host.clone().with(GRUBENV, &with(old))) {
            disk.run(&[&keep[..], &keep].concat()).unwrap();
            assert_eq!(disk.read(GRUBENV), with(new));
            disk.run(&unkeep).unwrap();
            assert_eq!(disk.read(GRUBENV), with(old));
            disk.write(GRUBENV, &grubenv(&format!("{old}x={}\n", "x".repeat(995 - old.len()))));
            assert_has(&disk.run(&keep).unwrap_err(), "no room left");
        }
    }
}

#[test]
fn a_line_that_someone_else_changed_fails_before_anything_is_written() {
    let host = rhel("root=/dev/vda2");
    let [keep, unkeep] = calls(&host, "psi=1");
    let overridden = format!("{}GRUB_CMDLINE_LINUX=theirs\n", host.file(DEFAULTS));
    for (path, text) in [(NEW, entry("root=/dev/vda2 x")), (TEMPLATE, "x\n".into()), (DEFAULTS, overridden)] {
        let changed = host.clone().with(path, &text);
        for disk in BootDisk::each(&changed) {
            assert_has(&disk.run(&keep).unwrap_err(), &format!("{path} was changed by someone else"));
            assert_eq!(disk.files(), changed.snapshot.files);
            disk.run(&unkeep).unwrap();
            assert_eq!(disk.files(), changed.snapshot.files);
        }
    }
}

#[test]
fn a_generated_grub_cfg_is_refreshed_last() {
    let (host, update) = (debian(), debian().update("psi=1").unwrap());
    let [mut keep, _] = calls(&host, "psi=1");
    assert_eq!(keep.pop(), update.refresh.map(|refresh| refresh.call()));
    for disk in BootDisk::each(&host) {
        disk.run(&keep).unwrap();
        assert_eq!(disk.files(), host.clone().written(&update.files).snapshot.files);
    }
}

#[test]
fn a_rollback_that_is_stored_in_a_trial_boot_leaves_a_template() {
    let host = rhel("root=/dev/vda2").apply("psi=1");
    let update = host.boot().update_for_trial(&[], &host.originals).unwrap();
    assert_eq!(host.written(&update.files).file(TEMPLATE), "root=/dev/vda2\n");
}
