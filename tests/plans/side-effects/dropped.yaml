name: site
tunings:
  - {name: Swap, sysctl: {vm.swappiness: 60}}
