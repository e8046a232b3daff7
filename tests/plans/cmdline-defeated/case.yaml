# A parameter that would be on the command line and do nothing blocks the host.
hosts:
  by-other-parameter:
    base: z1
    replace: {"*": {iommu.strict=1: iommu.strict=0 s390_iommu=strict}}
  by-build:
    replace:
      kconfig:
        CONFIG_CC_IS_GCC=y: |-
          CONFIG_CMDLINE_FORCE=y
          CONFIG_CMDLINE="ro"
