# The lazy IOMMU is for Linux 6.7 and later, where the build or a parameter makes the mode strict.
commands:
  - plan builtin:s390x-lazy-iommu --snapshots hosts --detailed-exitcode -v
every_host: {base: z1}
hosts:
  built-strict:
    replace:
      "*": {" iommu.strict=1": "", 6.12.95: 6.8.0}
      kconfig:
        "# CONFIG_IOMMU_DEFAULT_DMA_STRICT is not set": CONFIG_IOMMU_DEFAULT_DMA_STRICT=y
        CONFIG_IOMMU_DEFAULT_DMA_LAZY=y: "# CONFIG_IOMMU_DEFAULT_DMA_LAZY is not set"
  old-kernel:
    base: built-strict
    replace: {"*": {6.8.0: 5.15.0}}
  lazy:
    replace:
      "*": {" iommu.strict=1": ""}
      "/sys/*/type": {DMA: DMA-FQ}
  old-parameter:
    replace: {"*": {iommu.strict=1: s390_iommu=strict}}
