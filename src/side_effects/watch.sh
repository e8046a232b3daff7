# shellcheck shell=sh
# Puts a run's neighbours back in its undo, with no help from a controller. recover.sh starts it twice:
#   note FILE REBOOTED   before the steps are undone: prints the records to put back
#   settle               afterwards: reads those, and puts back each that the host does not show
#
# A record ends with the line, in angle brackets, that kt_look prints while all is well. That is enough to restore a
# file. Any other record starts with a path that must exist and a command, split by kt_separator.
# FILE holds the lines that the run has moved. It also has a record that starts with `!` for each thing that it added.
# shellcheck disable=SC2154

kt_mode=${1-} kt_moved=${2-} kt_rebooted=${3-}

kt_number_lines() {
    kt_key=$1 kt_number=0
    shift
    "$@" 2>&1 </dev/null | while IFS= read -r kt_line; do
        kt_number=$((kt_number + 1))
        printf '%s %s %s\n' "$kt_key" "$kt_number" "$kt_line"
    done
}

# shellcheck disable=SC2086
kt_print_files() { kt_each 'grep -aHe ^' /dev/null $1; }

# kt_run_words WORDS: run one command, of which kt_separator splits the words.
# shellcheck disable=SC2086
kt_run_words() {
    set -f
    IFS=$kt_separator
    set -- $1
    unset IFS
    set +f
    "$@" </dev/null
}

kt_look() {
    {
        printf '%s\n' "$kt_readers" | while IFS= read -r kt_reader; do kt_run_words "$kt_reader"; done
        echo end
    } 2>/dev/null | tr '\t' ' ' | sed -e 's/ *$//' -e 's|^\(/sys[^:]*:\).*\[\([^]]*\)\].*|\1\2|' -e 's/.*/<&>/'
}

# kt_records_with OPTION RECORDS: the records that hold a line of the input, or with -vF those that hold none. It uses
# no file, since the disk may be full.
kt_records_with() { { printf '%s\n' "$2" | grep -a "$1" -f /proc/self/fd/3; } 3<&0; }

# A neighbour that differs, and that the run did not move, was changed by someone else. With no FILE the run was cut
# off before it could tell, so everything goes back. After a reboot, addresses are the network manager's to bring back.
kt_note() {
    if [ -n "$kt_rebooted" ]; then
        set -- "$(printf '%s\n' "$1" | grep -avF "${kt_separator}kt_change_ip$kt_separator")"
    elif [ -e "$kt_moved" ]; then
        grep -a '^!' "$kt_moved"
    else
        printf '%s\n' "$1"
        return
    fi
    {
        kt_look
        cat "$kt_moved" 2>/dev/null
    } | kt_records_with -F "$1"
}

# Tries each record of the input, and prints it. One whose device is gone has nothing to put back.
kt_put_back() {
    while IFS= read -r kt_record; do
        case $kt_record in
        '</'*)
            kt_line=${kt_record#?}
            kt_line=${kt_line%?}
            [ -e "${kt_line%%:*}" ] || continue
            printf '%s\n' "${kt_line#*:}" >"${kt_line%%:*}"
            ;;
        /*)
            [ -e "${kt_record%%"$kt_separator"*}" ] || continue
            kt_line=${kt_record#*"$kt_separator"}
            kt_run_words "${kt_line%"$kt_separator"*}" >&2
            ;;
        *) continue ;;
        esac
        printf '%s\n' "${kt_record##*"$kt_separator"}"
    done 2>/dev/null
}

# One write can spoil another, so it goes on until nothing is left to try. A route may have to wait for its source
# address, which takes a second or two to prove itself unique.
kt_settle() {
    kt_records=$(cat) kt_left=
    case $kt_records in '!'*)
        printf '%s\n' "$kt_records" | sed -n 's/^!//p' | kt_put_back >/dev/null
        ;;
    esac
    for _ in 1 2 3 4 5 6; do
        kt_earlier=$kt_left
        kt_left=$(kt_look | kt_records_with -vF "$kt_records")
        # A reader that fails once makes all seem lost, and adding an address again can bring a new route.
        [ -z "$kt_left" ] || kt_left=$(kt_look | kt_records_with -vF "$kt_left" | kt_put_back)
        case $kt_left in
        '') return 0 ;;
        "$kt_earlier") case $kt_left in *' src '*) sleep 1 ;; *) break ;; esac ;;
        esac
    done
    printf '%s\n' "$kt_left" | sed -e 's/^<\(.*\)>$/could not put back \1/' -e 's/  */ /g' -e 10q >&2
    return 1
}

# kt_neighbours SEPARATOR READERS RECORDS: READERS has a command on each line.
kt_neighbours() {
    kt_separator=$1 kt_readers=$2
    if [ "$kt_mode" = note ]; then kt_note "$3"; else kt_settle; fi
}
