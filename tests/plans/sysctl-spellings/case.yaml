# Equal values are in sync however they are written, and a pattern sets every key that it matches.
hosts:
  web:
    files:
      /proc/sys/net/ipv4/ip_local_reserved_ports: 80-82
      /proc/sys/net/ipv4/conf/eth0.100/arp_announce: 0
      /proc/sys/net/ipv4/conf/enp0s3/rp_filter: 2
      /etc/sysctl.d/50-site.conf: |
        net.ipv4.ip_local_reserved_ports = 80-82
        net.ipv4.tcp_rmem = 4096	131072	6291456
        net.core.somaxconn = 4096
