name: site
tunings:
  - {name: A, sysctl: {net.ipv4.ip_local_reserved_ports: "80,81,82"}, modules: {zswap: {enabled: "yes"}}}
  - {name: B, sysctl: {net.ipv4.ip_local_reserved_ports: "80-82"}, modules: {zswap: {enabled: "Y"}}}
