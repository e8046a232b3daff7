# shellcheck shell=sh
# Takes back one phase, going on past failures. KT_BEGUN is the last step that began.

kt_status=0

# kt_undo STEP COMMAND...
kt_undo() {
    [ "$1" -le "$KT_BEGUN" ] || return 0
    shift
    "$@" || kt_status=1
}

kt_undo_end() {
    kt_sync_names || kt_status=1
    exit "$kt_status"
}
