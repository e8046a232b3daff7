# shellcheck shell=sh
# shellcheck disable=SC2154
# Sets a link's attribute. FILE is its name in sysfs, where it has one, and KEYWORD its name for ip.

# kt_link_lacks FILE NIC VALUE: false also if the NIC is gone.
kt_link_lacks() {
    case $1 in
    *_max_size) [ -d "/sys/class/net/$2" ] && ! { kt_read_link_detail "$2" "$1" && [ "$kt_now" = "$3" ]; } ;;
    *) read -r kt_now 2>/dev/null <"/sys/class/net/$2/$1" && [ "$kt_now" != "$3" ] ;;
    esac
}

# kt_write_link FILE KEYWORD NIC VALUE: a small host may have no ip, and a container has /sys read-only.
kt_write_link() {
    case $1 in *_max_size) false ;; *) { printf '%s\n' "$4" >"/sys/class/net/$3/$1"; } 2>/dev/null ;; esac ||
        ip link set dev "$3" "$2" "$4"
}

# kt_write_selected_links FILE KEYWORD VALUE: for the NICs that kt_select chose. Failures are kept for kt_retry_links.
kt_write_selected_links() {
    for kt_nic in $kt_nics; do
        # A bridge follows its ports until its MTU is changed by hand, and writing the value that it has is no change.
        if [ "$1" = mtu ] && [ -d "/sys/class/net/$kt_nic/bridge" ] && ! kt_link_lacks "$1" "$kt_nic" "$3"; then
            kt_write_link "$1" "$2" "$kt_nic" $(($3 + 1))
        fi
        kt_write_or_keep "$1" "$2" "$kt_nic" "$3"
    done
}

kt_write_or_keep() {
    ! kt_link_lacks "$1" "$3" "$4" || kt_write_link "$@" || kt_failed_links="${kt_failed_links-} $*"
}

# An upper interface refuses a larger MTU until those below it have theirs. Each pass gets one level further.
# What is left after the last has failed.
# shellcheck disable=SC2086
kt_retry_links() {
    set -f
    for _ in 1 2 3; do
        set -- ${kt_failed_links-}
        kt_failed_links=
        while [ $# -ge 4 ]; do
            kt_write_or_keep "$1" "$2" "$3" "$4"
            shift 4
        done
    done
    set -- $kt_failed_links
    kt_failed_links=
    while [ $# -ge 4 ]; do
        kt_nic_failed "$2" "$3" "$2" "the kernel refused $4"
        shift 4
    done
    set +f
}
