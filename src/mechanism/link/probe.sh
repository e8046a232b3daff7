# shellcheck shell=sh

# Prints each interface's name with its least and greatest MTU. BusyBox's ip does not know them.
kt_show_mtu_ranges() {
    command -v ip >/dev/null || return 127
    ip -d -o link show 2>/dev/null |
        sed -n 's/^[0-9]*: \([^:@]*\).* minmtu \([0-9]*\) maxmtu \([0-9]*\).*/\1 \2 \3/p'
}

kt_probe_mtu_ranges() { kt_record 'MTU ranges' kt_show_mtu_ranges; }

# Only the ping of iputils can forbid fragmentation.
kt_has_iputils() { case $(ping -V 2>/dev/null) in *iputils*) ;; *) false ;; esac }

kt_probe_ping() { kt_record 'ping from iputils' kt_has_iputils; }

# kt_grep_files REGEX FILE...: network configuration can hold passwords, so only what matches leaves the host.
kt_grep_files() {
    kt_regex=$1
    shift
    for kt_file; do
        shift
        [ ! -f "$kt_file" ] || set -- "$@" "$kt_file"
    done
    [ $# = 0 ] || grep -aoHE "$kt_regex" "$@"
}

kt_networkd_is_off() {
    [ -d /run/systemd/system ] && [ ! -e /run/systemd/netif/state ] &&
        [ ! -e /etc/systemd/system/multi-user.target.wants/systemd-networkd.service ]
}

kt_show_networkd() {
    ! kt_networkd_is_off || return 0
    set --
    for kt_root in /etc /run /usr/local/lib /usr/lib /lib; do
        set -- "$@" "$kt_root"/systemd/network/*.network "$kt_root"/systemd/network/*.network.d/*.conf
    done
    # Of the conditions that the planner cannot test, it needs only the keys.
    kt_keys='Path|Kind|Property|WLANInterfaceType|B?SSID|Host|Virtualization|Kernel[A-Za-z]*|Version|Credential'
    kt_pairs='Name|(Permanent)?MACAddress|Driver|Type|MTUBytes|UseMTU|Unmanaged'
    kt_grep_files "^[[:space:]]*(\\[[A-Za-z0-9]*]|($kt_keys|Architecture|Firmware) *=|($kt_pairs) *=.*)" "$@"
}

kt_show_network_manager() {
    kt_grep_files '^(\[[a-z0-9-]*]|(interface-name|mac-address|autoconnect|mtu|tx-queue-length) *=.*)' \
        /etc/NetworkManager/system-connections/* /usr/lib/NetworkManager/system-connections/* \
        /run/NetworkManager/system-connections/netplan-*
}

kt_show_netplan() {
    kt_grep_files '^ *([^ #]+: *(#|$)|(mtu|name|set-name|macaddress|driver): [^#]*)' \
        /usr/lib/netplan/*.yaml /etc/netplan/*.yaml
}

kt_show_link_scripts() {
    kt_stanzas='(DEVICE|MTU|ONBOOT|STARTMODE)=[^#]*|[[:space:]]*(iface|mtu)[[:space:]][^#]*'
    kt_commands='[^#]*(ip|ifconfig) [^#]*(mtu|txqueuelen|qlen) [^#;&|]*'
    kt_grep_files "^($kt_stanzas|$kt_commands|[^#]*ATTR.(mtu|tx_queue_len).=[^=,]*)" \
        /etc/sysconfig/network-scripts/ifcfg-* /etc/sysconfig/network/ifcfg-* /etc/network/interfaces \
        /etc/network/interfaces.d/* /etc/rc.local /etc/udev/rules.d/*.rules /etc/systemd/system/*.service
}

kt_probe_link_managers() {
    kt_record 'links in networkd' kt_show_networkd
    kt_record 'links in NetworkManager' kt_show_network_manager
    kt_record 'links in netplan' kt_show_netplan
    kt_record 'links in scripts' kt_show_link_scripts
}
