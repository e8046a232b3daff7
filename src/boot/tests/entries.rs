//! Loaders with an entry for each kernel: GRUB on RHEL and Fedora, and systemd-boot.

use super::*;

pub const OLD: &str = "/boot/loader/entries/id-5.14.0-70.el9.conf";
pub const NEW: &str = "/boot/loader/entries/id-5.14.0-362.el9.conf";
pub const NEWER: &str = "/boot/loader/entries/id-5.14.0-503.el9.conf";
pub const RESCUE: &str = "/boot/loader/entries/id-0-rescue.conf";
pub const GRUBENV: &str = "/boot/grub2/grubenv";
pub const TEMPLATE: &str = "/etc/kernel/cmdline";

pub fn entry(options: &str) -> String {
    format!("title Linux\nlinux /vmlinuz\ninitrd /initramfs.img $tuned_initrd\noptions {options}")
}

pub fn grubenv(variables: &str) -> String {
    format!("{:#<1024}", format!("# GRUB Environment Block\n{variables}"))
}

pub fn rhel(options: &str) -> TestHost {
    let config = "load_env\nset default=\"${saved_entry}\"\n\
        if [ -z \"${kernelopts}\" ]; then\n  set kernelopts=\"root=/dev/vda2 fallback\"\nfi\n\
        insmod blscfg\nblscfg\nsource ${config_directory}/custom.cfg\n";
    TestHost::new(
        "x86_64",
        &[
            ("/proc/cmdline", "BOOT_IMAGE=(hd0,gpt2)/vmlinuz root=/dev/vda2 ro\n"),
            ("/boot/grub2/grub.cfg", config),
            (GRUBENV, &grubenv("")),
            ("/etc/default/grub", "GRUB_CMDLINE_LINUX=\"ro\"\nGRUB_CMDLINE_LINUX_DEFAULT=\"console=hvc0\"\n"),
            ("/usr/lib/dracut/modules.d/99base", ""),
            (OLD, &entry(options)),
            (NEW, &entry(options)),
            (RESCUE, &entry(options)),
        ],
    )
}

#[test]
fn tuneds_variable_gives_way_to_own_parameters_and_comes_back() {
    let before = rhel("ro $tuned_params").with(GRUBENV, &grubenv("tuned_params=nohz_full=1 nosoftlockup\n"));
    let (parameters, is_used) = before.boot().tuned_parameters();
    assert_eq!((parameters.to_string().as_str(), is_used), ("nohz_full=1 nosoftlockup", true));
    assert_has(&before.refusal("nohz_full=2"), "take_over: [tuned]");

    let after = before.clone().apply("nohz_full=2; -$tuned_params; -nosoftlockup");
    assert_eq!(after.file(NEW), entry("ro nohz_full=2"));
    assert!(!after.boot().tuned_parameters().1);
    assert_eq!(after.apply("").file(NEW), before.file(NEW));
}

#[test]
fn entries_defaults_and_template_all_get_the_parameter() {
    let before = rhel("root=/dev/vda2 $tuned_params");
    assert_eq!(before.boot().next_boot().unwrap().file, NEW);
    assert_eq!(before.update("psi=1").unwrap().refresh, None);
    let after = before.clone().apply("psi=1");
    assert_eq!([after.file(OLD), after.file(NEW)], [&entry("root=/dev/vda2 $tuned_params psi=1"); 2]);
    assert_eq!(after.file(RESCUE), before.file(RESCUE));
    assert_eq!(after.file(TEMPLATE), "root=/dev/vda2 psi=1\n");
    let defaults = "GRUB_CMDLINE_LINUX=\"ro psi=1\"\nGRUB_CMDLINE_LINUX_DEFAULT=\"console=hvc0\"\n";
    assert_eq!(after.file("/etc/default/grub"), defaults);
    assert_eq!(after.next_boot(), "root=/dev/vda2 psi=1");
}

