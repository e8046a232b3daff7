# A key that a module provides is stored together with the module's name, even if sysctl.d has it already.
hosts:
  loaded:
    files:
      /proc/sys/net/netfilter/nf_conntrack_max: 500000
      /etc/sysctl.d/50-site.conf: net.netfilter.nf_conntrack_max=500000
  loaded-at-boot:
    base: loaded
    files: {/etc/modules-load.d/site.conf: nf_conntrack}
