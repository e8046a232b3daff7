name: site
vars: {ring: 1024, base: &base {vm.swappiness: 10}}
include: [builtin:s390x-lazy-iommu]
tunings:
  - name: Everything
    optional: true
    when: facts.kernel is version("5.4", ">=") and facts.nics is not none and facts.cpus != 0
    cmdline: {present: [psi=1, "isolcpus={{ [1, 2] | join(',') }}"], absent: [quiet]}
    kconfig: {IOMMU_DEFAULT_DMA_LAZY: y, HZ: 250}
    link:
      - {match: {driver: igb}, mtu: 9000, txqueuelen: 10000}
    ethtool:
      - match: {driver: igb, name: "e*"}
        private_flags: {legacy-rx: on}
        features: {gro: off, tso: off}
        rings: {rx: "{{ ring }}", tx: max}
        channels: {combined: 2}
        coalesce: {rx-usecs: 8}
        pause: {rx: off}
    idle: {states: {"c3*": off}, max_latency_us: 10, governor: ladder}
    sysctl:
      <<: *base
      net.ipv4.tcp_rmem: 4096 131072 16777216
      net.core.rmem_max: {at_least: 16MiB}
    sysfs:
      /sys/kernel/mm/transparent_hugepage/enabled: never
      /sys/devices/virtual/workqueue/cpumask: f
    modules:
      nvme: {poll_queues: 2}
    expect:
      - {file: /sys/kernel/mm/*/enabled, equals: never, if_present: true}
rollout: {canary: 1, batch: 10%, max_failures: 0, confirm_within: 60s, health: {remote: "test {{ ring }}"}}
