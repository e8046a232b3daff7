# shellcheck shell=sh
# Refreshes: commands that make a program read its changed files.

kt_reload_udev() {
    [ ! -e /run/udev/control ] || udevadm control --reload
}

# kt_mark_refresh_pending MARKER TEXT: the marker stays until the refresh has succeeded.
kt_mark_refresh_pending() {
    printf '%s\n' "$2" >"$1" && kt_sync "$1" "${1%/*}" && return
    [ -z "${kt_insists-}" ] || { rm -f "$1"; return; }
    kt_fail "cannot write $1: is its file system full or read-only?"
}

# kt_run_refresh MARKER COMMAND...
kt_run_refresh() {
    kt_marker=$1
    shift
    "$@" >&2 && rm -f "$kt_marker"
}
