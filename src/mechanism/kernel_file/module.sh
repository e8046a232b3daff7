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
