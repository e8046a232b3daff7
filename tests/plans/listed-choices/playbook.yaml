name: site
tunings:
  - name: Unknown
    hosts: unknown
    sysctl:
      net.ipv4.tcp_congestion_control: bbr3
      net.ipv4.tcp_allowed_congestion_control: reno vegas2
      net.core.default_qdisc: fq_kodel
      kernel.printk_devkmsg: quiet
    sysfs:
      /sys/devices/system/clocksource/clocksource0/current_clocksource: tsc
      /sys/block/vda/queue/write_cache: none
    disk: {match: {name: vda}, scheduler: cfq}
  - {name: BBR, hosts: "!unknown", sysctl: {net.ipv4.tcp_congestion_control: bbr}}
  - name: Others
    hosts: "!unknown:!container"
    sysctl: {net.core.default_qdisc: fq}
    disk: {match: {name: vda}, scheduler: bfq}
