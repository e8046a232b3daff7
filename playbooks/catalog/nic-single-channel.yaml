# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: nic-single-channel
tunings:
  - name: One channel on a NIC that has many
    harm: high
    why: https://docs.kernel.org/6.12/networking/scaling.html
    effect: >-
      One CPU then handles all of the NIC's receive interrupts. The kernel's documentation suggests a queue for each
      CPU, or enough that none overflows.
    tradeoff: The link drops for a moment, and more queues raise more interrupts. An include of the entry sets all such NICs.
    when:
      - (facts.cpus or 1) >= 4
      - facts.nics | selectattr("pci_address") | list
    optional: true
    bad_values: 1
    # These drivers use several channels by default.
    ethtool:
      - match:
          name: "{{ facts.nics | selectattr('pci_address') | map(attribute='name') | list }}"
          driver: [bnxt_en, ena, gve, i40e, iavf, ice, igb, igc, "ixgbe*", "mlx[45]_core", qede, sfc, virtio_net, vmxnet3]
        channels: {combined: max}
