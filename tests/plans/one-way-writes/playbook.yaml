name: site
tunings:
  - name: One way
    hosts: makes
    sysctl: {kernel.kexec_load_disabled: 1, kernel.yama.ptrace_scope: 2}
    sysfs: {/sys/kernel/iommu_groups/3/type: DMA-FQ}
  - name: Back
    hosts: takes-back
    sysctl: {kernel.kexec_load_disabled: 0}
    sysfs: {/sys/kernel/iommu_groups/3/type: DMA}
