#!/bin/sh
# Stands in for ethtool on an igb that has a key or two of each group. Each value is a file in /run/ethtool.
cd /run/ethtool || exit

# store GROUP FLAG NIC KEY VALUE...
store() {
    group=$1
    shift 3
    while [ $# -ge 2 ]; do
        case $1 in
        tso | tcp-segmentation-offload) for member in features/tx-tcp*; do echo "$2" >"$member"; done ;;
        *) [ -e "$group/$1" ] && echo "$2" >"$group/$1" || exit 1 ;;
        esac
        shift 2
    done
}

case $1 in
-i) printf 'driver: igb\nbus-info: 0000:00:06.0\n' ;;
-k)
    if grep -qx on features/*; then tso=on; else tso=off; fi
    printf 'Features for %s:\ntcp-segmentation-offload: %s\n' "$2" $tso
    for member in features/*; do printf '\t%s: %s\n' "${member#*/}" "$(cat "$member")"; done
    ;;
-g) printf 'Pre-set maximums:\nRX:\t4096\nCurrent hardware settings:\nRX:\t%s\n' "$(cat rings/rx)" ;;
-l) printf 'Pre-set maximums:\nCombined:\t8\nCurrent hardware settings:\nCombined:\t%s\n' "$(cat channels/combined)" ;;
-c) printf 'Coalesce parameters for %s:\nrx-usecs:\t%s\n' "$2" "$(cat coalesce/rx-usecs)" ;;
-a) printf 'Pause parameters for %s:\nAutonegotiate:\t%s\nRX:\t%s\n' "$2" "$(cat pause/autoneg)" "$(cat pause/rx)" ;;
--show-priv-flags) printf 'Private flags for %s:\nlegacy-rx: %s\n' "$2" "$(cat flags/legacy-rx)" ;;
-K) store features "$@" ;;
-G) store rings "$@" ;;
-L) store channels "$@" ;;
-C) store coalesce "$@" ;;
-A) store pause "$@" ;;
--set-priv-flags) store flags "$@" ;;
*) echo 'netlink error: Operation not supported' >&2 && exit 1 ;;
esac
