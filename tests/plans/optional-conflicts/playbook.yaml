name: site
tunings:
  - {name: Swap, hosts: "overridden,owned", optional: true, sysctl: {vm.swappiness: 10}}
  - {name: Lacking, hosts: "lacking*", optional: true, sysctl: {kernel.nothing: 1}, cmdline: rcutree.enable_rcu_lazy=1}
