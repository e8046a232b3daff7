name: s390x-iommu-flushes
title: A strict IOMMU flushes for each unmapping on IBM Z
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/drivers/iommu/s390-iommu.c
harm: high
each: zpci
where:
  - it.mode == "DMA"
  - it.sync_rpcits >= [1000, 10 * it.seconds] | max
evidence:
  - >-
    {{ it.name }}: Sync RPCITs {{ it.sync_rpcits | rate(it.seconds) }}, Global RPCITs
    {{ it.global_rpcits | rate(it.seconds) }}, for {{ it.unmapped_pages | rate(it.seconds) }} unmapped pages
remedies:
  - fix:
      kconfig: {IOMMU_DEFAULT_DMA_LAZY: y}
    tradeoff: Weakens DMA isolation, as a device can still reach memory for a short time after it is unmapped.
    advice: builtin:s390x-lazy-iommu makes the same change, and checks its effect.
