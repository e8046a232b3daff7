name: web
formerly: site
tunings:
  - name: TTL
    sysctl: {net.ipv4.ip_default_ttl: 70}
  - name: More than the kernel takes
    optional: true
    sysctl: {net.ipv4.tcp_syn_retries: 999}
