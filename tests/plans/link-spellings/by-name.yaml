name: jumbo
tunings:
  - {name: By section, link: {match: {name: eth0}, mtu: 9000}}
  - {name: By file, sysfs: {/sys/devices/virtual/net/eth0/mtu: 4000}}
  - {name: No MTU, link: {match: {name: eth1}, peer: 192.0.2.1}}
  - {name: A name, link: {match: {name: eth2}, mtu: 9000, peer: gateway}}
  - {name: Itself, link: {match: {name: eth3}, mtu: 9000, peer: '::1'}}
