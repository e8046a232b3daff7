# shellcheck shell=sh
# Writes files under /proc/sys and /sys.

# An earlier step may have taken a CPU offline, and its files with it.
kt_is_offline() {
    case $1 in /sys/devices/system/cpu/cpu*/*) ! cat "$1" >/dev/null 2>&1 ;; *) false ;; esac
}

kt_write() {
    { printf '%s\n' "$2" >"$1"; } 2>/dev/null || kt_is_offline "$1" || kt_fail "the kernel refused '$2' for $1"
}

# The read-back tells whether the kernel took it.
kt_try_write() { kt_write "$@" 2>/dev/null || :; }

# kt_write_back PATH VALUE: as kt_write, unless the value is there already or the device is gone.
kt_write_back() {
    [ -e "$1" ] || return 0
    kt_now=$(cat "$1")
    case $kt_now in "$2" | *"[$2]"*) return 0 ;; esac
    kt_write "$@"
}
