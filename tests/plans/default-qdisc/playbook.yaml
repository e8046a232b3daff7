name: site
tunings:
  - {name: Pacing, hosts: "!kconfig:!dropped", sysctl: {net.core.default_qdisc: fq}}
  - {name: Built, hosts: kconfig, kconfig: {DEFAULT_NET_SCH: fq}}
