# shellcheck shell=sh
# Runs commands that may reset a NIC's link.

kt_link_is_up() {
    read -r kt_carrier 2>/dev/null <"/sys/class/net/$1/carrier" && [ "$kt_carrier" = 1 ] || return
    read -r kt_carrier 2>/dev/null <"/sys/class/net/$1/bonding_slave/mii_status" || return 0
    [ "$kt_carrier" = up ]
}

# kt_resetting NIC COMMAND...: run COMMAND. If NIC is a bond's member, then wait for its link, since the next step
# may reset the other member.
kt_resetting() {
    kt_reset_nic=$1 kt_patience=0
    shift
    if [ -d "/sys/class/net/$kt_reset_nic/bonding_slave" ] && kt_link_is_up "$kt_reset_nic"; then kt_patience=30; fi
    "$@" || return
    [ "$kt_patience" != 0 ] || return 0
    while sleep 1 && ! kt_link_is_up "$kt_reset_nic"; do
        kt_patience=$((kt_patience - 1))
        [ "$kt_patience" != 0 ] ||
            kt_fail "$kt_reset_nic, a member of a bond, did not get its link back in 30 s" || return
    done
}
