name: site
tunings:
  - {name: Delay, hosts: "*-delay", ethtool: [{match: {name: enp0s6}, coalesce: {rx-usecs: 32}}]}
  - {name: Mode, hosts: "*-mode*", ethtool: [{match: {name: enp0s6}, coalesce: {adaptive-rx: off}}]}
  - name: Limits
    hosts: mlx5-limits
    ethtool: [{match: {name: enp0s6}, rings: {rx: 1000}, pause: {autoneg: on, rx: off}}]
