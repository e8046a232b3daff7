# Written by kerntune, which overwrites edits. Change the playbook instead.
export PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin${PATH:+:$PATH}" LC_ALL=C
kt_event=${1-}
kt_device=${2-}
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
kt_store() {
read -r kt_now <"$1"
if [ -n "$3" ] && [ "$kt_now" -lt "$3" ]; then
printf '%s\n' "$3" >"$1"
elif [ -n "$4" ] && [ "$kt_now" -gt "$4" ]; then
printf '%s\n' "$4" >"$1"
elif [ -z "$3$4" ]; then
case $kt_now in "$2" | *"[$2]"*) ;; *) printf '%s\n' "$2" >"$1" ;; esac
fi
}
kt_set() {
[ -z "$kt_event" ] || [ "$kt_event" = "$1" ] || return 0
kt_files=$2 kt_value=$3 kt_least=$4 kt_most=$5
shift 5
IFS=
kt_only=
for kt_file in $kt_files; do
case $kt_file in */"$kt_device"/*) kt_only=/$kt_device/ ;; esac
done
for kt_file in $kt_files; do
unset IFS
case $kt_file in *"$kt_only"*) ;; *) continue ;; esac
if [ -w "$kt_file" ] && kt_passes "${kt_file%/*}" "$@"; then
kt_store "$kt_file" "$kt_value" "$kt_least" "$kt_most"
fi
done
unset IFS
}
kt_is_in_pci() { case ${PWD##*/} in ????*:??:??.?) ;; *) false ;; esac }
kt_has_pci() {
[ -n "$2$3" ] || return 0
cd -P "/sys/class/net/$1/device" 2>/dev/null || return
kt_is_in_pci || { cd -P .. && kt_is_in_pci; } || return
read -r kt_vendor <vendor && read -r kt_model <device &&
kt_is_among "${kt_vendor#0x}:${kt_model#0x}" "$2" && kt_is_among "${PWD##*/}" "$3"
}
kt_fits() {
kt_has_name "$1" "$2" && kt_has_pci "$1" "$4" "$5" || return
read -r kt_mac <"/sys/class/net/$1/address"
kt_is_among "$kt_mac" "$6" && kt_has_driver "$1" "$3"
}
kt_select() {
kt_nics=
[ -z "$kt_event" ] || [ "$kt_event" = net ] || return 0
for kt_nic in /sys/class/net/*; do
kt_nic=${kt_nic##*/}
[ "$kt_nic" = "${kt_device:-$kt_nic}" ] && kt_fits "$kt_nic" "$@" && kt_nics="$kt_nics $kt_nic"
done
}
kt_except() {
kt_kept=
for kt_nic in $kt_nics; do kt_fits "$kt_nic" "$@" || kt_kept="$kt_kept $kt_nic"; done
kt_nics=$kt_kept
}
kt_maximum() {
ethtool "$1" "$2" | tr 'A-Z ' 'a-z-' | sed -n "/^$3:/{s/[^0-9]//g;p;q;}"
}
kt_tune() {
kt_show=$1 kt_flag=$2
shift 2
for kt_nic in $kt_nics; do
kt_tune_nic "$@" || [ $# = 2 ] || kt_tune_each "$@"
done
}
kt_tune_each() {
while [ $# -ge 2 ]; do
kt_tune_nic "$1" "$2"
shift 2
done
}
kt_tune_nic() {
for kt_word; do
[ "$kt_word" != max ] || kt_word=$(kt_maximum "$kt_show" "$kt_nic" "$kt_key")
kt_key=$kt_word
shift
set -- "$@" "$kt_word"
done
ethtool "$kt_flag" "$kt_nic" "$@"
}
kt_replay_end() { exit 0; }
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
kt_answer=$(ethtool -i "$1" 2>/dev/null)
kt_answer=${kt_answer#*"$2": }
kt_answer=${kt_answer%%[!!-~]*}
}
kt_has_driver() {
[ -z "$2" ] || { kt_ask_driver "$1" driver && kt_is_among "$kt_answer" "$2"; }
}
kt_is_up() {
read -r kt_flags 2>/dev/null <"/sys/class/net/$1/flags" && [ $((kt_flags & 1)) = 1 ]
}
kt_await_link() {
[ "$kt_event" = wait ] || return 0
kt_patience=600
until kt_is_up "$kt_device"; do
kt_patience=$((kt_patience - 1))
[ "$kt_patience" != 0 ] && [ -d "/sys/class/net/$kt_device" ] || exit 0
sleep 1
done
exec /bin/sh "$0" up "$kt_device"
}
kt_steer_later() {
case " ${kt_awaited-} " in *" $1 "*) return 0 ;; esac
kt_awaited="${kt_awaited-} $1"
if [ -d /run/systemd/system ]; then
systemd-run --quiet --no-block --collect --description="kerntune: steer $1 once it is up" /bin/sh "$0" wait "$1"
else
/bin/sh "$0" wait "$1" </dev/null >/dev/null 2>&1 &
fi
}
kt_steer_matching() {
case $kt_event in '' | net | up) ;; *) return 0 ;; esac
for kt_nic in /sys/class/net/*; do
kt_nic=${kt_nic##*/}
if [ "$kt_nic" = "${kt_device:-$kt_nic}" ] && kt_fits "$kt_nic" "$@"; then
kt_is_up "$kt_nic" || [ "$kt_event" = up ] || kt_steer_later "$kt_nic"
kt_steer "$kt_nic" "$6" $7
fi
done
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
kt_steer() {
kt_steered=$(kt_steering_files "$1" "$2") kt_work=$2 kt_spread=
[ -n "$kt_steered" ] || return 0
kt_find_bus_device "$1"
shift 2
if [ "$1" = spread ]; then kt_spread=$1 && shift; fi
if [ "$1" = numa-local ]; then set -- $(cat "$kt_bus/local_cpulist"); fi
case $kt_spread/$kt_work in
spread/irqs) kt_unpack "${1-}" && set -- $kt_cpus ;;
spread/xps) set -- $(kt_deal $(echo "$kt_steered" | wc -l) "${1-}") ;;
esac
[ $# != 0 ] || return 0
for kt_target in $kt_steered; do
if [ "$kt_work" = irqs ]; then echo "$1"; else kt_print_mask "$1"; fi >"$kt_target" ||
echo "the kernel refused CPUs $1 for $kt_target" >&2
set -- "$@" "$1"
shift
done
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
