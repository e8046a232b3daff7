name: site
tunings:
  - name: Backlog
    hosts: "!shapes:!not-numbers"
    sysctl:
      net.core.somaxconn: {at_least: 2KiB, at_most: 8192}
  - name: Several numbers, an upper bound, and two bounds that overlap
    hosts: shapes
    sysctl:
      net.ipv4.tcp_rmem: {at_least: 4096 65536 16777216}
      vm.swappiness: {at_most: 10}
      net.core.rmem_max: {at_least: 1MiB}
  - {name: A higher bound, hosts: shapes, sysctl: {net.core.rmem_max: {at_least: 4MiB}}}
  - name: Bounds that do not fit
    hosts: not-numbers
    sysctl:
      net.ipv4.tcp_congestion_control: {at_least: 1}
      vm.swappiness: {at_least: 1 2}
