//! Gives a fleet host the devices, files and bootloader that it lacks.

use std::fs;

use super::{Host, Shell};
use crate::support::checkout;

impl Host<'_> {
    /// As `sh`, with the functions of furnish.sh.
    #[track_caller]
    pub fn furnish(&self, script: &str) -> String {
        self.sh(&format!("{}\n{script}", include_str!("furnish.sh")))
    }

    /// Installs Debian's GRUB with a stand-in for its generator, and boots its first entry.
    #[track_caller]
    pub fn install_grub(&self) {
        let config = fs::read_to_string(checkout("tests/samples/x86_64/grub.cfg")).unwrap();
        self.write("/boot/grub/grub.cfg", &config);
        self.write("/usr/local/share/grub.cfg", &config);
        self.write(
            "/etc/default/grub",
            "GRUB_CMDLINE_LINUX=\"\"\nGRUB_CMDLINE_LINUX_DEFAULT=\"console=ttyS0,115200 intel_iommu=on quiet\"\n",
        );
        self.stand_in("grub-mkconfig", include_str!("../safety/grub-mkconfig.sh"));
        self.furnish("cover /proc/cmdline </dev/null; boot");
    }
}
