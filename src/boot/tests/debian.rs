//! GRUB where grub.cfg is generated: Debian, Ubuntu and SUSE.

use super::*;

const CONFIG: &str = "/boot/grub/grub.cfg";
const DEFAULTS: &str = "/etc/default/grub";
const DROP_IN: &str = "/etc/default/grub.d/zz-kerntune.cfg";
const STOCK: &str = "root=/dev/vda1 ro console=ttyS0,115200 intel_iommu=on quiet";

fn refresh(config: &str, arguments: &str) -> Option<BootRefresh> {
    let expected = crate::script::step::ExpectedEntry { arguments: arguments.into(), open_keys: None };
    Some(BootRefresh::Grub { config: config.into(), expected: Some(expected) })
}

/// A host whose grub.cfg is what its defaults files give.
fn generated(host: TestHost) -> TestHost {
    let (path, text) = host.snapshot.files.iter().find(|(path, _)| path.ends_with("/grub.cfg")).unwrap();
    let line = crate::boot::script::grub_words(&host.boot().later_kernels().unwrap().unwrap().cmdline);
    let rewritten = |old: &str| match old.split_once(" root=/dev/vda1") {
        Some((start, _)) if old.contains("extra_cmdline") => {
            format!("{start} {}\n", line.replacen("vda1", "vda1 ${extra_cmdline}", 1))
        }
        Some((start, _)) if !old.contains("single") => format!("{start} {line}\n"),
        _ => format!("{old}\n"),
    };
    let (path, text) = (path.to_owned(), String::from_iter(text.lines().map(rewritten)));
    host.with(&path, &text)
}

#[test]
fn one_drop_in_does_it_all() {
    assert_eq!((debian().next_boot(), debian().later_kernels()), (STOCK.into(), STOCK.into()));
    let update = debian().update("psi=1 intel_iommu=off; -quiet").unwrap();
    assert_eq!(Vec::from_iter(update.files.iter().map(|file| &file.path)), [DROP_IN]);
    assert_eq!(
        update.refresh,
        refresh(CONFIG, "root=/dev/vda1 ro console=ttyS0,115200 intel_iommu=off psi=1")
    );
    assert_eq!(update.result.to_string(), "root=/dev/vda1 ro console=ttyS0,115200 intel_iommu=off psi=1");
    let changed = debian().apply("preempt=none").apply("preempt=full");
    assert_eq!(changed.later_kernels(), STOCK.replace("quiet", "preempt=full quiet"));
    debian().assert_restores(&["psi=1; -quiet", "psi=0"]);
}

#[test]
fn what_already_holds_needs_nothing() {
    let update = debian().update("quiet; -psi").unwrap();
    assert_eq!((update.files, update.refresh), (vec![], None));
}

#[test]
fn a_stale_grub_cfg_is_refreshed_with_no_edit() {
    let stale = debian().apply("psi=1");
    assert!(stale.update("psi=1").unwrap().refresh.is_some());
    assert_eq!(stale.replacing(CONFIG, "on quiet", "on psi=1 quiet").update("psi=1").unwrap().refresh, None);
}

#[test]
fn vendors_drop_ins_are_kept_or_named() {
    let vendor = "GRUB_CMDLINE_LINUX_DEFAULT=\"consoleblank=0 psi=0\"\n";
    let earlier =
        generated(debian().with("/etc/default/grub.d/hetzner.cfg", vendor)).update("psi=1").unwrap();
    assert_has(&earlier.result.to_string(), "intel_iommu=on consoleblank=0 psi=1");
    let later = generated(debian().with("/etc/default/grub.d/zzz.cfg", vendor));
    assert_has(&later.refusal("psi=1"), "/etc/default/grub.d/zzz.cfg has the last word");
    let appends = "GRUB_CMDLINE_LINUX_DEFAULT=\"$GRUB_CMDLINE_LINUX_DEFAULT psi=0\"\n";
    assert!(generated(debian().with("/etc/default/grub.d/zzz.cfg", appends)).update("nosmt").is_ok());
    let computed = debian().with("/etc/default/grub.d/zzz.cfg", "GRUB_CMDLINE_LINUX=$(cat /etc/line)\n");
    assert_has(&computed.refusal("nosmt"), "zzz.cfg");
}

#[test]
fn defaults_that_must_be_run_are_judged_by_the_entry() {
    for text in
        ["if true; then\n  GRUB_CMDLINE_LINUX=a\nfi\n", ". /etc/site\n", "[ -e /x ] && GRUB_CMDLINE_LINUX=a"]
    {
        let machine = debian().with(DEFAULTS, text);
        assert_eq!(machine.update("psi=1").unwrap().result.to_string(), format!("{STOCK} psi=1"));
        assert_eq!(machine.update("-quiet").unwrap().files.len(), 1);
        let applied = machine.apply("psi=1").replacing(CONFIG, "on quiet", "on quiet psi=1");
        assert_eq!(applied.update("").unwrap().result.to_string(), STOCK);
    }
}

