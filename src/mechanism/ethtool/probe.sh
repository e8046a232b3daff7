# shellcheck shell=sh
# shellcheck disable=SC2154

# kt_probe_nics NAMES DRIVERS FLAG: record what `ethtool FLAG` shows for each such NIC.
kt_probe_nics() {
    kt_probe_selection "$1" "$2"
    set -f
    for kt_nic in $kt_nics; do kt_record "ethtool $3 $kt_nic" ethtool "$3" "$kt_nic"; done
    set +f
}

# kt_probe_masters NAMES DRIVERS: record the features of the bond or bridge that each such NIC is a member of.
kt_probe_masters() {
    kt_probe_selection "$1" "$2"
    set -f
    for kt_nic in $kt_nics; do
        ! cd -P "/sys/class/net/$kt_nic/master" 2>/dev/null || kt_record "ethtool -k ${PWD##*/}" ethtool -k "${PWD##*/}"
    done
    set +f
}

# kt_ethtool_help WORD: the lines of ethtool's help that hold WORD.
kt_ethtool_help() { ethtool --help 2>/dev/null | grep -F -e "$1"; }
