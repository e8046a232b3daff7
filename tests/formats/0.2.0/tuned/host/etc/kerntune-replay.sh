# Written by kerntune, which overwrites edits. Change the playbook instead.
export PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin${PATH:+:$PATH}" LC_ALL=C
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
kt_passes() {
kt_directory=$1
shift
while [ $# -ge 3 ]; do
kt_holds "$kt_directory/$1" "$2" "$3" || return
shift 3
done
}
kt_are_numbers() {
for kt_word; do
case $kt_word in '' | 0?* | *[!0-9]*) return 1 ;; esac
done
}
kt_write_checked() {
if { printf '%s\n' "$2" >"$1"; } 2>/dev/null; then
read -r kt_now 2>/dev/null <"$1"
[ "$kt_now" = "$2" ] || ! kt_are_numbers "$2" "$kt_now" || kt_failed "$kt_files" "$1" "it reads back as $kt_now, not $2"
return
fi
case $1 in /sys/module/*) [ -z "$(find "$1" ! -perm -200)" ] || return 0 ;; esac
[ ! -e "$1" ] || kt_failed "$kt_files" "$1" "the kernel refused $2"
}
kt_store() {
kt_forgive "$1"
kt_now=
read -r kt_now 2>/dev/null <"$1" || case $kt_now:$1 in :*/cpu/*) return 0 ;; esac
case $1:$2:$kt_now in */smt/control:off:forceoff | */smt/control:off:not*) return 0 ;; esac
if [ -n "$3" ] && [ "$kt_now" -lt "$3" ]; then
kt_write_checked "$1" "$3"
elif [ -n "$4" ] && [ "$kt_now" -gt "$4" ]; then
kt_write_checked "$1" "$4"
elif [ -z "$3$4" ]; then
case $kt_now in "$2" | *"[$2]"*) ;; *) kt_write_checked "$1" "$2" ;; esac
fi
}
kt_concerns_event() {
[ -n "$kt_device" ] || return 0
case $kt_event:$1 in
net:*/net/"$kt_device"/* | module:/sys/module/"$kt_device"/*) ;;
module:*/cpufreq/*)
case $kt_device in cpufreq_dt*) ;; cpufreq_*) false ;; *freq* | *pstate | powernow* | speedstep* | p4_*) ;; *) false ;; esac
;;
net:* | module:*) false ;;
*:*/"$kt_device"/*) ;;
cpu:*/cpufreq/policy*/*) [ "${1%/*}" -ef "/sys/devices/system/cpu/$kt_device/cpufreq" ] ;;
*:/sys/kernel/iommu_groups/*) [ -e "${1%/*}/devices/$kt_device" ] ;;
*:/sys/bus/*/drivers/*) [ -e "${1%/*}/$kt_device" ] ;;
*) false ;;
esac
}
kt_set() {
[ -z "$kt_event" ] || [ "$kt_event" = "$1" ] || return 0
kt_subsystem=$1 kt_files=$2 kt_value=$3 kt_least=$4 kt_most=$5
shift 5
IFS=
for kt_file in $kt_files; do
unset IFS
kt_concerns_event "$kt_file" || continue
if [ -e "$kt_file" ]; then
! kt_passes "${kt_file%/*}" "$@" || kt_store "$kt_file" "$kt_value" "$kt_least" "$kt_most"
elif [ -z "$kt_subsystem" ]; then
case $kt_file in
*[*?[]*) kt_remark "$kt_file" 'no file matched' ;;
*) kt_failed "$kt_files" "$kt_file" 'there is no such file' ;;
esac
fi
done
unset IFS
}
kt_revision=2
kt_event=${1-}
kt_device=${2-}
case $kt_device in */*) kt_device="${kt_device%%/*}!${kt_device#*/}" ;; esac
kt_action=${ACTION-}
[ "$kt_action" != change ] || [ ! -e /var/lib/kerntune/pending/holder ] || exit 0
kt_records=/run/kerntune/replay
kt_newline=${IFS#??}
kt_failures=$kt_newline kt_remarks='' kt_excused='' kt_is_retry=''
kt_optional() {
for kt_subject; do kt_excused="$kt_excused<$kt_subject>"; done
}
kt_remark() { kt_remarks="$kt_remarks $1: $2$kt_newline"; }
kt_failed() {
case $kt_excused in
*"<$1>"*) kt_remark "$2" "$3" ;;
*) kt_failures="$kt_failures$2: $3$kt_newline" ;;
esac
}
kt_forgive() {
case $kt_failures in *"$kt_newline$1: "*)
kt_later=${kt_failures#*"$kt_newline$1: "}
kt_failures=${kt_failures%%"$kt_newline$1: "*}$kt_newline${kt_later#*"$kt_newline"}
;;
esac
}
kt_keep_record() {
if [ -z "$kt_event" ]; then
rm -f "$kt_records"/*.*
elif [ -z "$kt_failures$kt_remarks" ]; then
[ ! -e "$kt_records/$1" ] || rm -f "$kt_records/$1"
return
fi
for kt_record in "$kt_records"/net.* "$kt_records"/up.*; do
[ ! -e "$kt_record" ] || [ -d "/sys/class/net/${kt_record#"$kt_records"/*.}" ] || rm -f "$kt_record"
done
umask 022
mkdir -p "$kt_records" && printf '%s' "$kt_failures$kt_remarks" >"$kt_records/$1"
}
kt_fail_in_unit() {
[ -d /run/systemd/system ] || return 0
case $(systemctl list-jobs --no-legend kerntune.service) in *waiting*) return 0 ;; esac
systemctl reset-failed kerntune-event.service 2>/dev/null
systemd-run --quiet --no-block --unit=kerntune-event --description='Restore the settings of a device for kerntune' \
/bin/sh "$0" print "$1" || printf '%s' "$kt_failures" | systemd-cat -t kerntune -p err
}
kt_replay_end() {
if [ "$kt_event" = print ]; then
cat "$kt_records/$kt_device" >&2
exit 1
fi
if [ "$kt_failures" != "$kt_newline" ] && [ -z "$kt_is_retry" ]; then
kt_failures=$kt_newline kt_remarks='' kt_is_retry=yes
kt_main
fi
kt_failures=${kt_failures#?}
printf '%s' "$kt_failures$kt_remarks" >&2
case $kt_event in
'') kt_name=boot ;;
wait) kt_name=up.$kt_device ;;
*) kt_name=$kt_event.$kt_device ;;
esac
kt_keep_record "$kt_name"
[ -n "$kt_failures" ] || exit 0
[ -z "$kt_event" ] || kt_fail_in_unit "$kt_name"
exit 1
}
kt_is_in_pci() { case ${PWD##*/} in ????*:??:??.?) ;; *) false ;; esac }
kt_has_pci() {
[ -n "$2$3" ] || return 0
cd -P "/sys/class/net/$1/device" 2>/dev/null || return
kt_is_in_pci || { cd -P .. && kt_is_in_pci; } || return
read -r kt_vendor <vendor && read -r kt_model <device &&
kt_is_among "${kt_vendor#0x}:${kt_model#0x}" "$2" && kt_is_among "${PWD##*/}" "$3"
}
kt_read_mac() {
{ read -r kt_mac <"$1/bonding_slave/perm_hwaddr" || read -r kt_mac <"$1/address"; } 2>/dev/null
}
kt_has_mac() {
[ -n "$2" ] || return 0
kt_read_mac "/sys/class/net/$1" && kt_is_among "$kt_mac" "$2" || return
kt_own_mac=$kt_mac
for kt_member in /sys/class/net/*; do
[ "$kt_member/master" -ef "/sys/class/net/$1" ] || continue
! kt_read_mac "$kt_member" || [ "$kt_mac" != "$kt_own_mac" ] || return
done
}
kt_fits() {
kt_has_name "$1" "$2" && kt_has_pci "$1" "$4" "$5" && kt_has_mac "$1" "$6" && kt_has_driver "$1" "$3"
}
kt_select() {
kt_nics=
[ -z "$kt_event" ] || [ "$kt_event" = net ] || return 0
for kt_nic in /sys/class/net/*; do
kt_nic=${kt_nic##*/}
[ "$kt_nic" = "${kt_device:-$kt_nic}" ] && kt_fits "$kt_nic" "$@" && kt_nics="$kt_nics $kt_nic"
done
}
kt_nic_failed() {
[ ! -d "/sys/class/net/$2" ] || kt_failed "$1" "$2 $3" "$4"
}
kt_except() {
kt_kept=
for kt_nic in $kt_nics; do kt_fits "$kt_nic" "$@" || kt_kept="$kt_kept $kt_nic"; done
kt_nics=$kt_kept
}
kt_is_among() {
[ -n "$2" ] || return 0
set -f
set -- "$1" $2
set +f
kt_text=$1
shift
for kt_pattern; do
case $kt_text in $kt_pattern) return 0 ;; esac
done
return 1
}
kt_has_name() {
[ -d "/sys/class/net/$1" ] || return
if [ "$1" = lo ]; then
case " $2 " in *' lo '*) ;; *) return 1 ;; esac
else
kt_is_among "$1" "$2"
fi
}
kt_ask_driver() {
kt_driver_info=$(ethtool -i "$1" 2>&1)
kt_driver_status=$?
}
kt_find_sysfs_driver() {
kt_driver=
if cd -P "/sys/class/net/$1/device/driver" 2>/dev/null; then
kt_driver=${PWD##*/}
elif [ -r "/sys/class/net/$1/uevent" ]; then
while read -r kt_property; do
case $kt_property in DEVTYPE=*) kt_driver=${kt_property#*=} ;; esac
done <"/sys/class/net/$1/uevent"
fi
}
kt_has_driver() {
[ -n "$2" ] || return 0
kt_ask_driver "$1"
kt_driver=${kt_driver_info#*driver: }
[ "$kt_driver_status" = 0 ] && kt_is_among "${kt_driver%%[!!-~]*}" "$2" && return
kt_find_sysfs_driver "$1"
[ -n "$kt_driver" ] && kt_is_among "$kt_driver" "$2"
}
kt_tune() {
kt_show=$1 kt_flag=$2
shift 2
for kt_nic in $kt_nics; do
kt_tune_nic "$@" || if [ $# = 2 ]; then kt_tune_failed "$@"; else kt_tune_each "$@"; fi
done
}
kt_tune_each() {
while [ $# -ge 2 ]; do
kt_tune_nic "$1" "$2" || kt_tune_failed "$1" "$2"
shift 2
done
}
kt_tune_failed() {
kt_nic_failed "$kt_flag $1" "$kt_nic" "$1" "ethtool $kt_flag $kt_nic $1 $2: ${kt_said##*"$kt_newline"}"
}
kt_tune_nic() {
kt_said=$(kt_set_nic "$kt_show" "$kt_flag" "$kt_nic" "$@" 2>&1)
case $?:$kt_said in
*'[requested '*) kt_has_features "$@" ;;
0:* | 78:* | 80:* | *'parameters changed'*) ;;
*) false ;;
esac
}
kt_has_features() {
kt_features=$(ethtool -k "$kt_nic")
printf '%s\n' "$kt_said" | while read -r kt_feature kt_state kt_comment _; do
[ "$kt_comment" = '[requested' ] || continue
case " $* " in *" ${kt_feature%:} "*) exit 1 ;; esac
case $kt_feature$kt_state in
tx-checksum-ipv[46]:off) case $kt_features in *'tx-checksum-ip-generic: on'*) continue ;; esac ;;
tx-checksum-ip-generic:* | tx-tcp-segmentation:*) ;;
tx-checksum-*:off | tx-scatter-gather-*:off | tx-tcp-*:off) continue ;;
esac
case $kt_features in *"$kt_feature $kt_state [fixed]"*) ;; *) exit 1 ;; esac
done
}
kt_maximum() {
ethtool "$1" "$2" | tr 'A-Z ' 'a-z-' | sed -n "/^$3:/{s/[^0-9]//g;p;q;}"
}
kt_set_nic() {
kt_show_flag=$1 kt_set_flag=$2 kt_set_device=$3 kt_key=
shift 3
for kt_word; do
[ "$kt_word" != max ] || kt_word=$(kt_maximum "$kt_show_flag" "$kt_set_device" "$kt_key")
kt_key=$kt_word
shift
set -- "$@" "$kt_word"
done
ethtool "$kt_set_flag" "$kt_set_device" "$@"
}
kt_steer_matching() {
case $kt_event in '' | net | up) ;; *) return 0 ;; esac
for kt_nic in /sys/class/net/*; do
kt_nic=${kt_nic##*/}
if [ "$kt_nic" = "${kt_device:-$kt_nic}" ] && kt_fits "$kt_nic" "$@"; then
kt_is_up "$kt_nic" || [ "$kt_event" = up ] || [ "$kt_action" = change ] || kt_replay_once_up "$kt_nic" "$6" steering
[ "$6" != irqs ] || kt_reserve "$kt_nic" yes 2>/dev/null
kt_steer "$kt_nic" "$6" $7 2>/dev/null
kt_forgive "$kt_nic $6"
[ -z "$kt_refusal" ] || kt_nic_failed "$6" "$kt_nic" "$6" "$kt_refusal"
fi
done
}
kt_await_link() {
[ "$kt_event" = wait ] || return 0
kt_patience=600
until kt_is_up "$kt_device"; do
kt_patience=$((kt_patience - 1))
[ -d "/sys/class/net/$kt_device" ] || exit 0
if [ "$kt_patience" = 0 ]; then
for kt_work in irqs xps 'rss queues'; do
kt_remark "$kt_device $kt_work" 'its link stayed down for ten minutes'
done
kt_replay_end
fi
sleep 1
done
exec /bin/sh "$0" up "$kt_device"
}
kt_replay_once_up() {
case " ${kt_awaited-} " in *" $1 "*) return 0 ;; esac
if [ ! -d /run/systemd/system ]; then
/bin/sh "$0" wait "$1" </dev/null >/dev/null 2>&1 &
elif ! systemd-run --quiet --no-block --collect --description="kerntune: tune $1 once it is up" /bin/sh "$0" wait "$1"; then
kt_forgive "$1 $3"
kt_nic_failed "$2" "$1" "$3" 'systemd would not start the unit that waits for its link'
return
fi
kt_awaited="${kt_awaited-} $1"
}
kt_is_up() {
read -r kt_flags 2>/dev/null <"/sys/class/net/$1/flags" && [ $((kt_flags & 1)) = 1 ]
}
kt_find_bus_device() {
kt_bus=/sys/class/net/$1/device
if grep -qs '^virtio:' "$kt_bus/modalias"; then kt_bus=$kt_bus/..; fi
}
kt_numbers() {
for kt_name in "$1"[0-9]*; do
[ ! -e "$kt_name" ] || echo "${kt_name#"$1"}"
done | sort -n
}
kt_steering_files() {
case $2 in
irqs)
kt_find_bus_device "$1"
kt_before=/proc/irq/ kt_after=smp_affinity_list
kt_found=$(kt_numbers "$kt_bus/msi_irqs/")
[ -n "$kt_found" ] || kt_found=$(grep -svx 0 "$kt_bus/irq")
;;
rps) kt_before=/sys/class/net/$1/queues/rx- kt_after=rps_cpus kt_found=$(kt_numbers "$kt_before") ;;
xps) kt_before=/sys/class/net/$1/queues/tx- kt_after=xps_cpus kt_found=$(kt_numbers "$kt_before") ;;
esac
for kt_number in $kt_found; do
[ ! -e "$kt_before$kt_number/$kt_after" ] || echo "$kt_before$kt_number/$kt_after"
done
}
kt_unpack() {
kt_cpus=
kt_rest=${1#none},
while kt_range=${kt_rest%%,*} && [ -n "$kt_range" ]; do
kt_rest=${kt_rest#*,} kt_cpu=${kt_range%-*}
while [ "$kt_cpu" -le "${kt_range#*-}" ]; do
kt_cpus="$kt_cpus $kt_cpu" kt_cpu=$((kt_cpu + 1))
done
done
}
kt_print_mask() {
kt_unpack "$1"
kt_groups='' kt_bits=0 kt_group=0
for kt_cpu in $kt_cpus; do
while [ $((kt_cpu / 32)) -gt "$kt_group" ]; do
kt_groups="$kt_bits $kt_groups" kt_bits=0 kt_group=$((kt_group + 1))
done
kt_bits=$((kt_bits | 1 << kt_cpu % 32))
done
kt_groups=$(printf '%08x,' "$kt_bits" $kt_groups)
echo "${kt_groups%,}"
}
kt_deal() {
kt_unpack "$2"
kt_hand=0
while [ "$kt_hand" -lt "$1" ]; do
kt_share='' kt_dealt=0
for kt_cpu in $kt_cpus; do
[ $((kt_dealt % $1)) != "$kt_hand" ] || kt_share=$kt_share,$kt_cpu
kt_dealt=$((kt_dealt + 1))
done
echo "${kt_share#,}"
kt_hand=$((kt_hand + 1))
done
}
kt_print_local_cpus() {
kt_isolated=
for kt_file in isolated nohz_full; do
kt_list=
read -r kt_list 2>/dev/null <"/sys/devices/system/cpu/$kt_file"
case $kt_list in [0-9]*) kt_unpack "$kt_list" && kt_isolated=$kt_isolated$kt_cpus ;; esac
done
kt_find_bus_device "$1"
kt_list='' kt_share=''
read -r kt_list 2>/dev/null <"$kt_bus/local_cpulist"
kt_unpack "$kt_list"
for kt_cpu in $kt_cpus; do
case "$kt_isolated " in *" $kt_cpu "*) ;; *) kt_share=$kt_share,$kt_cpu ;; esac
done
echo "${kt_share#,}"
}
kt_print_queue_cpus() {
kt_unpack "$2"
kt_list_interrupts "$1" $kt_steered | while read -r _ kt_queue; do
set -- $kt_cpus
if [ "$kt_queue" = - ]; then set -- -; else shift $((kt_queue % $#)); fi
echo "$1"
done
}
kt_note_refusal() {
kt_refusal="the kernel refused CPUs $1 for $2"
echo "$kt_refusal" >&2
}
kt_move_interrupt() {
if { echo "$1" >"$2"; } 2>/dev/null; then
kt_has_moved=yes
kt_find_handler "$2"
[ ! -e "$kt_immovable/$kt_irq" ] || rm -f "$kt_immovable/$kt_irq"
elif read -r kt_list <"$2" && ! { echo "$kt_list" >"$2"; } 2>/dev/null; then
kt_managed="$kt_managed $2"
else
kt_note_refusal "$@"
fi
}
kt_record_managed() {
for kt_target in $kt_managed; do
kt_find_handler "$kt_target"
if [ -n "$kt_has_moved" ]; then
mkdir -p "$kt_immovable" && printf '%s\n' "$kt_handler" >"$kt_immovable/$kt_irq"
else
kt_refusal='the kernel lets none of its interrupts be moved'
echo "$kt_steered_nic: $kt_refusal" >&2
return
fi
done
}
kt_steer() {
kt_steered=$(kt_steering_files "$1" "$2") kt_steered_nic=$1 kt_work=$2
kt_spread='' kt_refusal='' kt_managed='' kt_has_moved=''
[ -n "$kt_steered" ] || return 0
shift 2
if [ "$1" = spread ]; then kt_spread=$1 && shift; fi
if [ "$1" = numa-local ]; then set -- $(kt_print_local_cpus "$kt_steered_nic"); fi
if [ $# = 0 ]; then
kt_refusal='it has no local CPU that is not isolated'
return
fi
case $kt_spread/$kt_work in
spread/irqs) set -- $(kt_print_queue_cpus "$kt_steered_nic" "$1") ;;
spread/xps) set -- $(kt_deal $(echo "$kt_steered" | wc -l) "$1") ;;
esac
for kt_target in $kt_steered; do
case $1/$kt_work in
-/*) ;;
*/irqs) kt_move_interrupt "$1" "$kt_target" ;;
*) kt_print_mask "$1" >"$kt_target" || kt_note_refusal "$1" "$kt_target" ;;
esac
set -- "$@" "$1"
shift
done
kt_record_managed || :
}
kt_immovable=/run/kerntune/immovable
kt_find_handler() {
kt_irq=${1%/*} kt_handler=
for kt_entry in "$kt_irq"/*/; do
kt_entry=${kt_entry%/}
[ ! -d "$kt_entry" ] || kt_handler=${kt_entry##*/}
done
kt_irq=${kt_irq##*/}
}
kt_find_role() {
kt_stem=${2%@*}
kt_index=${kt_stem##*[!0-9]}
kt_stem=${kt_stem%"$kt_index"}
case $kt_index:${kt_stem%[-_.]} in
*:fdir-* | *:ctrl-*) kt_role=control ;;
:* | 0[0-9]*) kt_role=unknown ;;
*[Rr][Xx]) kt_role=receives ;;
*-rxtx | *-input) kt_role=receives ;;
*-output | *[Tt][Xx]) kt_role=transmits ;;
*:mlx5_comp | *:mlx4 | *:mana_q) kt_role=receives ;;
*-fp | *-q) kt_role=receives ;;
*:gve-ntfy-blk) kt_role=block ;;
*) kt_role=unknown ;;
esac
[ "$kt_role" = unknown ] || return 0
case ${2#"$1"} in
'') kt_role=plain ;;
*config* | *control* | *ctrl* | *async* | *admin* | *misc* | *event* | *mgmt* | *mgmnt* | *mbx* | *[Mm]ailbox* | \
*ptp* | *_hwc*) kt_role=control ;;
*:??.[0-7]) ;;
*[-_.]"${kt_index:-/}" | *[-_.]"${kt_index:-/}"@*) kt_role=numbered ;;
esac
}
kt_list_interrupts() {
kt_owner=$1 kt_roles='' kt_first='' kt_blocks=0 kt_next=0
shift
for kt_file; do
kt_find_handler "$kt_file"
kt_role=freed
[ -z "$kt_handler" ] || kt_find_role "$kt_owner" "$kt_handler"
kt_roles="$kt_roles $kt_role"
[ "$kt_role" != block ] || kt_blocks=$((kt_blocks + 1))
[ "$kt_role" != receives ] || [ "${kt_first:=$kt_index}" -le "$kt_index" ] || kt_first=$kt_index
done
case $kt_roles in
*receives* | *block*) kt_wanted='receives transmits block' ;;
*numbered*) kt_wanted='numbered transmits' ;;
*unknown* | *transmits*) kt_wanted='unknown transmits' ;;
*plain* | *control*) kt_wanted=plain ;;
*) kt_wanted=freed && kt_is_up "$kt_owner" || kt_wanted= ;;
esac
for kt_file; do
kt_find_handler "$kt_file"
kt_role=freed
[ -z "$kt_handler" ] || kt_find_role "$kt_owner" "$kt_handler"
case $kt_wanted in *"$kt_role"*) ;; *) kt_role=none ;; esac
case $kt_role:$kt_first in
none:*) kt_queue=- ;;
block:*) kt_queue=$((kt_index % ((kt_blocks + 1) / 2))) ;;
*:) kt_queue=$kt_next kt_next=$((kt_next + 1)) ;;
*) kt_queue=$((kt_index > kt_first ? kt_index - kt_first : 0)) ;;
esac
echo "$kt_file $kt_queue"
done
}
kt_steered_nics=/run/kerntune/steered
kt_banned_cpus=/run/kerntune/housekeeping/isolated
kt_irqbalance_settings=/run/kerntune/irqbalance.env
kt_irqbalance_drop_in=/run/systemd/system/irqbalance.service.d/zz-kerntune.conf
kt_list_interrupts_of() {
kt_list_interrupts "$1" $(kt_steering_files "$1" irqs) | sed -n 's|^/proc/irq/\([0-9]*\)/[^ ]* [0-9].*|\1|p'
}
kt_list_steered_interrupts() (
for kt_mark_file in "$kt_steered_nics"/*; do
[ ! -e "/sys/class/net/${kt_mark_file##*/}" ] || kt_list_interrupts_of "${kt_mark_file##*/}"
done
)
kt_irqbalance_own() {
cat /usr/lib/irqbalance/defaults.env /etc/default/irqbalance /etc/sysconfig/irqbalance 2>/dev/null |
sed -n "s/^[[:space:]]*$1=//p" | sed -n '$p' | tr -d "\"'"
}
kt_print_irqbalance_settings() (
kt_bans=$(kt_list_steered_interrupts | sed 's/^/ --banirq=/' | tr -d '\n')
[ -z "$kt_bans" ] || printf 'IRQBALANCE_ARGS="%s"\n' "$(kt_irqbalance_own IRQBALANCE_ARGS)$kt_bans"
read -r kt_list 2>/dev/null <"$kt_banned_cpus" || exit 0
kt_mask=$(kt_irqbalance_own IRQBALANCE_BANNED_CPUS | tr -cd 0-9a-fA-F) kt_cpu=0
[ -n "$kt_mask" ] || kt_list=$kt_list,$(kt_irqbalance_own IRQBALANCE_BANNED_CPULIST)
while [ -n "$kt_mask" ]; do
kt_digit=${kt_mask#"${kt_mask%?}"} kt_mask=${kt_mask%?}
for kt_bit in 1 2 4 8; do
[ $((0x$kt_digit & kt_bit)) = 0 ] || kt_list=$kt_list,$kt_cpu
kt_cpu=$((kt_cpu + 1))
done
done
kt_unpack "$kt_list"
kt_list=$(printf '%s\n' $kt_cpus | sort -nu | tr '\n' ,)
printf 'IRQBALANCE_BANNED_CPULIST=%s\nIRQBALANCE_BANNED_CPUS=%s\n' "${kt_list%,}" "$(kt_print_mask "${kt_list%,}")"
)
kt_restrain_irqbalance() {
[ -d /run/systemd/system ] && command -v irqbalance >/dev/null || return 0
for _ in 1 2 3; do
kt_settings=$(kt_print_irqbalance_settings)
[ "$kt_settings" != "$(cat "$kt_irqbalance_settings" 2>/dev/null)" ] || return 0
mkdir -p "${kt_irqbalance_drop_in%/*}" && printf '%s\n' "$kt_settings" >"$kt_irqbalance_settings.$$" &&
mv -f "$kt_irqbalance_settings.$$" "$kt_irqbalance_settings" || return
if [ ! -e "$kt_irqbalance_drop_in" ]; then
printf '[Unit]\nConditionCPUs=\n[Service]\nEnvironmentFile=-%s\n' "$kt_irqbalance_settings" >"$kt_irqbalance_drop_in" &&
systemctl daemon-reload || return
fi
if systemctl --quiet is-active irqbalance.service; then
systemctl reset-failed irqbalance.service && systemctl try-restart irqbalance.service || return
fi
done
}
kt_reserve() {
if [ "$2" = yes ]; then
mkdir -p "$kt_steered_nics" && true >"$kt_steered_nics/$1" || return
else
rm -f "$kt_steered_nics/$1"
fi
kt_restrain_irqbalance
}
kt_steer_interrupts() {
kt_reserve "$1" "$2" || return
kt_reserved_nic=$1
shift 2
[ $# = 0 ] || kt_steer "$kt_reserved_nic" irqs "$@"
}
kt_main() {
:
kt_set '' /sys/kernel/mm/ksm/pages_to_scan 500 '' ''
kt_set module /sys/module/nvme/parameters/io_timeout 60 '' ''
kt_set cpu '/sys/devices/system/cpu/cpu[0-9]*/cpufreq/scaling_governor' schedutil '' '' scaling_available_governors offers schedutil
kt_set module '/sys/devices/system/cpu/cpu[0-9]*/cpufreq/scaling_governor' schedutil '' '' scaling_available_governors offers schedutil
kt_set cpu '/sys/devices/system/cpu/cpu[0-9]*/cpufreq/scaling_governor' performance '' '' scaling_available_governors lacks schedutil scaling_available_governors offers performance
kt_set module '/sys/devices/system/cpu/cpu[0-9]*/cpufreq/scaling_governor' performance '' '' scaling_available_governors lacks schedutil scaling_available_governors offers performance
kt_set cpu '/sys/devices/system/cpu/cpu[0-9]*/cpufreq/scaling_governor' schedutil '' '' scaling_available_governors lacks schedutil scaling_available_governors lacks performance
kt_set module '/sys/devices/system/cpu/cpu[0-9]*/cpufreq/scaling_governor' schedutil '' '' scaling_available_governors lacks schedutil scaling_available_governors lacks performance
kt_set cpu '/sys/devices/system/cpu/cpu[0-9]*/cpuidle/state[0-9]*/disable' 1 '' '' latency above 50
kt_set block '/sys/block/*/queue/read_ahead_kb' 4096 '' '' ../device exists '' rotational is_not '/sys/block/sdb/queue/*' rotational matches 1
kt_set net /sys/class/net/eth0/mtu 9000 '' ''
kt_set net /sys/class/net/eth0/tx_queue_len 10000 '' ''
kt_select '' igb '' '' ''
kt_tune -k -K tso off
kt_select '' igb '' '' ''
kt_tune --show-priv-flags --set-priv-flags legacy-rx on
kt_select '' igb '' '' ''
kt_tune -l -L combined 1
kt_select '' igb '' '' ''
kt_tune -g -G rx max
kt_select '' igb '' '' ''
kt_tune -c -C rx-usecs 50
kt_select '' igb '' '' ''
kt_tune -a -A autoneg off
kt_select '' igb '' '' ''
kt_tune -a -A rx off
kt_await_link
kt_steer_matching '' igb '' '' '' irqs 'spread numa-local'
kt_steer_matching '' igb '' '' '' rps 0-1
kt_steer_matching '' igb '' '' '' xps 'spread 3'
kt_replay_end
}
{ kt_main; }
