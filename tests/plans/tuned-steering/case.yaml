# TuneD moves interrupts off the CPUs that it isolates, or to those that it is given.
every_host:
  outputs: {steering irqs enp0s6: "0-3\n0-3\n"}
  remove: {outputs: [irqbalance]}
  files:
    /sys/devices/system/cpu/{online,present}: 0-3
    /etc/tuned/active_profile: site
    /etc/tuned/site/tuned.conf: "[main]\ninclude=partitioned"
    /etc/tuned/partitioned-variables.conf: isolated_cores=${f:cpulist_invert:0,2}
    /usr/lib/tuned/partitioned/tuned.conf: |
      [variables]
      include=/etc/tuned/partitioned-variables.conf
      [irqbalance]
      banned_cpus=${isolated_cores}
      [scheduler]
      isolated_cores=${isolated_cores}
hosts:
  irqs-isolated: {}
  irqs-housekeeping: {files: {/etc/tuned/partitioned-variables.conf: isolated_cores=2-3}}
  irqs-left-alone: {files: {/etc/tuned/site/tuned.conf: "[main]\ninclude=partitioned\n[scheduler]\nirq_process=false"}}
  irqs-all-placed: {files: {/etc/tuned/site/tuned.conf: "[irq]\naffinity=0-1"}}
  irqs-all-within: {files: {/etc/tuned/site/tuned.conf: "[irq]\naffinity=0-1\nmode=intersect"}}
  irqs-some-placed: {files: {/etc/tuned/site/tuned.conf: "[irq]\ndevices=irq24\naffinity=0"}}
  rps: {files: {/etc/tuned/site/tuned.conf: "[sysfs]\n/sys/class/net/*/queues/rx-0/rps_cpus=c"}}
