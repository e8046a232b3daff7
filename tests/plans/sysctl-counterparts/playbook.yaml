name: site
tunings:
  - {name: Bytes, sysctl: {vm.dirty_bytes: 100000000}}
  - {name: Ratio, hosts: both-wanted, sysctl: {vm.dirty_ratio: 10}}
