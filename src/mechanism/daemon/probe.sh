# shellcheck shell=sh
# shellcheck disable=SC2154

# kt_show_daemon NAME: the control group of its process. It fails if there is none.
kt_show_daemon() {
    kt_find_process "$1" && sed -n 's/^\(0:\|[0-9]*:name=systemd\)://p' "$kt_process/cgroup"
}

# kt_probe_daemon NAME
kt_probe_daemon() { kt_record "daemon $1" kt_show_daemon "$1"; }
