# shellcheck shell=sh
# shellcheck disable=SC2154,SC2016,SC2034
# Moves interrupts and threads between all CPUs and the housekeeping ones. An item is a line `NAME LIST`.
#
# Each kind of work has a record of lines `NAME BEFORE AFTER`, by which an item that was narrowed in this boot gets
# back exactly what it had. One that came later, or at a boot, and has just the old housekeeping CPUs gets all the new.

kt_housekeeping=/run/kerntune/housekeeping

# The functions for awk. set(LIST, ARRAY) keeps only the CPUs that are online, unless that array is still empty.
kt_awk_sets() {
    echo 'function set(list, out, n, i, ranges, ends, cpu) { split("", out); n = split(list, ranges, ",")'
    echo 'for (i = 1; i <= n; i++) { if (split(ranges[i], ends, "-") < 2) ends[2] = ends[1]'
    echo 'for (cpu = ends[1] + 0; cpu <= ends[2] + 0; cpu++) if (!(0 in known) || cpu in online) { out[cpu]; if (cpu > top) top = cpu } } }'
    echo 'function list(cpus, cpu, text) { text = ""; for (cpu = 0; cpu <= top; cpu++) if (cpu in cpus) {'
    echo 'if (!((cpu - 1) in cpus)) text = text "," cpu; else if (!((cpu + 1) in cpus)) text = text "-" cpu }; return substr(text, 2) }'
    echo 'function plain(text, cpus) { if (!(text in plains)) { set(text, cpus); plains[text] = list(cpus) }; return plains[text] }'
    echo 'function common(one, other, a, b, cpu) { if (!((one, other) in commons)) { set(one, a); set(other, b)'
    echo 'for (cpu = 0; cpu <= top; cpu++) if (!(cpu in b)) delete a[cpu]; commons[one, other] = list(a) }; return commons[one, other] }'
    echo 'BEGIN { getline all <"/sys/devices/system/cpu/online"; set(all, online); known[0]; all = list(online) }'
}

# kt_plan_moves WORK FROM TO <ITEMS: renews the record, and prints the items that must change, with their new CPUs.
# A thread that someone has pinned stays where it is. An interrupt keeps those of its CPUs that are among TO.
kt_plan_moves() {
    mkdir -p "$kt_housekeeping" || return
    awk -v work="$1" -v from="$2" -v to="$3" -v record="$kt_housekeeping/$1" -v new="$kt_housekeeping/$1.$$" "$(
        kt_awk_sets
        echo 'BEGIN { from = plain(from); while ((getline <record) > 0) { before[$1] = $2; after[$1] = $3 }; printf "" >new }'
        echo '$1 == 1 && work == "services" { inherited = plain($2) }'
        echo '{ now = plain($2); base = $2; is_ours = ($1 in after) && plain(after[$1]) == now'
        echo 'if (is_ours) base = before[$1]; else if (now == from && now != all) base = all'
        echo 'else if (work == "services" && now != all && now != inherited) base = "pinned"'
        echo 'if (base == "pinned") { print $1, base, $2 >new; next }'
        echo 'goal = work == "services" ? plain(to) : common(base, to); if (goal == "") goal = plain(to)'
        echo 'if (plain(base) == goal) goal = base'
        echo 'print $1, base, goal >new; if (plain(goal) != now) print $1, goal }'
    )" && mv -f "$kt_housekeeping/$1.$$" "$kt_housekeeping/$1"
}

# The interrupts that may be moved: all but those of NICs that `steering` has placed, and those that the kernel manages.
kt_list_movable_interrupts() {
    kt_spared=$(kt_list_steered_interrupts | tr '\n' ' ')
    for kt_file in "$kt_immovable"/*; do
        kt_find_handler "/proc/irq/${kt_file##*/}/smp_affinity_list"
        ! read -r kt_name 2>/dev/null <"$kt_file" || [ "$kt_name" != "$kt_handler" ] || kt_spared="$kt_spared $kt_irq"
    done
    find /proc/irq -name smp_affinity_list -perm -200 -exec grep -H ^ {} + 2>/dev/null |
        awk -F '[/:]' -v spared=" $kt_spared " '!index(spared, " " $4 " ") { print $4, $6 }'
}

# kt_confine_interrupts FROM TO: irqbalance is told first, so that it cannot undo the move.
kt_confine_interrupts() {
    mkdir -p "$kt_housekeeping" && echo "$2" >"$kt_housekeeping/cpus" || return
    kt_rest=$(awk -v to="$2" "$(kt_awk_sets)"'BEGIN { set(to, kept); for (cpu in online) if (!(cpu in kept)) rest[cpu]; print list(rest) }')
    if [ -n "$kt_rest" ]; then echo "$kt_rest" >"$kt_banned_cpus"; else rm -f "$kt_banned_cpus"; fi
    kt_restrain_irqbalance || return
    kt_confine_default "$2" "${kt_rest:+narrow}" || return
    kt_moves=$(kt_list_movable_interrupts | kt_plan_moves interrupts "$1" "$2") || return
    # Some interrupts, such as the timer's, refuse every move. That is no failure of the rest.
    kt_refusal='' kt_managed='' kt_has_moved=yes
    set -f
    # shellcheck disable=SC2086
    set -- $kt_moves
    set +f
    while [ $# -ge 2 ]; do
        [ ! -e "/proc/irq/$1" ] || kt_move_interrupt "$2" "/proc/irq/$1/smp_affinity_list"
        shift 2
    done
    kt_record_managed && [ -z "$kt_refusal" ]
}

# kt_confine_default CPUS IS_NARROW: the first mask may also hold CPUs that are not there yet, so it is kept.
kt_confine_default() {
    kt_file=/proc/irq/default_smp_affinity kt_kept=$kt_housekeeping/default
    read -r kt_first <"$kt_file" || return
    if [ -n "$2" ]; then
        [ -e "$kt_kept" ] || grep -q ' irqaffinity=' /proc/cmdline || echo "$kt_first" >"$kt_kept"
    elif read -r kt_first 2>/dev/null <"$kt_kept"; then
        echo "$kt_first" >"$kt_file" && rm "$kt_kept"
        return
    fi
    kt_print_mask "$1" >"$kt_file"
}

# Every thread with its CPUs, and PID 1 first.
kt_list_threads() {
    printf '%s\0' /proc/1/task/1/status /proc/[0-9]*/task/[0-9]*/status | xargs -0 grep -sH '^Cpus_allowed_list:' |
        awk -F '[/\t]' '!seen[$5]++ { print $5, $NF }'
}

# kt_confine_services FROM TO: most kernel threads refuse, and others end meanwhile. The second pass finds those that
# were started by a thread which had not been moved yet.
kt_confine_services() {
    for _ in 1 2; do
        kt_moves=$(kt_list_threads | kt_plan_moves services "$1" "$2") || return
        printf '%s\n' "$kt_moves" | while read -r kt_thread kt_list; do
            [ -z "$kt_list" ] || taskset -pc "$kt_list" "$kt_thread" >/dev/null 2>&1 || [ "$kt_thread" != 1 ] || exit
        done || { echo "taskset could not move PID 1 to CPUs $2" >&2 && return 1; }
    done
}

# kt_unconfine WORK FROM TO: the undo. Without a record nothing was moved.
kt_unconfine() {
    [ -d "$kt_housekeeping" ] || return 0
    "kt_confine_$1" "$2" "$3"
}
