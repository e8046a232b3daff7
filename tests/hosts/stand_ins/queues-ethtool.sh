#!/bin/sh
# Stands in for ethtool on ens1, whose settings are the files in /run/nic, with rules of Linux 6.12's drivers:
# i40e makes no more channels than there are CPUs, gives new channels the default coalescing, and takes no new delay
# while it adapts; bnxt_en has a smaller receive ring with hardware GRO, and shrinks the ring to fit.
[ "${2-}" = ens1 ] || PATH=/usr/sbin:/sbin:/usr/bin exec ethtool "$@"
cd /run/nic || exit
largest_ring() { if [ "$(cat rx-gro-hw)" = on ]; then echo 2047; else echo 8191; fi; }
counts() { printf 'Pre-set maximums:\n%s:\t%s\nCurrent hardware settings:\n%s:\t%s\n' "$1" "$2" "$1" "$3"; }
refuse() {
    echo "netlink error: $1" >&2
    exit 1
}

flag=$1
shift 2
case $flag in
-i) echo "driver: $(cat driver)" ;;
-k) printf 'Features for ens1:\nrx-gro-hw: %s\n' "$(cat rx-gro-hw)" ;;
-l) counts Combined 64 "$(cat combined)" ;;
-g) counts RX "$(largest_ring)" "$(cat rx)" && echo "TCP data split: $(cat tcp-data-split)" ;;
-c) printf 'Adaptive RX: %s  TX: n/a\nrx-usecs: %s\n' "$(cat adaptive-rx)" "$(cat rx-usecs)" ;;
-K | -L | -G | -C) ;;
*) refuse 'Operation not supported' ;;
esac

while [ $# -ge 2 ]; do
    value=$2
    case $1 in
    combined)
        [ "$value" -le 48 ] || value=48
        [ "$value" = "$(cat combined)" ] || { echo on >adaptive-rx && echo 50 >rx-usecs; }
        ;;
    rx) [ "$value" -le "$(largest_ring)" ] || refuse 'requested ring size exceeds maximum' ;;
    rx-usecs) [ "$(cat adaptive-rx)" = off ] || [ "$value" = "$(cat rx-usecs)" ] || refuse 'Invalid argument' ;;
    esac
    echo "$value" >"$1"
    [ "$(cat rx)" -le "$(largest_ring)" ] || largest_ring >rx
    shift 2
done
