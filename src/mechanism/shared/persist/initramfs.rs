//! Keeps kerntune's files out of the initramfs, where a copy would set a value again after it was rolled back.
//!
//! A host-only dracut image holds /etc/sysctl.d, /etc/modules-load.d and /etc/modprobe.d (00systemd and
//! 90kernel-modules in dracut 059). initramfs-tools copies /etc/modprobe.d (mkinitramfs 0.142). No setting needs such
//! a copy: what must reach an early module goes on the command line.

use super::{BOOT_FILES_PROBE, HEADER, MODPROBE_FILE, MODULES_FILE, SYSCTL_FILE};
use crate::mechanism::HostState;
use crate::script::probe::Query;

/// A dracut module. It sorts after those that copy the files.
const DRACUT_HOOK: &str = "/usr/lib/dracut/modules.d/99kerntune/module-setup.sh";
/// mkinitramfs puts this file in the image, whose /init reads it before it loads a module.
const INITRAMFS_TOOLS_HOOK: &str = "/etc/initramfs-tools/conf.d/kerntune";
pub const HOOKS: [&str; 2] = [DRACUT_HOOK, INITRAMFS_TOOLS_HOOK];

const COPIED: [&str; 3] = [SYSCTL_FILE, MODULES_FILE, MODPROBE_FILE];

/// A file, with what it should hold.
type WantedFile = (&'static str, Option<String>);

pub fn queries() -> Vec<Query> {
    let probe = Query::Call(BOOT_FILES_PROBE.call("kt_probe_initramfs", HOOKS));
    HOOKS.into_iter().map(Query::read).chain([probe]).collect()
}

/// The hooks that `files` need on this host. One that a snapshot does not show is left out.
pub fn hooks(files: &[WantedFile], host: &HostState) -> Vec<WantedFile> {
    let builders = host.snapshot.success("initramfs builders").unwrap_or_default();
    let is_wanted = |path: &str| files.iter().any(|(file, text)| *file == path && text.is_some());
    let hook = |(path, builder): (&'static str, &str)| {
        let now = host.snapshot.file(path).known().ok()?;
        // Where kerntune cannot edit the command line, only the copy reaches an early module. A plan without root may
        // see neither the bootloader nor that /usr is writable, so a hook that is there stays.
        let drops_options = is_wanted(MODPROBE_FILE)
            && (now.is_some_and(|now| now.contains(MODPROBE_FILE)) || host.boot().is_ok());
        let body = match path {
            _ if now.is_none() && !builders.lines().any(|found| found == builder) => None,
            DRACUT_HOOK => (drops_options || is_wanted(SYSCTL_FILE) || is_wanted(MODULES_FILE))
                .then(|| dracut_module(drops_options)),
            _ => drops_options.then(|| {
                format!("if [ \"$0\" = /init ] && [ -f {MODPROBE_FILE} ]; then true >{MODPROBE_FILE}; fi\n")
            }),
        };
        let purpose = "# Keeps an initramfs from setting values again after they are rolled back.\n";
        Some((path, body.map(|body| format!("{HEADER}{purpose}{body}"))))
    };
    HOOKS.into_iter().zip(["dracut", "initramfs-tools"]).filter_map(hook).collect()
}

fn dracut_module(drops_options: bool) -> String {
    let paths = COPIED.into_iter().filter(|path| drops_options || *path != MODPROBE_FILE);
    let words = String::from_iter(paths.map(|path| format!(" \"${{initdir:?}}{path}\"")));
    format!("check() {{ return 0; }}\ndepends() {{ return 0; }}\ninstall() {{ rm -f --{words}; }}\n")
}

/// Whether a host has files that a hook would keep out.
pub fn has_copied_files(host: &HostState) -> bool {
    COPIED.iter().any(|path| host.snapshot.exists(path))
}

/// The images that were built before the hooks came, and may hold a line that `files` no longer have.
pub fn stale_images<'h>(files: &[WantedFile], host: &HostState<'h>) -> Vec<&'h str> {
    let snapshot = host.snapshot;
    let has_dracut = snapshot.exists(DRACUT_HOOK)
        || snapshot.success("initramfs builders").is_some_and(|builders| builders.contains("dracut"));
    let loses_a_line = |(path, after): &WantedFile| {
        let mut before = snapshot.value(path).unwrap_or_default().lines();
        let kept: std::collections::BTreeSet<_> = after.iter().flat_map(|text| text.lines()).collect();
        before.any(|line| !line.starts_with('#') && !kept.contains(line))
    };
    let is_copied = |(path, _): &&WantedFile| *path == MODPROBE_FILE || (has_dracut && COPIED.contains(path));
    let images =
        snapshot.success("exposed initramfs").filter(|_| files.iter().filter(is_copied).any(loses_a_line));
    images.unwrap_or_default().lines().collect()
}
