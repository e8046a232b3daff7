name: site
tunings:
  - {name: Policy, hosts: not-offered, sysfs: {/sys/devices/system/cpu/cpufreq/policy1/scaling_governor: fastest}}
  - {name: A, hosts: "disagree,agree", cpu: {governor: performance}}
  - {name: B, hosts: disagree, sysfs: {/sys/devices/system/cpu/cpufreq/policy1/scaling_governor: schedutil}}
  - {name: B, hosts: agree, sysfs: {/sys/devices/system/cpu/cpufreq/policy1/scaling_governor: performance}}
