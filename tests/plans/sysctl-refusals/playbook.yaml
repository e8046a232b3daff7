name: site
tunings:
  - name: Refused
    sysctl:
      net.core.somaxcon: 1
      net.core.somaxconn: off
      net.ipv4.tcp_rmem: 1 2 3 4
      # Right now, but sysctl.d would write the word.
      net.ipv4.ip_forward: true
      vm.swappiness: 199
      kernel.ngroups_max: 1
      net.ipv4.conf: 1
      net.netfilter.nf_conntrack_max: 500000
