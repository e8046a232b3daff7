# shellcheck shell=sh
# Takes back one phase, going on past failures. KT_BEGUN is the last step that began.
# shellcheck disable=SC2154

kt_status=0
# shellcheck disable=SC2034
kt_insists=yes

# kt_undo STEP COMMAND...
kt_undo() {
    [ "$1" -le "$KT_BEGUN" ] && { [ -z "${KT_IS_LAST-}" ] || [ "$2" = kt_last ]; } || return 0
    shift
    "$@" || kt_status=1
}

# kt_last COMMAND...: run it once the side effects are back too. For that, this script is run a second time.
kt_last() {
    [ -n "${KT_IS_LAST-}" ] || ! { true >"$0.last"; } 2>/dev/null || return 0
    "$@"
}

kt_undo_end() {
    kt_sync_names || kt_status=1
    [ "$kt_status" = 0 ] || [ -z "${kt_was_refused_by_disk-}" ] || exit "$kt_cannot_write"
    exit "$kt_status"
}
