# shellcheck shell=sh
# shellcheck disable=SC2154
# Drivers ask for interrupts and reset XPS when a link is brought up, and udev has no event for that.
# So the script runs itself as `wait NIC`, which then runs it as `up NIC`.

kt_await_link() {
    [ "$kt_event" = wait ] || return 0
    kt_patience=600
    until kt_is_up "$kt_device"; do
        kt_patience=$((kt_patience - 1))
        [ -d "/sys/class/net/$kt_device" ] || exit 0
        if [ "$kt_patience" = 0 ]; then
            for kt_work in irqs xps; do kt_remark "$kt_device $kt_work" 'its link stayed down for ten minutes'; done
            kt_replay_end
        fi
        sleep 1
    done
    exec /bin/sh "$0" up "$kt_device"
}

# kt_steer_later NIC WORK: wait for the link in a unit of its own, as udev and systemd end what a script leaves running.
kt_steer_later() {
    case " ${kt_awaited-} " in *" $1 "*) return 0 ;; esac
    if [ ! -d /run/systemd/system ]; then
        /bin/sh "$0" wait "$1" </dev/null >/dev/null 2>&1 &
    elif ! systemd-run --quiet --no-block --collect --description="kerntune: steer $1 once it is up" /bin/sh "$0" wait "$1"; then
        kt_forgive "$1 steering"
        kt_nic_failed "$2" "$1" steering 'systemd would not start the unit that waits for its link'
        return
    fi
    kt_awaited="${kt_awaited-} $1"
}

# kt_steer_matching NAMES DRIVERS PCI_IDS PCI_ADDRESSES MACS WORK CPUS
kt_steer_matching() {
    case $kt_event in '' | net | up) ;; *) return 0 ;; esac
    for kt_nic in /sys/class/net/*; do
        kt_nic=${kt_nic##*/}
        if [ "$kt_nic" = "${kt_device:-$kt_nic}" ] && kt_fits "$kt_nic" "$@"; then
            kt_is_up "$kt_nic" || [ "$kt_event" = up ] || [ "$kt_action" = change ] || kt_steer_later "$kt_nic" "$6"
            # shellcheck disable=SC2086
            kt_steer "$kt_nic" "$6" $7 2>/dev/null
            kt_forgive "$kt_nic $6"
            [ -z "$kt_refusal" ] || kt_nic_failed "$6" "$kt_nic" "$6" "$kt_refusal"
        fi
    done
}
