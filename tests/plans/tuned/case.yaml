# TuneD applies its profile late in the boot, and then sysctl.d again unless it is told not to.
every_host:
  files:
    /etc/tuned/active_profile: site
    /etc/tuned/site/tuned.conf: |
      [main]
      include=base
    /usr/lib/tuned/base/tuned.conf: |
      [sysctl]
      net.core.somaxconn=10
      [net]
      features=gro off
      [cpu]
      boost=1
      force_latency=70
      [disk]
      devices=sd*
      elevator=bfq
hosts:
  sysctl-reapplied: {}
  sysctl-conf-reapplied: {files: {/etc/sysctl.conf: net.core.somaxconn=40}}
  sysctl-not-reapplied:
    base: sysctl-conf-reapplied
    files: {/etc/tuned/tuned-main.conf: reapply_sysctl = 0}
  sysctl-excluded:
    base: sysctl-conf-reapplied
    files: {/etc/tuned/tuned-main.conf: "reapply_sysctl_exclude = vm.a, net.core.*"}
  boost: {files: {/sys/devices/system/cpu/intel_pstate/no_turbo: 1}}
  nic: {}
  only-warned: {}
