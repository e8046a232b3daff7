# shellcheck shell=sh
# shellcheck disable=SC2154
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

kt_print_digits() { sed 's/,//g; s/^0*//'; }

# kt_has_mask LIST FILE
kt_has_mask() { kt_digits=$(kt_print_digits <"$2") && [ "$kt_digits" = "$(kt_print_mask "$1" | kt_print_digits)" ]; }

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

# kt_print_local_cpus NIC: the CPUs of its NUMA node, less the isolated ones, as `local_cpus` in knob.rs has them.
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

# kt_print_queue_cpus NIC LIST: for each interrupt, the CPU of its queue, or `-`. Queue N gets the Nth CPU, which is
# one of those that XPS gives it.
# shellcheck disable=SC2086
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

# kt_move_interrupt LIST FILE: one that refuses even the CPUs that it has is managed by the kernel. It is added to
# kt_managed. Older kernels show this in no other way.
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

# Records the managed interrupts for the next plan. If none at all moved, the steering has failed instead.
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

# kt_steer NIC WORK [spread] [numa-local] LIST...: the lists go to the files in order, and start again if they run
# out; `-` leaves a file alone. `spread` gives each queue's interrupts one CPU, and each CPU one transmit queue.
# A refusal fails only an undo or a rollback: a run reads the values back, and the replay looks at kt_refusal.
# shellcheck disable=SC2046,SC2086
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
        *) kt_print_mask "$1" >"$kt_target" || kt_has_mask "$1" "$kt_target" || kt_note_refusal "$1" "$kt_target" ;;
        esac
        set -- "$@" "$1"
        shift
    done
    [ -z "$kt_refusal" ] || [ -z "${kt_insists-}" ] || return
    kt_record_managed || :
}
