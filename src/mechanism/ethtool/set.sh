# shellcheck shell=sh

# ethtool's exit status says little either way, so it is ignored and the read-back decides.
kt_call_ethtool() { ethtool "$@" >&2 || :; }

# kt_ethtool FLAG NIC KEY VALUE...
kt_ethtool() { kt_resetting "$2" kt_call_ethtool "$@"; }
