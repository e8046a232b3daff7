#!/bin/sh
# Stands in for ethtool on the NICs in /run/coalescing, with the rules of two drivers of Linux 6.12:
# mlx5 goes back to a default when a mode changes, and i40e takes no new delay while it adapts.
# Each file there holds the driver, adaptive-rx, cqe-mode-rx and rx-usecs.
state=/run/coalescing/$2
[ -f "$state" ] || PATH=/usr/sbin:/sbin:/usr/bin exec ethtool "$@"
read -r driver adaptive cqe_mode usecs <"$state"

refuse() {
    echo "netlink error: $1" >&2
    exit 1
}

case $1 in
-i) echo "driver: $driver" ;;
-c)
    printf 'Coalesce parameters for %s:\nAdaptive RX: %s  TX: n/a\nrx-usecs: %s\nCQE mode RX: %s  TX: n/a\n' \
        "$2" "$adaptive" "$usecs" "$cqe_mode"
    ;;
-C)
    old_modes="$adaptive $cqe_mode" old_usecs=$usecs
    shift 2
    while [ $# -ge 2 ]; do
        case $1 in
        adaptive-rx) adaptive=$2 ;;
        cqe-mode-rx) cqe_mode=$2 ;;
        rx-usecs) usecs=$2 ;;
        *) refuse 'Operation not supported' ;;
        esac
        shift 2
    done
    if [ "$driver" = i40e ]; then
        [ "$adaptive" = off ] || [ "$usecs" = "$old_usecs" ] || refuse 'Invalid argument'
    elif [ "$adaptive $cqe_mode" != "$old_modes" ]; then
        case "$adaptive $cqe_mode" in 'off on') usecs=3 ;; 'off off') usecs=16 ;; *) usecs=8 ;; esac
    elif [ "$adaptive" = on ]; then
        usecs=$old_usecs
    fi
    echo "$driver $adaptive $cqe_mode $usecs" >"$state"
    ;;
*) refuse 'Operation not supported' ;;
esac
