name: site
tunings:
  - {name: THP, hosts: "thp-*", memory: {thp: madvise}}
  - {name: Scheduler, hosts: "disk-*", disk: {match: {name: vda}, scheduler: mq-deadline}}
  - {name: Depth, hosts: depth, disk: {match: {name: vda}, nr_requests: 64}}
  - name: NIC
    hosts: "nic*"
    ethtool: [{match: {name: enp0s6}, features: {tx-tcp6-segmentation: on, gro: on}, channels: {combined: 2}}]
    link: [{match: {name: enp0s6}, mtu: 9000}]
