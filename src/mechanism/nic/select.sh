# shellcheck shell=sh
# Selects NICs by the same rules as the planner. A list is patterns separated by spaces; an empty one matches all.

# kt_is_among TEXT LIST
kt_is_among() {
    [ -n "$2" ] || return 0
    set -f
    # shellcheck disable=SC2086
    set -- "$1" $2
    set +f
    kt_text=$1
    shift
    for kt_pattern; do
        # shellcheck disable=SC2254
        case $kt_text in $kt_pattern) return 0 ;; esac
    done
    return 1
}

# kt_has_name NIC LIST: no wildcard selects the loopback device.
kt_has_name() {
    [ -d "/sys/class/net/$1" ] || return
    if [ "$1" = lo ]; then
        case " $2 " in *' lo '*) ;; *) return 1 ;; esac
    else
        kt_is_among "$1" "$2"
    fi
}

# kt_ask_driver NIC FIELD: set kt_answer to a field of `ethtool -i`, which also knows devices with no bus.
kt_ask_driver() {
    kt_answer=$(ethtool -i "$1" 2>/dev/null)
    kt_answer=${kt_answer#*"$2": }
    kt_answer=${kt_answer%%[!!-~]*}
}

# kt_has_driver NIC LIST
kt_has_driver() {
    [ -z "$2" ] || { kt_ask_driver "$1" driver && kt_is_among "$kt_answer" "$2"; }
}
