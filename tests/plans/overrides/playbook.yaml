name: site
tunings:
  - name: General
    sysctl:
      vm.swappiness: 10
      net.core.rmem_max: {at_least: 16MiB}
      net.ipv4.conf.enp*.rp_filter: 1
    cmdline: preempt=full
    ethtool: [{match: {name: "enp*"}, features: {gro: off}}]
    idle: {max_latency_us: 10}
  - name: Particular
    override: true
    sysctl:
      vm.swappiness: 20
      net.core.rmem_max: 1000000
      net.ipv4.conf.enp0s6.rp_filter: 2
    kconfig: {PREEMPT_NONE: y}
    ethtool: [{match: {driver: igb}, features: {rx-gro: on}}]
    idle: {states: {C2: on}}
