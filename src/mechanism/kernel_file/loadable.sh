# shellcheck shell=sh

# Prints the kernel's modules that bring an algorithm, loadable or built in. It fails if the host has no list of them.
kt_show_algorithms() {
    read -r kt_release </proc/sys/kernel/osrelease || return
    # NixOS keeps its modules in the second place.
    for kt_root in '' /run/booted-system/kernel-modules; do
        kt_list=$kt_root/lib/modules/$kt_release/modules
        [ -r "$kt_list.dep" ] || continue
        kt_names='(tcp|sch|cpufreq)_[^/:]*|[^/:]*-iosched|bfq|mq-deadline'
        grep -shoE "^[^:]*/($kt_names)\\.ko" "$kt_list.dep" "$kt_list.builtin"
        return 0
    done
    return 1
}

kt_probe_algorithms() { kt_record 'algorithms in modules' kt_show_algorithms; }
