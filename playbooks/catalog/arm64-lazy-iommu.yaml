# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: arm64-lazy-iommu
tunings:
  - name: Lazy IOMMU on arm64 servers with fast NICs
    harm: high
    why: https://lore.kernel.org/all/20260402195913.32084-1-nafeabd@amazon.com/
    effect: Amazon reported 39.8 Gb/s lazy against 14.9 strict, with iperf3 on an m8g.metal-24xl and Debian 13.
    tradeoff: Weakens DMA isolation, which is why the kernel's maintainers keep strict as the default.
    when:
      - facts.arch == "aarch64"
      - facts.virt is none
      - facts.next_kernel is version("5.15", ">=")
      - facts.nics | selectattr("driver", "in", ["ena", "mlx5_core", "ice", "bnxt_en"]) | list
      - facts.iommu == "translated"
    kconfig: {IOMMU_DEFAULT_DMA_STRICT: n}
