# shellcheck shell=sh
# shellcheck disable=SC2154

kt_repeat_driver_info() {
    printf '%s\n' "$kt_driver_info"
    return "$kt_driver_status"
}

# kt_probe_selection NAMES DRIVERS: set kt_nics to the NICs that are worth reading. It records each answer of
# `ethtool -i`, failures included, so that the planner can tell "no match" from "not known".
kt_probe_selection() {
    [ "${kt_selector-}" != "$1/$2" ] || return 0
    kt_selector=$1/$2
    kt_nics=
    for kt_nic in /sys/class/net/*; do
        kt_nic=${kt_nic##*/}
        kt_has_name "$kt_nic" "$1" || continue
        ! kt_has_driver "$kt_nic" "$2" || kt_nics="$kt_nics $kt_nic"
        [ -z "$2" ] || kt_record "ethtool -i $kt_nic" kt_repeat_driver_info
    done
}
