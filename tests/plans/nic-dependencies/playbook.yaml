name: site
tunings:
  - {name: Scatter, hosts: "scatter,owned", ethtool: [{match: {name: enp0s6}, features: {sg: off}}]}
  - {name: Checksums, hosts: "checksums,contradiction", ethtool: [{match: {name: enp0s6}, features: {tx: off}}]}
  - {name: TSO, hosts: "partly,contradiction,held-back", ethtool: [{match: {name: enp0s6}, features: {tso: on}}]}
  - {name: Gather, hosts: let-go, ethtool: [{match: {name: enp0s6}, features: {sg: on}}]}
  - {name: Compress, hosts: compress, ethtool: [{match: {name: enp0s6}, private_flags: {rx_cqe_compress: on}}]}
  - {name: Legacy, hosts: legacy-queue, ethtool: [{match: {name: enp0s6}, private_flags: {rx_striding_rq: off}}]}
  - {name: LRO, hosts: "router,bonded,unexplained", ethtool: [{match: {name: enp0s6}, features: {lro: on}}]}
  - {name: Forward, hosts: "router,lro-owned", sysctl: {net.ipv4.ip_forward: 1}}
