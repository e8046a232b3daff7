name: site
tunings:
  - name: Right
    hosts: right
    sysfs:
      /sys/kernel/debug/sched/preempt: full
      /sys/kernel/debug/sched/features: NO_HRTICK
      /sys/bus/pci/devices/0000:00:06.0/driver_override: ""
  - name: To change
    hosts: to-change
    sysfs:
      /sys/kernel/debug/sched/preempt: none
      /sys/kernel/debug/sched/features: NO_PLACE_LAG NO_RUN_TO_PARITY
      /sys/block/md0/md/sync_speed_min: 1000
  - {name: Another feature, hosts: to-change, sysfs: {/sys/kernel/debug/sched/features: HRTICK}}
  - name: Unknown
    hosts: unknown
    sysfs: {/sys/kernel/debug/sched/preempt: lazy, /sys/kernel/debug/sched/features: NO_PLACE_LAGS}
