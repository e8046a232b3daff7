# shellcheck shell=sh
# shellcheck disable=SC2034
# Sets what no configuration file can: at boot with no arguments, and from udev with SUBSYSTEM and DEVICE.
# A setting that fails does not stop the others. Each failure is a line `KNOB: WHY`, with the knob as a plan names it.

# Raise this when the functions of any replay.sh change what they do, so that an apply replaces the hosts' scripts.
kt_revision=2

kt_event=${1-}
kt_device=${2-}
# udev has `/` where a name in sysfs has `!`.
case $kt_device in */*) kt_device="${kt_device%%/*}!${kt_device#*/}" ;; esac
kt_action=${ACTION-}
# Others' rules may undo what a run sets, but the run will see that. This script would put the old values back.
[ "$kt_action" != change ] || [ ! -e /var/lib/kerntune/pending/holder ] || exit 0

kt_records=/run/kerntune/replay
# A shell starts with a space, a tab and a newline in IFS.
kt_newline=${IFS#??}
kt_failures=$kt_newline kt_remarks='' kt_excused='' kt_is_retry=''

# kt_optional SUBJECT...: the settings that a host need not be able to take.
kt_optional() {
    for kt_subject; do kt_excused="$kt_excused<$kt_subject>"; done
}

# kt_remark KNOB WHY: record that a knob was not set, and do not fail. A space before the line marks that.
kt_remark() { kt_remarks="$kt_remarks $1: $2$kt_newline"; }

# kt_failed SUBJECT KNOB WHY
kt_failed() {
    case $kt_excused in
    *"<$1>"*) kt_remark "$2" "$3" ;;
    *) kt_failures="$kt_failures$2: $3$kt_newline" ;;
    esac
}

# kt_forgive KNOB: drop an earlier rule's failure, as a later rule overrides it.
kt_forgive() {
    case $kt_failures in *"$kt_newline$1: "*)
        kt_later=${kt_failures#*"$kt_newline$1: "}
        kt_failures=${kt_failures%%"$kt_newline$1: "*}$kt_newline${kt_later#*"$kt_newline"}
        ;;
    esac
}

# kt_keep_record NAME: the record of the whole replay always exists, to show that it ran. An event's exists only if
# it has a line.
kt_keep_record() {
    if [ -z "$kt_event" ]; then
        rm -f "$kt_records"/*.*
    elif [ -z "$kt_failures$kt_remarks" ]; then
        [ ! -e "$kt_records/$1" ] || rm -f "$kt_records/$1"
        return
    fi
    # Containers' NICs come and go without end.
    for kt_record in "$kt_records"/net.* "$kt_records"/up.*; do
        [ ! -e "$kt_record" ] || [ -d "/sys/class/net/${kt_record#"$kt_records"/*.}" ] || rm -f "$kt_record"
    done
    umask 022
    mkdir -p "$kt_records" && printf '%s' "$kt_failures$kt_remarks" >"$kt_records/$1"
}

# kt_fail_in_unit RECORD: udev discards a program's output and status, so a unit prints the record and fails.
# Early in a boot, that is left to kerntune.service, which will try everything again.
kt_fail_in_unit() {
    [ -d /run/systemd/system ] || return 0
    case $(systemctl list-jobs --no-legend kerntune.service) in *waiting*) return 0 ;; esac
    systemctl reset-failed kerntune-event.service 2>/dev/null
    systemd-run --quiet --no-block --unit=kerntune-event --description='Restore the settings of a device for kerntune' \
        /bin/sh "$0" print "$1" || printf '%s' "$kt_failures" | systemd-cat -t kerntune -p err
}

# One setting may work only once a later one is made, so a replay with failures runs a second time.
kt_replay_end() {
    if [ "$kt_event" = print ]; then
        cat "$kt_records/$kt_device" >&2
        exit 1
    fi
    if [ "$kt_failures" != "$kt_newline" ] && [ -z "$kt_is_retry" ]; then
        kt_failures=$kt_newline kt_remarks='' kt_is_retry=yes
        kt_main
    fi
    kt_failures=${kt_failures#?}
    printf '%s' "$kt_failures$kt_remarks" >&2
    case $kt_event in
    '') kt_name=boot ;;
    wait) kt_name=up.$kt_device ;;
    *) kt_name=$kt_event.$kt_device ;;
    esac
    kt_keep_record "$kt_name"
    [ -n "$kt_failures" ] || exit 0
    [ -z "$kt_event" ] || kt_fail_in_unit "$kt_name"
    exit 1
}
