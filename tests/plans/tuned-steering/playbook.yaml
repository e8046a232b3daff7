name: site
tunings:
  - {name: Interrupts, hosts: "irqs-*", ethtool: [{match: {name: enp0s6}, steering: {irqs: "1"}}]}
  - {name: RPS, hosts: rps, ethtool: [{match: {name: enp0s6}, steering: {rps: "1"}}]}
