# shellcheck shell=sh

# kt_write_rss NIC KEY VALUE...: KEY is `queues` or a kind of flow. An even table over all queues is set as the
# default, so that it does not stop channels from being taken away.
kt_write_rss() {
    kt_rss_nic=$1 kt_rss_key=$2
    shift 2
    if [ "$kt_rss_key" != queues ]; then
        ethtool -N "$kt_rss_nic" rx-flow-hash "$kt_rss_key" "${1#none}"
        return
    fi
    if [ "$1" = equal ]; then
        case $(ethtool -x "$kt_rss_nic") in *" with $2 RX ring"*) set -- default ;; esac
    fi
    ethtool -X "$kt_rss_nic" "$@"
}
