# shellcheck shell=sh
# Undoes a pending run with no help from a controller. Saved on the host with each run, and started with
#   guard      when the run begins: waits for its lease to end
#   boot       by a unit, if the host restarts before the run is committed
#   now WHY    by a controller
# shellcheck disable=SC2154,SC2015

kt_mode=${1-}
kt_reason=${2-}

kt_lease_has_ended() {
    kt_read_clock
    read -r kt_lease_boot kt_soft kt_hard 2>/dev/null <"$kt_pending/lease" || return 0
    # After a trial's reboot, the trial's own limit replaces the lease from the earlier boot.
    [ "$kt_lease_boot" = "$kt_boot" ] || { kt_extend_limit "$1" && kt_soft=$kt_limit kt_hard=0; }
    [ "$kt_clock" -gt "$kt_soft" ] && { [ "$kt_clock" -gt "$kt_hard" ] || ! kt_is_alive "$kt_holder_process"; }
}

# Sets kt_neighbours to what must be as it is now, or as the run found it, once the steps are undone. That is saved,
# since an undo that is cut off and starts again could not tell its own side effects from someone else's changes.
kt_note_neighbours() {
    kt_neighbours=
    [ -e "$kt_pending/neighbours" ] || return 0
    kt_neighbours=$(sh "$kt_pending/neighbours" note "$kt_pending/moved" "$kt_rebooted") || return
    [ ! -e "$kt_pending/moved" ] || printf '%s\n' "$kt_neighbours" 2>/dev/null >>"$kt_pending/moved" || :
}

kt_settle_neighbours() {
    [ -z "$kt_neighbours" ] || printf '%s\n' "$kt_neighbours" | sh "$kt_pending/neighbours" settle
}

kt_undo_last() { KT_IS_LAST=yes sh "$1"; }

# kt_undo_part FILE COMMAND...: any part may be run again, so one that fails gets a second try. Adds FILE to kt_unfinished
# if that fails too.
kt_undo_part() {
    kt_part=${1##*/}
    shift
    [ -e "$kt_marks.finished.$kt_part" ] || kt_try_twice "$@" && return
    [ $? != "$kt_cannot_write" ] || kt_awaits_disk=yes
    kt_unfinished="$kt_unfinished $kt_part"
}

# From here on the run cannot be resumed, even if this undo is cut off. A later try keeps the first one's reason.
kt_mark_undoing() {
    if read -r kt_first_reason <"$kt_pending/undoing" || read -r kt_first_reason <"$kt_marks.undoing"; then
        kt_reason=$kt_first_reason
    else
        kt_print_line "$kt_reason" "$kt_pending/undoing" || kt_print_line "$kt_reason" "$kt_marks.undoing"
    fi 2>/dev/null
}

kt_undo_phases() {
    kt_rebooted=
    # What was written last before a reset may be lost, so every step is taken to have begun.
    read -r kt_progress_boot KT_BEGUN 2>/dev/null <"$kt_pending/progress" &&
        [ "$kt_progress_boot" = "$kt_boot" ] || KT_BEGUN=999999999 kt_rebooted=yes
    # A step that finds its trial still armed after a reboot creates this file.
    KT_NOT_OFFERED=${kt_rebooted:+$kt_pending/not-offered}
    export KT_BEGUN KT_NOT_OFFERED
    kt_mark_undoing
    kt_undo_part neighbours kt_note_neighbours
    for kt_phase in 9 8 7 6 5 4 3 2 1; do
        kt_phase=$kt_pending/undo.$kt_phase
        # An undo that had to be kept in /run is lost with the boot, and leaves a link that fails.
        [ ! -e "$kt_phase" ] && [ ! -L "$kt_phase" ] || kt_undo_part "$kt_phase" sh "$kt_phase"
    done
    kt_undo_part neighbours kt_settle_neighbours
    for kt_phase in "$kt_pending"/undo.?.last; do
        [ ! -e "$kt_phase" ] || kt_undo_part "${kt_phase%.last}" kt_undo_last "${kt_phase%.last}"
    done
}

# Keeps a later try in this boot from repeating the parts that have worked. If only the outcome is missing, they also go,
# to make room for it. Otherwise they stay, since a reboot could bring the new values back from the files.
kt_retire_finished_parts() {
    for kt_part in "$kt_pending"/undo.? "$kt_pending/neighbours"; do
        case "$kt_unfinished " in *" ${kt_part##*/} "*) continue ;; esac
        true >"$kt_marks.finished.${kt_part##*/}" || return
        [ -n "$kt_awaits_disk" ] || rm -f "$kt_part" "$kt_part.last"
    done
    rm -f "$kt_pending/new"
    [ -n "$kt_unfinished" ] || rm -f "$kt_pending/progress" "$kt_pending/moved" || :
}

# kt_undo_run RUN WHY_IF_NOT_OFFERED: needs the script lock. A run stays pending while a disk will not take its old files
# or its outcome. It then returns 1, or 2 if trying again would repeat the whole undo.
kt_undo_run() {
    kt_unfinished='' kt_awaits_disk='' kt_verdict=''
    kt_has_ended "$1" || { kt_undo_phases; kt_verdict=${kt_unfinished:+partly-}undone; }
    [ ! -e "$kt_pending/not-offered" ] || kt_reason=$2
    if [ -z "$kt_awaits_disk" ] && kt_finish "$1" "$kt_verdict $kt_reason" 2>/dev/null; then
        kt_left_pending=0
    elif kt_retire_finished_parts 2>/dev/null; then
        [ -z "$kt_awaits_disk" ] && kt_finish "$1" "$kt_verdict $kt_reason"
        kt_left_pending=$?
    else
        kt_left_pending=2
    fi
    if [ -n "$kt_verdict" ] && kt_is_trial_boot "$1"; then kt_reboot_soon; fi
    return "$kt_left_pending"
}

kt_is_due() { kt_is_pending "$1" && { [ -z "$kt_awaits_lease" ] || kt_lease_has_ended "$2"; }; }

kt_can_mark() { true 2>/dev/null >"$kt_marks.writable" && rm -f "$kt_marks.writable"; }

# Takes the arguments of kt_recover. It is a process of its own, so that the guard outlives an undo that is killed.
kt_undo_if_due() (
    # Taking the lock fails only on a broken disk, where no other script can hold it either.
    kt_lock_script
    ! kt_is_due "$@" || kt_undo_run "$1" "$3"
    set -- $?
    kt_unlock_script
    exit "$1"
)

# kt_recover RUN TRIAL_LIMIT WHY_IF_NOT_OFFERED
kt_recover() {
    trap '' HUP PIPE
    umask 022
    kt_awaits_lease='' kt_interval=1 kt_last_try=0
    if [ "$kt_mode" = now ]; then
        kt_undo_if_due "$@"
        return
    elif [ "$kt_mode" = boot ] && ! kt_is_trial_boot "$1"; then
        kt_reason='the host restarted before the run was complete'
    else
        kt_reason='no controller confirmed it in time, so the host reverted by itself' kt_awaits_lease=yes
    fi
    kt_is_pending "$1" && kt_identify self && true 2>/dev/null >"$kt_marks.guard.$kt_identity"
    while kt_is_pending "$1"; do
        # An undo that could not mark its progress is repeated whole, so not before it can.
        if kt_is_due "$@" && { [ "$kt_last_try" != 2 ] || kt_can_mark; }; then
            kt_undo_if_due "$@" && continue
            kt_last_try=$?
            [ "$kt_interval" -gt 32 ] || kt_interval=$((kt_interval * 2))
        fi
        sleep "$kt_interval"
    done
}
