# shellcheck shell=sh

# kt_show_daemon NAME: the control group of its process. It fails if there is none.
kt_show_daemon() {
    kt_process=$(grep -lsx "$1" /proc/[0-9]*/comm)
    [ -n "$kt_process" ] && sed -n 's/^\(0:\|[0-9]*:name=systemd\)://p' "${kt_process%%/comm*}/cgroup"
}

# kt_probe_daemon NAME
kt_probe_daemon() { kt_record "daemon $1" kt_show_daemon "$1"; }
