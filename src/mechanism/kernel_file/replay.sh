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

# kt_store FILE VALUE AT_LEAST AT_MOST: write only if the value is wrong, since a write can have side effects.
kt_store() {
    read -r kt_now <"$1"
    if [ -n "$3" ] && [ "$kt_now" -lt "$3" ]; then
        printf '%s\n' "$3" >"$1"
    elif [ -n "$4" ] && [ "$kt_now" -gt "$4" ]; then
        printf '%s\n' "$4" >"$1"
    elif [ -z "$3$4" ]; then
        case $kt_now in "$2" | *"[$2]"*) ;; *) printf '%s\n' "$2" >"$1" ;; esac
    fi
}

# kt_set SUBSYSTEM PATTERN VALUE AT_LEAST AT_MOST GUARD...
kt_set() {
    [ -z "$kt_event" ] || [ "$kt_event" = "$1" ] || return 0
    kt_files=$2 kt_value=$3 kt_least=$4 kt_most=$5
    shift 5
    IFS=
    # An event is about one device, if the paths name it.
    kt_only=
    for kt_file in $kt_files; do
        case $kt_file in */"$kt_device"/*) kt_only=/$kt_device/ ;; esac
    done
    for kt_file in $kt_files; do
        unset IFS
        case $kt_file in *"$kt_only"*) ;; *) continue ;; esac
        if [ -w "$kt_file" ] && kt_passes "${kt_file%/*}" "$@"; then
            kt_store "$kt_file" "$kt_value" "$kt_least" "$kt_most"
        fi
    done
    unset IFS
}
