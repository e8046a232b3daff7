# shellcheck shell=sh

# kt_read_link_detail NIC KEY: set kt_now to a number that only `ip -d link` shows.
kt_read_link_detail() {
    kt_now=$(ip -d -o link show dev "$1") || return
    case $kt_now in *" $2 "*) ;; *) return 1 ;; esac
    kt_now=${kt_now#*" $2 "}
    kt_now=${kt_now%% *}
}
