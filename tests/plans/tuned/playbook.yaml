name: site
tunings:
  - {name: Backlog, hosts: "sysctl-*", sysctl: {net.core.somaxconn: 20}}
  - {name: Boost, hosts: boost, cpu: {boost: off}}
  - {name: GRO, hosts: nic, ethtool: [{match: {name: enp0s6}, features: {gro: on}}]}
  - name: What TuneD may or may not touch
    hosts: only-warned
    idle: {max_latency_us: 100}
    disk: {match: {name: vda}, scheduler: mq-deadline}
