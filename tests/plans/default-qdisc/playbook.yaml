name: site
tunings:
  - {name: Pacing, hosts: "!kconfig:!dropped:!*-back", sysctl: {net.core.default_qdisc: fq}}
  - {name: Built, hosts: kconfig, kconfig: {DEFAULT_NET_SCH: fq}}
  - {name: Back, hosts: no-tc-taken-back, sysctl: {net.core.default_qdisc: fq_codel}}
