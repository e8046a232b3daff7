# shellcheck shell=sh
# shellcheck disable=SC2154
# Drivers reset some settings when a link is brought up, and udev has no event for that.
# So the script runs itself as `wait NIC`, which then runs it as `up NIC`.

kt_await_link() {
    [ "$kt_event" = wait ] || return 0
    kt_patience=600
    until kt_is_up "$kt_device"; do
        kt_patience=$((kt_patience - 1))
        [ -d "/sys/class/net/$kt_device" ] || exit 0
        if [ "$kt_patience" = 0 ]; then
            for kt_work in irqs xps 'rss queues'; do
                kt_remark "$kt_device $kt_work" 'its link stayed down for ten minutes'
            done
            kt_replay_end
        fi
        sleep 1
    done
    exec /bin/sh "$0" up "$kt_device"
}

# kt_replay_once_up NIC SUBJECT KEY: wait for the link in a unit of its own, as udev and systemd end what a script
# leaves running.
kt_replay_once_up() {
    case " ${kt_awaited-} " in *" $1 "*) return 0 ;; esac
    if [ ! -d /run/systemd/system ]; then
        /bin/sh "$0" wait "$1" </dev/null >/dev/null 2>&1 &
    elif ! systemd-run --quiet --no-block --collect --description="kerntune: tune $1 once it is up" /bin/sh "$0" wait "$1"; then
        kt_forgive "$1 $3"
        kt_nic_failed "$2" "$1" "$3" 'systemd would not start the unit that waits for its link'
        return
    fi
    kt_awaited="${kt_awaited-} $1"
}
