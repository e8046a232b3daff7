name: jumbo
tunings:
  - name: Jumbo frames
    link:
      - match: {driver: igb}
        mtu: 9000
        txqueuelen: 10000
