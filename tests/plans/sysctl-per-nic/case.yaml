# The kernel combines `all` with each NIC's own value, and the plan says what the NICs get.
commands: ["plan playbook.yaml --snapshots hosts --detailed-exitcode -l {host}"]
every_host:
  files:
    /usr/lib/sysctl.d/50-default.conf: |
      net.ipv4.conf.default.rp_filter = 2
      net.ipv4.conf.*.rp_filter = 2
      -net.ipv4.conf.all.rp_filter
hosts:
  larger: {files: {"/proc/sys/net/ipv4/conf/{default,lo,enp0s2,enp0s3,enp0s4,enp0s6}/rp_filter": 2}}
  larger-at-boot: {}
  each-nic-too: {base: larger}
  one-nic: {files: {/proc/sys/net/ipv4/conf/all/rp_filter: 1}}
  switches: {}
  router: {}
