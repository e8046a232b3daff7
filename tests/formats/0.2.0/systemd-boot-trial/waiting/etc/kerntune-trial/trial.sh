# Written by kerntune, to try a command line at the next boot.
export PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin${PATH:+:$PATH}" LC_ALL=C
kt_verb=${1-}
kt_verb_status=0
kt_on() {
[ "$1" = "$kt_verb" ] && [ "$kt_verb_status" = 0 ] || return 0
shift
"$@" || kt_verb_status=1
}
kt_always_on() {
[ "$1" = "$kt_verb" ] || return 0
shift
"$@" || kt_verb_status=1
}
kt_verb_end() {
kt_sync_names || kt_verb_status=1
exit "$kt_verb_status"
}
kt_write_own() { kt_replace "$1" kt_print_with_mode "${3-}" "$2"; }
kt_remove_own() { { [ ! -e "$1" ] && [ ! -L "$1" ]; } || kt_remove "$1"; }
kt_write_hook() { [ ! -d "${1%/*}" ] || { kt_write_own "$@" && chmod 755 "$1"; }; }
kt_remove_if_empty() { rmdir "$1" 2>/dev/null || :; }
kt_save_baseline() { kt_replace "$kt_trial_home/baseline" kt_copy_to "$1"; }
kt_restore_baseline() { [ ! -e "$kt_trial_home/baseline" ] || kt_replace "$1" kt_copy_to "$kt_trial_home/baseline"; }
kt_trial_start_unit() { kt_quietly systemctl start --no-block kerntune-trial.service; }
kt_trial_is_at() { kt_trial_belongs_to "$1" && kt_trial_read && [ "$kt_trial_run $kt_trial_stage" = "$1 $2" ]; }
kt_trial_was_armed_in_this_boot() { grep -qs "^$kt_boot " "$kt_trial_home/boot"; }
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
kt_trial_withdraw() {
kt_trial_record "$1" failed "$2" || return
! kt_is_trial_boot "$1" || kt_trial_do withdraw-running
kt_trial_remove
}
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
kt_is_maintenance_boot() {
case $(readlink /run/systemd/generator.early/default.target) in
*system-update.target | *selinux-autorelabel.target) return 0 ;;
esac
[ -L /system-update ] || [ -L /etc/system-update ]
}
kt_trial_put_off() {
kt_trial_is_at "$1" waiting && ! kt_trial_was_armed_in_this_boot && [ ! -e "$kt_trial_home/put-off-twice" ] || return 0
[ ! -e "$kt_trial_home/put-off" ] || kt_write_own "$kt_trial_home/put-off-twice" '' || return
kt_write_own "$kt_trial_home/put-off" '' && kt_write_own "$kt_trial_home/boot" "$kt_boot " && kt_trial_do select
}
kt_is_checking_files() {
grep -qsxE 'fsck(\..*)?|e2fsck|systemd-fsck|xfs_repair|quotacheck|fixfiles|setfiles|restorecon' /proc/[0-9]*/comm
}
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
kt_check_systemd() {
kt_system=$(timeout 30 systemctl is-system-running 2>/dev/null)
case $kt_system in
starting | running | degraded) ;;
maintenance) kt_fail 'the host was in emergency or rescue mode' ;;
*) kt_fail "systemd was ${kt_system:-not answering}" ;;
esac
}
kt_is_whole() { kt_has_whole_network && kt_check_systemd; }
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
kt_trial_catch_up() {
kt_trial_is_at "$1" waiting || return 0
if ! kt_is_trial_boot "$1" || kt_trial_do is-armed; then
! kt_trial_do is-there || kt_why=$(kt_trial_do repoint 2>&1) ||
kt_trial_withdraw "$1" "it was withdrawn before it booted: $kt_why"
elif [ "$kt_verb" = shutdown ]; then
kt_trial_record "$1" failed 'the host was shut down before it had its links and sshd'
fi
}
kt_trial_follow() { kt_trial_locked "$1" kt_trial_catch_up "$1"; }
kt_list_links() (
for kt_nic in /sys/class/net/*; do
kt_has_carrier "${kt_nic##*/}" && cd -P "$kt_nic/device" 2>/dev/null && [ ! -e physfn ] || continue
case $PWD in */xen-backend/* | /sys/devices/vif-*-*) continue ;; esac
read -r kt_mac <"$kt_nic/address" && read -r kt_origin <"$kt_nic/addr_assign_type" && [ "$kt_origin" = 0 ] ||
kt_mac=
read -r kt_port <"$kt_nic/dev_port"
printf 'link %s %s %s\n' "$(printf '%s' "$PWD:$kt_port" | tr ' ' _)" "${kt_mac:-none}" "${kt_nic##*/}"
done
)
kt_has_carrier() { read -r kt_carrier 2>/dev/null <"/sys/class/net/$1/carrier" && [ "$kt_carrier" = 1 ]; }
kt_listens_on() { grep -qs ":$(printf %04X "$1") 0*:0000 0A " /proc/net/tcp /proc/net/tcp6; }
kt_has_remote_client_on() {
grep -hs ":$(printf %04X "$1") [0-9A-F]*:[0-9A-F]* 01 " /proc/net/tcp /proc/net/tcp6 |
grep -qv -e '0100007F:' -e ' 0\{24\}01000000:'
}
kt_word_after() {
kt_sought=$1 kt_word=
shift
while [ $# -gt 1 ]; do
[ "$1" != "$kt_sought" ] || { kt_word=$2 && return; }
shift
done
return 1
}
kt_gateway_answers() {
kt_word_after via "$@" && kt_gateway=$kt_word && kt_word_after dev "$@" || return
ip neigh show "$kt_gateway" dev "$kt_word" | grep -q lladdr && return
ping -c 1 -W 1 -I "$kt_word" "$kt_gateway" >/dev/null 2>&1
ip neigh show "$kt_gateway" dev "$kt_word" | grep -q lladdr
}
kt_note_way() {
kt_peer=${1%\%*} kt_address=${3%\%*}
if [ -z "$kt_peer" ] || ip -o route get "$kt_peer" | grep -q '^local '; then
kt_word_after via $(ip -4 route show default) $(ip -6 route show default) && kt_peer=$kt_word &&
kt_word_after src $(ip -o route get "$kt_peer") && kt_address=$kt_word || return 0
fi
set -- $(ip -o address show to "$kt_address")
[ $# -gt 1 ] || return 0
read -r kt_mac <"/sys/class/net/$2/address"
kt_route=$(ip -o route get "$kt_peer" from "$kt_address") || kt_peer=none
case $kt_peer in fe80:*) kt_peer=none ;; esac
kt_answers=no
if command -v ping >/dev/null && kt_gateway_answers $kt_route; then kt_answers=yes; fi
printf 'way %s %s %s %s %s\n' "$kt_address" "$2" "${kt_mac:-none}" "$kt_peer" "$kt_answers"
}
kt_configured_ports() { sshd -T 2>/dev/null | sed -n 's/^port //p'; }
kt_note_network() {
kt_list_links
kt_find_connection
set -- $kt_connection
for kt_port in $({ echo "${4:-22}" && kt_configured_ports; } | sort -u); do
! kt_listens_on "$kt_port" || echo "port $kt_port"
done
kt_note_way "$@" 2>/dev/null
:
}
kt_find_way_address() {
kt_family=-4
case $1 in *:*) kt_family=-6 ;; esac
kt_address=$({ ip -o address show to "$1" && ip "$kt_family" -o address show scope global; } |
while read -r _ kt_name _ kt_prefix _; do
read -r kt_mac <"/sys/class/net/$kt_name/address"
[ "${kt_prefix%/*}" = "$1" ] || [ "$kt_name" = "$2" ] || [ "$kt_mac" = "$3" ] || continue
kt_has_carrier "$kt_name" && echo "${kt_prefix%/*}" && break
done)
[ -n "$kt_address" ]
}
kt_check_way() {
kt_find_way_address "$@" 2>/dev/null || kt_fail "$2 had no link or no address" || return
[ "$4" != none ] || return 0
kt_route=$(ip -o route get "$4" from "$kt_address" 2>/dev/null) || kt_fail "there was no route to $4" || return
[ "$5" = no ] || ! kt_word_after via $kt_route || kt_gateway_answers $kt_route ||
kt_fail "the gateway $kt_gateway did not answer"
}
kt_each_noted() {
kt_kind=$1 kt_noted=0 kt_met=0
shift
while read -r kt_line_kind kt_words; do
[ "$kt_line_kind" = "$kt_kind" ] || continue
kt_noted=$((kt_noted + 1))
if "$@" $kt_words </dev/null; then kt_met=$((kt_met + 1)); fi
done <"$kt_trial_home/network"
[ "$kt_met" = "$kt_noted" ]
}
kt_check_port() { kt_listens_on "$1" || kt_fail "sshd did not listen on port $1"; }
kt_check_link() {
case $1 in *"link $2 "*) return 0 ;; *" $3 "*) [ "$3" = none ] || return 0 ;; esac
kt_fail "$4 had no link"
}
kt_has_whole_network() {
kt_each_noted port kt_check_port && kt_each_noted link kt_check_link "$(kt_list_links)" &&
kt_each_noted way kt_check_way
}
kt_on_any_port() {
for kt_port in $(kt_configured_ports); do "$1" "$kt_port" 2>/dev/null && return; done
kt_each_noted port "$1"
[ "$kt_met" != 0 ]
}
kt_can_be_reached() {
kt_on_any_port kt_has_remote_client_on && return
kt_on_any_port kt_check_port || [ "$kt_noted" = 0 ] || return
kt_each_noted way kt_check_way || return
[ "$kt_noted" != 0 ] || kt_each_noted link kt_check_link "$(kt_list_links)" || [ "$kt_met" != 0 ]
}
kt_trial_home=/etc/kerntune-trial
kt_trial_state=/var/lib/kerntune/trial
kt_trial_backup=/var/lib/kerntune/pending/trial
kt_copy_to() { cat "$1" >"$2"; }
kt_trial_do() { sh "$kt_trial_home/trial.sh" "$1" </dev/null; }
kt_trial_read() {
read -r kt_trial_run kt_trial_stage _ 2>/dev/null <"${1:-$kt_trial_state}" || kt_trial_run='' kt_trial_stage=none
}
kt_trial_belongs_to() { read -r kt_trial_owner 2>/dev/null <"$kt_trial_home/run" && [ "$kt_trial_owner" = "$1" ]; }
kt_trial_record() {
kt_trial_line=$(printf '%s' "$*" | tr '\n' ' ' | cut -c 1-600 && echo .)
kt_replace "$kt_trial_state" kt_print_to "${kt_trial_line%.}" || return
for kt_trial_each in "$1" $(kt_trial_joined); do
kt_replace "$kt_state/history/$kt_trial_each.trial" kt_print_to "${kt_trial_line%.}" || return
done
kt_sync_names
}
kt_trial_joined() { cat "${1:-$kt_trial_home}/joined" 2>/dev/null || :; }
kt_trial_taken_over() {
kt_trial_read "$kt_trial_backup/trial"
[ "$kt_trial_stage" != waiting ] || { kt_trial_joined "$kt_trial_backup/kerntune-trial" && echo "$kt_trial_run"; }
}
kt_trial_start() {
kt_replace "$kt_trial_home/boot" kt_print_to "$kt_boot " && kt_trial_record "$1" waiting && kt_trial_do arm
}
kt_trial_install() {
mkdir -m 700 "$kt_trial_home" && printf '%s\n' "$1" >"$kt_trial_home/run" &&
kt_trial_taken_over >"$kt_trial_home/joined" &&
kt_replace "$kt_trial_home/trial.sh" kt_print_to "$2" && kt_trial_do note-network >"$kt_trial_home/network" &&
kt_sync "$kt_trial_home"/* "$kt_trial_home" /etc && kt_trial_start "$1"
}
kt_trial_remove() {
[ -e "$kt_trial_home" ] || return 0
[ ! -e "$kt_trial_home/trial.sh" ] || kt_trial_do disarm || return
rm -rf "$kt_trial_home" && kt_sync /etc
}
kt_trial_stop_unit() { systemctl stop --no-block kerntune-trial.service >/dev/null 2>&1 || :; }
kt_trial_uninstall() {
if kt_trial_belongs_to "$1" || [ ! -s "$kt_trial_home/run" ]; then
kt_trial_remove && kt_trial_stop_unit || return
fi
kt_trial_read
[ "$kt_trial_run" != "$1" ] || kt_remove "$kt_trial_state" || return
rm -f "$kt_state/history/$1.trial"
}
kt_trial_retire() {
kt_trial_read
[ "$kt_trial_stage" = "$1" ] || kt_fail 'its trial boot has been judged since the plan was made; plan again' || return
mkdir "$kt_trial_backup.new" || return
for kt_trial_part in "$kt_trial_home" "$kt_trial_state"; do
[ ! -e "$kt_trial_part" ] || cp -a "$kt_trial_part" "$kt_trial_backup.new/" || return
done
find "$kt_trial_backup.new" -exec sync {} + && mv "$kt_trial_backup.new" "$kt_trial_backup" &&
kt_sync "$kt_pending" || return
if [ -e "$kt_trial_home" ]; then kt_trial_remove && kt_trial_stop_unit || return; fi
for kt_trial_each in $(kt_trial_taken_over); do rm -f "$kt_state/history/$kt_trial_each.trial"; done
kt_remove "$kt_trial_state"
}
kt_trial_restore() {
kt_trial_read "$kt_trial_backup/trial"
[ "$kt_trial_stage" != none ] || return 0
if [ "$kt_trial_stage" = waiting ] && [ -d "$kt_trial_backup/kerntune-trial" ]; then
rm -rf "$kt_trial_home" && cp -a "$kt_trial_backup/kerntune-trial" /etc/ &&
kt_sync "$kt_trial_home"/* "$kt_trial_home" /etc && kt_trial_start "$kt_trial_run"
else
kt_replace "$kt_trial_state" kt_copy_to "$kt_trial_backup/trial"
fi
}
kt_trial_await_verdict() {
kt_read_clock
kt_trial_deadline=$((kt_clock + $1))
while kt_trial_read && kt_is_trial_boot "$kt_trial_run" && kt_trial_belongs_to "$kt_trial_run" &&
[ "$kt_clock" -lt "$kt_trial_deadline" ]; do
sleep 1
kt_read_clock
done
}
kt_state=/var/lib/kerntune
kt_pending=$kt_state/pending
kt_recovery_unit=/etc/systemd/system/kerntune-recover.service
kt_recovery_link=/etc/systemd/system/sysinit.target.wants/kerntune-recover.service
read -r kt_boot </proc/sys/kernel/random/boot_id
kt_identify() {
read -r kt_stat 2>/dev/null <"/proc/$1/stat" || return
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
kt_read_holder() {
read -r kt_holder_run kt_holder_process kt_holder_name 2>/dev/null <"$kt_pending/holder"
}
kt_is_pending() {
kt_read_holder && [ "$kt_holder_run" = "$1" ]
}
kt_has_ended() { [ -s "$kt_state/history/$1.outcome" ]; }
kt_is_trial_boot() {
read -r kt_cmdline </proc/cmdline
case " $kt_cmdline " in *" kerntune.trial=$1 "*) ;; *) return 1 ;; esac
}
kt_extend_limit() {
kt_limit=$1
[ -r /dev/kerntune-trial ] || return 0
while read -r kt_uncounted; do
case $kt_uncounted in '' | 0* | *[!0-9]*) ;; *) kt_limit=$(($1 + kt_uncounted)) ;; esac
done </dev/kerntune-trial
}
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
kt_finish() {
kt_outcome=$kt_state/history/$1.outcome
if ! kt_has_ended "$1"; then
kt_write_record "$kt_outcome" kt_print_line "$2" && kt_sync ${3:+"$3"} "$kt_outcome" "$kt_state/history" || return
fi
rm -rf "$kt_recovery_link" "$kt_recovery_unit" "$kt_pending" 2>/dev/null
kt_bring_back_spilled
[ ! -e "$kt_pending" ]
}
kt_print_line() { printf '%s\n' "$1" >"$2"; }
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
kt_detach() {
if [ -d /run/systemd/system ] && systemd-run --quiet --description=kerntune "$@" >/dev/null 2>&1; then
return
fi
kt_detacher=setsid
command -v setsid >/dev/null || kt_detacher='nohup'
kt_started=$("$kt_detacher" /bin/sh -c 'echo yes; cd /; exec "$@" >/dev/null' sh "$@" </dev/null 2>/dev/null &)
[ "$kt_started" = yes ]
}
kt_reboot_soon() {
kt_avoid_kexec_scripts
kt_detach /bin/sh -c \
'export SYSTEMCTL_SKIP_AUTO_KEXEC=1 SYSTEMCTL_SKIP_AUTO_SOFT_REBOOT=1; sleep 1; systemctl reboot || reboot'
}
kt_kexec_soon() { kt_detach /bin/sh -c 'sleep 1; systemctl kexec || systemctl reboot'; }
kt_unsynced=
kt_spill_home=/run/kerntune-spill
kt_cannot_write=75
kt_fail() {
printf '%s\n' "$*" >&2
return 1
}
kt_sync() {
kt_sync_data "$@" || return
for kt_synced; do kt_show_to_loader "$kt_synced" || return; done
}
kt_sync_data() {
sync "$@" 2>/dev/null && return
kt_sync_said=$(sync "$@" 2>&1)
case $kt_sync_said in
*'Invalid argument' | *'not supported') sync ;;
*) kt_fail "cannot sync $1: ${kt_sync_said:-it failed once}" ;;
esac
}
kt_show_to_loader() {
case $1/ in /boot/* | /efi/*) [ -d "$1" ] || return 0 ;; *) return 0 ;; esac
sync -f "$1" 2>/dev/null || sync
[ "$(stat -fc %T "$1")" != xfs ] || kt_freeze_and_thaw "$1"
}
kt_freeze_and_thaw() {
kt_apart=
[ -d /run/systemd/system ] && systemd-run --quiet --scope true 2>/dev/null && kt_apart='systemd-run --quiet --scope'
! command -v setsid >/dev/null || kt_apart="$kt_apart env setsid"
kt_cycle='trap "" HUP INT QUIT TERM PIPE; fsfreeze --freeze "$1" || [ $? -gt 128 ] && fsfreeze --unfreeze "$1"'
kt_sync_said=$($kt_apart /bin/sh -c "$kt_cycle" sh "$1" 2>&1 </dev/null) && return
[ $? -le 128 ] || fsfreeze --unfreeze "$1" >/dev/null 2>&1
case $kt_sync_said in *busy) return ;; esac
kt_fail "cannot flush the XFS log of $1, so the bootloader may see old files: ${kt_sync_said:-fsfreeze was killed}"
}
kt_sync_name() {
case $1 in
*[!a-zA-Z0-9/._-]*) ;;
/etc/* | /var/*) kt_unsynced="$kt_unsynced ${1%/*}" && return ;;
esac
kt_sync "${1%/*}"
}
kt_sync_names() {
set -- "$@" $kt_unsynced
kt_unsynced=
[ $# = 0 ] || kt_sync "$@"
}
kt_prepare_target() {
kt_target=$1
[ ! -L "$kt_target" ] || kt_target=$(readlink -f "$kt_target") || return
kt_temporary=${kt_target%/*}/.kerntune-new
[ ! -e "$kt_temporary" ] || rm -f "$kt_temporary"
}
kt_copy_attributes() {
[ ! -e "$1" ] || cp -a --attributes-only "$1" "$2" 2>/dev/null || cp -a "$1" "$2"
}
kt_replace() {
kt_prepare_target "$1" || return
shift
if kt_make_directory_of "$kt_target" && kt_copy_attributes "$kt_target" "$kt_temporary" &&
"$@" "$kt_temporary" && kt_sync "$kt_temporary" && mv -f "$kt_temporary" "$kt_target"; then
kt_sync_name "$kt_target"
return
fi
rm -f "$kt_temporary"
kt_was_refused_by_disk=yes
kt_fail "cannot write $kt_target: is its file system full or read-only?"
}
kt_make_directory_of() { [ -d "${1%/*}" ] || mkdir -p "${1%/*}"; }
kt_remove() {
rm -f "$1" || kt_fail "cannot remove $1: is its file system read-only?" || return
kt_sync_name "$1" || return
case $1 in */99kerntune/*) rmdir "${1%/*}" 2>/dev/null || : ;; esac
}
kt_print_to() { printf '%s' "$1" >"$2"; }
kt_print_with_mode() {
case $1 in
600) rm -f "$3" && (umask 077 && kt_print_to "$2" "$3") ;;
*) kt_print_to "$2" "$3" && { [ -z "$1" ] || chmod "$1" "$3" 2>/dev/null || :; } ;;
esac
}
kt_insist() { kt_insists=yes; }
kt_spill() {
[ -n "${kt_insists-}" ] && read -r kt_spilled </proc/sys/kernel/random/uuid || return
kt_spilled=$kt_spill_home/$kt_spilled
[ -d "$kt_spill_home" ] || mkdir -m 711 "$kt_spill_home" || return
case $1 in *.outcome) umask 022 ;; *) umask 077 ;; esac
{ [ -z "${2-}" ] || { cat "$1" && echo; }; } >"$kt_spilled" && rm -f "$1" && ln -s "$kt_spilled" "$1"
set -- $?
umask 022
return "$1"
}
kt_write_record() {
kt_record_path=$1
shift
"$@" "$kt_record_path" 2>/dev/null || { kt_spill "$kt_record_path" && "$@" "$kt_record_path"; }
}
kt_overwrite() {
kt_size=$(stat -Lc %s "$1") && kt_length=$(printf '%s' "$2" | wc -c) || return
if [ "$kt_length" -gt "$kt_size" ] && ! printf "%$((kt_length - kt_size))s" '' >>"$1"; then
truncate -s "$kt_size" "$1"
return 1
fi
printf '%s' "$2" 1<>"$1" && truncate -s "$kt_length" "$1" && kt_sync "$1"
}
kt_replace_or_overwrite() {
case ${kt_insists-}$1 in yes/etc/*kerntune* | yes/var/lib/kerntune/*)
kt_replace "$1" kt_print_with_mode "$3" "$2" 2>/dev/null && return
{ { [ "$3" != 600 ] || chmod 600 "$1"; } && kt_overwrite "$1" "$2"; } 2>/dev/null && return
;;
esac
kt_replace "$1" kt_print_with_mode "$3" "$2"
}
kt_file() {
kt_prepare_target "$1" || return
kt_now=-
if [ -e "$1" ]; then
kt_now=$(printf + && cat "$1" && printf .) || return
kt_now=${kt_now%.}
fi
[ "$2" != "$3" ] || [ "${4-}" != 600 ] || chmod 600 "$1" || return
[ "$kt_now" != "$3" ] || { kt_show_to_loader "${kt_target%/*}"; return; }
[ "$kt_now" = "$2" ] || kt_fail "$1 was changed by someone else, and is left as it is" || return
if [ "$3" = - ]; then kt_remove "$1"; else kt_replace_or_overwrite "$1" "${3#+}" "${4-}"; fi
}
kt_link() {
if [ -z "$2" ]; then
{ [ ! -L "$1" ] && [ ! -e "$1" ]; } || kt_remove "$1"
elif [ ! -L "$1" ] || [ "$(readlink "$1")" != "$2" ]; then
kt_make_directory_of "$1" && ln -sf "$2" "$1" && kt_sync_name "$1"
fi
}
kt_runs_systemd() { [ -d /run/systemd/system ] && grep -qsx systemd /proc/1/comm; }
kt_kexec_is_loaded() { grep -qsx 1 /sys/kernel/kexec_loaded; }
kt_kexec_unload() {
kt_runs_systemd && kt_kexec_is_loaded || return 0
kexec -s -u >/dev/null 2>&1
! kt_kexec_is_loaded || kexec -u
}
kt_avoid_kexec_scripts() {
[ -x /etc/init.d/kexec-load ] || return 0
kt_kexec_unload
! grep -Eqs "^LOAD_KEXEC=[\"']?true" /etc/default/kexec /etc/default/kexec.d/* || true >/no-kexec-reboot
}
kt_list_ssh_path() {
kt_find_connection
set -- $kt_connection
{
[ $# != 4 ] || printf 'ends %s %s\nroute %s\n' "$1" "$3" "$(ip -o route get "${1%\%*}" from "${3%\%*}")"
printf 'default-4 %s\n' "$(ip -4 -o route show default)"
printf 'default-6 %s\n' "$(ip -6 -o route show default)"
} 2>/dev/null | kt_without_state
}
kt_without_state() {
sed -E -e 's/^[0-9]+: //; s/ [1-9][0-9]*sec/ finite/g; s/ (uid|error) -?[0-9]+//' \
-e 's/ stable-privacy//; s/ proto kernel_[a-z]+//; s/ dev / dev=/g' -e :again \
-e 's/ (tentative|dadfailed|secondary|linkdown|dead|(rt_)?(offload|trap)(_failed)?)( |$)/\5/' -e 't again' \
-e 's/ dev=/ dev /g'
}
kt_list_routing() {
kt_addresses=$(printf '%s\n' 'address show' 'neighbour show nud permanent nud noarp' 'neighbour show proxy' |
ip -o -batch - 2>/dev/null) || return 127
{
printf '# addresses and neighbours\n%s\n' "$kt_addresses"
for kt_family in -4 -6; do
for kt_origin in boot static; do
printf '# route %s %s\n' "$kt_family" "$kt_origin"
ip -o "$kt_family" route show table all proto "$kt_origin" 2>/dev/null || printf '# failed\n'
done
done
} | kt_without_state
}
kt_list_learnt_routes() {
ip -6 -o route show table all 2>/dev/null | grep -e ' proto ' | grep -Ev ' proto (kernel|static) ' | head -n 64 |
kt_without_state
}
kt_list_floating_addresses() {
[ -d /etc/keepalived ] || [ -d /var/lib/pacemaker ] || [ -d /etc/kubernetes/manifests ] || return 0
{
find /etc/keepalived -type f -exec sed -En '/^[^#!]*virtual_(ipaddress|routes)/,/[}]/p' {} +
grep -E 'name="(ip|ipv6addr)"' /var/lib/pacemaker/cib/cib.xml
grep -hEA 1 'name: (vip_)?address' /etc/kubernetes/manifests/kube-vip*
} 2>/dev/null | grep -oiE '([0-9]+[.]){3}[0-9]+|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*' || :
}
kt_change_ip() { ip "$@"; }
kt_find_connection() {
kt_connection=${SSH_CONNECTION-} kt_process=$PPID
while [ -z "$kt_connection" ] && read -r kt_stat 2>/dev/null <"/proc/$kt_process/stat"; do
kt_connection=$(tr '\0' '\n' 2>/dev/null <"/proc/$kt_process/environ" | sed -n 's/^SSH_CONNECTION=//p')
set -- ${kt_stat##*) }
kt_process=$2
done
}
kt_quietly() {
kt_said=$("$@" 2>&1 </dev/null) || kt_fail "$1 failed: $kt_said"
}
kt_zipl_refresh() { kt_quietly zipl --noninteractive "$@" && sync; }
kt_in_trial() { grep -q 'kerntune\.trial' /proc/cmdline; }
kt_note_if_armed() { [ -z "${KT_NOT_OFFERED-}" ] || ! "$@" || true >"$KT_NOT_OFFERED"; }
kt_grub_arm() { kt_replace "$2/kerntune-trial.env" kt_grub_block "$3" && kt_grub_hook "$1"; }
kt_grub_is_armed() { grep -qsx kerntune_trial=armed "$1/kerntune-trial.env"; }
kt_grub_block() {
{ printf '# GRUB Environment Block\nkerntune_trial=%s\n' "$1" && printf "%$((983 - ${#1}))s" '' | tr ' ' '#'; } >"$2"
}
kt_grub_hook() {
if grep -qs '^[^#]*source[^#]*/custom\.cfg' "$1/grub.cfg"; then
set -- "$1/custom.cfg" kt_grub_hook_first
else
set -- "$1/grub.cfg" kt_grub_hook_last
[ -f "$1" ] || kt_fail "$1 is gone" || return
fi
grep -qs '# kerntune trial$' "$1" || kt_replace "$1" "$2" "$1"
}
kt_grub_print_hook() {
kt_hook='"${config_directory}/kerntune-trial.cfg"'
printf 'if [ -f %s ]; then source %s; fi # kerntune trial' "$kt_hook" "$kt_hook"
}
kt_grub_hook_first() { { kt_grub_print_hook && echo && { [ ! -e "$1" ] || cat "$1"; }; } >"$2"; }
kt_ends_its_line() { [ -z "$(tail -c 1 "$1")" ]; }
kt_grub_hook_last() {
if kt_ends_its_line "$1"; then
cat "$1" && kt_grub_print_hook && echo
else
cat "$1" && echo && kt_grub_print_hook
fi >"$2"
}
kt_grub_without_hook() {
if kt_ends_its_line "$1"; then
sed '/# kerntune trial$/d' "$1"
else
kt_unhooked=$(sed '/# kerntune trial$/d' "$1") && printf '%s' "$kt_unhooked"
fi >"$2"
}
kt_grub_disarm() {
kt_note_if_armed kt_grub_is_armed "$2"
rm -f "$2/kerntune-trial.env" "$1/kerntune-trial.baseline" || return
for kt_hooked in "$1/custom.cfg" "$1/grub.cfg"; do
grep -qs '# kerntune trial$' "$kt_hooked" || continue
if grep -qv '# kerntune trial$' "$kt_hooked" || [ -L "$kt_hooked" ]; then
kt_replace "$kt_hooked" kt_grub_without_hook "$kt_hooked"
else
rm -f "$kt_hooked"
fi || return
done
kt_sync "$1" && { [ "$2" = "$1" ] || kt_sync "$2"; }
}
kt_efi_variable() {
set -- "/sys/firmware/efi/efivars/$1-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"
kt_value=
[ ! -e "$1" ] || kt_value=$(tr -cd ' -~' <"$1")
}
kt_oneshot_arm() { kt_quietly bootctl set-oneshot "$1"; }
kt_oneshot_is_armed() { kt_efi_variable LoaderEntryOneShot && [ "$kt_value" = "$1" ]; }
kt_oneshot_disarm() {
kt_note_if_armed kt_oneshot_is_armed "$1"
! kt_oneshot_is_armed "$1" || kt_quietly bootctl set-oneshot ''
}
kt_is_efi_default() { kt_efi_variable LoaderEntryDefault && [ "$kt_value" = "${1##*/}" ]; }
kt_own_default() { ! kt_is_efi_default "$1" || kt_value=$(cat "${1%.conf}.default" 2>/dev/null) || :; }
kt_fallback_arm() {
grep -qs '^linux ' "$1" && ! kt_is_efi_default "$1" || return 0
kt_replace "${1%.conf}.default" kt_print_to "$kt_value" && kt_quietly bootctl set-default "${1##*/}"
}
kt_restore_default() {
! kt_is_efi_default "$1" || { kt_own_default "$1" && kt_quietly bootctl set-default "$kt_value"; }
}
kt_fallback_disarm() { kt_restore_default "$1" && rm -f "${1%.conf}.baseline" && kt_remove "${1%.conf}.default"; }
kt_zipl_arm() {
kt_zipl_refresh --config "$1" && echo 2 >/sys/firmware/reipl/ccw/loadparm
}
kt_zipl_disarm() {
echo >/sys/firmware/reipl/ccw/loadparm || return
kt_on_panic_reset "$1"
kt_zipl_refresh
}
kt_on_panic_reset() {
kt_on_panic=/sys/firmware/shutdown_actions/on_panic
if kt_in_trial && [ "$(cat "$kt_on_panic")" = reipl ]; then echo "$1" >"$kt_on_panic"; fi
}
kt_panic_reset() {
kt_in_trial && [ "$(cat /proc/sys/kernel/panic)" = "$1" ] || return 0
echo "$2" >/proc/sys/kernel/panic
}
kt_cpio_member() {
printf '070701%08x%08x%016x%08x%08x%08x%032x%08x%08x%s\0' 0 "$2" 0 1 0 "${#3}" 0 $((${#1} + 1)) 0 "$1"
kt_cpio_pad $((111 + ${#1}))
printf '%s' "$3"
kt_cpio_pad "${#3}"
}
kt_cpio_pad() {
case $(($1 % 4)) in 1) printf '\0\0\0' ;; 2) printf '\0\0' ;; 3) printf '\0' ;; esac
}
kt_rescue_mapped() { sed -n "s|.* \(/[-/._[:alnum:]]*/$1[-._[:alnum:]]*\)\$|\1|p" /proc/self/maps | sed 1q; }
kt_rescue_paths() {
kt_libc=$(kt_rescue_mapped 'libc[-.]')
printf "kt_loader='%s' kt_libraries='%s' kt_sleep='%s/sleep'" \
"$(kt_rescue_mapped 'ld[-.6]')" "${kt_libc%/*}" "$(cd -P /bin && pwd)"
}
kt_rescue_unit() {
printf '%s\n' '[Unit]' 'Description=kerntune trial timer' DefaultDependencies=no IgnoreOnIsolate=yes \
'Before=dracut-cmdline.service sysinit.target emergency.service' \
'[Service]' Type=oneshot KillMode=process StandardOutput=null "ExecStart=$1"
}
kt_rescue_write() {
kt_start='/bin/sh /kerntune-trial.sh' kt_units=etc/systemd/system
{
for kt_member in conf conf/conf.d etc etc/conf.d etc/systemd "$kt_units"; do
kt_cpio_member "$kt_member" 040755 ''
done
kt_cpio_member kerntune-trial.sh 0100644 "$(kt_rescue_paths && printf '\n%s' "$1")"
kt_cpio_member conf/conf.d/zz-kerntune-trial 0100644 "$kt_start"
kt_cpio_member etc/conf.d/kerntune-trial.conf 0100644 "$kt_start"
kt_cpio_member "$kt_units/kerntune-trial-timer.service" 0100644 "$(kt_rescue_unit "$kt_start")"
for kt_member in "$kt_units/sysinit.target.d" "$kt_units/emergency.target.d"; do
kt_cpio_member "$kt_member" 040755 ''
kt_cpio_member "$kt_member/kerntune-trial.conf" 0100644 "$(printf '[Unit]\nWants=kerntune-trial-timer.service')"
done
kt_cpio_member 'TRAILER!!!' 0 ''
} >"$2"
}
kt_rescue_arm() { kt_replace "$1" kt_rescue_write "$2"; }
kt_rescue_disarm() { rm -f /dev/kerntune-trial "$1"; }
kt_check_baseline() {
kt_line=$(printf '%s\n' "$kt_line" | tr -s ' \t' '\n' | LC_ALL=C sort | tr '\n' ' ')
kt_baseline=$(cat "$1" 2>/dev/null)
if [ "${kt_baseline%% *}" = "$2" ]; then
[ "$kt_baseline" = "$2 $kt_line" ] || kt_fail 'the command line of the default entry has changed'
elif [ "$kt_kernel" = "$3" ]; then
kt_replace "$1" kt_print_to "$2 $kt_line"
else
kt_fail "the default entry seems to boot $kt_kernel, not $3"
fi
}
kt_rewrite() {
[ -f "$1" ] || kt_fail "$1 is gone" || return
kt_text=$("$2" <"$1")
[ "$kt_text" = "$(cat "$1")" ] || kt_replace "$1" kt_print_to "$kt_text$kt_newline"
}
kt_grub_repointed() {
while IFS= read -r kt_text; do
case ${kt_text%%=*} in
*' set kerntune_trial_kernel') kt_value=$kt_kernel ;;
*' set kerntune_trial_initrd') kt_value=$kt_initrd ;;
*' set kerntune_trial_devicetree') kt_value=$kt_devicetree ;;
*) printf '%s\n' "$kt_text" && continue ;;
esac
printf '%s="%s"\n' "${kt_text%%=*}" "$(printf '%s' "$kt_value" | tr -d "\"'\\\\")"
done
}
kt_grub_follow() (
kt_grub_default "$1" "$2" && kt_check_baseline "$1/kerntune-trial.baseline" "$3" "$4" || exit
kt_grub_saved next_entry
[ -z "$kt_value" ] || kt_fail "another entry is chosen for the next boot: see next_entry in $1/grubenv" || exit
kt_rewrite "$1/kerntune-trial.cfg" kt_grub_repointed && kt_grub_hook "$1"
)
kt_entry_repointed() {
grep -E '^(#|title |options |initrd /kerntune-trial\.cpio$)'
grep -E '^[[:space:]]*(linux|initrd|devicetree|devicetree-overlay)[[:space:]]' "$kt_entry"
}
kt_entry_emptied() { grep '^#'; }
kt_has_files() {
for kt_kind in linux initrd; do
kt_entry_value "$1" "$kt_kind"
for kt_word in $kt_value; do [ -f "${1%/loader/entries/*}/$kt_word" ] || return; done
done
}
kt_systemd_boot_follow() (
kt_trial=$1 kt_fallback=$2 kt_marker=$3 kt_planned=$4
shift 4
kt_efi_variable LoaderEntryOneShot
[ "${kt_value:-${kt_trial##*/}}" = "${kt_trial##*/}" ] ||
kt_fail "another entry, $kt_value, is chosen for the next boot" || exit
kt_own_default "$kt_fallback"
kt_systemd_boot_default "$kt_value" "$@" || exit
kt_check_baseline "${kt_fallback%.conf}.baseline" "$kt_marker" "$kt_planned" || exit
[ "${kt_entry%/*}" -ef "${kt_trial%/*}" ] || kt_fail 'the default entry has moved to another partition' || exit
kt_rewrite "$kt_trial" kt_entry_repointed || exit
[ -f "$kt_fallback" ] || exit 0
if kt_has_files "$kt_fallback"; then
kt_fallback_arm "$kt_fallback"
else
kt_restore_default "$kt_fallback" && kt_rewrite "$kt_fallback" kt_entry_emptied
fi
)
kt_newline=$(printf '\n.')
kt_newline=${kt_newline%.}
kt_return=$(printf '\r')
kt_entry_value() {
kt_value='' kt_last=''
while read -r kt_key kt_rest || [ -n "$kt_key" ]; do
[ "$kt_key" = "$2" ] || continue
kt_last=${kt_rest%"$kt_return"}
kt_value=${kt_value:+$kt_value }$kt_last
done <"$1"
}
kt_version_part() {
kt_rest=${1#"${1%%[0-9A-Za-z~-]*}"}
case $kt_rest in
'~'*) kt_rank=0 kt_part='~' ;;
'') kt_rank=1 kt_part='' ;;
-*) kt_rank=2 kt_part=- ;;
[0-9]*) kt_rank=4 kt_part=${kt_rest%%[!0-9]*} ;;
*) kt_rank=3 kt_part=${kt_rest%%[!A-Za-z]*} ;;
esac
kt_rest=${kt_rest#"$kt_part"}
}
kt_is_newer() {
while [ "$1" != "$2" ]; do
kt_version_part "$1"
set -- "$kt_rest" "$2" "$kt_rank" "$kt_part"
kt_version_part "$2"
if [ "$3" != "$kt_rank" ]; then
[ "$3" -gt "$kt_rank" ]
elif [ "$4" = "$kt_part" ]; then
set -- "$1" "$kt_rest"
continue
elif [ "$kt_rank" = 4 ]; then
[ "$4" -gt "$kt_part" ] 2>/dev/null
else
[ "$4" \> "$kt_part" ]
fi
return
done
return 1
}
kt_grub_saved() { kt_value=$(sed -n "s/^$1=//p" "$kt_directory/grubenv" 2>/dev/null); }
kt_grub_assigned() {
kt_value=$(sed -n "/next_entry/d; s/^[[:space:]]*set $1=//p" "$kt_directory/grub.cfg" | sed "s/[\"']//g; q")
}
kt_grub_expand() {
kt_line=
for kt_word; do
kt_name=${kt_word#\$}
kt_name=${kt_name#\{}
kt_name=${kt_name%\}}
kt_value=$kt_word
case $kt_word:$kt_name in
\$*:*[!A-Za-z0-9_]*) ;;
\$*) kt_grub_saved "$kt_name"; [ -n "$kt_value" ] || kt_grub_assigned "$kt_name" ;;
esac
for kt_part in $kt_value; do kt_line="$kt_line $kt_part"; done
done
}
kt_grub_open() {
kt_depth=0 kt_index=0 kt_head='' kt_body=''
IFS=$kt_newline
for kt_text in $kt_menu; do
kt_text=${kt_text#"${kt_text%%[![:space:]]*}"}
case $kt_text in
'#'*) continue ;;
'}'*) kt_depth=$((kt_depth - 1)) ;;
esac
if [ -n "$kt_head" ]; then
[ "$kt_depth" != 0 ] || break
kt_body=$kt_body$kt_text$kt_newline
fi
case $kt_depth:$kt_text in
0:menuentry[[:space:]]* | 0:submenu[[:space:]]*)
case $kt_index:$kt_text in "$1":* | *"'$1'"* | *"\"$1\""* | *--id[=\ ]"$1 "*) kt_head=$kt_text ;; esac
kt_index=$((kt_index + 1))
;;
esac
case ${kt_text%"${kt_text##*[![:space:]]}"} in *'{') kt_depth=$((kt_depth + 1)) ;; esac
done
unset IFS
[ -n "$kt_head" ] && kt_menu=$kt_body
}
kt_grub_scripted() {
kt_grub_open "${1%%>*}" || kt_grub_open 0 || return
case $kt_head:$1 in
submenu*:*'>'?*) kt_grub_scripted "${1#*>}"; return ;;
submenu*) kt_grub_scripted 0; return ;;
esac
kt_arguments=
IFS=$kt_newline
for kt_text in $kt_menu; do
unset IFS
set -- $kt_text
case ${1-} in
linux | linux16 | linuxefi | \$linux) kt_kernel=$2 && shift 2 && kt_arguments=$* ;;
initrd | initrd16 | initrdefi | \$initrd) shift && kt_initrd=$* ;;
devicetree) kt_devicetree=$2 ;;
esac
done
unset IFS
kt_grub_expand $kt_arguments
}
kt_grub_choose_bls() {
kt_wanted=$1 kt_entry=''
shift
for kt_file; do
[ -f "$kt_file" ] && kt_entry_value "$kt_file" linux && [ -n "$kt_value" ] || continue
kt_index=0
for kt_other; do ! kt_is_newer "${kt_other%.conf}" "${kt_file%.conf}" || kt_index=$((kt_index + 1)); done
kt_entry_value "$kt_file" title
case $kt_wanted.conf in "$kt_index.conf" | "$kt_last.conf" | "${kt_file##*/}") kt_entry=$kt_file && return ;; esac
if [ -z "$kt_entry" ] || kt_is_newer "${kt_file%.conf}" "${kt_entry%.conf}"; then kt_entry=$kt_file; fi
done
[ -n "$kt_entry" ]
}
kt_on_root() {
kt_value=
for kt_word; do
case $kt_word in /*) kt_word="(\$root)$kt_word" ;; esac
kt_value=${kt_value:+$kt_value }$kt_word
done
}
kt_grub_bls() {
kt_entry_value "$kt_entry" linux && kt_on_root $kt_value && kt_kernel=$kt_value
kt_entry_value "$kt_entry" initrd && kt_on_root $kt_value && kt_initrd=$kt_value
kt_entry_value "$kt_entry" devicetree && kt_on_root $kt_value && kt_devicetree=$kt_value
kt_grub_saved devicetree
[ -n "$kt_devicetree" ] || kt_devicetree=${kt_value:+${kt_kernel%/*}/$kt_value}
kt_first=${kt_initrd:-$kt_kernel} kt_early=''
kt_first=${kt_first%% *}
kt_grub_saved early_initrd
for kt_word in $kt_value; do kt_early="$kt_early${kt_first%/*}/$kt_word "; done
kt_initrd=$kt_early$kt_initrd
kt_entry_value "$kt_entry" options
kt_grub_expand ${kt_value:-\$default_kernelopts}
kt_line="blscfg$kt_line"
}
kt_grub_default() {
kt_directory=$1 kt_kernel='' kt_initrd='' kt_devicetree=''
set -- "$2"/*.conf
set -f
kt_menu=$(cat "$kt_directory/grub.cfg" 2>/dev/null)
kt_grub_assigned default
case $kt_value in *saved_entry*) kt_grub_saved saved_entry ;; esac
kt_default=${kt_value:-0}
case $kt_default in *[!0-9]*) (kt_grub_open "${kt_default%%>*}") && set -- ;; esac
if grep -qs '^[[:space:]]*blscfg' "$kt_directory/grub.cfg" && kt_grub_choose_bls "$kt_default" "$@"; then
kt_grub_bls
else
kt_grub_scripted "$kt_default"
fi
kt_kernel=$(printf '%s' "$kt_kernel" | tr -d "\"'\\\\")
[ -n "$kt_kernel" ] || kt_fail "cannot find the default entry of $kt_directory/grub.cfg"
}
kt_sort_fields() {
kt_id=${1##*/} kt_class=0
kt_id=${kt_id%.conf}
case ${kt_id##*+} in
"$kt_id" | '' | *[!0-9-]*) ;;
0 | 0-*) kt_id=${kt_id%+*} kt_class=2 ;;
*) kt_id=${kt_id%+*} ;;
esac
kt_entry_value "$1" sort-key
kt_group=$kt_last kt_version=''
[ -n "$kt_group" ] || { kt_class=$((kt_class + 1)) && return; }
kt_entry_value "$1" machine-id && kt_group="$kt_group $kt_last"
kt_entry_value "$1" version && kt_version=$kt_last
}
kt_sorts_before() {
kt_sort_fields "$1"
set -- "$2" "$kt_class $kt_group" "$kt_version" "$kt_id"
kt_sort_fields "$1"
if [ "$2" != "$kt_class $kt_group" ]; then
[ "$2" \< "$kt_class $kt_group" ]
elif [ "$3" != "$kt_version" ]; then
kt_is_newer "$3" "$kt_version"
else
kt_is_newer "$4" "$kt_id"
fi
}
kt_lowercase() { printf '%s' "$1" | tr '[:upper:]' '[:lower:]'; }
kt_first_match() {
[ "$1" != @saved ] || { kt_efi_variable LoaderEntryLastBooted && shift && set -- "$kt_value" "$@"; }
kt_pattern=$(kt_lowercase "$1") kt_entry=''
shift
for kt_partition; do
for kt_file in "$kt_partition"/EFI/Linux/*.efi "$kt_partition"/loader/entries/*.conf; do
[ -f "$kt_file" ] || continue
case $kt_file in
*/a-kerntune-trial*) continue ;;
*.efi) case $(kt_lowercase "${kt_file##*/}") in $kt_pattern) kt_entry=/dev/null && return ;; esac ;;
*)
kt_sort_fields "$kt_file"
case $(kt_lowercase "$kt_id.conf") in $kt_pattern) ;; *) continue ;; esac
if [ -z "$kt_entry" ] || kt_sorts_before "$kt_file" "$kt_entry"; then kt_entry=$kt_file; fi
;;
esac
done
done
[ -n "$kt_entry" ]
}
kt_systemd_boot_default() {
kt_named=$1 kt_configured=''
shift
for kt_partition; do
[ -z "$kt_configured" ] && [ -f "$kt_partition/loader/loader.conf" ] || continue
kt_entry_value "$kt_partition/loader/loader.conf" default && kt_configured=$kt_last
done
kt_first_match "$kt_named" "$@" || kt_first_match "$kt_configured" "$@" || kt_first_match '*' "$@" ||
kt_entry=/dev/null
set -f
kt_entry_value "$kt_entry" linux && kt_kernel=$kt_last
kt_entry_value "$kt_entry" options && set -- $kt_value && kt_line=$*
[ -n "$kt_kernel" ] || kt_fail "cannot find systemd-boot's default entry"
}
kt_eol=$(printf '\n.')
kt_eol=${kt_eol%.}
kt_keep_read() {
kt_now=-
[ -e "$1" ] || return 0
kt_now=$(printf + && cat "$1" && printf .) && kt_now=${kt_now%.}
}
kt_keep_next_line() {
[ -n "$kt_unread" ] || return
kt_line=${kt_unread%%"$kt_eol"*}
kt_unread=${kt_unread#"$kt_line"}
kt_unread=${kt_unread#"$kt_eol"}
}
kt_keep_holds_parameters() {
case $1:${kt_line#"${kt_line%%[![:space:]]*}"} in
whole:*) ;;
"$1":'#'* | "$1":) return 1 ;;
entry:options[[:space:]]* | grubenv:kernelopts=* | defaults:*GRUB_CMDLINE_LINUX* | template:*) ;;
*) return 1 ;;
esac
}
kt_keep_split() {
kt_unread=${2#?} kt_held='' kt_others=''
[ "$1" != grubenv ] || kt_unread=${kt_unread%"$kt_eol"*}
while kt_keep_next_line; do
if kt_keep_holds_parameters "$1"; then
kt_held=$kt_held$kt_line$kt_eol
else
kt_others=$kt_others$kt_line$kt_eol
fi
done
}
kt_keep_merge() {
kt_unread=${kt_now#+} kt_unplaced=$3 kt_merged=''
[ "$1" != grubenv ] || kt_unread=${kt_unread%"$kt_eol"*}
while kt_keep_next_line; do
if ! kt_keep_holds_parameters "$1"; then
kt_merged=$kt_merged$kt_line$kt_eol
elif [ -n "$kt_unplaced" ] && [ "${kt_line%%[=[:space:]]*}" = "${kt_unplaced%%[=[:space:]]*}" ]; then
kt_merged=$kt_merged${kt_unplaced%%"$kt_eol"*}$kt_eol
kt_unplaced=${kt_unplaced#*"$kt_eol"}
fi
done
kt_merged=+$kt_merged$kt_unplaced
if [ "$1" = grubenv ]; then
[ ${#kt_merged} -le ${#kt_now} ] || kt_fail "$2 has no room left for the parameters" || return
while [ ${#kt_merged} -lt ${#kt_now} ]; do kt_merged=$kt_merged#; done
elif [ "$kt_now" = "${kt_now%"$kt_eol"}" ]; then
kt_merged=${kt_merged%"$kt_eol"}
fi
}
kt_keep_work_out() {
kt_kind=$1 kt_kept_path=$2 kt_before=$3 kt_merged=$4
shift 3
for kt_known in "$kt_before" "$@"; do
[ "$kt_now" != "$kt_known" ] || return 0
done
kt_merged=$kt_now
[ "$kt_kind$kt_now" != entry- ] || return 0
kt_keep_split "$kt_kind" "$kt_before"
kt_old_lines=$kt_held kt_old_others=$kt_others
kt_keep_split "$kt_kind" "$1"
kt_new_lines=$kt_held
if [ "$kt_others" = "$kt_old_others" ] && [ "$kt_now" != - ]; then
kt_keep_split "$kt_kind" "$kt_now"
[ "$kt_held" != "$kt_new_lines" ] || return 0
if [ "$kt_held" = "$kt_old_lines" ]; then
kt_keep_merge "$kt_kind" "$kt_kept_path" "$kt_new_lines"
return
fi
fi
kt_fail "the command line in $kt_kept_path was changed by someone else, and is left as it is"
}
kt_keep_write() {
[ "$1" != check ] && [ "$kt_merged" != "$kt_now" ] || return 0
kt_file "$2" "$kt_now" "$kt_merged" && kt_sync_names
}
kt_keep_file() {
kt_keep_mode=$1
shift
kt_keep_read "$2" || return
if [ "$kt_keep_mode" = undo ]; then
kt_keep_work_out "$@" 2>/dev/null || return 0
else
kt_keep_work_out "$@" || return
fi
kt_keep_write "$kt_keep_mode" "$2"
}
kt_keep_inherit() {
kt_keep_split entry "$kt_now"
kt_options='' kt_added=''
set -f
for kt_word in ${kt_held#*options}; do
case $kt_word in
\$tuned_params | systemd.machine_id=*) kt_added="$kt_added $kt_word" ;;
*) kt_options=${kt_options:+$kt_options }$kt_word ;;
esac
done
set +f
while [ $# -ge 2 ]; do
if [ "$kt_options" = "$1" ]; then kt_options=$2$kt_added && return; fi
shift 2
done
return 1
}
kt_keep_new_entries() {
kt_keep_mode=$1 kt_entries=$2 kt_known_entries=$3
shift 3
for kt_entry in "$kt_entries"/*.conf; do
case $kt_known_entries in *"/${kt_entry##*/}/"*) continue ;; esac
case ${kt_entry##*/} in *kerntune* | *rescue* | *recovery* | *failsafe*) continue ;; esac
[ -f "$kt_entry" ] || continue
! grep -Eiq '^[[:space:]]*(title|version)[[:space:]].*(rescue|recovery|failsafe)' "$kt_entry" || continue
kt_keep_read "$kt_entry" || return
kt_keep_inherit "$@" || continue
kt_keep_merge entry "$kt_entry" "options $kt_options$kt_eol" && kt_keep_write "$kt_keep_mode" "$kt_entry" || return
done
}
kt_about_parameters() {
sed -nE -e 's/^(<[0-9]+>)?\[[^]]*\] ?//' \
-e '/[Kk]ernel command line|early option|for parameter|nknown parameter|sysctl parameter|HugeTLB: /p' \
-e '/Housekeeping: |isolcpus: |NO_HZ: |rcu_nocbs=|unbound_cpus: |unsupported mode|(Unsupported|without) mitigations/p' \
-e '/transparent_hugepage=|thp_anon=|zswap: compressor|mce argument|audit_backlog_limit: |nknown.* option [(]/p' -e '20000q'
}
kt_boot_log() {
kt_log=$(dmesg 2>/dev/null | kt_about_parameters)
case $kt_log in
*'Kernel command line:'*) ;;
*) [ ! -d /run/systemd/journal ] || journalctl -qk -o cat 2>/dev/null | kt_about_parameters ;;
esac
printf '%s\n' "$kt_log"
}
kt_probe_boot_log() { kt_record 'boot log' kt_boot_log; }
kt_is_one_of() {
kt_text=$1
shift
for kt_pattern; do
case $kt_text in $kt_pattern) return 0 ;; esac
done
return 1
}
kt_logged() {
kt_boot_log | {
while IFS= read -r kt_line; do
if kt_is_one_of "$kt_line" "$@"; then printf '%s\n' "$kt_line" && exit 0; fi
done
exit 1
}
}
kt_not_taken() {
printf 'the kernel did not take %s: %s\n' "$1" "$2" >&2
return 1
}
kt_no_complaint() {
kt_parameter=$1 kt_why=$2
shift 2
kt_complaint=$(kt_logged "$@") || return 0
kt_not_taken "$kt_parameter" "${kt_why:-it logged \"$kt_complaint\"}"
}
kt_files_show() {
kt_parameter=$1 kt_files=$2 kt_among=$3 kt_why=
shift 3
for kt_file in $kt_files; do
kt_value=$(cat "$kt_file" 2>/dev/null) || continue
case " ${kt_among:-$kt_value} " in *" $kt_value "*) ;; *) continue ;; esac
if kt_is_one_of "$kt_value" "$@"; then return 0; fi
kt_why=${kt_why:-$kt_file reads \"$kt_value\"}
done
[ -z "$kt_why" ] || kt_not_taken "$kt_parameter" "$kt_why"
}
kt_files_exist() {
for kt_file in $2; do [ ! -e "$kt_file" ] || return 0; done
kt_not_taken "$1" "$3"
}
kt_pool_is_full() {
kt_value=$(cat "$2" 2>/dev/null) || return 0
[ "$kt_value" -ge "$3" ] || kt_logged "$4" >/dev/null || kt_not_taken "$1" "$2 reads \"$kt_value\""
}
kt_newline=${IFS#??}
kt_probe_begin() {
kt_mark=$1
printf '\n%s begin\n' "$kt_mark"
}
kt_probe_end() {
printf '%s end\n' "$kt_mark"
}
kt_record() {
printf '%s output %s\n' "$kt_mark" "$1"
shift
"$@" 2>&1 </dev/null
printf '\n%s status %s\n' "$kt_mark" "$?"
}
kt_is_root() { [ -O / ] || [ "$(id -u)" = 0 ]; }
kt_is_hidden() {
kt_parent=${1%/*}
until [ -z "$kt_parent" ] || [ -e "$kt_parent" ]; do kt_parent=${kt_parent%/*}; done
case $1 in *[*?[]*) [ -r "$kt_parent" ] ;; esac && [ -x "$kt_parent" ] && return 1
[ -d "$kt_parent" ]
}
kt_each() {
kt_command=$1
shift
if [ $# -le 1000 ]; then $kt_command "$@"; else printf '%s\0' "$@" | xargs -0 $kt_command; fi
}
kt_expand() {
kt_function=$1
shift
IFS=
set -- $@
unset IFS
"$kt_function" "$@"
}
kt_classify() {
kt_classes="$kt_mark paths$kt_newline" kt_class_count=0
for kt_path; do
if [ -w "$kt_path" ]; then
kt_class=w
elif [ -e "$kt_path" ]; then
kt_class=r
else
kt_is_hidden "$kt_path" || continue
kt_class=x
fi
[ ! -d "$kt_path" ] || kt_class=d
kt_classes="$kt_classes$kt_class $kt_path$kt_newline" kt_class_count=$((kt_class_count + 1))
case $kt_class_count in *[05]0) printf %s "$kt_classes" && kt_classes= ;; esac
done
printf %s "$kt_classes"
}
kt_read_paths() {
kt_classify "$@"
printf '%s modes\n' "$kt_mark"
kt_each 'stat -Lc %a:%s:%n' "$@" 2>/dev/null
printf '%s contents\n' "$kt_mark"
kt_each 'grep -aHe ^' "$@" 2>&1 </dev/null
}
kt_link_paths() {
kt_classify "$@"
printf '%s links\n' "$kt_mark"
for kt_path; do
[ -L "$kt_path" ] || continue
QUOTING_STYLE=literal kt_each 'ls -ld' "$@" 2>/dev/null
return
done
}
kt_read() { kt_expand kt_read_paths "$@"; }
kt_list() { kt_expand kt_classify "$@"; }
kt_links() { kt_expand kt_link_paths "$@"; }
kt_find_process() {
for kt_process in $(grep -lsx "$1" /proc/[0-9]*/comm); do
kt_process=${kt_process%/comm}
grep -qs '^NSpid:.[0-9][0-9]*[^0-9][0-9]' "$kt_process/status" || return 0
done
return 1
}
kt_main() {
:
kt_on judge kt_trial_judge 20261231-231020-274ae5 240
kt_on review kt_trial_review 20261231-231020-274ae5
kt_on follow kt_trial_follow 20261231-231020-274ae5
kt_on shutdown kt_trial_follow 20261231-231020-274ae5
kt_on note-network kt_note_network
kt_on arm kt_write_own /etc/systemd/system/kerntune-trial-judge.service '# Written by kerntune for one trial boot, and removed when that has been judged.
[Unit]
Description=Judge kerntune'\''s trial boot
DefaultDependencies=no
IgnoreOnIsolate=yes
ConditionPathExists=!/proc/vmcore
ConditionKernelCommandLine=kerntune.trial=20261231-231020-274ae5

[Service]
ExecStart=/bin/sh /etc/kerntune-trial/trial.sh judge
'
kt_on arm kt_write_own /etc/systemd/system/kerntune-trial.service '# Written by kerntune for one trial boot, and removed when that has been judged.
[Unit]
Description=Look after kerntune'\''s waiting trial
DefaultDependencies=no
IgnoreOnIsolate=yes
ConditionPathExists=!/proc/vmcore
After=local-fs.target boot.mount boot-efi.mount efi.mount
Before=ssh.service sshd.service shutdown.target
Conflicts=shutdown.target

[Service]
Type=oneshot
RemainAfterExit=yes
TimeoutSec=120
ExecStart=-/bin/sh /etc/kerntune-trial/trial.sh review
ExecStop=-/bin/sh /etc/kerntune-trial/trial.sh shutdown
'
kt_on arm kt_link /etc/systemd/system/sysinit.target.wants/kerntune-trial-judge.service /etc/systemd/system/kerntune-trial-judge.service
kt_on arm kt_link /etc/systemd/system/emergency.target.wants/kerntune-trial-judge.service /etc/systemd/system/kerntune-trial-judge.service
kt_on arm kt_link /etc/systemd/system/sysinit.target.wants/kerntune-trial.service /etc/systemd/system/kerntune-trial.service
kt_on arm kt_write_hook /etc/kernel/postinst.d/zzz-kerntune-trial '#!/bin/sh
# Written by kerntune for one trial boot, and removed when that has been judged.
/bin/sh /etc/kerntune-trial/trial.sh follow </dev/null >&2
exit 0
'
kt_on arm kt_write_hook /etc/kernel/postrm.d/zzz-kerntune-trial '#!/bin/sh
# Written by kerntune for one trial boot, and removed when that has been judged.
/bin/sh /etc/kerntune-trial/trial.sh follow </dev/null >&2
exit 0
'
kt_on arm kt_write_hook /etc/kernel/install.d/99-zz-kerntune-trial.install '#!/bin/sh
# Written by kerntune for one trial boot, and removed when that has been judged.
/bin/sh /etc/kerntune-trial/trial.sh follow </dev/null >&2
exit 0
'
kt_on arm kt_sync_names
kt_on arm kt_trial_start_unit
kt_on arm kt_write_own /boot/efi/loader/entries/a-kerntune-trial.conf '# Written by kerntune for one trial boot.
title kerntune trial
initrd /kerntune-trial.cpio
linux /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/linux
initrd /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/initrd.img-6.12.117+deb13-amd64
options root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init systemd.machine_id=0123456789abcdef0123456789abcdef consoleblank=77 kerntune.trial=20261231-231020-274ae5 panic=7
'
kt_on arm kt_write_own /boot/efi/loader/entries/a-kerntune-trial-fallback.conf '# Written by kerntune for one trial boot.
title kerntune fall-back
linux /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/linux
initrd /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/initrd.img-6.12.117+deb13-amd64
options root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init systemd.machine_id=0123456789abcdef0123456789abcdef
'
kt_on arm true
kt_on arm kt_rescue_arm /boot/efi/kerntune-trial.cpio 'export PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin${PATH:+:$PATH}" LC_ALL=C
kt_timer_start() {
[ ! -e /dev/kerntune-trial ] || return 0
: >/dev/kerntune-trial
(cd /proc && kt_timer_run "$1") </dev/null >/dev/null 2>&1 7>>/dev/kerntune-trial 8</dev &
for kt_hooks in /var/lib/dracut/hooks /lib/dracut/hooks; do
[ -d "$kt_hooks" ] && mkdir -p "$kt_hooks/shutdown-emergency" &&
echo '\''echo b >/proc/sysrq-trigger || reboot -f'\'' >"$kt_hooks/shutdown-emergency/99-kerntune-trial.sh"
done
return 0
}
kt_timer_run() {
trap '\'''\'' HUP INT TERM
kt_deadline=$1 kt_backstop='\'''\'' kt_last_work='\'''\'' kt_last_input='\'''\'' kt_quiet_readers='\'''\'' kt_quiet_input='\'''\''
kt_working_until=0 kt_typing_until=0
kt_timer_read_clock
while kt_timer_is_wanted && [ "$kt_now" -lt "$kt_deadline" ]; do
if [ -z "$kt_backstop" ]; then
kt_timer_backstop &
kt_backstop=$!
fi
kt_then=$kt_now
kt_timer_pause 5
if kt_timer_is_suspended; then
kt_deadline=$((kt_deadline + kt_now - kt_then))
echo $((kt_deadline - $1)) >&7
kt_timer_drop_backstop
fi
done
if kt_timer_is_wanted; then
echo '\''<2>kerntune: the trial boot ran out of time'\'' >self/fd/8/kmsg
echo s >sysrq-trigger
kt_timer_pause 2
kt_timer_reset
fi
kt_timer_drop_backstop
}
kt_timer_read_clock() {
read -r kt_now _ <uptime
kt_now=${kt_now%.*}
}
kt_timer_is_wanted() {
read -r kt_init <1/comm
[ -e self/fd/8/kerntune-trial ] && [ "$kt_init" != systemd-shutdow ]
}
kt_timer_reset() { ! kt_timer_is_wanted || echo b >sysrq-trigger || reboot -f; }
kt_timer_start_sleep() {
if [ -x /bin/sleep ]; then
/bin/sleep "$1" &
else
"1/root$kt_loader" --library-path "1/root$kt_libraries" "1/root$kt_sleep" "$1" &
fi
}
kt_timer_pause() {
kt_until=$((kt_now + $1))
kt_timer_start_sleep "$1"
wait $!
kt_timer_read_clock
while [ "$kt_now" -lt "$kt_until" ]; do kt_timer_read_clock; done
}
kt_timer_backstop() {
trap '\''kill -s KILL $!; exit'\'' USR1
kt_timer_start_sleep $((kt_deadline - kt_now + 20))
wait $! && kt_timer_reset
}
kt_timer_drop_backstop() {
[ -z "$kt_backstop" ] || kill -s USR1 "$kt_backstop"
kt_backstop='\'''\''
}
kt_timer_is_suspended() {
kt_work='\'''\'' kt_readers='\'''\'' kt_input='\'''\''
for kt_process in [0-9]*; do
read -r kt_name <"$kt_process/comm" || continue
case $kt_name in
*fsck | fsck.* | xfs_repair | setfiles | restorecon)
read -r kt_times <"$kt_process/stat"
read -r kt_bytes <"$kt_process/io"
kt_work="$kt_work $kt_times $kt_bytes"
;;
sh | ash | bash | dash | zsh | sulogin) ! kt_timer_is_interactive || kt_timer_note_reader ;;
systemd-tty-ask) kt_timer_note_reader ;;
esac
done
[ "$kt_work" = "$kt_last_work" ] || kt_working_until=$((kt_now + 300))
if [ "$kt_readers" = "$kt_quiet_readers" ] && [ "$kt_input" != "$kt_quiet_input" ]; then
kt_typing_until=$((kt_now + 300)) kt_quiet_input=$kt_input
elif [ "$kt_input" = "$kt_last_input" ]; then
kt_quiet_readers=$kt_readers kt_quiet_input=$kt_input
fi
kt_last_work=$kt_work kt_last_input=$kt_input
[ "$kt_now" -lt "$kt_typing_until" ] || { [ -n "$kt_work" ] && [ "$kt_now" -lt "$kt_working_until" ]; }
}
kt_timer_is_interactive() {
[ -c "$kt_process/fd/0" ] && [ ! "$kt_process/fd/0" -ef self/fd/0 ] || return
read -r kt_words <"$kt_process/cmdline"
case $kt_words in *sh-c* | *sh/*) return 1 ;; esac
}
kt_timer_note_reader() {
read -r kt_bytes <"$kt_process/io"
kt_readers="$kt_readers $kt_process" kt_input="$kt_input $kt_process $kt_bytes"
}
kt_main() {
:
kt_timer_start 300
}
{ kt_main; }
'
kt_on arm kt_fallback_arm /boot/efi/loader/entries/a-kerntune-trial-fallback.conf
kt_on arm kt_oneshot_arm a-kerntune-trial.conf
kt_on arm kt_restore_baseline /boot/efi/loader/entries/a-kerntune-trial-fallback.baseline
kt_on arm kt_systemd_boot_follow /boot/efi/loader/entries/a-kerntune-trial.conf /boot/efi/loader/entries/a-kerntune-trial-fallback.conf 'kerntune.trial=20261231-231020-274ae5' /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/linux /efi /boot/efi /boot
kt_on arm kt_save_baseline /boot/efi/loader/entries/a-kerntune-trial-fallback.baseline
kt_on select true
kt_on select kt_rescue_arm /boot/efi/kerntune-trial.cpio 'export PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin${PATH:+:$PATH}" LC_ALL=C
kt_timer_start() {
[ ! -e /dev/kerntune-trial ] || return 0
: >/dev/kerntune-trial
(cd /proc && kt_timer_run "$1") </dev/null >/dev/null 2>&1 7>>/dev/kerntune-trial 8</dev &
for kt_hooks in /var/lib/dracut/hooks /lib/dracut/hooks; do
[ -d "$kt_hooks" ] && mkdir -p "$kt_hooks/shutdown-emergency" &&
echo '\''echo b >/proc/sysrq-trigger || reboot -f'\'' >"$kt_hooks/shutdown-emergency/99-kerntune-trial.sh"
done
return 0
}
kt_timer_run() {
trap '\'''\'' HUP INT TERM
kt_deadline=$1 kt_backstop='\'''\'' kt_last_work='\'''\'' kt_last_input='\'''\'' kt_quiet_readers='\'''\'' kt_quiet_input='\'''\''
kt_working_until=0 kt_typing_until=0
kt_timer_read_clock
while kt_timer_is_wanted && [ "$kt_now" -lt "$kt_deadline" ]; do
if [ -z "$kt_backstop" ]; then
kt_timer_backstop &
kt_backstop=$!
fi
kt_then=$kt_now
kt_timer_pause 5
if kt_timer_is_suspended; then
kt_deadline=$((kt_deadline + kt_now - kt_then))
echo $((kt_deadline - $1)) >&7
kt_timer_drop_backstop
fi
done
if kt_timer_is_wanted; then
echo '\''<2>kerntune: the trial boot ran out of time'\'' >self/fd/8/kmsg
echo s >sysrq-trigger
kt_timer_pause 2
kt_timer_reset
fi
kt_timer_drop_backstop
}
kt_timer_read_clock() {
read -r kt_now _ <uptime
kt_now=${kt_now%.*}
}
kt_timer_is_wanted() {
read -r kt_init <1/comm
[ -e self/fd/8/kerntune-trial ] && [ "$kt_init" != systemd-shutdow ]
}
kt_timer_reset() { ! kt_timer_is_wanted || echo b >sysrq-trigger || reboot -f; }
kt_timer_start_sleep() {
if [ -x /bin/sleep ]; then
/bin/sleep "$1" &
else
"1/root$kt_loader" --library-path "1/root$kt_libraries" "1/root$kt_sleep" "$1" &
fi
}
kt_timer_pause() {
kt_until=$((kt_now + $1))
kt_timer_start_sleep "$1"
wait $!
kt_timer_read_clock
while [ "$kt_now" -lt "$kt_until" ]; do kt_timer_read_clock; done
}
kt_timer_backstop() {
trap '\''kill -s KILL $!; exit'\'' USR1
kt_timer_start_sleep $((kt_deadline - kt_now + 20))
wait $! && kt_timer_reset
}
kt_timer_drop_backstop() {
[ -z "$kt_backstop" ] || kill -s USR1 "$kt_backstop"
kt_backstop='\'''\''
}
kt_timer_is_suspended() {
kt_work='\'''\'' kt_readers='\'''\'' kt_input='\'''\''
for kt_process in [0-9]*; do
read -r kt_name <"$kt_process/comm" || continue
case $kt_name in
*fsck | fsck.* | xfs_repair | setfiles | restorecon)
read -r kt_times <"$kt_process/stat"
read -r kt_bytes <"$kt_process/io"
kt_work="$kt_work $kt_times $kt_bytes"
;;
sh | ash | bash | dash | zsh | sulogin) ! kt_timer_is_interactive || kt_timer_note_reader ;;
systemd-tty-ask) kt_timer_note_reader ;;
esac
done
[ "$kt_work" = "$kt_last_work" ] || kt_working_until=$((kt_now + 300))
if [ "$kt_readers" = "$kt_quiet_readers" ] && [ "$kt_input" != "$kt_quiet_input" ]; then
kt_typing_until=$((kt_now + 300)) kt_quiet_input=$kt_input
elif [ "$kt_input" = "$kt_last_input" ]; then
kt_quiet_readers=$kt_readers kt_quiet_input=$kt_input
fi
kt_last_work=$kt_work kt_last_input=$kt_input
[ "$kt_now" -lt "$kt_typing_until" ] || { [ -n "$kt_work" ] && [ "$kt_now" -lt "$kt_working_until" ]; }
}
kt_timer_is_interactive() {
[ -c "$kt_process/fd/0" ] && [ ! "$kt_process/fd/0" -ef self/fd/0 ] || return
read -r kt_words <"$kt_process/cmdline"
case $kt_words in *sh-c* | *sh/*) return 1 ;; esac
}
kt_timer_note_reader() {
read -r kt_bytes <"$kt_process/io"
kt_readers="$kt_readers $kt_process" kt_input="$kt_input $kt_process $kt_bytes"
}
kt_main() {
:
kt_timer_start 300
}
{ kt_main; }
'
kt_on select kt_fallback_arm /boot/efi/loader/entries/a-kerntune-trial-fallback.conf
kt_on select kt_oneshot_arm a-kerntune-trial.conf
kt_on repoint kt_systemd_boot_follow /boot/efi/loader/entries/a-kerntune-trial.conf /boot/efi/loader/entries/a-kerntune-trial-fallback.conf 'kerntune.trial=20261231-231020-274ae5' /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/linux /efi /boot/efi /boot
kt_on is-armed kt_oneshot_is_armed a-kerntune-trial.conf
kt_on is-there test -e /boot/efi/loader/entries/a-kerntune-trial.conf
kt_on is-there test -e /boot/efi/loader/entries/a-kerntune-trial-fallback.conf
kt_always_on disarm kt_oneshot_disarm a-kerntune-trial.conf
kt_always_on disarm kt_fallback_disarm /boot/efi/loader/entries/a-kerntune-trial-fallback.conf
kt_always_on disarm kt_rescue_disarm /boot/efi/kerntune-trial.cpio
kt_always_on disarm kt_panic_reset 7 0
kt_always_on disarm kt_remove_own /boot/efi/loader/entries/a-kerntune-trial.conf
kt_always_on disarm kt_remove_own /boot/efi/loader/entries/a-kerntune-trial-fallback.conf
kt_on disarm kt_remove_own /etc/kernel/postinst.d/zzz-kerntune-trial
kt_on disarm kt_remove_own /etc/kernel/postrm.d/zzz-kerntune-trial
kt_on disarm kt_remove_own /etc/kernel/install.d/99-zz-kerntune-trial.install
kt_on disarm kt_remove_own /etc/systemd/system/sysinit.target.wants/kerntune-trial-judge.service
kt_on disarm kt_remove_own /etc/systemd/system/emergency.target.wants/kerntune-trial-judge.service
kt_on disarm kt_remove_own /etc/systemd/system/sysinit.target.wants/kerntune-trial.service
kt_on disarm kt_remove_own /etc/systemd/system/kerntune-trial-judge.service
kt_on disarm kt_remove_own /etc/systemd/system/kerntune-trial.service
kt_on disarm kt_sync_names
kt_on disarm kt_remove_if_empty /etc/systemd/system/emergency.target.wants
kt_on keep kt_keep_file check entry /boot/efi/loader/entries/0123456789abcdef0123456789abcdef-6.12.117+deb13-amd64.conf '+# Boot Loader Specification type#1 entry
# File created by /usr/lib/kernel/install.d/90-loaderentry.install (systemd 257.13-1~deb13u1)
title      Debian GNU/Linux 13 (trixie)
version    6.12.117+deb13-amd64
machine-id 0123456789abcdef0123456789abcdef
sort-key   debian
options    root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init systemd.machine_id=0123456789abcdef0123456789abcdef
linux      /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/linux
initrd     /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/initrd.img-6.12.117+deb13-amd64
' '+# Boot Loader Specification type#1 entry
# File created by /usr/lib/kernel/install.d/90-loaderentry.install (systemd 257.13-1~deb13u1)
title      Debian GNU/Linux 13 (trixie)
version    6.12.117+deb13-amd64
machine-id 0123456789abcdef0123456789abcdef
sort-key   debian
options    root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init systemd.machine_id=0123456789abcdef0123456789abcdef consoleblank=77
linux      /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/linux
initrd     /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/initrd.img-6.12.117+deb13-amd64
'
kt_on keep kt_keep_file check template /etc/kernel/cmdline '+root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init
' '+root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init consoleblank=77
'
kt_on keep kt_keep_file write entry /boot/efi/loader/entries/0123456789abcdef0123456789abcdef-6.12.117+deb13-amd64.conf '+# Boot Loader Specification type#1 entry
# File created by /usr/lib/kernel/install.d/90-loaderentry.install (systemd 257.13-1~deb13u1)
title      Debian GNU/Linux 13 (trixie)
version    6.12.117+deb13-amd64
machine-id 0123456789abcdef0123456789abcdef
sort-key   debian
options    root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init systemd.machine_id=0123456789abcdef0123456789abcdef
linux      /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/linux
initrd     /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/initrd.img-6.12.117+deb13-amd64
' '+# Boot Loader Specification type#1 entry
# File created by /usr/lib/kernel/install.d/90-loaderentry.install (systemd 257.13-1~deb13u1)
title      Debian GNU/Linux 13 (trixie)
version    6.12.117+deb13-amd64
machine-id 0123456789abcdef0123456789abcdef
sort-key   debian
options    root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init systemd.machine_id=0123456789abcdef0123456789abcdef consoleblank=77
linux      /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/linux
initrd     /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/initrd.img-6.12.117+deb13-amd64
'
kt_on keep kt_keep_file write template /etc/kernel/cmdline '+root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init
' '+root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init consoleblank=77
'
kt_on keep kt_keep_new_entries write /boot/efi/loader/entries /0123456789abcdef0123456789abcdef-6.12.117+deb13-amd64.conf/ 'root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init' 'root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init consoleblank=77'
kt_always_on unkeep kt_keep_file undo entry /boot/efi/loader/entries/0123456789abcdef0123456789abcdef-6.12.117+deb13-amd64.conf '+# Boot Loader Specification type#1 entry
# File created by /usr/lib/kernel/install.d/90-loaderentry.install (systemd 257.13-1~deb13u1)
title      Debian GNU/Linux 13 (trixie)
version    6.12.117+deb13-amd64
machine-id 0123456789abcdef0123456789abcdef
sort-key   debian
options    root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init systemd.machine_id=0123456789abcdef0123456789abcdef consoleblank=77
linux      /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/linux
initrd     /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/initrd.img-6.12.117+deb13-amd64
' '+# Boot Loader Specification type#1 entry
# File created by /usr/lib/kernel/install.d/90-loaderentry.install (systemd 257.13-1~deb13u1)
title      Debian GNU/Linux 13 (trixie)
version    6.12.117+deb13-amd64
machine-id 0123456789abcdef0123456789abcdef
sort-key   debian
options    root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init systemd.machine_id=0123456789abcdef0123456789abcdef
linux      /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/linux
initrd     /0123456789abcdef0123456789abcdef/6.12.117+deb13-amd64/initrd.img-6.12.117+deb13-amd64
'
kt_always_on unkeep kt_keep_file undo template /etc/kernel/cmdline '+root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init consoleblank=77
' '+root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init
'
kt_always_on unkeep kt_keep_new_entries undo /boot/efi/loader/entries /0123456789abcdef0123456789abcdef-6.12.117+deb13-amd64.conf/ 'root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init consoleblank=77' 'root=LABEL=root ro quiet console=ttyS0,115200 intel_iommu=on mitigations=off tsc=reliable no_timer_check cryptomgr.notests initcall_blacklist=tracer_init_tracefs,trace_eval_init'
kt_always_on check-effects kt_no_complaint 'consoleblank=77' '' '*Malformed early option '\''consoleblank'\''*' '*`77'\'' * for parameter `consoleblank'\''*'
kt_always_on withdraw-running kt_write_own /run/kerntune-withdrawn.json '{"site":[{"section":"cmdline","label":"consoleblank","setting":{"boot":{"present":"consoleblank=77"}}}]}'
kt_on forget false
kt_verb_end
}
{ kt_main; }
