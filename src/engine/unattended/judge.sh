# shellcheck shell=sh
# What a host does about a waiting trial with no controller. Saved on the host as trial.sh, and started with
#   judge      by a unit, early in the trial boot
#   review     by a unit, before sshd in any boot
#   follow     by the hooks of kernel packages
#   shutdown   by a unit
# and, by those and by a controller, with the verbs that mod.rs gives their calls.
# shellcheck disable=SC2154,SC2015

kt_verb=${1-}
kt_verb_status=0

# kt_on VERB COMMAND...: stop at the first command that fails.
kt_on() {
    [ "$1" = "$kt_verb" ] && [ "$kt_verb_status" = 0 ] || return 0
    shift
    "$@" || kt_verb_status=1
}

# kt_always_on VERB COMMAND...: go on past failures.
kt_always_on() {
    [ "$1" = "$kt_verb" ] || return 0
    shift
    "$@" || kt_verb_status=1
}

kt_verb_end() {
    kt_sync_names || kt_verb_status=1
    exit "$kt_verb_status"
}

# kt_write_own PATH TEXT [MODE]
kt_write_own() { kt_replace "$1" kt_print_with_mode "${3-}" "$2"; }

kt_remove_own() { { [ ! -e "$1" ] && [ ! -L "$1" ]; } || kt_remove "$1"; }

# kt_write_hook PATH TEXT: only for a package manager that the host has.
kt_write_hook() { [ ! -d "${1%/*}" ] || { kt_write_own "$@" && chmod 755 "$1"; }; }

kt_remove_if_empty() { rmdir "$1" 2>/dev/null || :; }

# An undo may arm a trial again, and the default entry must then still be compared with the one that it was made from.
kt_save_baseline() { kt_replace "$kt_trial_home/baseline" kt_copy_to "$1"; }

kt_restore_baseline() { [ ! -e "$kt_trial_home/baseline" ] || kt_replace "$1" kt_copy_to "$kt_trial_home/baseline"; }

# The unit must be active for systemd to run it at shutdown.
kt_trial_start_unit() { kt_quietly systemctl start --no-block kerntune-trial.service; }

kt_trial_is_at() { kt_trial_belongs_to "$1" && kt_trial_read && [ "$kt_trial_run $kt_trial_stage" = "$1 $2" ]; }

kt_trial_was_armed_in_this_boot() { grep -qs "^$kt_boot " "$kt_trial_home/boot"; }

# kt_trial_locked RUN COMMAND...: if the trial is still RUN's, and that run has ended. Otherwise its undo is in charge.
kt_trial_locked() {
    trap '' HUP PIPE
    umask 022
    kt_lock_script || return
    kt_locked_run=$1
    shift
    if kt_trial_belongs_to "$kt_locked_run" && { ! kt_is_pending "$kt_locked_run" || kt_has_ended "$kt_locked_run"; }; then
        "$@"
    fi
    kt_unlock_script
    trap '' TERM
    [ -e "$kt_trial_home" ] || kt_trial_stop_unit
}

# kt_trial_withdraw RUN WHY
kt_trial_withdraw() {
    kt_trial_record "$1" failed "$2" || return
    ! kt_is_trial_boot "$1" || kt_trial_do withdraw-running
    kt_trial_remove
}

# The line has passed, so a reset in the middle of this only puts the rest off until the next boot.
kt_trial_keep() {
    kt_trial_record "$1" keeping || return
    if kt_why=$(kt_trial_do keep 2>&1); then
        kt_trial_record "$1" kept || return
        if kt_trial_do forget 2>/dev/null; then kt_remove "$kt_trial_state" && kt_sync_names; fi
        kt_trial_remove
    else
        kt_trial_do unkeep
        kt_trial_withdraw "$1" "it booted well, but the line could not be stored: $kt_why"
    fi
}

# kt_trial_decide RUN [WHAT_IS_MISSING], on a host that can be reached.
kt_trial_decide() {
    kt_trial_is_at "$1" waiting || return 0
    if [ $# = 2 ]; then
        kt_trial_withdraw "$1" "$2; the host could be reached, so it runs that line until its next reboot"
    elif kt_why=$(kt_trial_do check-effects 2>&1); then
        kt_trial_keep "$1"
    else
        kt_trial_withdraw "$1" "$kt_why"
    fi
}

# The trial stays armed, so that the loader boots the fall-back. Starting the target itself passes over inhibitors,
# a loaded kexec kernel and a soft reboot.
kt_trial_fall_back() {
    echo "kerntune: the trial boot failed: $2" >/dev/kmsg
    if kt_trial_is_at "$1" waiting && kt_try_lock_script 2>/dev/null; then
        kt_trial_record "$1" failed "$2, so the host fell back"
        kt_unlock_script
    fi
    trap '' TERM
    timeout 30 systemctl start --no-block --job-mode=replace-irreversibly reboot.target && sleep 120
    timeout 30 systemctl start --no-block systemd-reboot.service --job-mode=ignore-dependencies && sleep 60
    echo b >/proc/sysrq-trigger
}

# A relabel or an offline upgrade takes the whole boot, and ends in a reboot.
kt_is_maintenance_boot() {
    case $(readlink /run/systemd/generator.early/default.target) in
    *system-update.target | *selinux-autorelabel.target) return 0 ;;
    esac
    [ -L /system-update ] || [ -L /etc/system-update ]
}

