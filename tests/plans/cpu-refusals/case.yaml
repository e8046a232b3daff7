# What a CPU or its driver would refuse blocks the host.
every_host:
  files:
    /sys/devices/system/cpu/cpu{0,1}/cpufreq/scaling_governor: powersave
    /sys/devices/system/cpu/cpu{0,1}/cpufreq/scaling_available_governors: performance powersave
    /sys/devices/system/cpu/cpu{0,1}/cpufreq/energy_performance_preference: balance_power
    /sys/devices/system/cpu/cpu{0,1}/cpufreq/energy_performance_available_preferences: default performance balance_power power
hosts:
  not-offered: {}
  no-driver: {remove: {paths: ["/sys/devices/system/cpu/*/cpufreq"]}}
  performance-wanted: {}
  performance-running:
    files: {"/sys/devices/system/cpu/cpu{0,1}/cpufreq/scaling_governor": performance}
  performance-left: {base: performance-running}
  governor-as-module:
    files: {"/sys/devices/system/cpu/cpu{0,1}/cpufreq/scaling_available_governors": performance schedutil}
