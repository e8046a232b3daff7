name: site
tunings:
  - {name: BBR, hosts: loaded-by-the-playbook, sysctl: {net.ipv4.tcp_congestion_control: bbr}}
  - {name: Allowed, sysctl: {net.ipv4.tcp_allowed_congestion_control: reno cubic bbr}}