# The next boot tries the line again, though only twice, in case it is the line that keeps the work from being done.
kt_trial_put_off() {
    kt_trial_is_at "$1" waiting && ! kt_trial_was_armed_in_this_boot && [ ! -e "$kt_trial_home/put-off-twice" ] || return 0
    [ ! -e "$kt_trial_home/put-off" ] || kt_write_own "$kt_trial_home/put-off-twice" '' || return
    kt_write_own "$kt_trial_home/put-off" '' && kt_write_own "$kt_trial_home/boot" "$kt_boot " && kt_trial_do select
}

kt_is_checking_files() {
    grep -qsxE 'fsck(\..*)?|e2fsck|systemd-fsck|xfs_repair|quotacheck|fixfiles|setfiles|restorecon' /proc/[0-9]*/comm
}

# A shell on a console, with a key pressed in the last quarter of an hour. A console that logs in by itself, and that
# nobody uses, must not keep a host down for good.
# shellcheck disable=SC2086
kt_has_console_login() {
    for kt_process in /proc/[0-9]*; do
        read -r kt_stat 2>/dev/null <"$kt_process/stat" || continue
        case $kt_stat in *' (sh) '* | *' ('[bd]'ash) '* | *' (ash) '* | *' ('[kzc]'sh) '* | *' (tcsh) '* | *' (fish) '*) ;; *) continue ;; esac
        set -- ${kt_stat##*) }
        [ "$5" != 0 ] || continue
        kt_terminal=$(readlink "$kt_process/fd/0")
        case $kt_terminal in /dev/tty* | /dev/hvc* | /dev/console) ;; *) continue ;; esac
        [ $(($(date +%s) - $(stat -c %X "$kt_terminal"))) -ge 900 ] || return 0
    done
    return 1
}

# In an emergency or a rescue, sshd's socket may listen while nobody can log in.
kt_check_systemd() {
    kt_system=$(timeout 30 systemctl is-system-running 2>/dev/null)
    case $kt_system in
    starting | running | degraded) ;;
    maintenance) kt_fail 'the host was in emergency or rescue mode' ;;
    *) kt_fail "systemd was ${kt_system:-not answering}" ;;
    esac
}

kt_is_whole() { kt_has_whole_network && kt_check_systemd; }

# kt_trial_judge RUN SECONDS. It takes over from the rescue image's timer, which knows nothing of what the host is doing.
kt_trial_judge() {
    kt_extend_limit "$2"
    kt_read_clock
    while kt_trial_belongs_to "$1"; do
        kt_earlier=$kt_clock
        kt_read_clock
        if kt_is_maintenance_boot; then
            kt_is_suspended=yes
            kt_trial_was_armed_in_this_boot || (kt_trial_locked "$1" kt_trial_put_off "$1") 2>/dev/null
        elif kt_missing=$(kt_is_whole 2>&1); then
            kt_is_suspended=yes
            rm -f /dev/kerntune-trial
            kt_trial_locked "$1" kt_trial_decide "$1"
        elif kt_is_checking_files || kt_has_console_login; then
            kt_is_suspended=yes
        else
            kt_is_suspended=no
        fi
        if [ "$kt_is_suspended" = yes ]; then
            rm -f /dev/kerntune-trial
            kt_limit=$((kt_limit + kt_clock - kt_earlier))
        elif [ "$kt_clock" -gt "$kt_limit" ]; then
            kt_trial_time_is_up "$1" "$2"
        fi
        sleep 1
    done
}

kt_trial_time_is_up() {
    rm -f /dev/kerntune-trial
    if kt_why=$(kt_can_be_reached 2>&1 && kt_check_systemd 2>&1); then
        kt_trial_locked "$1" kt_trial_decide "$1" "after $2 seconds $kt_missing"
        # From here on the host never reboots itself, whatever becomes of its network.
        exit
    fi
    kt_trial_fall_back "$1" "after $2 seconds $(kt_check_systemd 2>&1 && echo "$kt_why")"
}

kt_trial_conclude() {
    if kt_trial_is_at "$1" keeping; then
        kt_trial_keep "$1"
    elif ! kt_trial_is_at "$1" waiting; then
        kt_trial_remove
    elif kt_trial_do is-armed; then
        kt_trial_withdraw "$1" 'the host booted without it: by kexec, or the loader could not record a trial'
    else
        kt_trial_withdraw "$1" 'it never came far enough to say why, as after a panic, a failed or stuck initramfs, or emergency mode; the host fell back'
    fi
}

kt_trial_review() {
    kt_trial_was_armed_in_this_boot || kt_is_trial_boot "$1" || kt_trial_locked "$1" kt_trial_conclude "$1"
}

# At shutdown, a boot partition that is mounted on demand may be out of reach.
kt_trial_catch_up() {
    kt_trial_is_at "$1" waiting || return 0
    if ! kt_is_trial_boot "$1" || kt_trial_do is-armed; then
        ! kt_trial_do is-there || kt_why=$(kt_trial_do repoint 2>&1) ||
            kt_trial_withdraw "$1" "it was withdrawn before it booted: $kt_why"
    elif [ "$kt_verb" = shutdown ]; then
        kt_trial_record "$1" failed 'the host was shut down before it had its links and sshd'
    fi
}

# Taking the lock also makes a shutdown wait for a line that is being stored.
kt_trial_follow() { kt_trial_locked "$1" kt_trial_catch_up "$1"; }
