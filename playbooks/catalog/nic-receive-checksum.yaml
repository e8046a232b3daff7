# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: nic-receive-checksum
tunings:
  - name: Received checksums verified by the CPU
    harm: medium
    why: https://docs.kernel.org/6.12/networking/skbuff.html#checksum-information
    effect: >-
      Where the NIC has not verified a packet's checksum, the stack must. The kernel's documentation gives no figure.
    tradeoff: It may be off to work around faulty firmware.
    when:
      - facts.arch != "s390x"   # it has entries of its own
      - facts.nics | selectattr("pci_address") | list
    optional: true
    # These drivers turn it on by default; some others leave it off for their hardware's faults.
    ethtool:
      - match:
          name: "{{ facts.nics | selectattr('pci_address') | map(attribute='name') | list }}"
          driver: [bnxt_en, ena, gve, i40e, iavf, ice, igb, igc, "ixgbe*", "mlx[45]_core", qede, sfc, virtio_net, vmxnet3]
        features: {rx: on}
