name: site
tunings:
  - name: Too much
    hosts: too-much
    sysctl: {vm.nr_hugepages: 4096, vm.min_free_kbytes: 4194304, net.core.rps_sock_flow_entries: 268435456}
    sysfs: {/sys/devices/system/node/node0/hugepages/hugepages-2048kB/nr_hugepages: 4096}
  - {name: Together, hosts: together, sysctl: {vm.nr_hugepages: 250, vm.min_free_kbytes: 300000}}
  - {name: Fits, hosts: fits, sysctl: {vm.min_free_kbytes: 65536, vm.overcommit_memory: 2}}
  - {name: Strict, hosts: "strict*", sysctl: {vm.overcommit_memory: 2}}
  - {name: Room, hosts: strict-with-room, sysctl: {vm.overcommit_ratio: 90}}
  - {name: Total, hosts: "total-*", sysctl: {vm.nr_hugepages: 300}}
  - {name: Node, hosts: total-and-node, memory: {hugepages: {size: 2MiB, count: 100, node: 0}}}
  - {name: Nodes, hosts: total-is-the-sum, memory: {hugepages: {size: 2MiB, count: 150, node: each}}}
