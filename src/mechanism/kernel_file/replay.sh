# shellcheck shell=sh
# shellcheck disable=SC2154
# Writes files under /sys at boot and at hot-plug.

# kt_holds FILE TEST OPERAND
# shellcheck disable=SC2254
kt_holds() {
    case $2 in
    exists) [ -e "$1" ]; return ;;
    is_not) case $1 in $3) return 1 ;; *) return 0 ;; esac ;;
    esac
    read -r kt_text 2>/dev/null <"$1" || return
    case $2 in
    above) [ "$kt_text" -gt "$3" ] ;;
    matches) case $kt_text in $3) ;; *) false ;; esac ;;
    offers) case " $kt_text " in *" $3 "*) ;; *) false ;; esac ;;
    lacks) ! kt_holds "$1" offers "$3" ;;
    esac
}

# kt_passes DIRECTORY [SIBLING TEST OPERAND]...
kt_passes() {
    kt_directory=$1
    shift
    while [ $# -ge 3 ]; do
        kt_holds "$kt_directory/$1" "$2" "$3" || return
        shift 3
    done
}

# Whether each word is a plain decimal number, which the kernel would print as it was written.
kt_are_numbers() {
    for kt_word; do
        case $kt_word in '' | 0?* | *[!0-9]*) return 1 ;; esac
    done
}

# kt_write_checked FILE VALUE: the kernel may also take a number and do less, as with huge pages.
kt_write_checked() {
    if { printf '%s\n' "$2" >"$1"; } 2>/dev/null; then
        read -r kt_now 2>/dev/null <"$1"
        [ "$kt_now" = "$2" ] || ! kt_are_numbers "$2" "$kt_now" || kt_failed "$kt_files" "$1" "it reads back as $kt_now, not $2"
        return
    fi
    # A read-only parameter gets its value from modprobe.d.
    case $1 in /sys/module/*) [ -z "$(find "$1" ! -perm -200)" ] || return 0 ;; esac
    [ ! -e "$1" ] || kt_failed "$kt_files" "$1" "the kernel refused $2"
}

# kt_store FILE VALUE AT_LEAST AT_MOST: write only if the value is wrong, since a write can have side effects.
kt_store() {
    kt_forgive "$1"
    kt_now=
    # The files of an offline CPU cannot be read.
    read -r kt_now 2>/dev/null <"$1" || case $kt_now:$1 in :*/cpu/*) return 0 ;; esac
    # SMT is off as well where it cannot be switched.
    case $1:$2:$kt_now in */smt/control:off:forceoff | */smt/control:off:not*) return 0 ;; esac
    if [ -n "$3" ] && [ "$kt_now" -lt "$3" ]; then
        kt_write_checked "$1" "$3"
    elif [ -n "$4" ] && [ "$kt_now" -gt "$4" ]; then
        kt_write_checked "$1" "$4"
    elif [ -z "$3$4" ]; then
        case $kt_now in "$2" | *"[$2]"*) ;; *) kt_write_checked "$1" "$2" ;; esac
    fi
}

# kt_concerns_event FILE: whether the file is of the event's device. At boot, every file is.
# shellcheck disable=SC3013
kt_concerns_event() {
    [ -n "$kt_device" ] || return 0
    case $kt_event:$1 in
    net:*/net/"$kt_device"/* | module:/sys/module/"$kt_device"/*) ;;
    # A cpufreq driver brings every CPU's files. A governor's module is loaded when someone chooses that governor.
    module:*/cpufreq/*)
        case $kt_device in cpufreq_dt*) ;; cpufreq_*) false ;; *freq* | *pstate | powernow* | speedstep* | p4_*) ;; *) false ;; esac
        ;;
    net:* | module:*) false ;;
    *:*/"$kt_device"/*) ;;
    cpu:*/cpufreq/policy*/*) [ "${1%/*}" -ef "/sys/devices/system/cpu/$kt_device/cpufreq" ] ;;
    # An IOMMU group and a driver list their devices.
    *:/sys/kernel/iommu_groups/*) [ -e "${1%/*}/devices/$kt_device" ] ;;
    *:/sys/bus/*/drivers/*) [ -e "${1%/*}/$kt_device" ] ;;
    *) false ;;
    esac
}

# kt_set SUBSYSTEM PATTERN VALUE AT_LEAST AT_MOST GUARD...
kt_set() {
    [ -z "$kt_event" ] || [ "$kt_event" = "$1" ] || return 0
    kt_subsystem=$1 kt_files=$2 kt_value=$3 kt_least=$4 kt_most=$5
    shift 5
    IFS=
    for kt_file in $kt_files; do
        unset IFS
        kt_concerns_event "$kt_file" || continue
        if [ -e "$kt_file" ]; then
            ! kt_passes "${kt_file%/*}" "$@" || kt_store "$kt_file" "$kt_value" "$kt_least" "$kt_most"
        elif [ -z "$kt_subsystem" ]; then
            # No event will bring the file later.
            case $kt_file in
            *[*?[]*) kt_remark "$kt_file" 'no file matched' ;;
            *) kt_failed "$kt_files" "$kt_file" 'there is no such file' ;;
            esac
        fi
    done
    unset IFS
}
