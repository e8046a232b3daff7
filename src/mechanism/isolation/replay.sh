# shellcheck shell=sh
# shellcheck disable=SC2154
# Keeps work on the housekeeping CPUs at boot, and the interrupts of a device that comes later.

# kt_replay_interrupts CPUS: a NIC's driver asks for its interrupts when the link is brought up. Containers' NICs have none.
kt_replay_interrupts() {
    case $kt_event:$kt_action in
    net:change | pci:add | pci:change) return 0 ;;
    net:*) [ -e "/sys/class/net/$kt_device/device" ] || return 0 ;;
    :* | up:* | pci:*) ;;
    *) return 0 ;;
    esac
    for kt_nic in /sys/class/net/*/device; do
        kt_nic=${kt_nic%/*} kt_nic=${kt_nic##*/}
        if [ "$kt_nic" = "${kt_device:-$kt_nic}" ] && [ "$kt_event" != up ] && [ -e "/sys/class/net/$kt_nic/device" ]; then
            kt_is_up "$kt_nic" || kt_replay_once_up "$kt_nic" interrupts interrupts
        fi
    done
    # A run's own steps cause events, while this script still has the CPUs from before that run.
    kt_current=$1
    [ -z "$kt_event" ] || read -r kt_current 2>/dev/null <"$kt_housekeeping/cpus"
    set -- "${kt_current:-$1}"
    kt_confine_interrupts "$1" "$1" 2>/dev/null ||
        kt_failed interrupts 'the CPUs of interrupts' 'the kernel refused to move some'
}

# kt_replay_services CPUS
kt_replay_services() {
    [ -n "$kt_event" ] || kt_confine_services "$1" "$1" 2>/dev/null ||
        kt_failed services 'the CPUs of services' 'taskset could not move PID 1'
}
