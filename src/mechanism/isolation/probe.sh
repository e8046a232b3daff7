# shellcheck shell=sh
# shellcheck disable=SC2016

# Each list of CPUs that some movable interrupt has.
kt_show_interrupt_cpus() { kt_list_movable_interrupts | cut -d ' ' -f 2 | sort -u; }

kt_probe_interrupt_cpus() { kt_record 'CPUs of interrupts' kt_show_interrupt_cpus; }

# PID 1's CPUs, and then `UNIT LIST` for each service with a process that has others.
kt_show_service_cpus() {
    kt_others='cpus[$3] != "" && cpus[$3] != cpus[1] { for (i = 4; i <= NF; i++) if ($i ~ /[.]service$/) { print $i, cpus[$3]; next } }'
    printf '%s\0' /proc/1/status /proc/[0-9]*/status /proc/[0-9]*/cgroup |
        xargs -0 grep -sHE '^Cpus_allowed_list:|:/system[.]slice/.*[.]service(/|$)' |
        awk -F '[/\t]' '/:Cpus_allowed_list:/ { cpus[$3] = $NF; if (NR == 1) print $NF; next }'"$kt_others" |
        sort -u
}

kt_has_tools() { command -v awk && command -v taskset; }

kt_probe_service_cpus() { kt_record 'CPUs of services' kt_show_service_cpus; }

kt_probe_confining_tools() { kt_record 'awk and taskset' kt_has_tools; }
