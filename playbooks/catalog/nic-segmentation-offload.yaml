# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: nic-segmentation-offload
tunings:
  - name: Segmentation or transmit checksums done by the CPU
    harm: medium
    why: https://docs.kernel.org/6.12/networking/segmentation-offloads.html
    effect: >-
      With TSO the NIC splits one large frame into many, which needs its checksum offload. The kernel's documentation
      gives no figure.
    tradeoff: >-
      A packet capture on the host shows outgoing packets before they are split and summed. They may be off to work
      around faulty firmware.
    when:
      - facts.arch != "s390x"   # it has entries of its own
      - facts.nics | selectattr("pci_address") | list
    optional: true
    # A group that is partly on is some drivers' default.
    bad_values: "off"
    # These drivers turn it on by default; some others leave it off for their hardware's faults.
    ethtool:
      - match:
          name: "{{ facts.nics | selectattr('pci_address') | map(attribute='name') | list }}"
          driver: [bnxt_en, ena, gve, i40e, iavf, ice, igb, igc, "ixgbe*", "mlx[45]_core", qede, sfc, virtio_net, vmxnet3]
        features: {tx: on, sg: on, tx-tcp-segmentation: on, tx-tcp6-segmentation: on}