#[test]
fn a_file_that_would_be_edited_again_on_every_run_is_refused() {
    for defaults in ["GRUB_CMDLINE_LINUX='ro'x", "GRUB_CMDLINE_LINUX=\"ro\nGRUB_TIMEOUT=1\n"] {
        let refusal = rhel("root=/dev/vda2").with("/etc/default/grub", defaults).refusal("psi=1");
        assert_has(&refusal, "an edit to /etc/default/grub would not take effect");
    }
}

#[test]
fn the_entry_and_the_template_are_judged_apart() {
    let no_template = rhel("root=/dev/vda2 psi=1");
    assert_eq!(no_template.later_kernels(), "root=/dev/vda2 ro");
    assert_eq!(no_template.apply("psi=1").later_kernels(), "root=/dev/vda2 psi=1");
    let only_defaults = rhel("root=/dev/vda2").replacing("/etc/default/grub", "\"ro\"", "\"idle=poll\"");
    assert_eq!(only_defaults.apply("idle=poll").next_boot(), "root=/dev/vda2 idle=poll");
    let saved = rhel("ro").with(GRUBENV, &grubenv("saved_entry=id-5.14.0-70.el9\n"));
    assert_eq!(saved.boot().next_boot().unwrap().file, OLD);
}

#[test]
fn rhel_8_keeps_its_parameters_in_grubenv() {
    let before =
        rhel("$kernelopts $tuned_params").with(GRUBENV, &grubenv("kernelopts=ro audit=1\nboot_success=0\n"));
    assert!(before.update("audit=1").unwrap().files.iter().all(|file| file.path == "/etc/default/grub"));
    let after = before.clone().apply("audit=0 psi=1");
    assert_eq!(after.file(GRUBENV), grubenv("kernelopts=ro audit=0 psi=1\nboot_success=0\n"));
    assert_eq!((after.file(NEW), after.later_kernels()), (before.file(NEW), "ro audit=0 psi=1".into()));
    let booted = after.replacing(GRUBENV, "success=0", "success=1").apply("");
    assert_eq!(booted.file(GRUBENV), grubenv("kernelopts=ro audit=1\nboot_success=1\n"));
    assert_has(&before.refusal(&format!("a={}", "x".repeat(990))), "holds 1024 bytes");

    let unset = rhel("$kernelopts psi=0");
    assert_eq!(unset.clone().apply("nosmt; -psi").next_boot(), "root=/dev/vda2 fallback nosmt");
    unset.assert_restores(&["nosmt; -psi"]);
}

#[test]
fn restoring_keeps_what_others_did_since() {
    let applied = rhel("root=/dev/vda2 psi=0 quiet").apply("psi=1 nosmt; -quiet");
    let installed = entry(applied.file(TEMPLATE));
    let touched = applied
        .with(NEWER, &installed)
        .replacing(NEW, "nosmt", "nosmt theirs")
        .replacing(OLD, "psi=1", "psi=2");
    let restored = touched.clone().apply("");
    assert_eq!(restored.file(NEWER), entry("root=/dev/vda2 psi=0 quiet\n"));
    assert_eq!(restored.file(NEW), entry("root=/dev/vda2 psi=0 theirs quiet"));
    assert_eq!(restored.file(OLD), entry("root=/dev/vda2 psi=2 quiet"));
    assert!(!restored.snapshot.exists(TEMPLATE));
    assert_eq!(touched.apply("psi=1 nosmt; -quiet").apply("").file(OLD), entry("root=/dev/vda2 psi=0 quiet"));
}

