# Profiles with the options of those that TuneD ships. What TuneD will certainly change is blocked, and the rest is quiet.
every_host:
  files:
    /etc/tuned/active_profile: fast
    /usr/lib/tuned/profiles/fast/tuned.conf: |
      [variables]
      cavium=CPU part\s+:\s+0x0?af\b
      [cpu]
      governor=performance
      energy_perf_bias=performance
      min_perf_pct=100
      boost=1
      force_latency=cstate.id_no_zero:0|cstate.name:C2|3
      [vm.cavium]
      type=vm
      uname_regex=aarch64
      cpuinfo_regex=${cavium}
      transparent_hugepages=never
      [disk]
      readahead=>4096
    /usr/lib/tuned/profiles/saving/tuned.conf: |
      [cpu]
      governor=schedutil|ondemand|powersave
      energy_performance_preference=frugal|balance_power
      boost=0
      [acpi]
      platform_profile=low-power|quiet
    /usr/lib/tuned/profiles/node/tuned.conf: |
      [main]
      include=${f:virt_check:fast:saving}
    /sys/devices/system/cpu/cpu{0,1}/cpufreq/scaling_governor: userspace
    /sys/devices/system/cpu/cpu{0,1}/cpufreq/scaling_available_governors: userspace powersave performance
hosts:
  read-ahead-below: {}
  read-ahead-above: {}
  read-ahead-on-dasd: {links: {/sys/block/vda/device/subsystem: ../../bus/ccw}}
  performance: {files: {/etc/tuned/active_profile: saving}}
  # Once kerntune has loaded ondemand, TuneD picks it too.
  ondemand: {base: performance}
  powersave-in-guest: {files: {/etc/tuned/active_profile: node}}
  powersave-on-metal: {base: powersave-in-guest, replace: {cpuinfo: {" hypervisor": ""}}}
  pstate:
    files:
      /sys/devices/system/cpu/intel_pstate/min_perf_pct: 100
      /sys/devices/system/cpu/cpu{0,1}/power/energy_perf_bias: 0
  pstate-without-bias-tool:
    base: pstate
    outputs: {TuneD bias tool: {status: 127, text: ""}, TuneD cpuinfo: "flags\t: fpu hwp"}
  no-boost-on-intel: {files: {/sys/devices/system/cpu/intel_pstate/no_turbo: 0}}
  no-boost-on-intel-with-older-tuned:
    base: no-boost-on-intel
    files: {/usr/lib/python3.9/site-packages/tuned/version.py: "TUNED_VERSION_MAJOR = 2\nTUNED_VERSION_MINOR = 25"}
  # The kernel refuses to turn on a policy's boost while the global switch is off.
  no-boost-on-amd:
    files: {/sys/devices/system/cpu/cpufreq/boost: 1, "/sys/devices/system/cpu/cpufreq/policy{0,1}/boost": 1}
  boost-on-amd: {base: no-boost-on-amd, files: {/etc/tuned/active_profile: saving}}
  preferences:
    base: performance
    read: [/sys/firmware/acpi/*]
    files:
      /sys/firmware/acpi/platform_profile: quiet
      /sys/firmware/acpi/platform_profile_choices: quiet performance
      /sys/devices/system/cpu/cpu{0,1}/cpufreq/energy_performance_preference: balance_power
      /sys/devices/system/cpu/cpu{0,1}/cpufreq/energy_performance_available_preferences: balance_power power
  thp-on-x86: {}
  thp-on-cavium: {files: {/proc/sys/kernel/arch: aarch64}, outputs: {TuneD cpuinfo: "CPU part\t: 0x0af"}}
  thp-on-cavium-with-parameter:
    base: thp-on-cavium
    replace:
      /proc/cmdline: {" ro ": " ro transparent_hugepage=always "}
      /boot/grub/grub.cfg: {" ro ": " ro transparent_hugepage=always "}
  idle: {}
