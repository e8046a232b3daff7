//! Makes the samples of trial boots in tests/formats, one for each bootloader that can fall back.

use crate::lab::{Guest, Image, Shell};
use crate::samples::{RECORDS, Sample, writer};
use crate::support::run;

const WAITING_TRIAL: &str = "/etc/kerntune-trial";

/// Leaves a parameter for the next boot and then boots it on trial, and keeps the records of both runs.
fn make(name: &str, image: Image, trial_step: &str) {
    let (sample, guest) = (Sample::create(name), Guest::up(image));
    guest.settle();
    guest.files.write("site.yaml", "name: site\ntunings: [{name: Boot, cmdline: consoleblank=77}]\n");
    for flags in [&[][..], &["--reboot"]] {
        // A journal names the controller, so kerntune runs under a host name of its own.
        let mut command = guest.files.command("unshare");
        command.args(["--uts", "sh", "-ec", r#"hostname controller; exec "$@""#, "sh", &writer()]);
        command.args(["apply", "site.yaml", "--yes", "-i", "guest,", "-F", &guest.path("ssh_config")]);
        run(command.args(flags).env("USER", "root").env_remove("SUDO_USER")).succeeds();
        if flags.is_empty() && guest.exists(WAITING_TRIAL) {
            sample.keep_as("waiting", &guest, &format!("{RECORDS} {WAITING_TRIAL}"));
        }
    }
    sample.keep(&guest, RECORDS);
    assert!(sample.journals().contains(&format!(r#"{{"arm":{{"{trial_step}":"#)));
}

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn make_grub_trial() {
    make("grub-trial", Image::X86Grub, "grub");
}

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn make_systemd_boot_trial() {
    make("systemd-boot-trial", Image::X86Efi, "systemd_boot");
}

#[test]
#[ignore = "needs root and QEMU: tests/run"]
fn make_zipl_trial() {
    make("zipl-trial", Image::S390x, "zipl");
}
