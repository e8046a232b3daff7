# shellcheck shell=sh
# What a controller does to carry out a run. Each script ends with one line that starts with `kerntune:`.
# shellcheck disable=SC2154,SC2015

kt_answer() { printf '\nkerntune: %s\n' "$*"; }

kt_stop() {
    [ -z "${kt_script_lock-}" ] || kt_unlock_script
    kt_answer "$@"
    exit 0
}

kt_stop_for_disk() { kt_stop failed "cannot write $1: is its file system full or read-only?"; }

kt_outcome_of() {
    read -r kt_outcome 2>/dev/null <"$kt_state/history/$1.outcome" || kt_outcome=unknown
    kt_stop over "$kt_outcome"
}

# Takes the script lock. It ignores a cut connection, so that no step is left half done.
kt_enter() {
    trap '' HUP PIPE
    umask 022
    [ -d "$kt_state/history" ] || mkdir -p "$kt_state/history" || kt_stop_for_disk "in $kt_state"
    if [ -n "${kt_insists-}" ]; then
        kt_lock_script 2>/dev/null && return
        rm -rf "$kt_state/history/.spare"
    fi
    kt_lock_script || kt_stop failed
}

# kt_hold RUN NAME KEEPS_SHELL: record who holds the run's lock. The shell's PID is recorded only if the shell lives
# as long as its connection, since only then does it show that the controller is alive.
kt_hold() {
    kt_identity=-
    [ "$3" = no ] || kt_identify $$
    printf '%s %s %s\n' "$1" "$kt_identity" "$2" 1<>"$kt_pending/holder"
}

# kt_renew SECONDS [SECONDS_WHILE_THE_HOLDER_LIVES]
kt_renew() {
    kt_read_clock
    printf '%s %s %s\n' "$kt_boot" "$((kt_clock + $1))" "$((kt_clock + ${2:-0}))" 1<>"$kt_pending/lease"
}

# kt_begin RUN NAME KEEPS_SHELL SEQUENCE HEADER RECOVERY_SCRIPT SECONDS: lock the host and arm its guard.
kt_begin() {
    ! kt_read_holder || kt_stop locked "$kt_holder_run" "$kt_holder_name"
    kt_enter
    ! kt_read_holder || kt_stop locked "$kt_holder_run" "$kt_holder_name"
    read -r kt_sequence 2>/dev/null <"$kt_state/history/sequence" || :
    # Every run writes the count, so if it is lost, none has come since the plan was made from the journals.
    case ${kt_sequence-} in
    '' | 0?* | *[!0-9]*) [ ! -e "$kt_state/history/sequence" ] || rm "$kt_state/history/sequence" ;;
    *) [ "$((kt_sequence + 1))" = "$4" ] || kt_stop overtaken ;;
    esac
    { [ ! -e "$kt_pending" ] && [ ! -L "$kt_pending" ]; } || rm -rf "$kt_pending"
    kt_bring_back_spilled
    # The holder comes before the journal, so that whoever finds the run dead also gives it an outcome.
    if ! { { mkdir -m 711 "$kt_pending" && kt_fill_pending "$@" || { kt_spill_pending && kt_fill_pending "$@"; }; } &&
        kt_privately "$5" "$kt_state/history/$1.journal" &&
        printf '%s\n' "$4" 1<>"$kt_state/history/sequence"; } 2>/dev/null; then
        rm -rf "$kt_pending" "$kt_state/history/$1.journal"
        kt_stop_for_disk "the journal in $kt_state"
    fi
    [ -n "${kt_insists-}" ] || [ -e "$kt_state/history/.spare/p" ] || kt_set_inodes_aside 2>/dev/null
    kt_start_guard || kt_stop failed 'cannot start the timer that would revert the host'
}

kt_start_guard() { kt_detach /bin/sh "$kt_pending/kerntune-recover.sh" guard; }

kt_has_guard() {
    for kt_guard in "$kt_marks".guard.*; do ! kt_is_alive "${kt_guard#"$kt_marks".guard.}" || return 0; done
    return 1
}

