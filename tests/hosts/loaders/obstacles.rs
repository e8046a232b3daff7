//! What the probe must see on a host before a plan can promise its next boot.

use super::layouts::*;
use crate::lab::Shell;

const DISK: &str = "/run/disk";
const SECRET: &str = "c2VhbGVkLWtleQ";

/// A host with a real LUKS header in a file. No TPM is involved, so tokens are imported, with only the fields that matter.
fn encrypted() -> System {
    let system = System::rhel_9("root=/dev/vda2 ro\n");
    system.host().sh(&format!(
        "mkdir -p /run/cryptsetup; truncate -s 20M {DISK}; echo password >/run/key
        cryptsetup luksFormat -q --pbkdf pbkdf2 --pbkdf-force-iterations 1000 {DISK} /run/key
        printf '# a note\\nswap /dev/vda3 /dev/urandom swap\\ndata {DISK} none tpm2-device=auto' >/etc/crypttab"
    ));
    system
}

fn enrol(system: &System, kind: &str, fields: &str) {
    system.host().write("/run/token", format!(r#"{{"type":"{kind}","keyslots":["0"],{fields}}}"#));
    system.host().sh(&format!(
        "cryptsetup token remove --token-id 0 {DISK} || :
        cryptsetup token import --disable-external-tokens --json-file /run/token {DISK}"
    ));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_disk_sealed_to_the_command_line_blocks_and_its_key_stays_on_the_host() {
    let system = encrypted();
    let before = system.boot_files();
    enrol(&system, "systemd-tpm2", &format!(r#""tpm2-blob":"{SECRET}","tpm2-pcrs":[7,9]"#));
    system.apply("nosmt").exits(4).stdout_has("PCR 9");
    assert_eq!(system.boot_files(), before);
    system.0.kerntune(&["snapshot", "--out", "seen"]).succeeds();
    let seen = system.0.files.read("seen/h1.json");
    assert!(seen.contains("[7,9]") && !seen.contains(SECRET));

    enrol(&system, "systemd-tpm2", r#""tpm2-pcrs":[],"tpm2_pcrlock":true"#);
    system.plan("nosmt").exits(4).stdout_has("pcrlock");
    enrol(&system, "systemd-tpm2", r#""tpm2-pcrs":[7],"tpm2-pcr-bank":"sha256""#);
    system.apply("nosmt").succeeds();
    assert_eq!(system.options(ENTRY), "root=/dev/vda2 ro nosmt");
}

/// As on RHEL 8, whose cryptsetup cannot print the whole header as JSON.
#[test]
#[ignore = "needs root: tests/run"]
fn clevis_is_asked_for_its_pins_also_of_a_disk_that_crypttab_lacks() {
    let (system, old) = (encrypted(), r#"case $* in *json-metadata*) exit 1 ;; esac"#);
    let host = system.host();
    enrol(&system, "clevis", r#""jwe":{}"#);
    host.sh("rm /etc/crypttab");
    let map =
        [("dm-0/dm/uuid", "CRYPT-LUKS2-1-root\n"), ("dm-0/dm/name", "root\n"), ("dm-0/slaves/vda9", "")];
    host.replace_directory("/sys/block", &map);
    host.stand_in(
        "cryptsetup",
        &format!("{old}\nexec /sbin/cryptsetup $(echo \"$@\" | sed 's|/dev/vda9|{DISK}|')"),
    );
    for (pins, code, why) in [
        ("exit 1", 4, "may be sealed"),
        (r#"echo '1: tpm2 {"pcr_bank":"sha256","pcr_ids":"7,8"}'"#, 4, "PCR 8"),
        (r#"echo '1: tang {"url":"http://keys.example"}'"#, 2, "nosmt"),
    ] {
        host.stand_in("clevis", pins);
        system.plan("nosmt").exits(code).stdout_has(why);
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_header_that_cannot_be_read_is_a_risk_where_a_tpm_unlocks_it() {
    let system = System::rhel_9("root=/dev/vda2 ro\n");
    system.host().write("/etc/crypttab", "data UUID=1234 none tpm2-device=auto\n");
    system.plan("nosmt").exits(4).stdout_has("may be sealed");
    system.host().write("/etc/crypttab", "data UUID=1234 none noauto\n");
    system.plan("nosmt").exits(2);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_grubenv_behind_a_link_blocks_until_it_is_copied() {
    let system = System::rhel_8("root=/dev/vda2 ro");
    system.host().sh(&format!(
        "mkdir -p /boot/efi/EFI/redhat; mv {GRUBENV} /boot/efi/EFI/redhat; ln -s ../efi/EFI/redhat/grubenv {GRUBENV}"
    ));
    let before = system.boot_files();
    system.apply("nosmt").exits(4).stdout_has("is a link");
    assert_eq!(system.boot_files(), before);
    system.host().sh(&format!("cp --remove-destination /boot/efi/EFI/redhat/grubenv {GRUBENV}"));
    system.apply("nosmt").succeeds();
    assert!(system.host().read(GRUBENV).contains("kernelopts=root=/dev/vda2 ro nosmt\n"));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_menu_on_the_efi_partition_and_a_choice_for_one_boot_are_read() {
    let system = System::rhel_9("root=/dev/vda2\n");
    let host = system.host();
    system.set_efi_variable("LoaderEntryOneShot", "id-0-rescue.conf");
    host.sh("ln -s ../boot/grub2/grub.cfg /etc/grub2-efi.cfg");
    host.write("/boot/efi/EFI/redhat/grub.cfg", "menuentry a {\nlinux /vmlinuz ro\n}\n");
    system.plan("nosmt").exits(4).stdout_has("/boot/efi/EFI/redhat/grub.cfg");

    host.write("/proc/cmdline", "initrd=\\initrd root=/dev/vda2\n");
    system.set_efi_variable("LoaderInfo", "systemd-boot 257");
    system.plan("nosmt").exits(4).stdout_has("id-0-rescue.conf");
}
