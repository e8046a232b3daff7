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

# kt_ask_driver NIC: set kt_driver_info and kt_driver_status to the output and status of `ethtool -i`.
# shellcheck disable=SC2034
kt_ask_driver() {
    kt_driver_info=$(ethtool -i "$1" 2>&1)
    kt_driver_status=$?
}

# kt_find_sysfs_driver NIC: set kt_driver to the bus driver's name, or else to the interface's type.
kt_find_sysfs_driver() {
    kt_driver=
    if cd -P "/sys/class/net/$1/device/driver" 2>/dev/null; then
        kt_driver=${PWD##*/}
    elif [ -r "/sys/class/net/$1/uevent" ]; then
        while read -r kt_property; do
            case $kt_property in DEVTYPE=*) kt_driver=${kt_property#*=} ;; esac
        done <"/sys/class/net/$1/uevent"
    fi
}

# kt_has_driver NIC LIST: a driver goes by its name in sysfs and by its name in `ethtool -i`, as in driver.rs.
kt_has_driver() {
    [ -n "$2" ] || return 0
    kt_ask_driver "$1"
    kt_driver=${kt_driver_info#*driver: }
    [ "$kt_driver_status" = 0 ] && kt_is_among "${kt_driver%%[!!-~]*}" "$2" && return
    kt_find_sysfs_driver "$1"
    [ -n "$kt_driver" ] && kt_is_among "$kt_driver" "$2"
}
