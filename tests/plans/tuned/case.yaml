# TuneD applies its profile late in the boot. Each [sysctl] section then applies /etc/sysctl.d and /etc/sysctl.conf
# again, unless it is told not to.
every_host:
  files:
    /etc/tuned/active_profile: site
    /etc/tuned/site/tuned.conf: |
      [main]
      include=base
    /usr/lib/tuned/base/tuned.conf: |
      [vm]
      dirty_bytes=40%
      [sysctl]
      net.core.somaxconn=10
      net.ipv4.conf.enp0s6.arp_announce=1
hosts:
  sysctl-reapplied: {}
  # What /usr/lib says is not applied again, so it is no reason to store nothing.
  sysctl-of-vendor: {files: {/usr/lib/sysctl.d/50-vendor.conf: net.core.somaxconn=20, /proc/sys/net/core/somaxconn: 20}}
  sysctl-conf-reapplied: {files: {/etc/sysctl.conf: net.core.somaxconn=40}}
  sysctl-not-reapplied:
    base: sysctl-conf-reapplied
    files: {/etc/tuned/tuned-main.conf: reapply_sysctl = 0}
  sysctl-excluded:
    base: sysctl-conf-reapplied
    files: {/etc/tuned/tuned-main.conf: "reapply_sysctl_exclude = vm.a, net.core.*"}
  # TuneD knows no wildcard in sysctl.d.
  wildcard: {}
  dirty-before-sysctl: {}
  dirty-after-sysctl: {files: {/etc/tuned/site/tuned.conf: "[main]\ninclude=base\n[vm]\npriority=1"}}
  hugepages:
    files: {/etc/tuned/site/tuned.conf: "[sysctl]", /etc/sysctl.d/10-db.conf: vm.nr_hugepages = 10}
  hugepages-no-sysctl-section: {base: hugepages, files: {/etc/tuned/site/tuned.conf: "[vm]"}}
  node-hugepages: {base: hugepages}
