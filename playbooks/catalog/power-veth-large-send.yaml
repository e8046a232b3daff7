# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: power-veth-large-send
tunings:
  - name: Large send on PowerVM virtual Ethernet
    harm: medium
    why: https://access.redhat.com/articles/3169971
    effect: Red Hat documents higher throughput at less CPU cost for bulk transfers on 10 Gb and faster links.
    tradeoff: Traffic that leaves the machine needs large send turned on in the VIOS's shared Ethernet adapter too.
    # The driver turns it on by itself where the firmware supports it, so older machines are left out.
    when:
      - facts.virt == "powervm"
      - (facts.power_generation or 0) >= 9
    optional: true
    ethtool:
      - match: {driver: ibmveth}
        features: {sg: on, tx-checksum-ipv4: on, tx-tcp-segmentation: on}
