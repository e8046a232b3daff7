name: site
tunings:
  - name: igb
    ethtool:
      - match: {driver: igb}
        private_flags: {legacy-rx: on}
        features: {rx: off, rxvlan: off}
        rings: {rx: max, tx: 256}
        channels: {combined: 4}
        coalesce: {rx-usecs: 50}
        pause: {autoneg: off, rx: off}
  - {name: e1000e, ethtool: [{match: {driver: e1000e}, features: {rx: off}}]}
