# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: s390x-osa-offloads
tunings:
  - name: Checksum and segmentation offload on OSA-Express
    harm: medium
    why: https://www.ibm.com/docs/en/linuxonibm/lddd/lddd_c_qeth_wrk_offload.html
    effect: IBM documents that the adapter then takes this work off the processors, and gives no figure.
    tradeoff: A packet capture on the host shows outgoing packets before they are split and summed.
    when:
      - facts.arch == "s390x"
      - facts.virt in ["lpar", "zvm"]
    optional: true   # HiperSockets and z/VM's virtual NICs have no such offloads
    ethtool:
      - match: {driver: qeth}
        features: {rx-checksumming: on, tx-checksum-ipv4: on, sg: on, tx-tcp-segmentation: on}
