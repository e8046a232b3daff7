# shellcheck shell=sh

kt_describe_module() {
    modinfo "$1" 2>/dev/null | grep -E '^(filename|parm):'
}

# Says nothing where the host has no module tree to ask.
kt_probe_module() {
    [ ! -e "/sys/module/$1/parameters/$2" ] && command -v modinfo >/dev/null || return 0
    [ ! -d "/lib/modules/$(uname -r)" ] || kt_record "modinfo $1" kt_describe_module "$1"
}
