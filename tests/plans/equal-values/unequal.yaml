name: site
tunings:
  - {name: A, sysctl: {net.ipv4.ip_local_reserved_ports: "80,82"}, modules: {zswap: {enabled: "no"}}}
  - {name: B, sysctl: {net.ipv4.ip_local_reserved_ports: "80-82"}, modules: {zswap: {enabled: "Y"}}}
