# shellcheck shell=sh

# ethtool's exit status says little either way, so it is ignored and the read-back decides. Only rings and channels
# have a `max`.
kt_call_ethtool() {
    case $1 in -L) kt_set_nic -l "$@" ;; -G) kt_set_nic -g "$@" ;; *) ethtool "$@" ;; esac >&2 || :
}

# kt_ethtool FLAG NIC KEY VALUE...
kt_ethtool() { kt_resetting "$2" kt_call_ethtool "$@"; }