#[test]
fn what_grub_cannot_do_blocks() {
    assert_has(&debian().refusal("-ro"), "10_linux itself adds ro");
    assert_has(&debian().refusal("a=it's"), "backslash");
    assert_has(&debian().refusal(&format!("a={}", "x".repeat(1960))), "bytes long");
    let overlong = debian().replacing(CONFIG, "on quiet", &format!("on quiet a={}", "x".repeat(2100)));
    assert!(overlong.update("-a").is_ok(), "a line that is too long may get shorter");
    assert_has(&debian().replacing(CONFIG, "10_linux", "09_site").refusal("psi=1"), "/etc/grub.d/09_site");
    let tuned = debian().replacing(CONFIG, "on quiet", "on quiet $tuned_params").replacing(
        CONFIG,
        "export linux_gfx_mode",
        "set tuned_params=\"skew_tick=1\"",
    );
    assert_has(&tuned.refusal("skew_tick=0"), "TuneD");
}

#[test]
fn a_new_root_follows_the_generated_one() {
    let result = debian().update("root=/dev/vdb").unwrap().result;
    assert_eq!(result.last("root"), Some("/dev/vdb"));
    assert!(edits("root=/dev/vdb")[0].holds_in(&result));
}

#[test]
fn the_default_entry_is_found_by_number_title_or_id() {
    let id = "503c0d43-ab82-4448-a7bd-2341572a516b";
    let by_id = format!("gnulinux-advanced-{id}>gnulinux-6.1.0-59-amd64-recovery-{id}");
    let by_title = "1>Debian GNU/Linux, with Linux 6.1.0-59-amd64 (recovery mode)";
    for (saved, is_recovery) in
        [("1>1", true), (&by_id, true), (by_title, true), ("1>0", false), ("gone", false)]
    {
        let machine = debian()
            .replacing(CONFIG, "default=\"0\"", "default=\"${saved_entry}\"")
            .with("/boot/grub/grubenv", &format!("# GRUB Environment Block\nsaved_entry={saved}\n###"));
        assert_eq!(machine.next_boot().contains("single"), is_recovery, "{saved}");
    }
}

#[test]
fn ubuntus_handoff_comes_and_goes_with_splash() {
    let handoff = "if [ \"${1}\" = \"keep\" ]; then\nset vt_handoff=vt.handoff=7\nelse\nset vt_handoff=\nfi";
    let ubuntu = debian()
        .replacing(DEFAULTS, "quiet", "quiet splash")
        .replacing(CONFIG, "on quiet", "on quiet splash $vt_handoff")
        .replacing(CONFIG, "set gfxpayload=\"${1}\"", handoff)
        .replacing(CONFIG, "set linux_gfx_mode=", "set linux_gfx_mode=keep")
        .replacing(CONFIG, "\tinsmod gzio", "\tgfxmode $linux_gfx_mode");
    assert_eq!(ubuntu.next_boot(), format!("{STOCK} splash vt.handoff=7"));
    assert_eq!(ubuntu.later_kernels(), ubuntu.next_boot());
    assert_eq!(ubuntu.update("-splash").unwrap().result.to_string(), STOCK);
}

#[test]
fn a_damaged_grub_cfg_is_an_error_and_never_a_panic() {
    for end in (0..GRUB_CFG.len()).step_by(13) {
        drop(debian().with(CONFIG, &GRUB_CFG[..end]).update("psi=1"));
    }
    assert_has(&debian().with(CONFIG, &"if ".repeat(9999)).refusal("psi=1"), "nest");
    assert_has(&debian().with(CONFIG, "function f { f; f; }\nf\n").refusal("psi=1"), "no menu entry");
}

fn suse(defaults: &str) -> TestHost {
    let config =
        debian().file(CONFIG).replace(" ro  console=ttyS0,115200 intel_iommu=on", " ${extra_cmdline}");
    let host = debian()
        .without(CONFIG)
        .with("/boot/grub2/grub.cfg", &config)
        .with("/etc/sysconfig/bootloader", "LOADER_TYPE=\"grub2\"\n")
        .with(DEFAULTS, defaults);
    generated(host)
}

