# Idle states are chosen by name and by latency, never by index.
hosts:
  acpi: {}
  other-states:
    files:
      /sys/devices/system/cpu/cpu{0,1}/cpuidle/state1/name: C2
      /sys/devices/system/cpu/cpu{0,1}/cpuidle/state2/name: C1E
      /sys/devices/system/cpu/cpu{0,1}/cpuidle/state3/latency: 40
  one-cpu-differs:
    files: {/sys/devices/system/cpu/cpu1/cpuidle/state3/disable: 1}
  no-driver:
    remove: {paths: ["/sys/devices/system/cpu/*/cpuidle"]}
  refused: {}
