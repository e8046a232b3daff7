name: links
tunings:
  - {name: Large, hosts: too-large, link: {match: {driver: igb}, mtu: 9217}}
  - {name: Large file, hosts: too-large-by-file, sysfs: {/sys/class/net/enp0s6/mtu: 9217}}
  - {name: Small, hosts: [ipv6, no-ipv6], link: {match: {driver: igb}, mtu: 1279}}
  - {name: Small file, hosts: ipv6-by-file, sysfs: {/sys/class/net/enp0s6/mtu: 1279}}
  - {name: Peer, hosts: [proved, down, busybox], link: {match: {driver: igb}, mtu: 9216, peer: 192.0.2.9}}
  - {name: No peer, hosts: unproved, link: {match: {driver: igb}, mtu: 9216}}
  - {name: Through a link, hosts: indirect, sysfs: {/sys/class/net/enp0s6/master/mtu: 9000}}
