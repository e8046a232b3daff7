name: site
tunings:
  - name: Router
    sysctl: {net.ipv4.conf.enp0s3.forwarding: 0, net.ipv4.ip_forward: 1, vm.dirty_bytes: 100000000}
