# Files whose text is not their value: debugfs menus, the scheduler's features, unset strings and md's limits.
commands: ["plan playbook.yaml --snapshots hosts --detailed-exitcode -l {host}"]
every_host:
  read: ["/sys/kernel/debug/sched/*", "/sys/block/md0/md/*", "/sys/bus/pci/devices/*/driver_override"]
  files:
    /sys/kernel/debug/sched/preempt: none voluntary (full)
    /sys/kernel/debug/sched/features: PLACE_LAG RUN_TO_PARITY NO_HRTICK
    /sys/bus/pci/devices/0000:00:06.0/driver_override: (null)
    /sys/block/md0/md/sync_speed_min: 1000 (system)
hosts: {right: {}, to-change: {}, unknown: {}}
