# shellcheck shell=sh

# Reads TuneD's profiles only where it runs, or will at boot.
kt_probe_tuned() {
    [ -s /etc/tuned/active_profile ] || return 0
    [ -e /run/tuned/tuned.pid ] || [ -e /etc/systemd/system/multi-user.target.wants/tuned.service ] ||
        grep -qsx tuned /proc/[0-9]*/comm || return 0
    kt_read /etc/tuned/active_profile /etc/tuned/tuned-main.conf '/etc/tuned/*/tuned.conf' \
        '/etc/tuned/profiles/*/tuned.conf' '/usr/lib/tuned/*/tuned.conf' '/usr/lib/tuned/profiles/*/tuned.conf'
}
