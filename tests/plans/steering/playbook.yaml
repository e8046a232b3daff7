name: site
tunings:
  - name: Steering
    hosts: "!offline-cpus"
    ethtool:
      match: {name: enp0s6}
      steering:
        irqs: 4,6
        rps: numa-local
        xps: 30-32
  - {name: Too many, hosts: offline-cpus, ethtool: {match: {name: enp0s6}, steering: {rps: 60-64}}}
