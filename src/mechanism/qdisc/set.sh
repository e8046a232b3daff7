# shellcheck shell=sh
# shellcheck disable=SC2086,SC2154
# Replaces a NIC's qdiscs. Its ingress and clsact qdiscs are not below the root, and stay.

# kt_count_queues NIC: set kt_queues to the transmit queues that it may ever use. A qdisc stays on a queue that is not
# in use, so channels may change later. Some drivers allocate hundreds more for traffic classes; those are left out.
kt_count_queues() {
    kt_read_link_detail "$1" numtxqueues || return
    kt_queues=$kt_now
    [ "$kt_queues" -gt 64 ] || return 0
    kt_channels=0
    for kt_most in $(ethtool -l "$1" 2>/dev/null | sed -nE '/^Current/q; s/^(TX|Combined):[^0-9]*//p'); do
        kt_channels=$((kt_channels + kt_most))
    done
    [ "$kt_channels" != 0 ] || return 0
    [ "$kt_channels" -gt 64 ] || kt_channels=64
    [ "$kt_channels" -ge "$kt_queues" ] || kt_queues=$kt_channels
}

# kt_clear_qdiscs NIC: the kernel then attaches its default. It refuses to delete that one.
kt_clear_qdiscs() {
    [ -d "/sys/class/net/$1" ] || return 0
    kt_said=$(tc qdisc del dev "$1" root 2>&1) && return
    kt_root=$(tc qdisc show dev "$1" root) || return
    case $kt_root in '' | 'qdisc '*' 0: root'*) return 0 ;; esac
    printf '%s\n' "$kt_said" >&2
    return 1
}

# kt_renew_default_qdiscs NIC HANDLE: the kernel gives net.core.default_qdisc only to the queues that are in use when it
# attaches its default, and attaches it only when another root goes.
kt_renew_default_qdiscs() {
    [ -d "/sys/class/net/$1" ] || return 0
    kt_clear_qdiscs "$1" && tc qdisc add dev "$1" root handle "$2" pfifo && kt_clear_qdiscs "$1"
}

# kt_add_root_qdisc NIC HANDLE QDISC: fails unless the NIC has the kernel's default. It needs kt_queues, as does the next.
kt_add_root_qdisc() {
    [ "$kt_queues" = 1 ] || set -- "$1" "$2" mq
    tc qdisc add dev "$1" root handle "$2" $3
}

# kt_add_queue_qdiscs NIC HANDLE QDISC
kt_add_queue_qdiscs() {
    kt_queue=0
    while [ "$kt_queues" != 1 ] && [ "$kt_queue" -lt "$kt_queues" ]; do
        kt_queue=$((kt_queue + 1))
        # tc numbers classes in hexadecimal.
        kt_class=$(printf %x "$kt_queue") && tc qdisc replace dev "$1" parent "$2$kt_class" $3 || return
    done
}

# kt_set_qdiscs NIC HANDLE QDISC: a new root has new qdiscs below it, so no earlier parameter is left.
kt_set_qdiscs() {
    kt_count_queues "$1" && kt_clear_qdiscs "$1" && kt_add_root_qdisc "$@" && kt_add_queue_qdiscs "$@"
}

# kt_restore_qdiscs NIC [ARGUMENTS]...: each is tc's arguments for one qdisc, from the root down. It goes on past a
# failure, so that an undo restores all it can.
kt_restore_qdiscs() {
    kt_qdisc_nic=$1 kt_qdisc_status=0
    [ -d "/sys/class/net/$1" ] || return 0
    kt_clear_qdiscs "$1" || return
    shift
    for kt_qdisc; do tc qdisc replace dev "$kt_qdisc_nic" $kt_qdisc || kt_qdisc_status=1; done
    return "$kt_qdisc_status"
}
