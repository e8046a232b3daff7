name: site
tunings:
  - {name: Connections, sysctl: {net.netfilter.nf_conntrack_max: 500000}}
