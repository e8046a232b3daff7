name: site
tunings:
  - name: Not offered
    hosts: not-offered:no-driver
    cpu:
      governor: ondemand
      energy_preference: fast
      boost: on
      smt: on
  - {name: Preference, hosts: "performance-*", cpu: {energy_preference: power}}
  - {name: Performance, hosts: performance-wanted, cpu: {governor: performance}}
  - {name: Powersave, hosts: performance-left, cpu: {governor: powersave}}
  - {name: Loaded on demand, hosts: governor-as-module, cpu: {governor: ondemand}}
