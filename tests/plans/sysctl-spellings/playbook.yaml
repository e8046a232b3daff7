name: site
tunings:
  - name: Spellings
    sysctl:
      net.ipv4.ip_local_reserved_ports: "80,81,82"
      net.ipv4.tcp_rmem: 4096  131072 6291456
      net/core/somaxconn: "0x1000"
      net.ipv4.conf.eth0/100.arp_announce: 2
      net.ipv4.conf.enp*.rp_filter: 2
      net.ipv4.conf.wl*.rp_filter: 2
