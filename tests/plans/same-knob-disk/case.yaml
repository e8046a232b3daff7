# /sys/class/block is /sys/block: a scheduler there has the check of `disk`, and a value conflicts with it.
every_host:
  read: [/sys/class/block/*/queue/*]
  files:
    /sys/class/block/vda/queue/read_ahead_kb: 128
    /sys/class/block/vda/queue/scheduler: "[none] mq-deadline"
hosts: {not-offered: {}, disagree: {}, agree: {}}
