# shellcheck shell=sh

# kt_maximum SHOW_FLAG NIC KEY: the maximums come first in ethtool's output.
kt_maximum() {
    ethtool "$1" "$2" | tr 'A-Z ' 'a-z-' | sed -n "/^$3:/{s/[^0-9]//g;p;q;}"
}

# kt_set_nic SHOW_FLAG SET_FLAG NIC KEY VALUE...: `max` is read only now, since earlier changes may have moved it.
kt_set_nic() {
    kt_show_flag=$1 kt_set_flag=$2 kt_set_device=$3 kt_key=
    shift 3
    for kt_word; do
        [ "$kt_word" != max ] || kt_word=$(kt_maximum "$kt_show_flag" "$kt_set_device" "$kt_key")
        kt_key=$kt_word
        shift
        set -- "$@" "$kt_word"
    done
    ethtool "$kt_set_flag" "$kt_set_device" "$@"
}
