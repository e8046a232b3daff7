# shellcheck shell=sh
# Stops a daemon that a playbook takes over from, and starts it again. A mask in /run holds for this boot, so a host
# that is reset half way through a run comes back with its daemon.

kt_tuned_kept=/var/lib/kerntune/pending/tuned

# A TuneD that is told to stop takes its parameters out of these files. That would leave a default entry which has
# never booted, so they are put back, and the line then changes as any other does. tuned/plugins/plugin_bootloader.py
kt_keep_tuned_boot_files() {
    kt_copy_tuned_boot_files || kt_fail "cannot keep a copy of TuneD's boot files in $kt_tuned_kept"
}

kt_copy_tuned_boot_files() (
    grep -qs '^TUNED_BOOT_\(CMDLINE\|INITRD_ADD\)="[^"]' /etc/tuned/bootcmdline || exit 0
    [ ! -d "$kt_tuned_kept" ] || exit 0
    kt_image=$(sed -n 's|^TUNED_BOOT_INITRD_ADD=".*/\([^/"]*\)"|\1|p' /etc/tuned/bootcmdline)
    umask 077
    rm -rf "$kt_tuned_kept.new" && mkdir "$kt_tuned_kept.new" || exit
    for kt_path in /etc/tuned/bootcmdline /boot/grub/grub.cfg /boot/grub2/grub.cfg /boot/efi/EFI/*/grub.cfg \
        /boot/grub/grubenv /boot/grub2/grubenv /boot/loader/entries/*.conf "/boot/$kt_image"; do
        [ -f "$kt_path" ] || continue
        mkdir -p "$kt_tuned_kept.new${kt_path%/*}" && cp -Lp "$kt_path" "$kt_tuned_kept.new$kt_path" || exit
    done
    mv "$kt_tuned_kept.new" "$kt_tuned_kept" && kt_sync "$kt_tuned_kept"
)

kt_copy_kept() { cat "$1" >"$2"; }

kt_put_tuned_boot_files_back() {
    [ -d "$kt_tuned_kept" ] || return 0
    find "$kt_tuned_kept" -type f | while read -r kt_copy; do
        kt_path=${kt_copy#"$kt_tuned_kept"}
        [ "$(cksum <"$kt_copy")" = "$(cksum 2>/dev/null <"$kt_path")" ] ||
            { kt_replace "$kt_path" kt_copy_kept "$kt_copy" && kt_sync_names; } || exit
    done && rm -rf "$kt_tuned_kept"
}

# systemd's stop would signal every process of the unit, and may hit the one by which TuneD asks whether the host is
# shutting down. TuneD then takes that for a yes, and leaves its files behind. So its main process is told first.
kt_end_tuned() {
    kt_patience=80
    systemctl kill --kill-who=main tuned.service 2>/dev/null || return 0
    while [ "$kt_patience" != 0 ] && systemctl --quiet is-active tuned.service; do
        sleep 1
        kt_patience=$((kt_patience - 1))
    done
}

# kt_stop_daemon NAME
kt_stop_daemon() {
    systemctl --quiet mask --runtime "$1.service" || return
    [ "$1" != tuned ] || { kt_keep_tuned_boot_files && kt_end_tuned; } || return
    systemctl stop "$1.service"
    set -- "$?"
    kt_put_tuned_boot_files_back && return "$1"
}

# kt_unmask_daemon NAME: systemd reads its units again even if there was no mask in /run.
kt_unmask_daemon() {
    kt_put_tuned_boot_files_back && systemctl --quiet unmask --runtime "$1.service"
}

kt_count_tuned_profiles() { grep -sc 'static tuning from profile .* applied' /var/log/tuned/tuned.log; }

# TuneD counts as started before it has applied its profile, and says that only in its log.
kt_await_tuned() {
    kt_patience=60
    while [ -s /etc/tuned/active_profile ] && [ "$(kt_count_tuned_profiles)" = "$1" ] && [ "$kt_patience" != 0 ]; do
        sleep 1
        kt_patience=$((kt_patience - 1))
    done
}

# kt_start_daemon NAME: an undo that runs during a boot must not wait for a unit which is ordered after it.
kt_start_daemon() {
    kt_unmask_daemon "$1" || return
    case $(systemctl is-system-running) in
    initializing | starting) systemctl start --no-block "$1.service" && return ;;
    esac
    ! systemctl --quiet is-active "$1.service" || return 0
    kt_applied=$(kt_count_tuned_profiles)
    # A trial that waits is withdrawn if the default entry changes.
    [ "$1" != tuned ] || [ ! -e /etc/kerntune-trial ] || kt_keep_tuned_boot_files || return
    systemctl reset-failed "$1.service" 2>/dev/null
    systemctl start "$1.service" || return
    [ "$1" != tuned ] || kt_await_tuned "$kt_applied"
    kt_put_tuned_boot_files_back || return
    systemctl --quiet is-active "$1.service" || kt_fail "$1 does not run, although it was started"
}
