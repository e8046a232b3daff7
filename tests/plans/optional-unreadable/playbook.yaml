name: site
tunings:
  - {name: Swap, optional: true, sysctl: {vm.swappiness: 10}}
