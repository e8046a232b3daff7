name: site
tunings:
  - {name: A, ethtool: [{match: {name: eth0}, features: {tso: off}}]}
  - {name: B, ethtool: [{match: {name: eth0}, features: {tcp-segmentation-offload: on}}]}
