name: site
tunings:
  - {name: A, sysctl: {net.ipv4.ip_forward: 1}}
  - {name: B, hosts: disagree, sysctl: {net.ipv4.conf.all.forwarding: 0}}
  - {name: B, hosts: agree, sysctl: {net.ipv4.conf.all.forwarding: 1}}
