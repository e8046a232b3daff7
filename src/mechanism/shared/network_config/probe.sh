# shellcheck shell=sh
# shellcheck disable=SC2016,SC2086,SC2154

kt_show_networkd() {
    [ -e /run/systemd/netif/state ] || ! kt_is_off systemd-networkd || return 0
    set --
    for kt_root in /etc /run /usr/local/lib /usr/lib /lib; do
        set -- "$@" "$kt_root"/systemd/network/*.network "$kt_root"/systemd/network/*.network.d/*.conf
    done
    # Of the conditions that the planner cannot test, it needs only the keys.
    kt_keys='Path|Kind|Property|WLANInterfaceType|B?SSID|Host|Virtualization|Kernel[A-Za-z]*|Version|Credential'
    kt_pairs='Name|(Permanent)?MACAddress|Driver|Type|MTUBytes|UseMTU|Unmanaged|LinkLocalAddressing|Bond|Bridge'
    kt_sysctls='IP(v[46])?(Forward[a-z]*|Proxy(ARP|NDP)|AcceptLocal|RouteLocalnet|ReversePathFilter|MTUBytes)'
    kt_pairs="$kt_pairs|$kt_sysctls|IPv6(PrivacyExtensions|DuplicateAddressDetection|HopLimit)"
    kt_keys="($kt_keys|Architecture|Firmware)[[:blank:]]*=|($kt_pairs)[[:blank:]]*=.*"
    # A byte-order mark may come before the first section.
    kt_grep_files "^[^A-Za-z0-9#;]*\\[[A-Za-z0-9]*]|^[[:space:]]*($kt_keys)" "$@"
}

kt_show_network_manager() {
    kt_pairs='interface-name|mac-address|autoconnect|master|controller|mtu|tx-queue-length|method|ip6-privacy|forwarding'
    kt_pairs="$kt_pairs|g[sr]o-max-size"
    kt_pairs="$kt_pairs|total-vfs"
    kt_grep_files "^[[:blank:]]*(\\[[a-z0-9-]*]|($kt_pairs)[[:blank:]]*=.*)" \
        /etc/NetworkManager/system-connections/* \
        /usr/lib/NetworkManager/system-connections/* /run/NetworkManager/system-connections/*
}

kt_probe_network_managers() {
    kt_record 'links in networkd' kt_show_networkd
    kt_record 'links in NetworkManager' kt_show_network_manager
}

# kt_grep_netplan KEY: print netplan's nested keys, what it matches devices by, and the values of KEY.
kt_grep_netplan() {
    kt_grep_files "^ *([^ #]+: *(#|\$)|($1|name|set-name|macaddress|driver): [^#]*)" \
        /usr/lib/netplan/*.yaml /etc/netplan/*.yaml
}

# kt_grep_interfaces REGEX: print what matches in ifupdown's files and ifcfg files.
kt_grep_interfaces() {
    kt_no_sources
    kt_add_interfaces
    kt_stanzas='^((DEVICE|ONBOOT|STARTMODE)=[^#;[:space:]]*|[[:space:]]*iface[[:space:]][^#]*)'
    kt_grep_commands "$kt_stanzas|$1" /etc/sysconfig/network-scripts/ifcfg-* /etc/sysconfig/network/ifcfg-* $kt_sources
}

kt_show_queue_commands() {
    kt_outline_begin
    kt_grep_interfaces "(\\<tc[[:blank:]]+qdisc|$kt_rss_flags)([[:blank:]]+[-\$%\"{}A-Za-z0-9_.:]+)+"
}

kt_probe_queue_commands() { kt_record 'queue commands' kt_show_queue_commands; }

# Both dispatchers refuse a script that anyone but root could change.
kt_is_trusted() {
    case $1 in *dispatcher*) [ -n "$(find -L "$1" -user 0 ! -perm -020 ! -perm -002)" ] ;; esac
}

# Prints the outline of the first 30 hooks that have a command for a NIC, and leaves their paths in kt_hook_files.
kt_show_hooks() {
    kt_find_hooks
    kt_keep_small stat || return 0
    kt_outline_begin
    kt_continued='(ethtool|ETHTOOL|ifconfig|ip[[:blank:]]+l|tc[[:blank:]]+q)[^;&|]*\\$'
    kt_hook_files=$(grep -lIE "$kt_code($kt_nic_commands|$kt_continued)" $kt_sources)
    kt_room=30
    for kt_source in $kt_hook_files; do
        kt_room=$((kt_room - 1))
        [ $kt_room -ge 0 ] || break
        kt_is_trusted "$kt_source" || continue
        # sed drops comments and quotes, joins continued lines, and puts spaces around operators.
        sed -E -e '2000q' -e ':a' -e 's/(^|[[:space:]])#.*//' -e '/\\$/{N;s/\\\n/ /;ba' -e '}' -e "s/[\"']//g" \
            -e 's/[$][{]([A-Za-z0-9_]+)[}]/$\1/g' -e 's/[$](ETHTOOL|ethtool)[A-Za-z_]*/ethtool/g' \
            -e 's/[0-9&]?>+&? *[^ ;&|)]*//g' \
            -e 's/;;|&&|[|][|]|<<|[;&|()]/ & /g' -e 's/(^|[[:space:]])([A-Za-z_][A-Za-z0-9_]*=)/ \2 /g' "$kt_source" |
            kt_print_outline
    done
}

kt_print_outline() {
    set -f
    while read -r kt_line || [ -n "$kt_line" ]; do
        [ -z "$kt_line" ] || { printf %s: "$kt_source" && kt_outline $kt_line; }
    done
}

# kt_is_left_alone STATE FILE LINE: whether a manager has run, and its record of a NIC lacks the line.
kt_is_left_alone() { [ -e "$1" ] && ! kt_has_line "$2" "$3"; }

# Prints a part of a hook's path and a NIC, for each NIC that the hook's manager has not brought up in this boot.
kt_show_left_alone() {
    [ -n "$kt_hook_files" ] || return 0
    for kt_path in /sys/class/net/*/ifindex; do
        read -r kt_index <"$kt_path" || continue
        kt_name=${kt_path#/sys/class/net/}
        kt_name=${kt_name%/*}
        set -- /run/network/ifstate /run/NetworkManager/devices /run/systemd/netif/links
        ! kt_is_left_alone "$1" "$1" "$kt_name=*" || printf '/network/if- %s\n' "$kt_name"
        ! kt_is_left_alone "$2" "$2/$kt_index" 'managed=true' || printf '/NetworkManager/ %s\n' "$kt_name"
        ! kt_is_left_alone "$3" "$3/$kt_index" 'OPER_STATE=routable' || printf '/networkd-dispatcher/ %s\n' "$kt_name"
    done
}

kt_probe_hooks() {
    kt_hook_files=
    kt_record hooks kt_show_hooks
    kt_record 'NICs without hooks' kt_show_left_alone
}
