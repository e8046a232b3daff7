# shellcheck shell=sh
# shellcheck disable=SC3013
# Reads what became of kerntune's boot files. A host that has none of them costs no fork.

# kt_show_ages FILE...: the time of the boot, and of each file's last write.
kt_show_ages() {
    [ -e "$1" ] || [ -e "$2" ] || return 0
    grep '^btime ' /proc/stat
    stat -Lc '%n %Y' "$@" 2>/dev/null
    :
}

# systemd keeps a link for each unit while it is active, which this one stays if it has succeeded.
kt_show_sysctl_unit() {
    set -- /run/systemd/units/invocation:systemd-journald.service /run/systemd/units/invocation:systemd-sysctl.service
    if [ -L "$2" ]; then echo succeeded; elif [ -L "$1" ]; then echo failed; fi
}

# kt_show_replay SCRIPT: the lines that this version of the script has recorded. Fails unless it has run as at boot.
kt_show_replay() {
    for kt_path in /run/kerntune/replay/*; do
        [ ! -s "$kt_path" ] || [ "$kt_path" -ot "$1" ] || cat "$kt_path"
    done
    [ -e /run/kerntune/replay/boot ] && [ ! /run/kerntune/replay/boot -ot "$1" ]
}

# kt_probe_this_boot SYSCTL_FILE REPLAY_SCRIPT
kt_probe_this_boot() {
    kt_record 'ages of boot files' kt_show_ages "$@"
    kt_record systemd-sysctl kt_show_sysctl_unit
    kt_record replay kt_show_replay "$2"
}

kt_show_builders() {
    [ ! -e /usr/bin/dracut ] || [ ! -w /usr/lib/dracut/modules.d ] || echo dracut
    [ ! -e /usr/sbin/mkinitramfs ] || [ ! -d /etc/initramfs-tools/conf.d ] || echo initramfs-tools
}

# kt_show_exposed_images HOOK HOOK: each initramfs that was built after kerntune's first run, and before either hook.
kt_show_exposed_images() {
    set -- "$1" "$2" /var/lib/kerntune/history/*.journal
    [ -e "$3" ] || return 0
    for kt_path in /boot/initramfs-*.img /boot/initrd.img-* /boot/initrd-* /boot/*/*/initrd /boot/efi/*/*/initrd /efi/*/*/initrd; do
        case $kt_path in *kdump* | *rescue*) continue ;; esac
        { [ -f "$kt_path" ] && [ "$kt_path" -nt "$3" ]; } || continue
        { [ -e "$1" ] && [ "$kt_path" -nt "$1" ]; } || { [ -e "$2" ] && [ "$kt_path" -nt "$2" ]; } || printf '%s\n' "$kt_path"
    done
}

# kt_probe_initramfs HOOK HOOK
kt_probe_initramfs() {
    kt_record 'initramfs builders' kt_show_builders
    kt_record 'exposed initramfs' kt_show_exposed_images "$@"
}
