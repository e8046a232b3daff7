name: site
tunings:
  - {name: Group, hosts: group, ethtool: [{match: {name: enp0s6}, features: {tso: off, tx: off}}]}
  - {name: Members, hosts: members, ethtool: [{match: {name: enp0s6}, features: {tx-tcp6-segmentation: off}}]}
  - name: Contradiction
    hosts: contradiction
    ethtool: [{match: {name: enp0s6}, features: {tso: on, tx-tcp6-segmentation: off}}]
  - name: Agreement
    hosts: agreement
    ethtool: [{match: {name: enp0s6}, features: {tso: off, tx-tcp6-segmentation: off}}]
  - name: Aliases
    hosts: aliases
    ethtool:
      - {match: {name: enp0s6}, features: {generic-receive-offload: off}}
      - {match: {driver: igb}, features: {rx-gro: off}}
