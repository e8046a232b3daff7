name: jumbo
tunings:
  - name: Jumbo frames
    sysfs:
      /sys/class/net/enp0s6/mtu: 9000
      /sys/class/net/enp0s6/tx_queue_len: {at_least: 10000}
