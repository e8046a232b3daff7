# shellcheck shell=sh
# shellcheck disable=SC2154

# Prints what is about ethtool, and about which NIC.
kt_network_lines() {
    kt_keys='interface-name|mac-address|autoconnect|(feature|ring|coalesce|pause|channels)-[a-z0-9_-]*'
    kt_grep_files "^[[:blank:]]*($kt_keys)[[:blank:]]*=.*" \
        /etc/NetworkManager/system-connections/* /usr/lib/NetworkManager/system-connections/* \
        /run/NetworkManager/system-connections/netplan-*
    kt_outline_begin
    kt_options='(offload|hardware|ethernet-pause)[-_][-_a-z0-9]*|[a-z]*-offload'
    kt_command="ethtool[[:blank:]]+($kt_ethtool_flags)([[:blank:]]+[-\$%\"{}A-Za-z0-9_.]+)+"
    kt_grep_interfaces "^ETHTOOL_OPT[A-Za-z_]*=[^#]*|^[[:space:]]*($kt_options)[[:space:]]+[a-z0-9]+|$kt_command"
}

kt_probe_network() { kt_record 'network configuration' kt_network_lines; }
