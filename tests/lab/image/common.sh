# shellcheck shell=bash
# What all images share. guest.sh runs a recipe in an empty directory, with the guest's name
# and its QEMU command as arguments; the recipe leaves disk.img, key and host_key.pub there.
set -euo pipefail
umask 022

name=$1
qemu=("${@:2}")
tools=$(dirname "${BASH_SOURCE[0]}")/tools
# shellcheck disable=SC2016,SC2034 # apt expands it; the recipes use it
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' | sed -n 1p)

# put FILE [MODE]: write standard input to FILE in the guest's tree.
put() { install -D -m "${2:-644}" /dev/stdin "tree/$1"; }

# mask DIRECTORY NAME...
mask() {
    local entry
    mkdir -p "tree/$1"
    for entry in "${@:2}"; do ln -sf /dev/null "tree/$1/$entry"; done
}

configure_access() {
    ssh-keygen -q -t ed25519 -N '' -C lab -f key
    ssh-keygen -q -t ed25519 -N '' -C lab -f host_key
    rm -f tree/etc/ssh/ssh_host_*
    put etc/ssh/ssh_host_ed25519_key 600 <host_key
    put etc/ssh/lab_keys <key.pub
    # The default key exchange takes seconds under emulation.
    put etc/ssh/sshd_config <<END
HostKey /etc/ssh/ssh_host_ed25519_key
AuthorizedKeysFile /etc/ssh/lab_keys
KexAlgorithms curve25519-sha256
PasswordAuthentication no
END
    put etc/hostname <<<"$name"
    put etc/hosts <<<"127.0.0.1 localhost $name"
    put etc/resolv.conf </dev/null
    put etc/machine-id <<<0123456789abcdef0123456789abcdef
    put etc/udev/rules.d/90-lab.rules <<'END'
ACTION=="add", SUBSYSTEM=="net", ATTR{address}=="52:54:00:00:00:01", \
    RUN+="/usr/bin/ip address add 10.0.2.15/24 dev $name", RUN+="/usr/bin/ip link set $name up"
END
    install -D -t tree/usr/local/sbin "$tools/lab-install-kernel"
}

# Reboots are most of the suite's time, so leave out what no test looks at.
shorten_boot() {
    mask etc/systemd/system getty.target {apt-daily,apt-daily-upgrade,dpkg-db-backup}.timer \
        {e2scrub_all,fstrim,systemd-tmpfiles-clean}.timer {e2scrub_reap,ldconfig,modprobe@}.service \
        systemd-{random-seed,boot-random-seed,boot-update,pstore,user-sessions}.service \
        {kmod-static-nodes,systemd-tmpfiles-setup-dev{,-early}}.service systemd-journald-audit.socket \
        systemd-{hwdb-update,journal-catalog-update,journal-flush,sysusers,firstboot}.service \
        systemd-{update-done,update-utmp,update-utmp-runlevel,binfmt,network-generator}.service \
        {dev-hugepages,dev-mqueue,sys-kernel-tracing,sys-kernel-config,sys-fs-fuse-connections}.mount \
        proc-sys-fs-binfmt_misc.automount
    # One guest keeps them, so that reboots also go through logind.
    [[ $name == x86-efi ]] || mask etc/systemd/system systemd-logind.service dbus.{service,socket}
    put etc/systemd/system.conf.d/lab.conf <<<$'[Manager]\nManagerEnvironment=SYSTEMD_SECCOMP=0'
    put etc/systemd/journald.conf.d/lab.conf <<<$'[Journal]\nReadKMsg=no'
    put etc/udev/udev.conf <<<children_max=4
    put etc/systemd/system/systemd-udev-trigger.service.d/lab.conf <<END
[Service]
ExecStart=
ExecStart=udevadm trigger --type=all --action=add$(printf ' --subsystem-nomatch=%s' acpi drivers subsystem tty vc)
END
    mask etc/systemd/system-generators systemd-{cryptsetup,getty,gpt-auto,hibernate-resume}-generator \
        systemd-{integritysetup,rc-local,ssh,system-update,sysv,tpm2,veritysetup}-generator
    # lpc_ich would also add a second watchdog.
    printf 'blacklist %s\n' autofs4 button cfg80211 drm efi_pstore evdev ip_tables lpc_ich pcspkr qemu_fw_cfg \
        {aes,chacha,des,sha512}_s390 s390_trng | put etc/modprobe.d/lab.conf
    rm -f tree/etc/grub.d/{05_debian_theme,20_linux_xen,25_bli,30_os-prober,30_uefi-firmware}
}

# make_disk SECTOR PARTITION...: a plain file with the tree as its last partition, at SECTOR.
make_disk() {
    truncate -s 4G disk.img
    printf '%s\n' "${@:2}" | sfdisk -q disk.img
    mke2fs -q -t ext4 -L root -d tree -E "offset=$(($1 * 512)),lazy_itable_init=0" disk.img 3G
}

# first_boot_runs <SCRIPT: bootloaders are installed from inside, where the image is the only disk.
first_boot_runs() {
    put first-boot 755 <<END
#!/bin/sh -ex
export PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive
trap 'sync; mount -o remount,ro /; systemctl poweroff -ff' EXIT
$(cat)
mv /first-boot /root/
echo 'image complete'
END
}

# first_boot CMDLINE. It is a guest like any other: it waits for its turn, and then gets a large share of time.
first_boot() {
    flock ../../guest.lock setsid -w sh -c 'echo -10 >/proc/self/autogroup; exec "$@"' sh \
        timeout --foreground 900 "${qemu[@]}" -no-reboot -serial stdio \
        -drive if=none,id=disk,format=raw,file=disk.img,cache=unsafe \
        -kernel tree/boot/vmlinu?-* -initrd tree/boot/initrd.img-* \
        -append "$1 init=/first-boot panic=-1" | tee first-boot.log
    grep -q '^image complete' first-boot.log
    rm -rf --one-file-system tree first-boot.log
}
