name: site
tunings:
  - name: Selectors
    ethtool:
      - {match: {name: "enp0s[34]"}, features: {gro: off}}
      - {match: {driver: [igb, virtio_net]}, features: {gso: off}}
      - {match: {pci_id: "8086:10C9"}, features: {tx-nocache-copy: on}}
      - {match: {pci_address: "0000:00:02.0"}, features: {rx-gro-list: on}}
      - {match: {mac: "52:54:00:12:34:56"}, features: {rx-udp-gro-forwarding: on}}
      - {match: {name: "enp*", driver: ice}, features: {rxhash: off}}
      - {match: {driver: virtio}, features: {rx-all: on}}
      - {match: {driver: e1000}, features: {rx-fcs: on}}
      - {match: {name: "ens*"}, features: {rxvlan: off}}
