name: site
tunings:
  - {name: Less, hosts: "read-ahead-below,read-ahead-on-*", disk: {match: {name: vda}, read_ahead_kb: 256}}
  - {name: More, hosts: read-ahead-above, disk: {match: {name: vda}, read_ahead_kb: 8192}}
  - {name: Performance, hosts: performance, cpu: {governor: performance}}
  - {name: On demand, hosts: ondemand, cpu: {governor: ondemand}}
  - {name: Powersave, hosts: "powersave-*", cpu: {governor: powersave}}
  - name: P-states
    hosts: "pstate*"
    sysfs:
      /sys/devices/system/cpu/intel_pstate/min_perf_pct: 30
      /sys/devices/system/cpu/cpu*/power/energy_perf_bias: 8
  - {name: No boost, hosts: "no-boost-*", cpu: {boost: off}}
  - {name: Boost, hosts: "boost-*", cpu: {boost: on}}
  - name: Preferences
    hosts: preferences
    cpu: {energy_preference: power}
    sysfs: {/sys/firmware/acpi/platform_profile: performance}
  - {name: THP, hosts: "thp-*", memory: {thp: madvise}}
  - {name: Idle, hosts: idle, idle: {states: {C1: off, C2: on, C3: on}}}
