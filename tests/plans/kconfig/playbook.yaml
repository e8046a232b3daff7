name: site
tunings:
  - name: Met
    hosts: "met*"
    kconfig:
      HZ: 250
      PREEMPT_VOLUNTARY: y
      TRANSPARENT_HUGEPAGE_ALWAYS: y
  - name: Equivalents
    hosts: equivalents
    kconfig:
      PANIC_TIMEOUT: 7
      ZSWAP_DEFAULT_ON: y
      INIT_ON_ALLOC_DEFAULT_ON: n
      SLAB_MERGE_DEFAULT: n
      IOMMU_DEFAULT_DMA_LAZY: y
  - name: One member of a choice turns the others off
    hosts: choice:conflict
    kconfig:
      TRANSPARENT_HUGEPAGE_ALWAYS: n
      TRANSPARENT_HUGEPAGE_MADVISE: y
  - name: Rebuild
    hosts: rebuild:unknown-config
    kconfig:
      HZ: 123
      PREEMPT_NONE: y
  - {name: The equivalent's own file, hosts: conflict, memory: {thp: never}}
