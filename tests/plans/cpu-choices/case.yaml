# Each CPU gets the first governor that it offers. Boost has two files, which work in opposite ways.
every_host:
  files:
    /sys/devices/system/cpu/smt/control: on
    /sys/devices/system/cpu/cpu{0,1}/cpufreq/scaling_governor: powersave
    /sys/devices/system/cpu/cpu0/cpufreq/scaling_available_governors: performance powersave
    /sys/devices/system/cpu/cpu1/cpufreq/scaling_available_governors: schedutil powersave performance
hosts:
  acpi-cpufreq: {files: {/sys/devices/system/cpu/cpufreq/boost: 1}}
  intel-pstate: {files: {/sys/devices/system/cpu/intel_pstate/no_turbo: 0}}
  offline-cpu:
    base: acpi-cpufreq
    unreadable: {/sys/devices/system/cpu/cpu1/cpufreq/scaling_governor: Device or resource busy}
  one-thread-per-core:
    base: acpi-cpufreq
    files: {/sys/devices/system/cpu/smt/control: notsupported}
