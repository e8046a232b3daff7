name: site
tunings:
  - name: Refused
    hosts: refused
    ethtool:
      - {match: {name: enp0s9}, features: {gro: on}}
      - {match: {name: enp0s6}, features: {lro: on}}
      - {match: {name: enp0s6}, private_flags: {legacy-tx: on}}
      - {match: {name: enp0s6}, channels: {combined: 99999}}
      - {match: {name: enp0s6}, coalesce: {rx-usecs: 5}}
      - {match: {name: enp0s6}, pause: {rx: off}}
      - {match: {name: lo}, rings: {rx: 512}}
      - {match: {name: enp0s2}, private_flags: {x: on}}
      - {match: {name: "enp0s[236]"}, rings: {tx: 512}}
  - {name: Unread, hosts: no-ethtool, ethtool: [{match: {name: enp0s6}, features: {gro: off}}]}
