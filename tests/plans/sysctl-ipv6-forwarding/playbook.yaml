name: site
tunings:
  - {name: Router, sysctl: {net.ipv6.conf.all.forwarding: 1}}
