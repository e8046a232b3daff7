# shellcheck shell=sh

# Only rings and channels have a `max`.
kt_call_ethtool() {
    case $1 in -L) kt_set_nic -l "$@" ;; -G) kt_set_nic -g "$@" ;; *) ethtool "$@" ;; esac >&2
}

# kt_ethtool FLAG NIC KEY VALUE...: ethtool's exit status says little either way, so the read-back decides.
kt_ethtool() { kt_resetting "$2" kt_ignore_status kt_call_ethtool "$@"; }
