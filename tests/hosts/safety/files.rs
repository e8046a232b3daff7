//! Replacing files: what they keep, disks that refuse, and hosts with other tools or no root login.

use super::*;

fn furnished(fleet: &Fleet) -> Host<'_> {
    furnish(fleet.host(1));
    every_mechanism(fleet, "");
    fleet.host(1)
}

#[test]
#[ignore = "needs root and attr: tests/run"]
fn a_replaced_file_keeps_its_mode_owner_attributes_and_link() {
    let fleet = Fleet::up(1);
    let host = furnished(&fleet);
    host.sh("cd /boot/grub; mv grub.cfg ../real.cfg; ln -s ../real.cfg grub.cfg; cd ..
        chown 12:34 real.cfg; chmod 640 real.cfg; setfattr -n security.lab -v boot_t real.cfg");
    let describe =
        || host.sh("cd /boot; readlink grub/grub.cfg; stat -c '%a %u %g' real.cfg; getfattr -dm- real.cfg");
    let (before, inode) = (describe(), host.sh("stat -c %i /boot/real.cfg"));
    assert!(before.contains("boot_t"));
    apply(&fleet, "site.yaml", &[]).succeeds();
    assert!(host.read("/boot/real.cfg").contains("preempt=full"));
    assert_ne!(host.sh("stat -c %i /boot/real.cfg"), inode, "it was written in place");
    assert_eq!(describe(), before);
    assert_eq!(host.sh(&format!("stat -c %a {SYSCTL_FILE} /var/lib/kerntune/history/*.journal")), "644\n600");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_full_or_read_only_disk_is_named_and_nothing_is_lost() {
    let fleet = Fleet::up(1);
    let host = furnished(&fleet);
    host.sh(
        "for place in /etc/sysctl.d /var/lib/kerntune; do mkdir -p $place; mount -t tmpfs -o mode=755 tmpfs $place; done
        for place in /boot /etc/sysctl.d /var/lib/kerntune; do mount -o remount,size=1m $place; done",
    );
    fleet
        .files
        .write("old.yaml", format!("name: site\ntunings: [{{name: Old, {}, cmdline: psi=1}}]", ttl(70)));
    apply(&fleet, "old.yaml", &[]).succeeds();
    let old = state(host);

    for place in ["/etc/sysctl.d", "/boot", "/var/lib/kerntune"] {
        let full = (format!("cat /dev/zero >{place}/filler || :"), format!("rm {place}/filler"));
        let read_only =
            (format!("mount -o remount,bind,ro {place}"), format!("mount -o remount,bind,rw {place}"));
        for (spoil, mend) in [full, read_only] {
            host.sh(&spoil);
            let run = apply(&fleet, "site.yaml", &[]);
            host.sh(&mend);
            match (place, spoil.contains(",ro ")) {
                ("/boot", true) => run.exits(4).stdout_has("/boot is mounted read-only"),
                _ => run.exits(1).stdout_has(place).stdout_has("full or read-only"),
            };
            assert_eq!(state(host), old, "after {spoil}\n{run}");
        }
    }
    apply(&fleet, "site.yaml", &[]).succeeds();
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_first_run_with_too_little_room_for_its_records_leaves_nothing() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    playbook(&fleet, "site", &ttl(70), "");
    host.sh("mkdir /var/lib/kerntune; mount -t tmpfs -o mode=755 tmpfs /var/lib/kerntune");
    let state = || {
        host.sh(&format!(
            "cat {TTL}; find /etc/sysctl.d /var/lib/kerntune -name history -prune -o -type f -print"
        ))
    };
    for pages in 1..100 {
        host.sh(&format!(
            "rm -rf /var/lib/kerntune/*; mount -o remount,size={}k /var/lib/kerntune",
            pages * 4
        ));
        let run = apply(&fleet, "site.yaml", &[]);
        if run.code == 0 {
            return assert!(pages > 8, "a run fits in {pages} pages, so little was tested");
        }
        run.exits(1).stdout_has("full or read-only");
        assert_eq!(state(), "64", "with {pages} pages\n{run}");
    }
    panic!("no run fitted");
}

/// A failed run, a good one, and a rollback.
fn goes_there_and_back(fleet: &Fleet, flags: &[&str]) {
    let host = fleet.host(1);
    let old = state(host);
    host.sh("chmod -x /etc/grub.d/10_linux");
    apply(fleet, "site.yaml", flags).exits(1).stdout_has("has no entry that boots Linux");
    host.sh("chmod +x /etc/grub.d/10_linux");
    assert_eq!(state(host), old);

    apply(fleet, "site.yaml", flags).succeeds();
    assert_eq!([host.read(TTL), host.read("/sys/kernel/mm/ksm/pages_to_scan")], ["80", "500"]);
    host.sh(&format!("grep -q preempt=full /boot/grub/grub.cfg; [ $(stat -c %U {SYSCTL_FILE}) = root ]"));
    fleet.kerntune(&[&["rollback", "--yes"], flags].concat()).succeeds();
    end_what_outlasts_a_rollback(host);
    assert_eq!(state(host), old);

    // The host's timer is a script too.
    let gate = Gate::shut(fleet);
    every_mechanism(fleet, &format!("confirm_within: 10s, {}", gate.health_hook()));
    let running = fleet.spawn(&[&["apply", "site.yaml", "--yes"], flags].concat());
    gate.await_arrival();
    running.kill().exits(137);
    await_no_pending_run(host);
    assert_eq!(state(host), old);
}

#[test]
#[ignore = "needs root and busybox: tests/run"]
fn all_of_it_works_with_busybox() {
    let fleet = Fleet::up(1);
    // This test's own reading of the host needs GNU's find, and kerntune has no use for it.
    furnished(&fleet).sh(
        "for tool in $(busybox --list | grep -vx find); do ln -s /usr/bin/busybox /usr/local/bin/$tool; done
        /usr/bin/ln -sf /usr/bin/busybox /bin/sh",
    );
    goes_there_and_back(&fleet, &[]);
}

#[test]
#[ignore = "needs root and sudo: tests/run"]
fn all_of_it_works_through_sudo() {
    let fleet = Fleet::up(1);
    furnished(&fleet)
        .sh("echo 'ops:x:4321:4321::/:/bin/sh' >>/etc/passwd; echo 'ops:*:1::::::' >>/etc/shadow
        printf '%s\\n' 'Defaults umask=077' 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers");
    let run = apply(&fleet, "site.yaml", &["-e", "ansible_user=ops"]);
    run.exits(4);
    assert!(!fleet.host(1).exists("/var/lib/kerntune"));
    goes_there_and_back(&fleet, &["-e", "ansible_user=ops", "-b"]);
}
