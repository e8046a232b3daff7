# shellcheck shell=sh
# Steps that change the running kernel.

# An earlier step may have taken a CPU offline, and its files with it.
kt_is_offline() {
    case $1 in /sys/devices/system/cpu/cpu*/*) ! cat "$1" >/dev/null 2>&1 ;; *) false ;; esac
}

kt_write() {
    { printf '%s\n' "$2" >"$1"; } 2>/dev/null || kt_is_offline "$1" || kt_fail "the kernel refused '$2' for $1"
}

# kt_write_back PATH VALUE: as kt_write, unless the value is there already or the device is gone.
kt_write_back() {
    [ -e "$1" ] || return 0
    kt_now=$(cat "$1")
    case $kt_now in "$2" | *"[$2]"*) return 0 ;; esac
    kt_write "$@"
}

kt_link_is_up() {
    read -r kt_carrier 2>/dev/null <"/sys/class/net/$1/carrier" && [ "$kt_carrier" = 1 ] || return
    read -r kt_carrier 2>/dev/null <"/sys/class/net/$1/bonding_slave/mii_status" || return 0
    [ "$kt_carrier" = up ]
}

# kt_ethtool FLAG NIC KEY VALUE...: ethtool's status says little either way, so reading back decides.
# A bond's member must be back before the next step, which may reset the other one.
kt_ethtool() {
    kt_patience=0
    if [ -d "/sys/class/net/$2/bonding_slave" ] && kt_link_is_up "$2"; then kt_patience=30; fi
    ethtool "$@" >&2
    [ "$kt_patience" != 0 ] || return 0
    while sleep 1 && ! kt_link_is_up "$2"; do
        kt_patience=$((kt_patience - 1))
        [ "$kt_patience" != 0 ] || kt_fail "$2, a member of a bond, did not get its link back in 30 s" || return
    done
}

kt_reload_udev() {
    [ ! -e /run/udev/control ] || udevadm control --reload
}

# kt_owe MARKER TEXT: a refresh stays owed until it has succeeded.
kt_owe() {
    printf '%s\n' "$2" >"$1" && kt_sync "$1" "${1%/*}" && return
    kt_fail "cannot write $1: is its file system full or read-only?"
}

# kt_settle MARKER COMMAND...
kt_settle() {
    kt_marker=$1
    shift
    "$@" >&2 && rm -f "$kt_marker"
}
