# shellcheck shell=sh
# Has irqbalance leave alone what kerntune has placed. Interrupts are numbered anew at each boot, so all of this is kept
# in /run, and made again whenever one is placed. irqbalance(1)

# Each NIC whose interrupts are steered has a file here.
kt_steered_nics=/run/kerntune/steered
# The CPUs that `isolation` keeps interrupts off.
kt_banned_cpus=/run/kerntune/housekeeping/isolated
kt_irqbalance_settings=/run/kerntune/irqbalance.env
kt_irqbalance_drop_in=/run/systemd/system/irqbalance.service.d/zz-kerntune.conf

# kt_list_interrupts_of NIC: the numbers of those that serve its queues.
kt_list_interrupts_of() {
    # shellcheck disable=SC2046
    kt_list_interrupts "$1" $(kt_steering_files "$1" irqs) | sed -n 's|^/proc/irq/\([0-9]*\)/[^ ]* [0-9].*|\1|p'
}

kt_list_steered_interrupts() (
    for kt_mark_file in "$kt_steered_nics"/*; do
        [ ! -e "/sys/class/net/${kt_mark_file##*/}" ] || kt_list_interrupts_of "${kt_mark_file##*/}"
    done
)

# kt_irqbalance_own NAME: the value that the host's own settings give a variable.
kt_irqbalance_own() {
    cat /usr/lib/irqbalance/defaults.env /etc/default/irqbalance /etc/sysconfig/irqbalance 2>/dev/null |
        sed -n "s/^[[:space:]]*$1=//p" | sed -n '$p' | tr -d "\"'"
}

# A list of banned CPUs replaces the default, which is the kernel's isolated ones. Before 1.8 there is only the mask,
# and since then the mask wins.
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
    # shellcheck disable=SC2086,SC2154
    kt_list=$(printf '%s\n' $kt_cpus | sort -nu | tr '\n' ,)
    printf 'IRQBALANCE_BANNED_CPULIST=%s\nIRQBALANCE_BANNED_CPUS=%s\n' "${kt_list%,}" "$(kt_print_mask "${kt_list%,}")"
)

# Brings irqbalance's settings up to date, and restarts it if they have changed. Two devices' events may do so at once,
# so it goes on until the file is seen to be right.
kt_restrain_irqbalance() {
    [ -d /run/systemd/system ] && command -v irqbalance >/dev/null || return 0
    for _ in 1 2 3; do
        kt_settings=$(kt_print_irqbalance_settings)
        [ "$kt_settings" != "$(cat "$kt_irqbalance_settings" 2>/dev/null)" ] || return 0
        mkdir -p "${kt_irqbalance_drop_in%/*}" && printf '%s\n' "$kt_settings" >"$kt_irqbalance_settings.$$" &&
            mv -f "$kt_irqbalance_settings.$$" "$kt_irqbalance_settings" || return
        # Its unit asks for two CPUs, and counts those of PID 1. With one for housekeeping, a restart would end it.
        if [ ! -e "$kt_irqbalance_drop_in" ]; then
            printf '[Unit]\nConditionCPUs=\n[Service]\nEnvironmentFile=-%s\n' "$kt_irqbalance_settings" >"$kt_irqbalance_drop_in" &&
                systemctl daemon-reload || return
        fi
        # Without the first command, a sixth restart within ten seconds would fail.
        if systemctl --quiet is-active irqbalance.service; then
            systemctl reset-failed irqbalance.service && systemctl try-restart irqbalance.service || return
        fi
    done
}

# kt_reserve NIC yes|no: whether its interrupts are kept from irqbalance, and from `isolation`.
kt_reserve() {
    if [ "$2" = yes ]; then
        mkdir -p "$kt_steered_nics" && true >"$kt_steered_nics/$1" || return
    else
        rm -f "$kt_steered_nics/$1"
    fi
    kt_restrain_irqbalance
}

# kt_steer_interrupts NIC yes|no [ARGUMENT OF kt_steer]...: with no CPUs they are only handed back to irqbalance.
kt_steer_interrupts() {
    kt_reserve "$1" "$2" || return
    kt_reserved_nic=$1
    shift 2
    [ $# = 0 ] || kt_steer "$kt_reserved_nic" irqs "$@"
}
