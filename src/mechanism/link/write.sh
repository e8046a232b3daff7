# shellcheck shell=sh
# shellcheck disable=SC2154
# Sets a link's attribute. FILE is its name in sysfs, and KEYWORD its name for ip.

# kt_link_lacks FILE NIC VALUE: false also if the NIC is gone.
kt_link_lacks() {
    read -r kt_now 2>/dev/null <"/sys/class/net/$2/$1" && [ "$kt_now" != "$3" ]
}

# kt_write_link FILE KEYWORD NIC VALUE: a small host may have no ip, and a container has /sys read-only.
kt_write_link() {
    { printf '%s\n' "$4" >"/sys/class/net/$3/$1"; } 2>/dev/null || ip link set dev "$3" "$2" "$4"
}

# kt_write_selected_links FILE KEYWORD VALUE: for the NICs that kt_select chose.
kt_write_selected_links() {
    for kt_nic in $kt_nics; do
        ! kt_link_lacks "$1" "$kt_nic" "$3" || kt_write_link "$1" "$2" "$kt_nic" "$3"
    done
}
