# shellcheck shell=sh
# Reads a host's counters at the start or the end of a sample. Nothing here writes to the host.

# kt_sample KEY COMMAND...: record the uptime, and then what COMMAND prints.
kt_sample() {
    kt_key=$1
    shift
    kt_record "$kt_key" kt_after_uptime "$@"
}

kt_after_uptime() {
    read -r kt_uptime _ </proc/uptime || return
    echo "$kt_uptime"
    "$@"
}

# The line of interrupts takes many kilobytes on a large host, and no symptom reads it.
kt_counter_files() { grep -aHv -e '^intr ' -e '^Icmp' "$@"; }

# kt_rows MOST PROGRAM COMMAND...: the heaviest rows that an awk program makes of COMMAND's output. Errors go around
# the pipe, so that none is lost.
kt_rows() {
    kt_most=$1 kt_program=$2
    shift 2
    { { "$@" || echo "$1 ended with status $?" >&3; } | awk "$kt_program" | sort -rn | sed -n "1,${kt_most}p"; } 3>&1 2>&1
}

# kt_bounded TOOL ARGUMENT...: give a tool 20 seconds, since its time grows with the sockets or devices.
kt_bounded() {
    if ! command -v "$1" >/dev/null; then
        echo "$1 is not installed" >&2
    elif command -v timeout >/dev/null; then
        timeout 20 "$@" || echo "$1 failed, or took over 20 seconds (status $?)" >&2
    else
        "$@"
    fi
}

# The details of a connection take half a kilobyte, so a host with very many is spared.
kt_list_flows() {
    kt_flows=0
    for kt_file in /proc/net/sockstat /proc/net/sockstat6; do
        [ -r "$kt_file" ] || continue
        while read -r kt_protocol _ kt_used _; do
            case $kt_protocol in TCP*) kt_flows=$((kt_flows + kt_used)) ;; esac
        done <"$kt_file"
    done
    if [ "$kt_flows" -gt 50000 ]; then
        echo 'the host has over 50000 TCP sockets, so their details are not read' >&2
    else
        kt_bounded ss -tinm
    fi
}

# Each NIC that has hardware and a link.
kt_list_nics() {
    for kt_path in /sys/class/net/*; do
        [ -e "$kt_path/device" ] || continue
        read -r kt_state <"$kt_path/operstate" || continue
        case $kt_state in up | unknown) ;; *) continue ;; esac
        printf 'nic %s\n' "${kt_path##*/}"
        for kt_name in rx_packets rx_crc_errors rx_missed_errors; do
            read -r kt_count <"$kt_path/statistics/$kt_name" && echo "sysfs $kt_name $kt_count"
        done
        set -- "$kt_path"/queues/rx-*
        echo "sysfs rx_queues $#"
        command -v ethtool >/dev/null || continue
        echo ethtool
        # A driver that has no statistics or no rings fails.
        ethtool -S "${kt_path##*/}" 2>/dev/null
        ethtool -g "${kt_path##*/}" 2>/dev/null
    done
    return 0
}

kt_list_idle_states() {
    set -- /sys/devices/system/cpu/cpu[0-9]*/cpuidle/state[0-9]*
    [ -e "$1/above" ] || return 0
    for kt_name in name latency usage above; do
        kt_expand kt_grep_states "/sys/devices/system/cpu/cpu[0-9]*/cpuidle/state[0-9]*/$kt_name"
    done
}

# A CPU that goes offline takes its files along.
kt_grep_states() { kt_each 'grep -sH .' "$@" || :; }

# A cgroup may end while it is read, so errors are no news.
kt_list_cgroups() {
    if command -v find >/dev/null; then
        find /sys/fs/cgroup/ -maxdepth 7 -name cpu.stat -exec grep -sHE '^nr_(periods|throttled) [1-9]' {} + 2>/dev/null || :
    else
        echo 'find is not installed' >&2
    fi
}

# Only IBM Z gives a PCI device a function_id, and counts its IOMMU's work.
kt_list_zpci() {
    for kt_path in /sys/bus/pci/devices/*/function_id; do
        kt_path=${kt_path%/*}
        [ -e "$kt_path/function_id" ] || continue
        read -r kt_state 2>/dev/null <"$kt_path/iommu_group/type" || continue
        # An ISM function is always strict.
        [ ! -e "/sys/bus/pci/drivers/ism/${kt_path##*/}" ] || continue
        echo "device ${kt_path##*/} $kt_state"
        cat "/sys/kernel/debug/pci/${kt_path##*/}/statistics"
    done
    return 0
}
