name: site
tunings:
  - {name: Powersave, hosts: "passive,amd*,number*,two-names", cpu: {governor: powersave}}
  - {name: Second, hosts: intel, cpu: {governor: performance, energy_preference: [balance_performance, performance]}}
  - {name: Number, hosts: "number*", cpu: {energy_preference: 128}}
  - {name: List, hosts: amd, cpu: {energy_preference: [balanse, power, performance]}}
  - {name: Typo, hosts: amd-typo, cpu: {energy_preference: balanse}}
  - {name: SMT, hosts: "smt-*", cpu: {smt: off}}
  - {name: Built, hosts: two-names, kconfig: {CPU_FREQ_DEFAULT_GOV_PERFORMANCE: y}}
