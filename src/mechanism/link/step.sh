# shellcheck shell=sh
# The steps of a run that change links, and that prove a new MTU.

kt_change_link() {
    if [ "$1" = mtu ]; then kt_resetting "$3" kt_write_link "$@" || return; else kt_write_link "$@"; fi
    ! kt_link_lacks "$1" "$3" "$4"
}

# kt_set_links FILE KEYWORD [NIC VALUE]...: an interface that has the value already is not touched, since setting a
# bridge's MTU stops it from following its ports. It goes on past a failure, so that an undo restores all it can.
kt_set_links() {
    kt_link_file=$1 kt_keyword=$2 kt_links_status=0
    shift 2
    while [ $# -ge 2 ]; do
        if kt_link_lacks "$kt_link_file" "$1" "$2" && ! kt_change_link "$kt_link_file" "$kt_keyword" "$1" "$2"; then
            kt_fail "$1 did not take $kt_keyword $2" || kt_links_status=1
        fi
        shift 2
    done
    return "$kt_links_status"
}

# kt_is_answered PEER BYTES NIC...: whether one ping with this much data, never fragmented, is answered over a NIC.
kt_is_answered() {
    kt_peer=$1 kt_bytes=$2
    shift 2
    for kt_over; do
        ! ping -n -q -c 1 -W 1 -M 'do' -s "$kt_bytes" -I "$kt_over" "$kt_peer" >/dev/null 2>&1 || return 0
    done
    return 1
}

kt_uptime() {
    read -r kt_seconds _ </proc/uptime
    kt_seconds=${kt_seconds%.*}
}

# kt_ping_peer PEER MTU BYTES SECONDS NIC [UPPER]...: first waits for small pings, since a link needs time to return
# after a reset. A bond's member or a VLAN's parent has no address, so the interfaces above it are tried too.
kt_ping_peer() {
    kt_address=$1 kt_mtu=$2 kt_full=$3
    case $(ip -o route get "$1" 2>/dev/null) in
    local*) kt_fail "the peer $1 is this host's own address, which proves nothing about the path" || return ;;
    esac
    kt_uptime
    kt_deadline=$((kt_seconds + $4))
    shift 4
    until kt_is_answered "$kt_address" 8 "$@"; do
        kt_uptime
        [ "$kt_seconds" -lt "$kt_deadline" ] || kt_fail "the peer $kt_address answers no ping over $1" || return
        sleep 1
    done
    for _ in 1 2 3; do
        ! kt_is_answered "$kt_address" "$kt_full" "$@" || return 0
    done
    kt_fail "the peer $kt_address answers small pings over $1, but no unfragmented one of $kt_mtu bytes"
}
