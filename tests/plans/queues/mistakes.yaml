name: mistakes
tunings:
  - name: Mistakes
    link:
      - {match: {name: eth0}, qdisc: htb}
      - {match: {name: eth1}, qdisc: {maxrate: 1Gbit}}
      - {match: {name: eth2}, qdisc: {kind: fq, maxrate: 20Gbps}}
      - {match: {name: eth3}, qdisc: {kind: fq, maxrate: 100Gbit}}
      - {match: {name: eth4}, qdisc: {kind: fq, target: 5ms}}
      - {match: {name: eth5}, qdisc: fq max_rate 1Gbit}
      - {match: {name: eth6}, qdisc: fq limit}
      - {match: {name: eth7}, qdisc: {kind: fq, buckets: 1000}}
      - {match: {name: eth8}, qdisc: {kind: bfifo, limit: 1000}}
    ethtool:
      - {match: {name: eth0}, rss: {queues: 0, hash: {udp4: sdr, sctp4: sd}}}
