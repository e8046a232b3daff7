name: site
tunings:
  - name: Mixed
    sysctl: {net.core.somaxconn: 4096}
    ethtool: [{match: {name: enp0s6}, features: {tso: on}}]
