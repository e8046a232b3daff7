name: site
tunings:
  - name: Rival
    ethtool:
      - {match: {name: "enp0s[36]"}, features: {gro: off}}
      - {match: {driver: ice}, features: {lro: off}}
    cmdline: mitigations=auto
