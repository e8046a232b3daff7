# shellcheck shell=sh

kt_show_ipv6_options() {
    kt_options='[[:space:]]*(accept[-_]ra|autoconf|privext)[[:space:]]+[0-9]'
    kt_grep_interfaces "^($kt_options|(IPV6INIT|IPV6_DISABLED|NM_CONTROLLED|MASTER|BRIDGE)=[^#]*)"
}

kt_probe_ipv6_options() { kt_record 'IPv6 in scripts' kt_show_ipv6_options; }
