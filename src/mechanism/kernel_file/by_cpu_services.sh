# shellcheck shell=sh
# shellcheck disable=SC3013

# Ubuntu's unit has ConditionVirtualization=no, and later versions of its script leave intel_pstate alone.
kt_runs_ondemand() {
    kt_is_enabled ondemand && ! systemd-detect-virt -q 2>/dev/null || return 1
    ! kt_has_line /lib/systemd/set-cpufreq 'if *= intel_pstate*' ||
        ! kt_has_line /sys/devices/system/cpu/cpu0/cpufreq/scaling_driver intel_pstate
}

# The daemon is wanted by graphical.target, which a server may never reach.
kt_runs_power_profiles() {
    kt_is_enabled power-profiles-daemon || return 1
    [ -L /etc/systemd/system/multi-user.target.wants/power-profiles-daemon.service ] ||
        ! [ /etc/systemd/system/default.target -ef /lib/systemd/system/multi-user.target ]
}

# Prints `SERVICE:enabled` for each service that sets CPUs' frequencies at boot, and the lines that configure it.
kt_show_cpu_services() {
    set --
    if kt_is_enabled cpupower; then
        echo cpupower:enabled
        set -- /etc/sysconfig/cpupower /etc/default/cpupower /etc/cpupower-service.conf
    fi
    if kt_is_enabled cpufrequtils || kt_starts_init_script cpufrequtils; then
        echo cpufrequtils:enabled
        set -- "$@" /etc/default/cpufrequtils
    fi
    ! kt_runs_ondemand || echo ondemand:enabled
    if kt_runs_power_profiles; then
        echo power-profiles-daemon:enabled
        set -- "$@" /var/lib/power-profiles-daemon/state.ini /sys/devices/system/cpu/intel_pstate/status
    fi
    kt_keys='CPUPOWER_START_OPTS|GOVERNOR|governor|PERF_BIAS|perf_bias|EPP|ENABLE|Profile'
    kt_grep_commands "(^|[[:blank:];])($kt_keys)=(\"[^\"]*\"|'[^']*'|[^[:space:];]*)|^active\$" "$@"
}

kt_probe_cpu_services() { kt_record 'CPU services' kt_show_cpu_services; }
