# shellcheck shell=sh
# Reads TuneD's profiles, and all that they can ask about the host, so that no further round trip is needed. A host
# without TuneD pays no fork.

# Whether TuneD runs, or will at boot, with some profile. Unless the mode is manual, it picks one itself.
kt_tuned_starts() {
    kt_mode=
    [ ! -r /etc/tuned/profile_mode ] || read -r kt_mode </etc/tuned/profile_mode
    if [ -s /etc/tuned/active_profile ] || [ -s /etc/tuned/post_loaded_profile ]; then
        kt_tuned_is_enabled || grep -qsx tuned /proc/[0-9]*/comm
    else
        [ -e /etc/tuned/tuned-main.conf ] && [ "$kt_mode" != manual ] && kt_tuned_is_enabled
    fi
}

# A masked unit is a link to /dev/null.
kt_tuned_is_enabled() {
    [ -e /run/tuned/tuned.pid ] || {
        [ -e /etc/systemd/system/multi-user.target.wants/tuned.service ] && [ ! -c /etc/systemd/system/tuned.service ]
    }
}

# Sets kt_directories to the standard directories of profiles, and those that tuned-main.conf names.
kt_tuned_directories() {
    kt_directories='/etc/tuned /etc/tuned/profiles /usr/lib/tuned /usr/lib/tuned/profiles'
    [ -r /etc/tuned/tuned-main.conf ] || return 0
    while IFS=' 	=' read -r kt_key kt_value || [ -n "$kt_key" ]; do
        [ "$kt_key" != profile_dirs ] || kt_directories="$kt_directories ${kt_value%%#*}"
    done </etc/tuned/tuned-main.conf
}

# kt_tuned_variables FILE PROFILE...: the file may be another program's and hold secrets, so only the variables that
# something refers to leave the host. Prints nothing if there is no such file, and fails if it cannot be read.
kt_tuned_variables() {
    if [ ! -e "$1" ]; then
        ! kt_is_hidden "$1"
        return
    fi
    [ -f "$1" ] || return 1
    # shellcheck disable=SC2016
    kt_names=$(grep -aohsE '[$][{][A-Za-z0-9_]+[}]' "$@" | tr -d '${}' | tr '\n' '|')
    grep -asE "^[[:space:]]*(${kt_names}_)[[:space:]]*=" "$1"
    [ $? -le 1 ]
}

# The properties of CPUs, disks and NICs, a paragraph for each.
kt_tuned_udev() {
    kt_database=$(udevadm info --export-db 2>/dev/null) || return
    printf '%s\n\n' "$kt_database" |
        sed -nE -e 's/^E: //;t keep' -e '/^$/{x;/\nSUBSYSTEM=(cpu|block|net)(\n|$)/p;s/.*//;x;}' -e d -e :keep -e H
}

# kt_tuned_extras PROFILE...: what is read only if some profile needs it.
kt_tuned_extras() {
    grep -aHsE '^[[:space:]]*(include[[:space:]]*=[[:space:]]*(/|[$][{]i:)|devices_udev_regex|[^#;].*f:lscpu_check)' "$@" </dev/null | {
        kt_done=
        while IFS= read -r kt_line; do
            kt_path=${kt_line#*/tuned.conf:*=}
            kt_path=${kt_path#"${kt_path%%[![:space:]]*}"}
            kt_path=${kt_path%%[[:space:]]*}
            # shellcheck disable=SC2016
            case $kt_line in
            *f:lscpu_check*) kt_path=lscpu ;;
            *devices_udev_regex*) kt_path=udev ;;
            *'${i:PROFILE_DIR}'*) kt_path=${kt_line%%/tuned.conf:*}${kt_path#*\}} ;;
            esac
            case "$kt_done " in *" $kt_path "*) continue ;; esac
            kt_done="$kt_done $kt_path"
            case $kt_path in
            lscpu) kt_record 'TuneD lscpu' lscpu ;;
            udev) kt_record 'TuneD udev' kt_tuned_udev ;;
            *) kt_record "TuneD variables $kt_path" kt_tuned_variables "$kt_path" "$@" /etc/tuned/*.conf ;;
            esac
        done
    }
}

# kt_tuned_closed DIRECTORY...: a wildcard passes over a directory that may not be entered, so name its profile.
kt_tuned_closed() {
    for kt_directory; do
        [ ! -d "$kt_directory" ] || [ -x "$kt_directory" ] || kt_classify "$kt_directory/tuned.conf"
    done
}

kt_probe_tuned() {
    kt_tuned_starts || return 0
    kt_tuned_directories
    set -f
    IFS=' 	,;'
    set --
    for kt_directory in $kt_directories; do set -- "$@" "${kt_directory%/}/*/tuned.conf"; done
    unset IFS
    set +f
    kt_cpus=/sys/devices/system/cpu
    # The last three lines are what tells a guest from bare metal.
    kt_read "$@" /etc/tuned/active_profile /etc/tuned/post_loaded_profile /etc/tuned/profile_mode \
        /etc/tuned/tuned-main.conf '/etc/sysctl.d/*.conf' /etc/sysctl.conf /proc/meminfo '/usr/lib/python*/*-packages/tuned/version.py' \
        /proc/sys/kernel/hostname /proc/sys/kernel/version $kt_cpus/present $kt_cpus/online \
        "$kt_cpus/cpu*/topology/physical_package_id" "$kt_cpus/cpufreq/policy*/boost" \
        "$kt_cpus/cpu0/cpuidle/state*/name" "$kt_cpus/cpu0/cpuidle/state*/latency" \
        '/sys/block/*/removable' /sys/firmware/acpi/platform_profile_choices \
        /proc/sysinfo /sys/devices/system/clocksource/clocksource0/available_clocksource /sys/hypervisor/type \
        /proc/xen/capabilities /proc/device-tree/hypervisor/compatible /proc/device-tree/compatible \
        /sys/class/dmi/id/product_name /sys/class/dmi/id/sys_vendor
    for kt_pattern; do kt_expand kt_tuned_closed "${kt_pattern%/tuned.conf}"; done
    kt_links '/sys/block/*/device/subsystem' '/sys/class/net/*/device/driver'
    kt_facts_cpuinfo
    # On x86 only the first processor: the whole file takes megabytes there. The clock rate is never the same twice.
    kt_record 'TuneD cpuinfo' sed -e '/^Serial/d' -e '/^cpu MHz/d' -e '/^flags/,/^$/{/^$/q;}' /proc/cpuinfo
    kt_record 'TuneD bias tool' command -v x86_energy_perf_policy
    kt_expand kt_tuned_extras "$@"
}
