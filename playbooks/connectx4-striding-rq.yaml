# yaml-language-server: $schema=../schemas/playbook.schema.json
name: connectx4-striding-rq
tunings:
  - name: Striding receive queue on ConnectX-4
    why: https://www.ibm.com/docs/en/linux-on-systems?topic=practices-performance-tuning
    effect: >-
      IBM reported 33.47 Gb/s against 24.62 for a uperf stream on a z14, and 20.77 against 15.10 for request
      and reply over ten connections.
    tradeoff: The driver rebuilds its queues, so the link drops for a moment.
    # IBM asks for it on a z14 and newer, and not on a z13 or zEC12.
    when: facts.z_generation is not none and facts.z_generation >= 14
    # The proof is the flag, read back from each NIC.
    ethtool:
      - match:
          driver: mlx5_core
          pci_id:
            - "15b3:1013"   # ConnectX-4
            - "15b3:1014"   # its virtual function
            - "15b3:1015"   # ConnectX-4 Lx
            - "15b3:1016"   # its virtual function
        private_flags: {rx_striding_rq: on}
    harm: high
