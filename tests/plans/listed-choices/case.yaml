# A word that the host neither lists nor has a module for blocks, with those that it has.
commands: ["plan playbook.yaml --snapshots hosts --detailed-exitcode -l {host}"]
hosts:
  unknown: {}
  in-modules: {}
  # A snapshot with no list of modules is judged by the kernel's config.
  built-without:
    replace: {kconfig: {CONFIG_TCP_CONG_BBR=m: "", CONFIG_NET_SCH_FQ=m: "", CONFIG_IOSCHED_BFQ=m: ""}}
  not-installed:
    outputs:
      algorithms in modules: |
        kernel/net/ipv4/tcp_diag.ko
        updates/dkms/tcp_bbr3.ko
        kernel/net/sched/sch_fq_codel.ko
        kernel/block/kyber-iosched.ko
  not-known: {remove: {outputs: [kconfig]}}
  container: {remove: {paths: [/proc/sys/net/core/netdev_max_backlog]}}
