# shellcheck shell=sh
# shellcheck disable=SC2154

kt_show_steering() {
    kt_steered=$(kt_steering_files "$1" "$2")
    # shellcheck disable=SC2086
    [ -z "$kt_steered" ] || grep -he ^ $kt_steered
}

# kt_show_interrupts NIC: a line `NUMBER QUEUE movable|managed HANDLER` for each line of kt_show_steering, which has
# just run. Newer kernels make a managed interrupt's file read-only.
# shellcheck disable=SC2086
kt_show_interrupts() {
    [ -n "$kt_steered" ] || return 0
    kt_read_only=$(find $kt_steered ! -perm -200 2>/dev/null)
    kt_list_interrupts "$1" $kt_steered | while read -r kt_file kt_queue; do
        kt_find_handler "$kt_file"
        kt_freedom=movable
        case $kt_read_only in *"$kt_file"*) kt_freedom=managed ;; esac
        if read -r kt_name 2>/dev/null <"$kt_immovable/$kt_irq" && [ "$kt_name" = "$kt_handler" ]; then
            kt_freedom=managed
        fi
        printf '%s\n' "$kt_irq $kt_queue $kt_freedom $kt_handler"
    done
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
        [ "$3" != irqs ] || kt_record "interrupts $kt_nic" kt_show_interrupts "$kt_nic"
        kt_record "local CPUs $kt_nic" kt_show_local_cpus "$kt_nic"
    done
}

# Prints a running irqbalance's arguments, and fails if there is none.
kt_show_irqbalance() {
    kt_find_process irqbalance && tr '\0' ' ' <"$kt_process/cmdline"
}

# Whether a running irqbalance is a service that takes options from its environment, and the CPUs that it avoids.
# Only root can read that environment, so others get what kerntune has put there.
kt_show_irqbalance_unit() {
    kt_find_process irqbalance || return 0
    if grep -qs '/irqbalance[.]service$' "$kt_process/cgroup"; then
        systemctl show --property=ExecStart irqbalance.service | grep -q IRQBALANCE_ARGS && echo 'takes options'
    fi
    { tr '\0' '\n' <"$kt_process/environ" || cat "$kt_irqbalance_settings"; } 2>/dev/null | grep ^IRQBALANCE_BANNED_CPU
}

kt_probe_irqbalance_unit() { kt_record "irqbalance's unit" kt_show_irqbalance_unit; }

kt_probe_irqbalance() { kt_record irqbalance kt_show_irqbalance; }
