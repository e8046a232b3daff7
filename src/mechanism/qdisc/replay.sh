# shellcheck shell=sh
# shellcheck disable=SC2154
# Sets qdiscs at boot and at hot-plug. A link that comes up later keeps them.

# kt_qdisc_owner NIC HANDLE: prints `kerntune` if the root has HANDLE, `other` if anyone else has added a qdisc or a
# filter, and nothing for the kernel's default.
kt_qdisc_owner() {
    tc qdisc show dev "$1" 2>/dev/null | while read -r _ kt_kind kt_handle kt_place _; do
        case $kt_kind:$kt_handle in
        ingress:* | clsact:*) ;;
        *:"$2") echo kerntune ;;
        *:0:) ! kt_has_filters "$1" 0: "$kt_place" || echo other ;;
        *) echo other ;;
        esac
    done
}

# kt_replace_default_qdisc NIC HANDLE QDISC: udev and the unit may both run this at once. Only one can add the root, and
# the other then leaves the NIC to it.
kt_replace_default_qdisc() {
    kt_count_queues "$1" || return
    if ! kt_add_root_qdisc "$@"; then
        [ -n "$(kt_qdisc_owner "$1" "$2")" ]
    elif ! kt_add_queue_qdiscs "$@"; then
        kt_clear_qdiscs "$1"
        false
    fi
}

# kt_set_selected_qdiscs HANDLE QDISC: for the NICs that kt_select chose. Each event runs this again, and replacing a
# qdisc drops its packets, so one that an earlier event has set stays.
kt_set_selected_qdiscs() {
    for kt_nic in $kt_nics; do
        case $(kt_qdisc_owner "$kt_nic" "$1") in
        *kerntune*) ;;
        *other*) kt_remark "$kt_nic qdisc" 'another program has given it a qdisc or a filter' ;;
        *)
            kt_why=$(kt_replace_default_qdisc "$kt_nic" "$1" "$2" 2>&1) ||
                kt_nic_failed qdisc "$kt_nic" qdisc "tc did not set $2: ${kt_why%%"$kt_newline"*}"
            ;;
        esac
    done
}
