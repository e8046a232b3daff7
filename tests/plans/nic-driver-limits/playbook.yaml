name: site
tunings:
  - name: Intel and Amazon
    hosts: "ice,i40e,ena"
    ethtool: [{match: {name: enp0s6}, rings: {rx: 1000, tx: 16}}]
  - name: ice
    hosts: ice
    ethtool: [{match: {name: enp0s6}, channels: {combined: 4}, pause: {autoneg: off}, coalesce: {rx-usecs-high: 40}}]
  - name: i40e
    hosts: i40e
    ethtool: [{match: {name: enp0s6}, channels: {combined: 1}, pause: {autoneg: off}, coalesce: {rx-usecs: 10}}]
  - {name: mlx5, hosts: mlx5, ethtool: [{match: {name: enp0s6}, channels: {combined: 0}, coalesce: {rx-usecs: 5000}}]}
  - {name: virtio, hosts: virtio, ethtool: [{match: {name: enp0s2}, coalesce: {rx-usecs: 50}}]}
  - {name: Grow, hosts: bnxt-grows, ethtool: [{match: {name: enp0s6}, features: {rx-gro-hw: off}, rings: {rx: max}}]}
  - {name: Shrink, hosts: bnxt-shrinks, ethtool: [{match: {name: enp0s6}, features: {rx-gro-hw: on}, rings: {rx: 4096}}]}