# Takes the arguments of kt_begin.
kt_fill_pending() {
    kt_append_privately "$6" "$kt_pending/kerntune-recover.sh" && printf '%s 0\n' "$kt_boot" >"$kt_pending/progress" &&
        kt_renew "$7" && kt_hold "$1" "$2" "$3"
}

kt_spill_pending() {
    [ -n "${kt_insists-}" ] && rm -rf "$kt_pending" "$kt_spill_home/pending" "$kt_state/history/.spare" &&
        mkdir -p "$kt_spill_home/pending" && chmod 711 "$kt_spill_home" "$kt_spill_home/pending" &&
        ln -s "$kt_spill_home/pending" "$kt_pending"
}

kt_set_inodes_aside() {
    mkdir -p "$kt_state/history/.spare" || return 0
    for kt_spare in a b c d e f g h i j k l m n o p; do true >"$kt_state/history/.spare/$kt_spare" || return 0; done
}

kt_append_privately() {
    umask 077
    printf '%s\n' "$1" >>"$2"
    set -- $?
    umask 022
    return "$1"
}

# kt_privately LINE FILE: append to a file that only root may read, since it quotes other files.
kt_privately() {
    kt_had_lines=
    [ ! -s "$2" ] || kt_had_lines=yes
    kt_append_privately "$@" 2>/dev/null || { kt_spill "$2" "$kt_had_lines" && kt_append_privately "$@"; }
}

# kt_resume RUN NAME KEEPS_SHELL: go on with a run, unless the host has ended it.
kt_resume() {
    kt_enter
    kt_is_pending "$1" && ! kt_has_ended "$1" && [ ! -e "$kt_pending/undoing" ] && [ ! -e "$kt_marks.undoing" ] ||
        kt_outcome_of "$1"
    kt_hold "$@" || kt_stop failed
}

