# Some writes last until a reboot: making one, taking one back, and dropping one from the playbook.
hosts:
  makes: {}
  takes-back:
    files:
      /proc/sys/kernel/kexec_load_disabled: 1
      /sys/kernel/iommu_groups/3/type: DMA-FQ
  drops:
    files:
      /proc/sys/kernel/kexec_load_disabled: 1
      /etc/sysctl.d/zz-kerntune.conf: |
        # Written by kerntune, which overwrites edits. Change the playbook instead.
        kernel.kexec_load_disabled = 1
    ledger:
      claims:
        site:
          - section: sysctl
            label: kernel.kexec_load_disabled
            setting: {sysctl: {path: kernel/kexec_load_disabled, value: {exactly: "1"}}}
      originals:
        - section: sysctl
          label: kernel.kexec_load_disabled
          knob: {file: /proc/sys/kernel/kexec_load_disabled}
          value: {text: "0"}
