name: site
tunings:
  - {name: Class, hosts: not-offered, sysfs: {/sys/class/block/vda/queue/scheduler: noop}}
  - {name: A, hosts: "disagree,agree", disk: {match: {name: vda}, read_ahead_kb: 16}}
  - {name: B, hosts: disagree, sysfs: {/sys/class/block/vda/queue/read_ahead_kb: 32}}
  - {name: B, hosts: agree, sysfs: {/sys/class/block/vda/queue/read_ahead_kb: 16}}
