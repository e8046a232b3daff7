# What a governor, an energy preference and SMT come to under each driver.
commands: ["plan playbook.yaml --snapshots hosts --detailed-exitcode -l {host}"]
hosts:
  passive:
    files:
      /sys/devices/system/cpu/cpu{0,1}/cpufreq/scaling_governor: schedutil
      /sys/devices/system/cpu/cpu{0,1}/cpufreq/scaling_driver: intel_cpufreq
      /sys/devices/system/cpu/cpu{0,1}/cpufreq/scaling_available_governors: powersave performance schedutil
  intel:
    files:
      /sys/devices/system/cpu/cpu{0,1}/cpufreq/scaling_governor: powersave
      /sys/devices/system/cpu/cpu{0,1}/cpufreq/scaling_driver: intel_pstate
      /sys/devices/system/cpu/cpu{0,1}/cpufreq/scaling_available_governors: performance powersave
      /sys/devices/system/cpu/cpu{0,1}/cpufreq/energy_performance_preference: balance_power
      /sys/devices/system/cpu/cpu{0,1}/cpufreq/energy_performance_available_preferences:
        default performance balance_performance balance_power power
  number: {base: intel}
  number-on-sapphire-rapids: {base: intel, outputs: {cpuinfo: "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 143"}}
  amd:
    base: intel
    files:
      /sys/devices/system/cpu/cpu{0,1}/cpufreq/scaling_driver: amd-pstate-epp
      /sys/devices/system/cpu/cpu{0,1}/cpufreq/{scaling_governor,energy_performance_preference}: performance
      /sys/devices/system/cpu/cpu{0,1}/cpufreq/energy_performance_available_preferences: performance
  amd-typo: {base: amd}
  number-on-amd: {base: amd}
  smt-absent: {files: {/sys/devices/system/cpu/smt/control: notimplemented, /sys/devices/system/cpu/smt/active: 0}}
  smt-fixed: {base: smt-absent, files: {/sys/devices/system/cpu/smt/active: 1}}
  two-names:
    base: passive
    files: {"/sys/devices/system/cpu/cpufreq/policy{0,1}/scaling_governor": schedutil}
