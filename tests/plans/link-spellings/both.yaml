name: jumbo
tunings:
  - {name: By section, link: {match: {driver: igb}, mtu: 9000}}
  - {name: By file, sysfs: {/sys/class/net/enp0s?/mtu: 4000}}
