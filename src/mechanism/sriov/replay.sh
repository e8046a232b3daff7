# shellcheck shell=sh
# shellcheck disable=SC2154
# Makes virtual functions at boot and at hot-plug. The first call that reaches a device decides its count.

kt_begin_vfs() { kt_counted=; }

# kt_give_vfs KNOB DEVICE AT_LEAST AT_MOST
kt_give_vfs() {
    cd -P "$2" 2>/dev/null || return 0
    set -- "$1" "$PWD" "$3" "$4"
    case $kt_counted in *" $2 "*) return 0 ;; esac
    kt_counted="$kt_counted $2 "
    kt_read_vfs "$2"
    if [ -z "$kt_vfs" ]; then
        [ -e "$2/physfn" ] || [ "${3:-0}" = 0 ] || kt_failed sriov_numvfs "$1" 'it has no SR-IOV'
        return 0
    fi
    if [ "$kt_vfs" -lt "${3:-0}" ]; then
        kt_count=$3
    elif [ "$kt_vfs" -gt "${4:-$kt_vfs}" ]; then
        kt_count=$4
    else
        return 0
    fi
    kt_forget_uses
    kt_find_use_of_vfs "$2"
    if [ -n "$kt_use" ]; then
        kt_failed sriov_numvfs "$1" "a virtual function is in use: $kt_use"
    elif kt_make_vfs "$2" "$kt_count"; then
        kt_await_udev
    else
        kt_failed sriov_numvfs "$1" "$kt_why"
    fi
}

# kt_give_selected_vfs COUNT: for the NICs that kt_select chose.
kt_give_selected_vfs() {
    for kt_nic in $kt_nics; do kt_give_vfs "$kt_nic vfs" "/sys/class/net/$kt_nic/device" "$1" "$1"; done
}

# kt_give_vfs_by_file PATTERN AT_LEAST AT_MOST: it takes a driver to make them.
# shellcheck disable=SC3013
kt_give_vfs_by_file() {
    for kt_file in $1; do
        [ -e "$kt_file" ] || continue
        case $kt_event in
            '') [ -e "${kt_file%/*}/driver" ] ;;
            net) [ "${kt_file%/*}" -ef "/sys/class/net/$kt_device/device" ] ;;
            pci) [ "${kt_file%/*}" -ef "/sys/bus/pci/devices/$kt_device" ] && [ -e "${kt_file%/*}/driver" ] ;;
            *) false ;;
        esac && kt_give_vfs "$kt_file" "${kt_file%/*}" "$2" "$3"
    done
}
