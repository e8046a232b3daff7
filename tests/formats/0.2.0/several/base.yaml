name: base
tunings:
  - name: Router
    sysctl:
      net.ipv4.ip_forward: 1
      net.ipv4.tcp_fastopen_key: 00000001-00000002-00000003-00000004
rollout:
  batch: [1, 50%]
  soak: 1s
