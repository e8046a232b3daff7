name: site
tunings:
  - {name: Live, sysctl: {vm.swappiness: 10}}
  - {name: Reset, hosts: "reset*", ethtool: [{match: {driver: igb}, rings: {rx: 1024}}]}
  - {name: Boot, hosts: "boot*", cmdline: audit=0}
rollout:
  batch: 2
  per: {rack: 1}
