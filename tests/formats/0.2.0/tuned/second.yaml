name: site
include: [first.yaml]
tunings:
  - name: Jumbo frames
    sysctl: {net.ipv4.ip_default_ttl: 80}
    sysfs:
      /sys/class/net/eth0/mtu: 9000
      /sys/class/net/eth0/tx_queue_len: 10000
