name: queues
tunings:
  - name: Queues
    link:
      - {match: {name: enp0s6}, qdisc: {kind: fq_codel, target: 0.002s, limit: 10240, ecn: no}, gso_max_size: 185000}
    ethtool:
      - {match: {name: enp0s6}, rss: {queues: 1, hash: {udp4: fnsd}}}
