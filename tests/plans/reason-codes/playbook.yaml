name: site
tunings:
  - name: Refused
    hosts: settings
    sysctl: {vm.vfs_cache_pressure: 50, vm.swappiness: 10, net.core.somaxconn: 1000, vm.no_such_key: 1}
    ethtool: [{match: {name: enp0s6}, rings: {rx: 65536}}]
    memory: {hugepages: {size: 2MiB, count: 100000}}
    kconfig: {HZ: 1000}
  - {name: Fine, hosts: damaged-ledger, sysctl: {vm.swappiness: 10}}
