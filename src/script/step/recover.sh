# shellcheck shell=sh
# Undoes a pending run with no help from a controller. Saved on the host with each run, and started with
#   guard      when the run begins: waits for its lease to end
#   boot       by a unit, if the host restarts before the run is committed
#   now WHY    by a controller
# shellcheck disable=SC2154

kt_mode=${1-}
kt_reason=${2-}

kt_lease_has_ended() {
    kt_read_clock
    read -r kt_lease_boot kt_soft kt_hard 2>/dev/null <"$kt_pending/lease" || return 0
    # After a trial's reboot, the trial's own limit replaces the lease from the earlier boot.
    [ "$kt_lease_boot" = "$kt_boot" ] || { kt_extend_limit "$1" && kt_soft=$kt_limit kt_hard=0; }
    [ "$kt_clock" -gt "$kt_soft" ] && { [ "$kt_clock" -gt "$kt_hard" ] || ! kt_is_alive "$kt_holder_process"; }
}

# kt_await_lease RUN TRIAL_LIMIT: return holding the script lock once the lease has ended, or exit if the run ends.
kt_await_lease() {
    while kt_is_pending "$1"; do
        if kt_lease_has_ended "$2"; then
            # Taking the lock fails only on a broken disk, where no other script can hold it either.
            kt_lock_script
            kt_is_pending "$1" && kt_lease_has_ended "$2" && return
            kt_unlock_script
        fi
        sleep 1
    done
    exit 0
}

# Sets kt_neighbours to what must be as it is now, or as the run found it, once the steps are undone. That is saved,
# since an undo that is cut off and starts again could not tell its own side effects from someone else's changes.
kt_note_neighbours() {
    kt_neighbours=
    [ -e "$kt_pending/neighbours" ] || return 0
    kt_neighbours=$(sh "$kt_pending/neighbours" note "$kt_pending/moved" "$kt_rebooted") || return
    [ ! -e "$kt_pending/moved" ] || printf '%s\n' "$kt_neighbours" 2>/dev/null >>"$kt_pending/moved" || :
}

kt_undo_phases() {
    kt_rebooted=
    # What was written last before a reset may be lost, so every step is taken to have begun.
    read -r kt_progress_boot KT_BEGUN 2>/dev/null <"$kt_pending/progress" &&
        [ "$kt_progress_boot" = "$kt_boot" ] || KT_BEGUN=999999999 kt_rebooted=yes
    # A step that finds its trial still armed after a reboot creates this file.
    KT_NOT_OFFERED=${kt_rebooted:+$kt_pending/not-offered}
    export KT_BEGUN KT_NOT_OFFERED
    kt_verdict=undone
    kt_note_neighbours || kt_verdict=partly-undone
    for kt_phase in 9 8 7 6 5 4 3 2 1; do
        [ ! -e "$kt_pending/undo.$kt_phase" ] || sh "$kt_pending/undo.$kt_phase" || kt_verdict=partly-undone
        # An undo that had to be kept in /run is lost with the boot.
        [ ! -L "$kt_pending/undo.$kt_phase" ] || [ -e "$kt_pending/undo.$kt_phase" ] || kt_verdict=partly-undone
    done
    [ -z "$kt_neighbours" ] || printf '%s\n' "$kt_neighbours" | sh "$kt_pending/neighbours" settle ||
        kt_verdict=partly-undone
    for kt_phase in "$kt_pending"/undo.?.last; do
        [ ! -e "$kt_phase" ] || KT_IS_LAST=yes sh "${kt_phase%.last}" || kt_verdict=partly-undone
    done
}

# kt_recover RUN TRIAL_LIMIT WHY_IF_NOT_OFFERED
kt_recover() {
    trap '' HUP PIPE
    umask 022
    if [ "$kt_mode" = now ]; then
        kt_lock_script
    elif [ "$kt_mode" = boot ] && ! kt_is_trial_boot "$1"; then
        kt_reason='the host restarted before the run was complete'
        kt_lock_script
    else
        kt_reason='no controller confirmed it in time, so the host reverted by itself'
        kt_await_lease "$1" "$2"
    fi
    if kt_is_pending "$1"; then
        kt_verdict=
        kt_has_ended "$1" || kt_undo_phases
        [ ! -e "$kt_pending/not-offered" ] || kt_reason=$3
        # On a full disk, remove the undo scripts, which have run, to make room for the outcome.
        kt_finish "$1" "$kt_verdict $kt_reason" 2>/dev/null ||
            { rm -f "$kt_pending"/undo.* "$kt_pending/neighbours" "$kt_pending/progress" &&
                kt_finish "$1" "$kt_verdict $kt_reason"; }
        if [ -n "$kt_verdict" ] && kt_is_trial_boot "$1"; then kt_reboot_soon; fi
    fi
    kt_unlock_script
}
