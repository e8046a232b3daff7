# shellcheck shell=sh
# shellcheck disable=SC2154
# Drivers ask for interrupts and reset XPS when a link is brought up, so a NIC that is down is steered again then.

# kt_steer_matching NAMES DRIVERS PCI_IDS PCI_ADDRESSES MACS WORK CPUS
kt_steer_matching() {
    case $kt_event in '' | net | up) ;; *) return 0 ;; esac
    for kt_nic in /sys/class/net/*; do
        kt_nic=${kt_nic##*/}
        if [ "$kt_nic" = "${kt_device:-$kt_nic}" ] && kt_fits "$kt_nic" "$@"; then
            kt_is_up "$kt_nic" || [ "$kt_event" = up ] || [ "$kt_action" = change ] || kt_replay_once_up "$kt_nic" "$6" steering
            [ "$6" != irqs ] || kt_reserve "$kt_nic" yes 2>/dev/null
            # shellcheck disable=SC2086
            kt_steer "$kt_nic" "$6" $7 2>/dev/null
            kt_forgive "$kt_nic $6"
            [ -z "$kt_refusal" ] || kt_nic_failed "$6" "$kt_nic" "$6" "$kt_refusal"
        fi
    done
}
