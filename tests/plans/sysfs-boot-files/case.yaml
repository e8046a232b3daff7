# What gives a file in /sys its value at boot. The running value is right on every host.
every_host:
  files: {/sys/kernel/mm/transparent_hugepage/enabled: "always madvise [never]"}
hosts:
  nothing: {}
  tmpfiles:
    files: {/etc/tmpfiles.d/thp.conf: w /sys/kernel/mm/transparent_hugepage/enabled - - - - madvise}
  sysfs-conf:
    files: {/etc/sysfs.conf: kernel/mm/transparent_hugepage/enabled = never}
  boot-parameter:
    replace:
      "{/boot/grub/grub.cfg,/proc/cmdline}": {quiet: quiet transparent_hugepage=never}
  no-systemd:
    remove: {paths: [/run/systemd/system]}
