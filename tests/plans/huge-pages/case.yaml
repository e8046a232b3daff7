# Huge pages must exist in that size and fit into memory: the host's, each node's, and all sizes together.
every_host:
  files:
    /proc/meminfo: |
      MemTotal: 8388608 kB
      MemAvailable: 6291456 kB
    /sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages: 0
    /sys/devices/system/node/node{0,1}/meminfo: "Node 0 MemTotal: 4194304 kB"
    /sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages: 900
hosts: {fits: {}, over-host: {}, over-node: {}, over-together: {}, no-node: {}, no-size: {}}
