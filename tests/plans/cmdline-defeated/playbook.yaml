name: site
tunings:
  - {name: Lazy, cmdline: iommu.strict=0}
