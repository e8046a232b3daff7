# shellcheck shell=sh
# shellcheck disable=SC2154,SC2015
# A host's records, and who may change them.
#
# pending/ exists from a run's first step until it is committed or undone:
#   holder     the run's id, the process whose life shows that the run is alive, and who started it
#   lease      the boot id, the uptime at which the guard undoes the run, and a later one for a confirmed holder
#   progress   the boot id, and the number of the last step that began
#   undo.N     takes back phase N; undo.N.last asks for a second run of it, after all else
#   neighbours puts back the side effects of all phases
#   moved      which of the neighbours the run has moved, once that is known
#   undoing    why the undo has begun
#   kerntune-recover.sh   runs those backwards
# A script changes these, or the host, only while it holds the script lock. Others read the first three at any time,
# so each is overwritten in place (`1<>`) and never found empty; only its first line counts.
# On a full disk a rollback puts its records in /run, with links here. history/.spare holds inodes for those links.
#
# A pending run also has marks, which are in /run since they are needed when the disk takes nothing:
#   guard.PROCESS   names a guard
#   finished.PART   that part of an undo is done
#   undoing         stands in for the one in pending/

kt_state=/var/lib/kerntune
kt_pending=$kt_state/pending
kt_all_marks=/run/kerntune-mark
kt_recovery_unit=/etc/systemd/system/kerntune-recover.service
kt_recovery_link=/etc/systemd/system/sysinit.target.wants/kerntune-recover.service
read -r kt_boot </proc/sys/kernel/random/boot_id

# kt_identify PID: set kt_identity to a name that no other process has had, on any boot.
kt_identify() {
    read -r kt_stat 2>/dev/null <"/proc/$1/stat" || return
    # shellcheck disable=SC2086
    set -- "${kt_stat%% *}" ${kt_stat##*) }
    [ "$2" != Z ] && kt_identity=$1.${21}.$kt_boot
}

kt_is_alive() {
    kt_identify "${1%%.*}" && [ "$kt_identity" = "$1" ]
}

kt_read_clock() {
    read -r kt_clock _ </proc/uptime
    kt_clock=${kt_clock%.*}
}

# shellcheck disable=SC2034
kt_read_holder() {
    read -r kt_holder_run kt_holder_process kt_holder_name 2>/dev/null <"$kt_pending/holder" &&
        kt_marks=$kt_all_marks.$kt_holder_run.$kt_boot
}

kt_is_pending() {
    kt_read_holder && [ "$kt_holder_run" = "$1" ]
}

kt_has_ended() { [ -s "$kt_state/history/$1.outcome" ]; }

kt_is_trial_boot() {
    read -r kt_cmdline </proc/cmdline
    case " $kt_cmdline " in *" kerntune.trial=$1 "*) ;; *) return 1 ;; esac
}

# kt_extend_limit SECONDS: set kt_limit to that, plus the time that a trial's rescue timer did not count.
# shellcheck disable=SC2034
kt_extend_limit() {
    kt_limit=$1
    [ -r /dev/kerntune-trial ] || return 0
    while read -r kt_uncounted; do
        case $kt_uncounted in '' | 0* | *[!0-9]*) ;; *) kt_limit=$(($1 + kt_uncounted)) ;; esac
    done </dev/kerntune-trial
}

# Tries to take the script lock. Each script creates its own file and then looks for others, so two cannot both win.
# This needs no flock, which BusyBox may lack, and a dead process's file is ignored.
kt_try_lock_script() {
    kt_identify self && kt_script_lock=$kt_state/turn.$kt_identity && true >"$kt_script_lock" || return 2
    for kt_other in "$kt_state"/turn.*; do
        [ "$kt_other" != "$kt_script_lock" ] || continue
        if kt_is_alive "${kt_other##*/turn.}"; then
            kt_unlock_script
            return 1
        fi
        rm -f "$kt_other"
    done
}

kt_lock_script() {
    until kt_try_lock_script; do
        [ $? = 1 ] || kt_fail "cannot write in $kt_state: is its file system full or read-only?" || return
        read -r kt_random </proc/sys/kernel/random/uuid
        sleep "0.1$((0x${kt_random%%-*} % 97))" 2>/dev/null || sleep "$((0x${kt_random%%-*} % 3))"
    done
}

kt_unlock_script() { rm -f "$kt_script_lock"; }

# kt_finish RUN OUTCOME [FILE_TO_SYNC]: end the run. Writing the outcome's file decides it; the rest is cleaning up.
kt_finish() {
    kt_outcome=$kt_state/history/$1.outcome
    if ! kt_has_ended "$1"; then
        kt_write_record "$kt_outcome" kt_print_line "$2" && kt_sync ${3:+"$3"} "$kt_outcome" "$kt_state/history" || return
    fi
    rm -rf "$kt_recovery_link" "$kt_recovery_unit" "$kt_pending" "$kt_all_marks".* 2>/dev/null
    kt_bring_back_spilled
    [ ! -e "$kt_pending" ]
}

kt_print_line() { printf '%s\n' "$1" >"$2"; }

# Moves the history that a rollback had to leave in /run to the disk, if there is room by now.
kt_bring_back_spilled() {
    [ -d "$kt_spill_home" ] || return 0
    for kt_link in "$kt_state"/history/*; do
        [ -L "$kt_link" ] && [ -e "$kt_link" ] || continue
        kt_copy=$kt_state/history/.new
        cp -pL "$kt_link" "$kt_copy" && kt_sync "$kt_copy" && mv -f "$kt_copy" "$kt_link" && continue
        rm -f "$kt_copy"
        return 0
    done 2>/dev/null
    rm -rf "$kt_spill_home"
}

# kt_detach COMMAND...: outlive this login, also where logind ends a session's processes. Fails unless it starts.
kt_detach() {
    if [ -d /run/systemd/system ] && systemd-run --quiet --description=kerntune "$@" >/dev/null 2>&1; then
        return
    fi
    kt_detacher=setsid
    command -v setsid >/dev/null || kt_detacher='nohup'
    kt_started=$("$kt_detacher" /bin/sh -c 'echo yes; cd /; exec "$@" >/dev/null' sh "$@" </dev/null 2>/dev/null &)
    [ "$kt_started" = yes ]
}

# Reboots after a second, so that the script's answer reaches the controller first. From version 255, systemctl
# would rather start a kernel that is loaded for kexec, or restart user space alone.
kt_reboot_soon() {
    kt_avoid_kexec_scripts
    kt_detach /bin/sh -c \
        'export SYSTEMCTL_SKIP_AUTO_KEXEC=1 SYSTEMCTL_SKIP_AUTO_SOFT_REBOOT=1; sleep 1; systemctl reboot || reboot'
}

kt_kexec_soon() { kt_detach /bin/sh -c 'sleep 1; systemctl kexec || systemctl reboot'; }
