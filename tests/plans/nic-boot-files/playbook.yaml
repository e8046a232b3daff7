name: site
tunings:
  - {name: No GRO, ethtool: [{match: {name: enp0s6}, features: {gro: off}}]}
