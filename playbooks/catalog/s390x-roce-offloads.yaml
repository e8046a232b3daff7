# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: s390x-roce-offloads
tunings:
  - name: Checksum and segmentation offload on RoCE Express
    harm: medium
    why: https://www.ibm.com/docs/en/linux-on-systems?topic=practices-performance-tuning
    effect: IBM's tuning guide says to verify that these defaults are still on, and gives no figure.
    tradeoff: A packet capture on the host shows outgoing packets before they are split and summed.
    when: facts.arch == "s390x"
    optional: true
    ethtool:
      - match: {driver: mlx5_core}
        features: {rx-checksumming: on, tx-checksum-ip-generic: on, sg: on, tx-tcp-segmentation: on}
