name: site
tunings:
  - {name: Backlog, hosts: "sysctl-*", sysctl: {net.core.somaxconn: 20}}
  - {name: ARP, hosts: wildcard, sysctl: {"net.ipv4.conf.enp0s[6].arp_announce": 2}}
  - {name: Writeback, hosts: "dirty-*", sysctl: {vm.dirty_bytes: 8388608}}
  - {name: Pool, hosts: "hugepages*", memory: {hugepages: {size: 2MiB, count: 20}}}
  - name: One node's pool
    hosts: node-hugepages
    sysfs: {/sys/devices/system/node/node0/hugepages/hugepages-2048kB/nr_hugepages: 20}
