# shellcheck shell=sh
# shellcheck disable=SC2154

kt_show_steering() {
    kt_steered=$(kt_steering_files "$1" "$2")
    # shellcheck disable=SC2086
    [ -z "$kt_steered" ] || grep -he ^ $kt_steered
}

kt_show_local_cpus() {
    kt_find_bus_device "$1"
    cat "$kt_bus/local_cpulist"
}

# kt_probe_steering NAMES DRIVERS WORK
kt_probe_steering() {
    kt_probe_selection "$1" "$2"
    for kt_nic in $kt_nics; do
        kt_record "steering $3 $kt_nic" kt_show_steering "$kt_nic" "$3"
        kt_record "local CPUs $kt_nic" kt_show_local_cpus "$kt_nic"
    done
}

# Prints a running irqbalance's arguments, and fails if there is none.
kt_show_irqbalance() {
    kt_process=$(grep -lsx irqbalance /proc/[0-9]*/comm)
    [ -n "$kt_process" ] && tr '\0' ' ' <"${kt_process%%/comm*}/cmdline"
}

kt_probe_irqbalance() { kt_record irqbalance kt_show_irqbalance; }
