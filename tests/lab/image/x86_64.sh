# shellcheck shell=bash
# x86-grub: Debian 12 with GRUB. x86-efi: Debian 13 with systemd-boot. Neither has Python.
# x86-tuned: x86-grub with TuneD and irqbalance, as Debian installs and enables them.
# shellcheck source=tests/lab/image/common.sh
. "$(dirname "$0")/common.sh"

cmdline='console=ttyS0,115200 intel_iommu=on mitigations=off'
# The HPET, self-tests and tracing are slow under emulation.
cmdline+=' tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init'

# bootstrap SUITE OPTION...
# shellcheck disable=SC2016 # mmdebstrap runs the hooks
bootstrap() {
    local unused=(/usr/share/{doc,man,locale}'/*' '*/kernel/'{sound,drivers/{gpu,media,net/wireless}}'/*')
    # The initramfs holds just the root disk's drivers, which is quicker to build and to load.
    mmdebstrap --mode=root --variant=minbase --architectures=amd64 "${@:2}" \
        --include=linux-image-amd64,initramfs-tools,zstd,systemd-sysv,udev,dbus,kmod \
        --include=procps,iproute2,pciutils,openssh-server,sudo,ethtool,linux-cpupower \
        "${unused[@]/#/--dpkgopt=path-exclude=}" --dpkgopt=force-unsafe-io \
        --essential-hook='cd "$1" && mkdir -p etc/initramfs-tools/conf.d usr/share/initramfs-tools/modules.d &&
            printf "%s\n" MODULES=list RESUME=none FSTYPE=ext4 >etc/initramfs-tools/conf.d/lab &&
            printf "%s\n" virtio_pci virtio_blk ext4 >usr/share/initramfs-tools/modules.d/lab' \
        --customize-hook='chroot "$1" useradd -m -s /bin/bash -p "*" lab' \
        "$1" tree "deb $mirror $1 main"
    configure_access
    shorten_boot
    put etc/sudoers.d/lab 440 <<<'lab ALL=(ALL) NOPASSWD: ALL'
    put etc/fstab <<<'LABEL=root / ext4 defaults 0 0'
}

# shellcheck disable=SC2016
if [[ $name != x86-efi ]]; then
    daemons=()
    [[ $name == x86-grub ]] || daemons=('--include=tuned,linux-perf,irqbalance') # TuneD moves no interrupt without perf
    # grub-pc is only downloaded here: its install script probes disks.
    bootstrap bookworm --include=grub-pc-bin,grub2-common,ucf "${daemons[@]}" \
        --customize-hook='cd "$1/root" && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get download grub-pc'
    # TuneD's unit counts as started once it is on the bus.
    [[ $name == x86-grub ]] || rm tree/etc/systemd/system/dbus.{service,socket}
    put etc/default/grub.d/10-lab.cfg <<END
GRUB_TIMEOUT=0
GRUB_TERMINAL=serial
GRUB_SERIAL_COMMAND="serial --speed=115200"
GRUB_DISABLE_RECOVERY=true
GRUB_CMDLINE_LINUX="\$GRUB_CMDLINE_LINUX $cmdline"
END
    first_boot_runs <<'END'
dpkg -i /root/grub-pc_*.deb
sed -i -e 's/^GRUB_CMDLINE_LINUX_DEFAULT=.*/GRUB_CMDLINE_LINUX_DEFAULT="quiet iommu.strict=1"/' \
    -e 's/^GRUB_DISTRIBUTOR=.*/GRUB_DISTRIBUTOR=Debian/' /etc/default/grub
grub-install --target=i386-pc /dev/vda
update-grub
END
    make_disk 2048 'start=2048,type=83,bootable'
else
    bootstrap trixie --include=systemd-boot
    # Every connection comes from one address, and waiting for a boot abandons many.
    echo 'PerSourcePenalties no' >>tree/etc/ssh/sshd_config
    echo '/dev/vda1 /boot/efi vfat umask=077 0 0' >>tree/etc/fstab
    put etc/kernel/cmdline <<<"root=LABEL=root ro quiet $cmdline"
    # A decoy, as on a host that has moved from GRUB: nothing reads it.
    put etc/default/grub <<<$'GRUB_TIMEOUT=5\nGRUB_CMDLINE_LINUX_DEFAULT="quiet"\nGRUB_CMDLINE_LINUX=""'
    mkdir -p tree/boot/efi
    # It has been run, and takes a minute under emulation.
    mask etc/kernel/install.d 50-depmod.install
    first_boot_runs <<'END'
mount /boot/efi
bootctl install --no-variables
kernel-install add "$(uname -r)" /boot/vmlinuz-* /boot/initrd.img-*
cat /boot/efi/loader/entries/*
umount /boot/efi
END
    make_disk 1050624 'label: gpt' 'start=2048,size=512M,type=uefi' 'start=1050624,type=linux'
    mkfs.vfat -F 32 -s 8 --offset 2048 disk.img $((512 * 1024))
fi
first_boot "root=LABEL=root rw quiet $cmdline"
