name: site
tunings:
  - name: Hardening
    sysctl:
      net.ipv4.conf.all.arp_ignore: 8
      net.ipv6.conf.enp0s2.accept_ra: 0
      net.ipv6.conf.enp0s3.disable_ipv6: 1
  - name: Limits
    sysctl: {kernel.threads-max: 900, kernel.pid_max: 5000}
