name: site
tunings:
  - {name: A, sysctl: {vm.swappiness: 10}}
  - {name: B, hosts: sysctl, sysctl: {vm.swappiness: 20}}
  - {name: B, hosts: bounds, sysctl: {vm.swappiness: {at_least: 11}}}
  - {name: B, hosts: agree, sysctl: {vm.swappiness: {at_most: 20}}}
  - {name: C, hosts: agree, sysctl: {vm.swappiness: "0xa"}}
  - {name: A, hosts: pattern, sysctl: {net.ipv4.conf.*.rp_filter: 1}}
  - {name: B, hosts: pattern, sysctl: {net.ipv4.conf.lo.rp_filter: 2}}
  - {name: A, hosts: sections, disk: {match: {name: vda}, read_ahead_kb: 16}}
  - {name: B, hosts: sections, sysfs: {/sys/block/*/queue/read_ahead_kb: 32}}
  - {name: A, hosts: nic, ethtool: [{match: {driver: igb}, features: {gro: on}}]}
  - {name: B, hosts: nic, ethtool: [{match: {name: enp0s6}, features: {rx-gro: off}}]}
  - {name: A, hosts: cmdline, cmdline: preempt=full}
  - {name: B, hosts: cmdline, kconfig: {PREEMPT_NONE: y}}
  - {name: A, hosts: module, modules: {zswap: {max_pool_percent: 10}}}
  - {name: B, hosts: module, sysfs: {/sys/module/zswap/parameters/max_pool_percent: 30}}
  - {name: A, hosts: steering, ethtool: {match: {driver: igb}, steering: {rps: 0}}}
  - {name: B, hosts: steering, ethtool: {match: {name: enp0s6}, steering: {rps: 1}}}
