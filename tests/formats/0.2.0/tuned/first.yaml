name: site
tunings:
  - name: Kernel files
    sysctl:
      net.core.rmem_max: {at_least: 1048576, at_most: 16777216}
      net.netfilter.nf_conntrack_max: 500000
    sysfs: {/sys/kernel/mm/ksm/pages_to_scan: 500}
    modules: {nvme: {io_timeout: 60}}
    cpu: {governor: [schedutil, performance]}
    idle: {max_latency_us: 50}
    disk: {match: {rotational: yes, except: sdb}, read_ahead_kb: 4096}
    expect: [{file: /sys/kernel/mm/ksm/pages_to_scan, equals: 500}]
  - name: NIC
    ethtool:
      - match: {driver: igb}
        private_flags: {legacy-rx: on}
        features: {tso: off}
        channels: {combined: 1}
        rings: {rx: max}
        coalesce: {rx-usecs: 50}
        pause: {autoneg: off, rx: off}
        steering: {irqs: numa-local, rps: 0-1, xps: 3}
  - name: Boot
    cmdline: {present: [preempt=full], absent: [audit]}
    kconfig: {INIT_ON_ALLOC_DEFAULT_ON: n}
rollout:
  canary: 2
  batch: 25%
  per: {rack: 1}
  drain: {remote: echo drain >>/run/hooks}
  health: {local: echo health >>/run/hooks}
  undrain: {remote: echo undrain >>/run/hooks}
