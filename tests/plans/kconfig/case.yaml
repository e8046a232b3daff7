# A build option is met by the kernel, has an equivalent at run time or at boot, or needs a rebuild.
hosts:
  met: {}
  met-but-overridden:
    files: {/sys/kernel/mm/transparent_hugepage/enabled: "always madvise [never]"}
    replace: {"{/proc/cmdline,/boot/grub/grub.cfg,/etc/default/grub.d/10-lab.cfg}": {mitigations=off: mitigations=off preempt=full}}
  equivalents: {}
  choice: {}
  rebuild:
    replace: {kconfig: {CONFIG_PREEMPT_DYNAMIC=y: "# CONFIG_PREEMPT_DYNAMIC is not set"}}
  unknown-config:
    outputs: {kconfig: {status: 1}}
  conflict: {}
