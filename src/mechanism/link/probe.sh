# shellcheck shell=sh

# Prints each interface's name with its least and greatest MTU. BusyBox's ip does not know them.
kt_show_mtu_ranges() {
    command -v ip >/dev/null || return 127
    ip -d -o link show 2>/dev/null |
        sed -n 's/^[0-9]*: \([^:@]*\).* minmtu \([0-9]*\) maxmtu \([0-9]*\).*/\1 \2 \3/p'
}

kt_probe_mtu_ranges() { kt_record 'MTU ranges' kt_show_mtu_ranges; }

# Prints each interface's name, and its numbers of queues and sizes for offloads. An alias could hold any text.
kt_show_link_details() {
    kt_links=$(ip -d -o link show 2>/dev/null) || return
    printf '%s\n' "$kt_links" |
        sed -n -e 's/\\ *alias .*//' -e 's/^[0-9]*: \([^:@]*\).* \(numtxqueues\( [0-9]* [a-z4_]*\)* [0-9]*\).*/\1 \2/p'
}

kt_probe_link_details() { kt_record 'link details' kt_show_link_details; }

# Only the ping of iputils can forbid fragmentation.
kt_has_iputils() { case $(ping -V 2>/dev/null) in *iputils*) ;; *) false ;; esac }

kt_probe_ping() { kt_record 'ping from iputils' kt_has_iputils; }

kt_show_link_scripts() {
    kt_arguments='([[:blank:]]+[-$%"{}A-Za-z0-9_.:]+)*'
    kt_command="(ip[[:blank:]]+(-[a-z0-9]+[[:blank:]]+)*l[ink]*[[:blank:]]+set|ifconfig)$kt_arguments"
    kt_command="${kt_command}[[:blank:]]+(mtu|txqueuelen|txqlen|qlen|g[sr]o_(ipv4_)?max_size)$kt_arguments"
    kt_grep_interfaces "^(MTU=|[[:space:]]*mtu[[:space:]])[^#]*|$kt_command"
}

kt_probe_link_managers() {
    kt_record 'links in netplan' kt_grep_netplan mtu
    kt_record 'links in scripts' kt_show_link_scripts
}
