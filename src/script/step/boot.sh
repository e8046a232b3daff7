# shellcheck shell=sh
# Runs bootloaders' own tools, and arms and disarms a trial boot.

# kt_quietly COMMAND...: run COMMAND, and show its output only if it fails.
kt_quietly() {
    kt_said=$("$@" 2>&1 </dev/null) || kt_fail "$1 failed: $kt_said"
}

# grub-mkconfig copies its result over the old file in place, so it is given a new one to write.
kt_grub_refresh() {
    kt_generator=grub2-mkconfig
    [ "$1" != /boot/grub/grub.cfg ] && command -v grub2-mkconfig >/dev/null || kt_generator=grub-mkconfig
    kt_replace "$1" kt_grub_generate "$kt_generator" && kt_sync "${1%/*}"
}

kt_grub_generate() {
    kt_quietly "$1" -o "$2" || { rm -f "$2.new" && return 1; }
    grep -Eq '^[[:space:]]*([$]?linux(16|efi)?[[:space:]]|blscfg)' "$2" || kt_fail "$1 found no kernel"
}

kt_zipl_refresh() { kt_quietly zipl --noninteractive "$@" && sync; }

kt_in_trial() { grep -q 'kerntune\.trial' /proc/cmdline; }

# kt_grub_arm DIRECTORY. custom.cfg may hold passwords, so it is edited here and never leaves the host.
kt_grub_arm() {
    kt_replace "$1/kerntune-trial.env" kt_grub_armed_block || return
    grep -qs '# kerntune trial$' "$1/custom.cfg" || kt_replace "$1/custom.cfg" kt_grub_with_hook "$1/custom.cfg" || return
    kt_sync "$1"
}

# An environment block is 1024 bytes.
kt_grub_armed_block() {
    { printf '# GRUB Environment Block\nkerntune_trial=armed\n' && printf '%978s' '' | tr ' ' '#'; } >"$1"
}

# The hook goes first, so the rest of the file stays as it is, even with no final line break.
# shellcheck disable=SC2016
kt_grub_with_hook() {
    kt_hook='"${config_directory}/kerntune-trial.cfg"'
    { printf 'if [ -f %s ]; then source %s; fi # kerntune trial\n' "$kt_hook" "$kt_hook" && { [ ! -e "$1" ] || cat "$1"; }; } >"$2"
}

kt_grub_without_hook() { sed '/# kerntune trial$/d' "$1" >"$2"; }

kt_grub_disarm() {
    rm -f "$1/kerntune-trial.env" || return
    if grep -qs '# kerntune trial$' "$1/custom.cfg"; then
        if grep -qv '# kerntune trial$' "$1/custom.cfg" || [ -L "$1/custom.cfg" ]; then
            kt_replace "$1/custom.cfg" kt_grub_without_hook "$1/custom.cfg"
        else
            rm -f "$1/custom.cfg"
        fi || return
    fi
    kt_sync "$1"
}

kt_oneshot_arm() { kt_quietly bootctl set-oneshot "$1"; }

# systemd-boot clears the variable as it reads it. Someone else's choice is left alone.
kt_oneshot_disarm() {
    kt_variable=/sys/firmware/efi/efivars/LoaderEntryOneShot-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f
    [ -e "$kt_variable" ] && [ "$(tr -cd ' -~' <"$kt_variable")" = "$1" ] || return 0
    kt_quietly bootctl set-oneshot ''
}

# kt_zipl_arm CONFIG: the trial is the second entry of its menu.
kt_zipl_arm() {
    kt_zipl_refresh --config "$1" && echo 2 >/sys/firmware/reipl/ccw/loadparm
}

# kt_zipl_disarm ON_PANIC. The load parameter goes first: it must never name an entry that is gone.
kt_zipl_disarm() {
    echo >/sys/firmware/reipl/ccw/loadparm || return
    kt_on_panic=/sys/firmware/shutdown_actions/on_panic
    if kt_in_trial && [ "$(cat "$kt_on_panic")" = reipl ]; then echo "$1" >"$kt_on_panic"; fi
    kt_zipl_refresh
}

# kt_panic_reset DURING AFTER: restore kernel.panic, since a trial boot that is kept goes on running.
kt_panic_reset() {
    kt_in_trial && [ "$(cat /proc/sys/kernel/panic)" = "$1" ] || return 0
    echo "$2" >/proc/sys/kernel/panic
}

# kt_cpio_member NAME MODE CONTENTS, in the "newc" format: each part is padded to four bytes.
kt_cpio_member() {
    printf '070701%08x%08x%016x%08x%08x%08x%032x%08x%08x%s\0' 0 "$2" 0 1 0 "${#3}" 0 $((${#1} + 1)) 0 "$1"
    kt_cpio_pad $((111 + ${#1}))
    printf '%s' "$3"
    kt_cpio_pad "${#3}"
}

kt_cpio_pad() {
    case $(($1 % 4)) in 1) printf '\0\0\0' ;; 2) printf '\0\0' ;; 3) printf '\0' ;; esac
}

# kt_rescue_write SECONDS PATH. initramfs-tools sources conf/conf.d: its timer outlives the initramfs, and
# resets the host unless the flag in /dev is gone by then. Under dracut, systemd times its own target out.
kt_rescue_write() {
    kt_timer="(cd /dev && : >kerntune-trial && exec 9>/proc/sysrq-trigger && sleep $1"
    kt_timer="$kt_timer && [ -e kerntune-trial ] && echo b >&9) </dev/null >/dev/null 2>&1 &"
    kt_units=etc/systemd/system/initrd.target.d
    {
        for kt_member in conf conf/conf.d etc etc/systemd etc/systemd/system "$kt_units"; do
            kt_cpio_member "$kt_member" 040755 ''
        done
        kt_cpio_member conf/conf.d/zz-kerntune-trial 0100644 "$kt_timer"
        kt_cpio_member "$kt_units/kerntune-trial.conf" 0100644 \
            "$(printf '[Unit]\nJobTimeoutSec=%s\nJobTimeoutAction=reboot-force' "$1")"
        kt_cpio_member 'TRAILER!!!' 0 ''
    } >"$2"
}

kt_rescue_arm() { kt_replace "$1" kt_rescue_write "$2"; }

kt_rescue_disarm() { rm -f /dev/kerntune-trial "$1"; }
