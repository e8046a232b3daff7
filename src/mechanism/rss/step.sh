# shellcheck shell=sh

# A driver that refuses a value also refuses its undo, so the status is ignored and the read-back decides.
kt_try_rss() { kt_write_rss "$@" >&2 || :; }

# kt_set_rss NIC KEY VALUE...
kt_set_rss() { kt_resetting "$1" kt_try_rss "$@"; }
