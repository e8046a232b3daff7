# cpufreq/policyN is cpuN/cpufreq: it has the check of `cpu.governor`, and conflicts with it.
every_host:
  files:
    /sys/devices/system/cpu/{cpu0/cpufreq,cpu1/cpufreq,cpufreq/policy0,cpufreq/policy1}/scaling_governor: powersave
    /sys/devices/system/cpu/{cpu0/cpufreq,cpu1/cpufreq,cpufreq/policy0,cpufreq/policy1}/scaling_available_governors:
      performance powersave schedutil
hosts: {not-offered: {}, disagree: {}, agree: {}}
