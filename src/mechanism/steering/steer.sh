# shellcheck shell=sh
# Sends a NIC's interrupts and queues to CPUs. They are found anew each time: a driver renumbers and remakes them.
# WORK is irqs, rps or xps.

# kt_find_bus_device NIC: set kt_bus. A virtio device sits one level below its PCI function.
kt_find_bus_device() {
    kt_bus=/sys/class/net/$1/device
    if grep -qs '^virtio:' "$kt_bus/modalias"; then kt_bus=$kt_bus/..; fi
}

# kt_numbers PREFIX: the numbers that follow PREFIX in the names of files, in order.
kt_numbers() {
    for kt_name in "$1"[0-9]*; do
        [ ! -e "$kt_name" ] || echo "${kt_name#"$1"}"
    done | sort -n
}

# kt_steering_files NIC WORK: an interrupt has no file until the driver has asked for it, often at link-up.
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

# kt_unpack LIST: set kt_cpus to its members.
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

# kt_print_mask LIST: its members must be in order.
kt_print_mask() {
    kt_unpack "$1"
    kt_groups='' kt_bits=0 kt_group=0
    for kt_cpu in $kt_cpus; do
        while [ $((kt_cpu / 32)) -gt "$kt_group" ]; do
            kt_groups="$kt_bits $kt_groups" kt_bits=0 kt_group=$((kt_group + 1))
        done
        kt_bits=$((kt_bits | 1 << kt_cpu % 32))
    done
    # The kernel takes each write as a whole value.
    # shellcheck disable=SC2086
    kt_groups=$(printf '%08x,' "$kt_bits" $kt_groups)
    echo "${kt_groups%,}"
}

# kt_deal COUNT LIST: print COUNT lists, with the members of LIST distributed over them round-robin.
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

# kt_steer NIC WORK [spread] [numa-local] LIST...: the lists go to the files in order, and start again if they run
# out. `spread` gives each interrupt one CPU, and each CPU one transmit queue. Reading back decides if it worked.
# shellcheck disable=SC2046,SC2086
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