#[test]
fn suses_defaults_are_edited_in_place() {
    for (before, after) in [
        ("@=\"quiet  a=1\" # why\n", r#"@="quiet psi=1 m=\"1\\\$2\"" # why"#),
        ("export @='quiet'", r#"export @='quiet psi=1 m="1\$2"'"#),
        ("@=quiet\n", r#"@="quiet psi=1 m=\"1\\\$2\"""#),
        ("@=\"quiet \\\n  psi=0\"\n@=\"$@ a\"\n", "@=\"quiet \\\n  psi=1 m=\\\"1\\\\\\$2\\\"\"\n@=\"$@\""),
        ("GRUB_TIMEOUT=2\n", "GRUB_TIMEOUT=2\n@=\"psi=1 m=\\\"1\\\\\\$2\\\"\""),
    ] {
        let [before, after] = [before, after].map(|text| text.replace('@', "GRUB_CMDLINE_LINUX_DEFAULT"));
        let applied = suse(&before).apply("psi=1 m=1$2; -a");
        assert_eq!(
            applied.file(DEFAULTS).trim_end().replace(" \\\n  psi", " psi"),
            after.replace(" \\\n  psi", " psi")
        );
        assert_has(&applied.later_kernels(), "psi=1 m=1$2");
        suse(&before).assert_restores(&["psi=1 m=1$2; -a", "-quiet"]);
    }
}

#[test]
fn suse_behind_zipl_regenerates_only_grub_cfg() {
    let machine = suse("")
        .output("uname -m", "s390x")
        .with("/proc/cmdline", "root=/dev/vda1")
        .with("/etc/zipl.conf", "");
    let update = machine.update("psi=1").unwrap();
    assert_eq!(update.refresh, refresh("/boot/grub2/grub.cfg", "root=/dev/vda1 ${extra_cmdline} psi=1"));
    assert_eq!(update.result.to_string(), "root=/dev/vda1 psi=1");
}

#[test]
fn a_trial_is_an_entry_of_its_own() {
    let trial = debian().trial("root=/dev/vdb m=1$2 -- x");
    let text = trial.files[0].after.as_deref().unwrap();
    assert_has(
        text,
        "linux ${kerntune_trial_kernel} root=/dev/vdb m=\"1\\$2\" kerntune.trial=7 panic=7 -- x\n",
    );
    assert_has(text, "search --no-floppy --fs-uuid --set=root 503c0d43");
    assert_eq!(
        trial.steps.last(),
        Some(&TrialStep::Grub { directory: "/boot/grub".into(), flag_directory: None })
    );
    assert_has(debian().trial("panic=10").files[0].after.as_deref().unwrap(), "panic=10 kerntune.trial=7\n");
}

#[test]
fn there_is_no_fallback_where_grub_cannot_write() {
    let on = |mounts| debian().output("boot mounts", mounts).boot().fallback();
    assert_eq!(on("/dev/mapper/root / btrfs rw 0 0\n/dev/sda1 /boot xfs rw 0 0"), Fallback::Full);
    for mounts in [
        "/dev/mapper/root / ext4 rw\n/dev/sda1 /boot/efi vfat rw",
        "/dev/md0 / ext4 rw",
        "/dev/sda2 / btrfs rw",
        "",
    ] {
        assert!(matches!(on(mounts), Fallback::None(_)), "{mounts}");
    }
    let pseries = debian().output("uname -m", "ppc64le");
    assert!(matches!(pseries.boot().unattended_fallback(), Fallback::Partial(_)));
    assert!(matches!(pseries.with("/sys/firmware/opal", "").boot().fallback(), Fallback::None(_)));
    assert!(matches!(
        debian().without("/usr/share/initramfs-tools/init").boot().fallback(),
        Fallback::Partial(_)
    ));
}

#[test]
fn a_parameter_that_nobody_asked_for_blocks() {
    let typo = debian().replacing(DEFAULTS, "GRUB_CMDLINE_LINUX=\"\"", "GRUB_CMDLINE_LINUX=root=/dev/typo");
    let shown = "root from `root=/dev/vda1` to `root=/dev/vda1 root=/dev/typo` (set by /etc/default/grub)";
    assert_has(&typo.refusal("nosmt"), shown);
    assert_eq!(typo.update("quiet").unwrap().refresh, None);

    let by_hand = debian().replacing(CONFIG, "on quiet", "on quiet net.ifnames=0");
    assert_has(
        &by_hand.refusal("nosmt"),
        "net.ifnames from `net.ifnames=0` to unset (it is only in /boot/grub/grub.cfg)",
    );
    assert!(by_hand.update("nosmt net.ifnames=0").is_ok() && by_hand.update("nosmt; -net.ifnames").is_ok());
    assert!(by_hand.boot().check_edits(&[&edits("nosmt")[0]], &by_hand.originals).is_ok());

    // An edit of one console does not excuse a change of another.
    let consoles = debian().replacing(CONFIG, "on quiet", "on quiet console=tty0");
    assert_has(&consoles.refusal("console=ttyS0,9600"), "console from `console=tty0` to unset");

    let tuned = generated(debian().apply("intel_iommu=off; -quiet"));
    assert_eq!(tuned.update("").unwrap().result.to_string(), STOCK);
    assert_has(
        &tuned.with("/etc/default/grub.d/a.cfg", "GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX a\"").refusal(""),
        "a from unset to `a`",
    );
}

#[test]
fn broken_defaults_block_with_their_line() {
    for (text, why) in [
        ("GRUB_CMDLINE_LINUX=\"a b\" console=ttyS0 no_timer_check\n", "a word outside quotes"),
        ("GRUB_CMDLINE_LINUX=\"\"a b\"\"\n", "a word outside quotes"),
        ("GRUB_TIMEOUT = 5\n", "a word outside quotes"),
        ("rd.lvm.lv=a/b\n", "a word outside quotes"),
        ("GRUB_CMDLINE_LINUX=\"a\nGRUB_TERMINAL=\"console\"\n", "a quote or bracket is not closed"),
        ("GRUB_TERMINAL=\"console\"\r\n", "the line ends in a carriage return"),
        ("if true; then\n", "`if` has no `fi`"),
    ] {
        let host = debian().with("/etc/default/grub.d/a.cfg", &format!("# it's ours\n{text}"));
        assert_has(&host.refusal("nosmt"), &format!("/etc/default/grub.d/a.cfg:2: {why}"));
    }
    for text in [
        "GRUB_A=1 && echo a.b=c\n",
        "cat <<END\nit's\nEND\n",
        "if true; then :; fi",
        "GRUB_A=`a b` GRUB_B=$( (a) || b)\\",
    ] {
        assert!(debian().with("/etc/default/grub.d/a.cfg", text).update("nosmt").is_ok(), "{text}");
    }
}

#[test]
fn a_generator_that_would_turn_to_bls_blocks() {
    const SIGNS: &str = "/usr/sbin/grub2-mkconfig\n/etc/grub.d/10_linux\n/etc/grub.d/10_linux:GRUB_ENABLE_BLSCFG\n\
        /etc/grub.d/10_linux:new-kernel-pkg\n";
    let rhel = |defaults: &str| suse(defaults).output("grub generator", SIGNS);
    for host in [rhel("GRUB_ENABLE_BLSCFG=true\n"), rhel(""), suse("GRUB_ENABLE_BLSCFG=true\n")] {
        assert_has(&host.refusal("nosmt"), "which has none, so nothing would boot");
    }
    assert!(rhel("GRUB_ENABLE_BLSCFG=false\n").update("nosmt").is_ok());
    assert!(
        suse("").output("grub generator", &format!("{SIGNS}/sbin/new-kernel-pkg\n")).update("nosmt").is_ok()
    );
    assert_has(&debian().output("grub generator", "").refusal("nosmt"), "there is no grub-mkconfig");
}

#[test]
fn a_read_only_mount_blocks_only_what_is_written_there() {
    let on = |mounts: &str| debian().output("boot mounts", mounts);
    assert_has(
        &on("a / ext4 rw 0 0\nb /boot xfs ro,relatime 0 0").refusal("nosmt"),
        "/boot is mounted read-only",
    );
    assert_has(
        &on("a / btrfs ro 0 0\nb /boot xfs rw 0 0").refusal("nosmt"),
        "zz-kerntune.cfg, as / is mounted",
    );
    assert_has(&on("a / btrfs ro 0 0\nb /etc overlay rw 0 0").refusal("nosmt"), "transactional-update");
    assert!(on("a / ext4 ro 0 0").update("quiet").is_ok());
    let writable =
        "a / ext4 rw,errors=remount-ro 0 0\nb /boot/efi vfat ro 0 0\nc /boot xfs ro 0 0\nd /boot xfs rw 0 0";
    assert!(on(writable).update("nosmt").is_ok());
}

#[test]
fn the_drop_in_of_the_first_release_stays_until_a_parameter_changes() {
    let tuned = generated(debian().apply("psi=1"));
    let old = crate::boot::drop_in_of_format_1(tuned.file(DROP_IN));
    let released = include_str!("../../../tests/formats/0.1.0/tuned/host/etc/default/grub.d/zz-kerntune.cfg");
    assert_eq!(old.split("# present").next(), released.split("# present").next());
    let tuned = tuned.with(DROP_IN, &old);
    let update = tuned.update("psi=1").unwrap();
    assert_eq!((update.files, update.refresh), (vec![], None));
    assert_has(tuned.apply("psi=0").file(DROP_IN), "kerntune_spare_recovery");
}
