# shellcheck shell=sh
# Shows NICs' settings. RECORDER is given a key and then a command, as kt_record is.

# kt_show_nics RECORDER FLAGS NICS: each group of each NIC. Features are passed on to the devices above and below a
# NIC, so theirs are shown too.
# shellcheck disable=SC2086
kt_show_nics() {
    for kt_nic in $3; do
        for kt_flag in $2; do "$1" "ethtool $kt_flag $kt_nic" ethtool "$kt_flag" "$kt_nic"; done
        for kt_stacked in "/sys/class/net/$kt_nic"/lower_* "/sys/class/net/$kt_nic"/upper_*; do
            [ -e "$kt_stacked" ] || continue
            kt_stacked=${kt_stacked##*/}
            kt_show_features "$1" "${kt_stacked#*_}"
        done
    done
}

kt_show_features() { "$1" "ethtool -k $2" ethtool -k "$2"; }

# kt_show_all_features RECORDER: of a great many interfaces, only those with hardware. The rest are containers' links,
# which have no LRO.
kt_show_all_features() {
    kt_recorder=$1
    set -- /sys/class/net/*/flags
    [ $# -le 32 ] || set -- /sys/class/net/*/device
    for kt_nic; do
        kt_nic=${kt_nic%/*}
        kt_nic=${kt_nic##*/}
        case $kt_nic in lo | '*') ;; *) kt_show_features "$kt_recorder" "$kt_nic" ;; esac
    done
}
