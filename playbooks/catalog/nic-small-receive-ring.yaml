# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: nic-small-receive-ring
tunings:
  - name: A tiny receive ring on a fast NIC
    harm: medium
    why: https://docs.kernel.org/6.12/networking/device_drivers/ethernet/intel/ice.html#rx-descriptor-ring-size
    effect: >-
      Intel's guide says that more descriptors mean fewer discarded packets while the CPUs are busy. It gives no figure.
    tradeoff: The link drops for a moment, and a full ring adds latency. An include of the entry also shrinks a larger ring.
    when: facts.nics | selectattr("driver", "in", ["bnxt_en", "ena", "i40e", "ice", "ixgbe", "mlx5_core", "qede", "sfc"]) | list
    optional: true
    bad_values: "<256"
    ethtool:
      - match:
          name: "{{ facts.nics | selectattr('pci_address') | map(attribute='name') | list }}"
          driver: [bnxt_en, ena, i40e, ice, ixgbe, mlx5_core, qede, sfc]
        rings: {rx: 1024}
