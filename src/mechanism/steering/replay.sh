# shellcheck shell=sh
# shellcheck disable=SC2154
# Drivers ask for interrupts and reset XPS when a link is brought up, and udev has no event for that.
# So the script runs itself as `wait NIC`, which then runs it as `up NIC`.

kt_is_up() {
    read -r kt_flags 2>/dev/null <"/sys/class/net/$1/flags" && [ $((kt_flags & 1)) = 1 ]
}

kt_await_link() {
    [ "$kt_event" = wait ] || return 0
    kt_patience=600
    until kt_is_up "$kt_device"; do
        kt_patience=$((kt_patience - 1))
        [ "$kt_patience" != 0 ] && [ -d "/sys/class/net/$kt_device" ] || exit 0
        sleep 1
    done
    exec /bin/sh "$0" up "$kt_device"
}

# kt_steer_later NIC: wait for the link in a unit of its own, since udev and systemd end what a script leaves running.
kt_steer_later() {
    case " ${kt_awaited-} " in *" $1 "*) return 0 ;; esac
    kt_awaited="${kt_awaited-} $1"
    if [ -d /run/systemd/system ]; then
        systemd-run --quiet --no-block --collect --description="kerntune: steer $1 once it is up" /bin/sh "$0" wait "$1"
    else
        /bin/sh "$0" wait "$1" </dev/null >/dev/null 2>&1 &
    fi
}

# kt_steer_matching NAMES DRIVERS PCI_IDS PCI_ADDRESSES MACS WORK CPUS
kt_steer_matching() {
    case $kt_event in '' | net | up) ;; *) return 0 ;; esac
    for kt_nic in /sys/class/net/*; do
        kt_nic=${kt_nic##*/}
        if [ "$kt_nic" = "${kt_device:-$kt_nic}" ] && kt_fits "$kt_nic" "$@"; then
            kt_is_up "$kt_nic" || [ "$kt_event" = up ] || kt_steer_later "$kt_nic"
            # shellcheck disable=SC2086
            kt_steer "$kt_nic" "$6" $7
        fi
    done
}
