name: site
tunings:
  - name: Replayed
    sysfs: {/sys/kernel/mm/transparent_hugepage/enabled: never}
    ethtool:
      - {match: {driver: igb}, features: {gro: off}}
      - {match: {driver: ice}, features: {tso: off}}
