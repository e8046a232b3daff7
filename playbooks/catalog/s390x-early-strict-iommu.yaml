# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: s390x-early-strict-iommu
tunings:
  - name: Strict IOMMU on IBM Z before Linux 6.7
    harm: medium
    why: https://docs.kernel.org/6.12/admin-guide/kernel-parameters.html
    effect: >-
      The kernel's documentation says that strict mode flushes the IOTLB on every unmap, and that lazy flushing is
      faster.
    tradeoff: Weakens DMA isolation, as a device can still reach memory for a short time after it is unmapped.
    # Such a kernel is strict by `s390_iommu=strict`, or by its config if it has the common DMA layer as a backport.
    when:
      - facts.arch == "s390x"
      - facts.virt != "container"
      - facts.next_kernel is version("6.7", "<")
      - facts.iommu != "passthrough"
    kconfig: {IOMMU_DEFAULT_DMA_STRICT: n}
