# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: x86-lazy-iommu
tunings:
  - name: Strict IOMMU on an x86 server with a fast NIC
    harm: medium
    why: https://docs.kernel.org/6.12/admin-guide/kernel-parameters.html
    effect: >-
      The kernel's documentation says that lazy mode raises throughput, as strict mode flushes the IOMMU's TLB on every
      unmap. It gives no figure.
    tradeoff: Weakens DMA isolation, as a device can still reach memory for a short time after it is unmapped.
    when:
      - facts.arch == "x86_64"
      - facts.virt is none
      - facts.nics | selectattr("driver", "in", ["bnxt_en", "ena", "i40e", "ice", "ixgbe", "mlx5_core", "qede", "sfc"]) | list
      - facts.iommu == "translated"
    kconfig: {IOMMU_DEFAULT_DMA_STRICT: n}
