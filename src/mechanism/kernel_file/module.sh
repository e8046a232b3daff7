# shellcheck shell=sh

kt_describe_module() {
    modinfo "$1" 2>/dev/null | grep -E '^(filename|parm):'
}

# kt_probe_module MODULE PARAMETER: record modinfo's output, unless the parameter is in sysfs or the host has no
# modules.
kt_probe_module() {
    [ ! -e "/sys/module/$1/parameters/$2" ] && command -v modinfo >/dev/null || return 0
    [ ! -d "/lib/modules/$(uname -r)" ] || kt_record "modinfo $1" kt_describe_module "$1"
}

# Prints when the host booted, and when each file of options was written.
kt_show_option_times() {
    grep '^btime ' /proc/stat
    stat -Lc '%n %Y' /etc/modprobe.d/*.conf 2>/dev/null
}

kt_probe_option_times() { kt_record 'times of modprobe.d' kt_show_option_times; }
