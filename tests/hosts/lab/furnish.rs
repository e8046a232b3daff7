//! Gives a fleet host the devices, files and bootloader that it lacks.

use std::process::Command;

use super::{Host, Shell};
use crate::support::{Running, unpacked};

const GRUB_FILES: [&str; 7] = [
    "usr/sbin/grub-mkconfig",
    "usr/bin/grub-script-check",
    "usr/bin/grub-editenv",
    "usr/share/grub/grub-mkconfig_lib",
    "etc/grub.d/00_header",
    "etc/grub.d/10_linux",
    "etc/grub.d/41_custom",
];

const PCI: &str = include_str!("../stand_ins/pci.sh");

/// The functions of furnish.sh that install a stand-in, each with its name and its text.
const STAND_INS: [(&str, &str, &str); 3] = [
    ("add_modules", "modprobe", include_str!("../stand_ins/modprobe.sh")),
    ("add_service", "systemctl", include_str!("../stand_ins/systemctl.sh")),
    ("add_pci_device", "pci", PCI),
];

/// `script`, after the functions of furnish.sh and of the stand-in for PCI.
pub fn furnished(script: &str) -> String {
    format!("{}\n{PCI}\n{script}", include_str!("furnish.sh"))
}

impl Host<'_> {
    /// As `sh`, with the functions of furnish.sh and of the stand-in for PCI.
    #[track_caller]
    pub fn furnish(&self, script: &str) -> String {
        for (user, name, text) in STAND_INS {
            if script.contains(user) {
                self.write(&format!("/usr/local/share/stand-ins/{name}.sh"), text);
            }
        }
        self.sh(&furnished(script))
    }

    /// Installs Debian's own grub-mkconfig in /usr/sbin, and a kernel for it to find.
    #[track_caller]
    pub fn install_grub_tools(&self) {
        let archive =
            Command::new("tar").arg("-cC").arg(unpacked("boot-tools")).args(GRUB_FILES).output().unwrap();
        assert!(archive.status.success(), "grub-common is not unpacked: run `tests/run setup`");
        Running::with_input(&mut self.shell(include_str!("grub.sh")), &archive.stdout).wait().succeeds();
    }

    /// Installs Debian's GRUB, and boots its first entry. /usr/local/share has a copy of the stock grub.cfg.
    #[track_caller]
    pub fn install_grub(&self) {
        self.install_grub_tools();
        // The fault test counts the generator as one command. It keeps Debian's tools where a test adds BusyBox's.
        self.stand_in(
            "grub-mkconfig",
            r#"[ -z "${FAULTS-}" ] || { . "$FAULTS/inject.sh"; fault_point grub-mkconfig || exit 1; }
            PATH=/usr/sbin:/usr/bin exec /usr/sbin/grub-mkconfig "$@""#,
        );
        self.furnish(
            r#"put 'GRUB_CMDLINE_LINUX=""
GRUB_CMDLINE_LINUX_DEFAULT="console=ttyS0,115200 intel_iommu=on quiet"' /etc/default/grub
            put '' /dev/disk/by-uuid/503c0d43-ab82-4448-a7bd-2341572a516b
            grub-mkconfig -o /boot/grub/grub.cfg; cp /boot/grub/grub.cfg /usr/local/share
            cover /proc/cmdline </dev/null; boot"#,
        );
    }
}
