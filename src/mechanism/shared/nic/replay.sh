# shellcheck shell=sh
# shellcheck disable=SC2154
# Selects NICs at boot and at hot-plug, where there is no planner to do it.

kt_is_in_pci() { case ${PWD##*/} in ????*:??:??.?) ;; *) false ;; esac }

# kt_has_pci NIC IDS ADDRESSES: tests the NIC's PCI function, which for virtio is the device's parent.
kt_has_pci() {
    [ -n "$2$3" ] || return 0
    cd -P "/sys/class/net/$1/device" 2>/dev/null || return
    kt_is_in_pci || { cd -P .. && kt_is_in_pci; } || return
    read -r kt_vendor <vendor && read -r kt_model <device &&
        kt_is_among "${kt_vendor#0x}:${kt_model#0x}" "$2" && kt_is_among "${PWD##*/}" "$3"
}

# kt_read_mac DIRECTORY: set kt_mac to a NIC's own address, which a bond hides behind that of one of its members.
kt_read_mac() {
    { read -r kt_mac <"$1/bonding_slave/perm_hwaddr" || read -r kt_mac <"$1/address"; } 2>/dev/null
}

# kt_has_mac NIC MACS: a bond or a bridge does not go by an address that it took from a member, as in address.rs.
# shellcheck disable=SC3013
kt_has_mac() {
    [ -n "$2" ] || return 0
    kt_read_mac "/sys/class/net/$1" && kt_is_among "$kt_mac" "$2" || return
    kt_own_mac=$kt_mac
    for kt_member in /sys/class/net/*; do
        [ "$kt_member/master" -ef "/sys/class/net/$1" ] || continue
        ! kt_read_mac "$kt_member" || [ "$kt_mac" != "$kt_own_mac" ] || return
    done
}

# kt_fits NIC NAMES DRIVERS PCI_IDS PCI_ADDRESSES MACS
kt_fits() {
    kt_has_name "$1" "$2" && kt_has_pci "$1" "$4" "$5" && kt_has_mac "$1" "$6" && kt_has_driver "$1" "$3"
}

# kt_select SELECTOR...: set kt_nics to the NICs that match, or for an event, to its NIC if that matches.
kt_select() {
    kt_nics=
    [ -z "$kt_event" ] || [ "$kt_event" = net ] || return 0
    for kt_nic in /sys/class/net/*; do
        kt_nic=${kt_nic##*/}
        [ "$kt_nic" = "${kt_device:-$kt_nic}" ] && kt_fits "$kt_nic" "$@" && kt_nics="$kt_nics $kt_nic"
    done
}

# kt_nic_failed SUBJECT NIC KEY WHY: a NIC that was renamed or removed meanwhile has not failed.
kt_nic_failed() {
    [ ! -d "/sys/class/net/$2" ] || kt_failed "$1" "$2 $3" "$4"
}

# kt_except SELECTOR...: leaves out the NICs for which a later rule overrides this one.
kt_except() {
    kt_kept=
    for kt_nic in $kt_nics; do kt_fits "$kt_nic" "$@" || kt_kept="$kt_kept $kt_nic"; done
    kt_nics=$kt_kept
}
