name: db
tunings:
  - {name: Other, hosts: other-value:own-new-value, sysctl: {net.core.somaxconn: 3000}}
  - {name: Pattern, hosts: other-value-by-pattern, sysctl: {net.core.somax*: 3000}}
  - {name: Same, hosts: "*same-value:own-drifted:own-file-*", sysctl: {net.core.somaxconn: 2000}}
  - {name: Bounds, hosts: within-bounds, sysctl: {net.core.somaxconn: {at_least: 1000}}}
  - {name: Unrelated, hosts: unrelated, sysctl: {vm.swappiness: 10}}