#[test]
fn any_series_of_changes_is_undone_byte_for_byte() {
    let written = [
        "ro",
        " a=1",
        "a=2\t",
        "q=\"x y\"",
        "console=tty0",
        "console=hvc0",
        "hugepagesz=1G hugepages=1",
        "--",
    ];
    let wanted = [
        "a=3",
        "-a",
        "-ro",
        "q=\"z z\"",
        "-console",
        "console=tty0,9 b",
        "b; -q",
        "hugepages=5 a=1",
        "hugepagesz=1G hugepages=2",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..150 {
        let options: Vec<_> =
            (0..random.usize(1..6)).map(|_| written[random.usize(..written.len())]).collect();
        let changes: Vec<_> = (0..3).map(|_| wanted[random.usize(..wanted.len())]).collect();
        let host = if random.bool() { rhel(&options.join(" ")) } else { systemd_boot(&options.join(" ")) };
        host.assert_restores(&changes);
    }
}

#[test]
fn a_stored_memory_stays_readable() {
    let stored = r#"{"edits":[{"present":"psi=1"}],"lines":{"/boot/loader/entries/id-5.14.0-362.el9.conf":{"values":["ro  psi=0"]},"/etc/kernel/cmdline":{"values":["ro psi=0"],"added":"file"}}}"#;
    let machine = TestHost {
        originals: serde_json::from_str(stored).unwrap(),
        ..rhel("ro  psi=1").with(TEMPLATE, "ro psi=1\n")
    };
    let restored = machine.apply("");
    assert_eq!(
        (restored.file(NEW), restored.snapshot.exists(TEMPLATE)),
        (entry("ro  psi=0").as_str(), false)
    );
}

#[test]
fn no_later_kernel_copies_a_trial() {
    let machine = rhel("root=/dev/vda2");
    let trial = machine.trial("root=/dev/vda2 psi=1");
    let entry = trial.files[0].after.as_deref().unwrap();
    assert_has(
        entry,
        "linux ${kerntune_trial_kernel} root=/dev/vda2 psi=1 kerntune.trial=7 panic=7 rd.shell=0 rd.emergency=reboot",
    );
    assert_eq!(machine.clone().written(trial.template.as_slice()).file(TEMPLATE), "root=/dev/vda2\n");
    let kept = machine
        .with("/proc/cmdline", "BOOT_IMAGE=/vmlinuz root=/dev/vda2 psi=1 kerntune.trial=7 panic=7")
        .apply("psi=1");
    assert_eq!(kept.file(TEMPLATE), "root=/dev/vda2 psi=1\n");
    assert_eq!(kept.apply("").file(TEMPLATE), "root=/dev/vda2\n");
}

pub fn systemd_boot(options: &str) -> TestHost {
    let entry = |version| {
        format!(
            "sort-key  debian\r\nversion   {version}\r\noptions   {options}\r\nlinux     /linux\r\ninitrd /initrd\r\n"
        )
    };
    debian()
        .with("/proc/cmdline", "initrd=\\initrd root=/dev/vda2\n")
        .with("/usr/bin/bootctl", "")
        .with("/efi/loader/entries/id-6.9.conf", &entry("6.9"))
        .with("/efi/loader/entries/id-6.10+2-1.conf", &entry("6.10"))
        .with("/efi/loader/entries/id-6.11+0-3.conf", &entry("6.11"))
        .with("/efi/loader/entries/other.conf", "linux /other\noptions root=/dev/vdb\n")
        .output("efi LoaderInfo", "systemd-boot 252.39")
}

#[test]
fn systemd_boot_is_edited_and_a_leftover_grub_is_not() {
    let update =
        systemd_boot("root=/dev/vda2").with(TEMPLATE, "# note\nroot=/dev/vda2\n").update("m=1$2").unwrap();
    let paths = update.files.iter().map(|file| file.path.rsplit('/').next().unwrap());
    assert_eq!(Vec::from_iter(paths), ["id-6.10+2-1.conf", "id-6.9.conf", "id-6.11+0-3.conf", "cmdline"]);
    assert_eq!(update.files[3].after.as_deref(), Some("# note\nroot=/dev/vda2 m=1$2\n"));
    assert_has(update.files[0].after.as_deref().unwrap(), "options   root=/dev/vda2 m=1$2\r\n");
}

#[test]
fn systemd_boots_default_follows_its_settings() {
    let default =
        |machine: &TestHost| machine.boot().next_boot().unwrap().file.replace("/efi/loader/entries/", "");
    let configured = systemd_boot("ro").with("/efi/loader/loader.conf", "#default x\ndefault oth*\n");
    assert_eq!(default(&systemd_boot("ro")), "id-6.10+2-1.conf");
    assert_eq!(default(&configured), "other.conf");
    assert_eq!(default(&configured.output("efi LoaderEntryDefault", "id-6.9.conf")), "id-6.9.conf");
    assert_has(&systemd_boot("ro").with("/efi/EFI/Linux/a.efi", "").refusal("psi=1"), "unified kernel image");
}

#[test]
fn systemd_boots_trial_entry_is_not_the_default() {
    let machine = systemd_boot("root=/dev/vda2");
    let trial = machine.trial("root=/dev/vda2 psi=1");
    let lines = "initrd /kerntune-trial.cpio\nlinux /linux\ninitrd /initrd\noptions root=/dev/vda2 psi=1 kerntune.trial=7 panic=7\n";
    assert_has(trial.files[0].after.as_deref().unwrap(), lines);
    assert!(
        trial
            .steps
            .contains(&TrialStep::RescueImage { path: "/efi/kerntune-trial.cpio".into(), seconds: 360 })
    );
    assert_eq!(machine.written(&trial.files).next_boot(), "root=/dev/vda2");
}

#[test]
fn systemd_boots_default_must_match_the_suffix_too() {
    let file = |default| {
        let host = systemd_boot("ro").with("/efi/loader/loader.conf", default);
        host.boot().next_boot().unwrap().file
    };
    assert_eq!(file("default other\n"), "/efi/loader/entries/id-6.10+2-1.conf");
    assert_eq!(file("default Other.conf\n"), "/efi/loader/entries/other.conf");
}

#[test]
fn sdbootutils_entries_take_no_new_edit_and_give_up_old_ones() {
    let host = systemd_boot("ro");
    let tuned = host.clone().apply("nosmt").with("/usr/bin/sdbootutil", "");
    assert_has(&tuned.refusal("nosmt psi=1"), "sdbootutil update-all-entries");
    assert_eq!(tuned.apply("").without("/usr/bin/sdbootutil").snapshot.files, host.snapshot.files);
}

#[test]
fn a_sealed_disk_allows_only_the_way_back_to_the_running_line() {
    let sealed = |host: TestHost, facts: &str| host.output("sealed disks", &format!("disk root\n{facts}\n"));
    let host = rhel("root=/dev/vda2 ro");
    for safe in
        ["", "\"type\":\"systemd-tpm2\"\n\"tpm2-pcrs\":[7]", "\"pcr_ids\":\"1,7\"", "\"tpm2-pcrs\":0+7"]
    {
        assert!(sealed(host.clone(), safe).update("nosmt").is_ok(), "{safe}");
    }
    for (facts, why) in [
        ("\"tpm2-pcrs\":[7,8]", "root is sealed to PCR 8"),
        ("\"tpm2_pubkey_pcrs\":[11]", "PCR 11"),
        ("\"pcr_ids\":[\"7\",\"9\"]", "PCR 9"),
        ("\"tpm2-pcrs\":7+kernel-config", "PCR kernel-config"),
        ("\"tpm2_pcrlock\":true", "pcrlock"),
        ("\"type\":\"grub-tpm2\"", "its grub-tpm2 policy"),
        ("unreadable", "needs root"),
    ] {
        let host = sealed(host.clone(), facts);
        assert_has(&host.refusal("nosmt"), why);
        assert!(matches!(host.boot().fallback(), Fallback::None(_)));
    }
    let stored = sealed(host.apply("nosmt"), "\"tpm2-pcrs\":[8]");
    assert_eq!(stored.clone().apply("").next_boot(), "root=/dev/vda2 ro");
    assert_has(
        &stored.with("/proc/cmdline", "BOOT_IMAGE=/vmlinuz root=/dev/vda2 ro nosmt").refusal(""),
        "PCR 8",
    );
}