# kt_phase RUN NUMBER JOURNAL_LINE UNDO_SCRIPT: no step runs before its undo is on the disk.
kt_phase() {
    kt_journal=$kt_state/history/$1.journal
    kt_privately "$4" "$kt_pending/undo.$2" && kt_privately "$3" "$kt_journal" &&
        kt_sync "$kt_pending"/* "$kt_pending" "$kt_journal" "$kt_state/history/sequence" "$kt_state/history" \
            "$kt_state" && return
    rm -f "$kt_pending/undo.$2"
    kt_stop_for_disk "the journal in $kt_state"
}

# kt_save NAME TEXT: replace a file of the pending run, wholly or not at all.
kt_save() {
    kt_privately "$2" "$kt_pending/new" && mv -f "$kt_pending/new" "$kt_pending/$1" ||
        kt_stop_for_disk "the journal in $kt_state"
}

# kt_watch SCRIPT: until the next steps' side effects are known, an undo puts back all that this script holds.
kt_watch() {
    kt_save neighbours "$1"
    [ ! -e "$kt_pending/moved" ] || rm "$kt_pending/moved" || kt_stop_for_disk "the journal in $kt_state"
}

# kt_record_side_effects RUN MOVED [JOURNAL_LINE]
kt_record_side_effects() {
    kt_save moved "$2"
    [ $# = 2 ] || kt_privately "$3" "$kt_state/history/$1.journal" || kt_stop_for_disk "the journal in $kt_state"
}

# kt_recover_at_boot UNIT: install the unit that undoes the run at boot, since the steps that follow outlast a reset.
kt_recover_at_boot() {
    [ -d /run/systemd/system ] && [ ! -L "$kt_recovery_link" ] && [ ! -L "$kt_pending" ] || return 0
    printf '%s' "$1" >"$kt_recovery_unit" && kt_link "$kt_recovery_link" "$kt_recovery_unit" &&
        kt_sync_names "$kt_recovery_unit" "${kt_recovery_unit%/*}" && return
    [ -n "${kt_insists-}" ] || kt_stop_for_disk "$kt_recovery_unit"
    rm -f "$kt_recovery_link" "$kt_recovery_unit"
}

kt_attempt() {
    printf '%s %s\n' "$kt_boot" "$1" 1<>"$kt_pending/progress" || return
    shift
    "$@"
}

# kt_step NUMBER COMMAND...
kt_step() { kt_attempt "$@" || kt_stop failed; }

# kt_try NUMBER COMMAND...: a rollback goes on past a step that fails. One that fails at once gets a second try; a slow
# one would outlast the controller's patience.
kt_try() {
    kt_read_clock
    kt_tried_at=$kt_clock
    kt_attempt "$@" && return
    kt_read_clock
    [ $((kt_clock - kt_tried_at)) -le 1 ] && kt_attempt "$@" || kt_missed=yes
}

# kt_correct COMMAND...: the controller looks at the result, and may try again.
kt_correct() { "$@" || :; }

kt_be_patient() { sleep 1; }

# kt_pause SECONDS [SECONDS_WHILE_THE_HOLDER_LIVES]: end this script and leave the run pending. The guard undoes the
# run unless the controller returns in that time.
kt_pause() {
    kt_sync_names && kt_renew "$@" || kt_stop failed
    kt_unlock_script
    kt_answer "${kt_missed:+partly-}done"
}

kt_commit() {
    kt_finish "$1" "$2" "$kt_state/history/$1.journal" || kt_has_ended "$1" || kt_stop_for_disk "in $kt_state"
    kt_outcome_of "$1"
}

# kt_tidy RUN: wait for a script that is still running, and remove a pending run that never reached its first step.
kt_tidy() {
    kt_lock_script 2>/dev/null || return
    if ! kt_read_holder; then
        kt_try_twice rm -rf "$kt_pending"
    elif [ "$kt_holder_run" = "$1" ] && [ ! -s "$kt_pending/kerntune-recover.sh" ]; then
        kt_finish "$1" 'undone the host restarted before the first step'
    fi
    kt_unlock_script
}

# kt_abort RUN WHY: what cannot be finished now is left to the guard, which a run that was cut off early may lack.
kt_abort() {
    (kt_tidy "$1")
    ! kt_is_pending "$1" || sh "$kt_pending/kerntune-recover.sh" now "$2"
    if kt_is_pending "$1" && ! kt_has_ended "$1"; then
        kt_has_guard || kt_start_guard
        kt_stop failed 'the run is still pending'
    fi
    kt_outcome_of "$1"
}

# kt_await_trial_holder RUN: in a trial boot, wait for the run's controller, which reconnects every 16 seconds if
# alive.
kt_await_trial_holder() {
    kt_waited=0
    while kt_is_trial_boot "$1" && ! grep -qs "^$kt_boot " "$kt_pending/lease" && [ "$kt_waited" -lt 35 ]; do
        sleep 1
        kt_waited=$((kt_waited + 1))
        kt_is_pending "$1" || kt_outcome_of "$1"
    done
}

# Undoes the run that holds the lock, if that run is dead.
kt_take_over() {
    kt_read_holder || kt_stop 'done'
    kt_await_trial_holder "$kt_holder_run"
    kt_read_clock
    read -r kt_lease_boot kt_soft _ 2>/dev/null <"$kt_pending/lease"
    if [ "$kt_lease_boot" != "$kt_boot" ]; then
        false
    elif [ "$kt_holder_process" = - ]; then
        [ "$kt_clock" -le "$kt_soft" ]
    else
        kt_is_alive "$kt_holder_process"
    fi && kt_stop locked "$kt_holder_run" "$kt_holder_name"
    kt_abort "$kt_holder_run" 'its controller went away'
}

# Waits for systemd and udev to finish booting, since SSH may answer before the settings are restored.
kt_await_boot() {
    [ ! -d /run/systemd/system ] ||
        timeout "$1" sh -c 'systemctl is-system-running --wait; udevadm settle' >/dev/null 2>&1
    :
}

# kt_note_drained LINE. A host that cannot record it is drained all the same.
kt_note_drained() {
    umask 022
    { mkdir -p "$kt_state" && kt_print_line "$1" "$kt_state/drained" && kt_sync "$kt_state/drained" "$kt_state"; } || :
}

kt_note_undrained() { rm -f "$kt_state/drained"; }

# kt_hook COMMAND: run a hook with eval, so that no process list shows its secrets.
kt_hook() { eval "$1"; }
