# shellcheck shell=sh
# Sets what no configuration file can: at boot with no arguments, and from udev with SUBSYSTEM and DEVICE.

kt_event=${1-}
kt_device=${2-}

# kt_holds FILE TEST OPERAND
# shellcheck disable=SC2254
kt_holds() {
    case $2 in
    exists) [ -e "$1" ]; return ;;
    is_not) case $1 in $3) return 1 ;; *) return 0 ;; esac ;;
    esac
    read -r kt_text 2>/dev/null <"$1" || return
    case $2 in
    above) [ "$kt_text" -gt "$3" ] ;;
    matches) case $kt_text in $3) ;; *) false ;; esac ;;
    offers) case " $kt_text " in *" $3 "*) ;; *) false ;; esac ;;
    lacks) ! kt_holds "$1" offers "$3" ;;
    esac
}

# kt_passes DIRECTORY [SIBLING TEST OPERAND]...
kt_passes() {
    kt_directory=$1
    shift
    while [ $# -ge 3 ]; do
        kt_holds "$kt_directory/$1" "$2" "$3" || return
        shift 3
    done
}

# kt_store FILE VALUE AT_LEAST AT_MOST: rewriting a value that is right can have side effects.
kt_store() {
    read -r kt_now <"$1"
    if [ -n "$3" ] && [ "$kt_now" -lt "$3" ]; then
        printf '%s\n' "$3" >"$1"
    elif [ -n "$4" ] && [ "$kt_now" -gt "$4" ]; then
        printf '%s\n' "$4" >"$1"
    elif [ -z "$3$4" ]; then
        case $kt_now in "$2" | *"[$2]"*) ;; *) printf '%s\n' "$2" >"$1" ;; esac
    fi
}

# kt_set SUBSYSTEM PATTERN VALUE AT_LEAST AT_MOST GUARD...
kt_set() {
    [ -z "$kt_event" ] || [ "$kt_event" = "$1" ] || return 0
    kt_files=$2 kt_value=$3 kt_least=$4 kt_most=$5
    shift 5
    IFS=
    # An event is about one device, if the paths name it.
    kt_only=
    for kt_file in $kt_files; do
        case $kt_file in */"$kt_device"/*) kt_only=/$kt_device/ ;; esac
    done
    for kt_file in $kt_files; do
        unset IFS
        case $kt_file in *"$kt_only"*) ;; *) continue ;; esac
        if [ -w "$kt_file" ] && kt_passes "${kt_file%/*}" "$@"; then
            kt_store "$kt_file" "$kt_value" "$kt_least" "$kt_most"
        fi
    done
    unset IFS
}

kt_is_in_pci() { case ${PWD##*/} in ????*:??:??.?) ;; *) false ;; esac }

# kt_has_pci NIC IDS ADDRESSES: of its device, or for virtio the one above. Further up is a controller, not the NIC.
kt_has_pci() {
    [ -n "$2$3" ] || return 0
    cd -P "/sys/class/net/$1/device" 2>/dev/null || return
    kt_is_in_pci || { cd -P .. && kt_is_in_pci; } || return
    read -r kt_vendor <vendor && read -r kt_model <device &&
        kt_is_among "${kt_vendor#0x}:${kt_model#0x}" "$2" && kt_is_among "${PWD##*/}" "$3"
}

# kt_fits NIC NAMES DRIVERS PCI_IDS PCI_ADDRESSES MACS
kt_fits() {
    kt_has_name "$1" "$2" && kt_has_pci "$1" "$4" "$5" || return
    read -r kt_mac <"/sys/class/net/$1/address"
    kt_is_among "$kt_mac" "$6" && kt_has_driver "$1" "$3"
}

# kt_select SELECTOR...: the NICs that the next kt_tune is for.
kt_select() {
    kt_nics=
    [ -z "$kt_event" ] || [ "$kt_event" = net ] || return 0
    for kt_nic in /sys/class/net/*; do
        kt_nic=${kt_nic##*/}
        [ "$kt_nic" = "${kt_device:-$kt_nic}" ] && kt_fits "$kt_nic" "$@" && kt_nics="$kt_nics $kt_nic"
    done
}

# kt_except SELECTOR...: leaves out the NICs for which a later rule overrides this one.
kt_except() {
    kt_kept=
    for kt_nic in $kt_nics; do kt_fits "$kt_nic" "$@" || kt_kept="$kt_kept $kt_nic"; done
    kt_nics=$kt_kept
}

# kt_maximum SHOW_FLAG NIC KEY: the maximums come first in ethtool's output.
kt_maximum() {
    ethtool "$1" "$2" | tr 'A-Z ' 'a-z-' | sed -n "/^$3:/{s/[^0-9]//g;p;q;}"
}

# kt_tune SHOW_FLAG SET_FLAG KEY VALUE...: if a device refuses the lot, it still gets what it can take.
kt_tune() {
    kt_show=$1 kt_flag=$2
    shift 2
    for kt_nic in $kt_nics; do
        kt_tune_nic "$@" || [ $# = 2 ] || kt_tune_each "$@"
    done
}

kt_tune_each() {
    while [ $# -ge 2 ]; do
        kt_tune_nic "$1" "$2"
        shift 2
    done
}

kt_tune_nic() {
    for kt_word; do
        [ "$kt_word" != max ] || kt_word=$(kt_maximum "$kt_show" "$kt_nic" "$kt_key")
        kt_key=$kt_word
        shift
        set -- "$@" "$kt_word"
    done
    ethtool "$kt_flag" "$kt_nic" "$@"
}

# A device that cannot take a setting is for a plan to report, not for a boot to fail on.
kt_replay_end() { exit 0; }
