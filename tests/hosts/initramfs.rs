//! The hooks that keep kerntune's files out of an initramfs. The builders are empty stand-ins, and the test runs each
//! hook as its builder would.

use crate::lab::Shell;
use crate::samples::{Sample, stock_host, write_inventory};

const DRACUT: &str = "/usr/lib/dracut/modules.d/99kerntune/module-setup.sh";
const INITRAMFS_TOOLS: &str = "/etc/initramfs-tools/conf.d/kerntune";
const BUILDERS: &str = "mkdir -p /usr/lib/dracut/modules.d /etc/initramfs-tools/conf.d
    touch /usr/bin/dracut /usr/sbin/mkinitramfs";

#[test]
#[ignore = "needs root: tests/run"]
fn an_image_gets_no_copy_and_the_hooks_go_with_the_last_setting() {
    let system = stock_host();
    let (fleet, host) = (&system.0, system.host());
    host.sh(BUILDERS);
    let site = fleet.playbook(
        "site",
        "sysctl: {net.netfilter.nf_conntrack_max: 500000}, modules: {nvme: {io_timeout: 60}}",
    );
    fleet.apply(&site).succeeds();
    fleet.plan(&site).succeeds();

    let left = host.sh(&format!(
        "initdir=/tmp/image; mkdir -p $initdir; echo 'options a b=1' >/etc/modprobe.d/theirs.conf
        cp --parents /etc/sysctl.d/zz-* /etc/modules-load.d/kerntune.conf /etc/modprobe.d/[tz]*.conf $initdir
        . {DRACUT}; check; install; cd $initdir; find . -type f"
    ));
    assert_eq!(left, "./etc/modprobe.d/theirs.conf");
    let options_after = |reader: &str| {
        host.sh(&format!(
            "cp /etc/modprobe.d/zz-kerntune.conf /tmp/kept; sh -c '. {INITRAMFS_TOOLS}' {reader}
            grep -c io_timeout /etc/modprobe.d/zz-kerntune.conf || :; cp /tmp/kept /etc/modprobe.d/zz-kerntune.conf"
        ))
    };
    assert_eq!([options_after("/usr/sbin/mkinitramfs"), options_after("/init")], ["1", "0"]);

    host.sh("touch /boot/initramfs-6.12.img");
    fleet.kerntune(&["rollback", "--all", "--yes"]).succeeds().never_says("initramfs-6.12.img");
    assert!(!host.exists("/usr/lib/dracut/modules.d/99kerntune") && !host.exists(INITRAMFS_TOOLS));
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_image_from_before_the_hooks_is_named_when_a_line_goes() {
    let (system, sample) = (stock_host(), Sample::released("0.1.0", "tuned"));
    let (fleet, host) = (&system.0, system.host());
    sample.lay_on(&system);
    host.sh(&format!(
        "{BUILDERS}; touch -d 2001-01-01 /boot/initramfs-old.img; touch -d 2002-01-01 /var/lib/kerntune/history/*
        touch -d 2003-01-01 /boot/initramfs-exposed.img"
    ));
    let other = fleet.playbook("other", "sysctl: {net.ipv4.ip_default_ttl: 80}");
    fleet.apply(&other).succeeds().stdout_has(DRACUT).never_says("exposed.img");
    fleet
        .kerntune(&["rollback", "--all", "--yes"])
        .succeeds()
        .stdout_has("exposed.img")
        .never_says("old.img");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_plan_that_was_saved_before_the_hooks_came_still_applies() {
    let (system, sample) = (stock_host(), Sample::released("0.1.0", "tuned"));
    for name in ["first.yaml", "plan.json"] {
        system.0.files.write(name, sample.read(name));
    }
    let host = system.host();
    host.sh(BUILDERS);
    write_inventory(host);
    host.kerntune_local(&["apply", "plan.json", "--yes", "-i", "/srv/tuning/inventory.ini"]).succeeds();
    assert!(host.exists(DRACUT));
}
