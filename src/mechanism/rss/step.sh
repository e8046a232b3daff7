# shellcheck shell=sh

# kt_set_rss NIC KEY VALUE...: a driver that refuses a value also refuses its undo, so the read-back decides.
kt_set_rss() { kt_resetting "$1" kt_ignore_status kt_write_rss "$@" >&2; }
