# shellcheck shell=sh

# kt_show_loading MODULE: what modprobe would do, a line for each module that it needs.
kt_show_loading() {
    command -v modprobe >/dev/null || return 127
    kt_loading=$(modprobe -D -- "$1" 2>&1)
    set -- $?
    # Options follow the path, and may be secrets.
    printf '%s\n' "$kt_loading" | sed 's/^\(insmod [^ ]*\).*/\1/'
    return "$1"
}

# kt_probe_loading MODULE
kt_probe_loading() { kt_record "loading $1" kt_show_loading "$1"; }

kt_show_file_systems() { cut -d ' ' -f 3 /proc/mounts | sort -u; }

kt_probe_file_systems() { kt_record 'file systems' kt_show_file_systems; }
