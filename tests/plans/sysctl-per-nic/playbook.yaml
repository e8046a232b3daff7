name: site
tunings:
  - name: Strict
    hosts: "larger*,each-nic-too"
    sysctl: {net.ipv4.conf.all.rp_filter: 1, net.ipv4.conf.default.rp_filter: 1}
  - {name: Each NIC, hosts: each-nic-too, sysctl: {net.ipv4.conf.*.rp_filter: 1}}
  - {name: One NIC, hosts: one-nic, sysctl: {net.ipv4.conf.enp0s3.rp_filter: 0}}
  - name: Switches
    hosts: switches
    sysctl:
      net.ipv4.conf.all.send_redirects: 0
      net.ipv4.conf.all.accept_redirects: 0
      net.ipv4.conf.all.log_martians: 1
      net.ipv6.conf.all.use_tempaddr: 2
      net.ipv6.conf.default.accept_redirects: 0
  - {name: Router, hosts: router, sysctl: {net.ipv4.ip_forward: 1, net.ipv4.conf.all.accept_redirects: 0}}
