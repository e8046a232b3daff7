# Which file gives a sysctl its value at boot. The running value is right on every host.
every_host:
  remove: {paths: [/etc/sysctl.d/99-sysctl.conf]}
  files: {/proc/sys/net/core/somaxconn: 5}
hosts:
  # systemd reads /etc/sysctl.conf only through a link in sysctl.d.
  unlinked-sysctl-conf:
    files: {/etc/sysctl.conf: net.core.somaxconn=5}
  later-name-wins:
    base: unlinked-sysctl-conf
    files:
      /usr/lib/sysctl.d/60-vendor.conf: "; comment\r\nnet/core/somaxconn = 7\r\n"
      /etc/sysctl.d/50-site.conf: -net.core.somaxconn = 5
  # A link to /dev/null reads as an empty file.
  masked:
    base: later-name-wins
    files: {/etc/sysctl.d/60-vendor.conf: ""}
  linked-sysctl-conf:
    base: masked
    files: {"/etc/{sysctl.conf,sysctl.d/99-sysctl.conf}": net.core.somaxconn=40}
  after-ours:
    files: {/etc/sysctl.d/zzz-late.conf: net.core.somaxconn = 10}
  after-ours-and-equal:
    files: {/etc/sysctl.d/zzz-late.conf: net.core.somaxconn = 5}
  by-pattern:
    files: {/etc/sysctl.d/50-site.conf: net.core.somax* = 9}
  by-boot-parameter:
    replace:
      "{/boot/grub/grub.cfg,/proc/cmdline}": {quiet: quiet sysctl.net.core.somaxconn=8}
