# Model-written cases for each built-in symptom. `host` says how a quiet sample of 3 seconds is changed: how far a counter
# rose, the rows of a list at the end, or a setting's value. Each of `outcomes` may change that further, and then gives the
# `fix`, or some words of the `advice` where there is no fix. One with neither is a near miss.
listen-queue-overflow:
  host: {TcpExt.ListenOverflows: 30, net.core.somaxconn: 128, listeners: ["drops=30 queued=129 backlog=128 name=*:80"]}
  evidence: ListenOverflows 10/s; net.core.somaxconn is 128
  outcomes:
    - fix: {sysctl: {net.core.somaxconn: {at_least: 4096}}}
    - {host: {listeners: ["drops=9000000 queued=1 backlog=128 name=*:80"]}, fix: {sysctl: {net.core.somaxconn: {at_least: 65535}}}}
    - {host: {net.core.somaxconn: 4096}, advice: own backlog}
    - {host: {net.core.somaxconn: 65535, listeners: ["drops=30 queued=1 backlog=65535 name=*:80"]}, advice: too slowly}
    - {host: {listeners: []}, advice: Find the listener}
    - {host: {TcpExt.ListenOverflows: 0}}
syn-queue-overflow:
  host: {TcpExt.TCPReqQFullDoCookies: 30, net.core.somaxconn: 128, ports: ["half_open=128 backlog=128 name=80"]}
  evidence: TCPReqQFullDoCookies 10/s
  outcomes:
    - fix: {sysctl: {net.core.somaxconn: {at_least: 4096}}}
    - {host: {net.core.somaxconn: 4096}, advice: own backlog}
    - {host: {net.ipv4.tcp_syncookies: 2}}
udp-receive-buffer:
  host: {Udp.RcvbufErrors: 3000, Udp.InDatagrams: 27000, udp_sockets: ["drops=3000 rcvbuf=212992 name=*:53"]}
  evidence: RcvbufErrors 1000/s, 10% of datagrams
  outcomes:
    - fix: {sysctl: {net.core.rmem_default: {at_least: 4194304}}}
    - {host: {udp_sockets: ["drops=3000 rcvbuf=425984 name=*:53"]}, fix: {sysctl: {net.core.rmem_max: {at_least: 2097152}}}}
    - {host: {udp_sockets: ["drops=3000 rcvbuf=65536 name=*:53"]}, advice: own SO_RCVBUF}
    - {host: {net.core.rmem_default: 16777216, udp_sockets: ["drops=3000 rcvbuf=16777216 name=*:53"]}, advice: too slowly}
    - {host: {Udp.InDatagrams: 4000000}}
    - {host: {Udp.RcvbufErrors: 9, Udp.InDatagrams: 20, udp_sockets: ["drops=9 rcvbuf=212992 name=*:53"]}}
udp-send-buffer:
  host: {Udp.SndbufErrors: 90, udp_sockets: ["drops=0 unsent=212000 sndbuf=212992 name=*:514"]}
  evidence: SndbufErrors 30/s
  outcomes:
    - fix: {sysctl: {net.core.wmem_default: {at_least: 524288}}}
    - {host: {qdiscs: ["dropped=90 sent=0 kind=pfifo limit=1 shaper= name=eth0"]}}
port-exhaustion:
  host: {Tcp.ActiveOpens: 1500, ports: ["used=28000 time_wait=27000 ports=28232 loopback=0 name=10.0.0.1 to 10.0.0.2:80"]}
  evidence: ActiveOpens 500/s
  outcomes:
    - fix: {sysctl: {net.ipv4.tcp_tw_reuse: 1}}
    - host: {ports: ["used=28000 time_wait=0 ports=28232 loopback=0 name=a to b"]}
      fix: {sysctl: {net.ipv4.ip_local_port_range: 10240 65535}}
    - host: {net.ipv4.ip_local_port_range: 1024 30000, ports: ["used=28000 time_wait=0 ports=28977 loopback=0 name=a to b"]}
      fix: {sysctl: {net.ipv4.ip_local_port_range: 1024 60001}}
    - host: {net.ipv4.ip_local_port_range: 1024 65535, ports: ["used=60000 time_wait=0 ports=64512 loopback=0 name=a to b"]}
      advice: as wide as is safe
    - {host: {net.ipv4.tcp_tw_reuse: 1}}
    - {host: {ports: ["used=28000 time_wait=27000 ports=28232 loopback=1 name=a to b"]}}
time-wait-overflow:
  host: {TcpExt.TCPTimeWaitOverflow: 3000, net.ipv4.tcp_max_tw_buckets: 5000}
  evidence: TCPTimeWaitOverflow 1000/s
  outcomes:
    - fix: {sysctl: {net.ipv4.tcp_max_tw_buckets: {at_least: 65536}}}
    - {host: {net.ipv4.tcp_max_tw_buckets: 4000000}, advice: as large as}
    - {host: {TcpExt.TCPTimeWaitOverflow: 0}}
tcp-retransmits:
  host: {Tcp.RetransSegs: 600, Tcp.OutSegs: 30000}
  evidence: RetransSegs 200/s, 2% of OutSegs
  outcomes:
    - fix: {sysctl: {net.ipv4.tcp_congestion_control: bbr}}
    - {host: {net.ipv4.tcp_congestion_control: bbr}, advice: beyond this host}
    - {host: {qdiscs: ["dropped=600 sent=9000000 kind=fq_codel limit=10240 shaper= name=eth0"]}, advice: own qdiscs}
    - {host: {TcpExt.TCPSynRetrans: 300}}
receive-window:
  host: {Tcp.InSegs: 30000, flows: ["received=180000000 sent=0 rcvbuf=6291456 queued=0 rtt_us=50000 name=a to b"]}
  evidence: receives 57.2 MiB/s over a round trip of 50
  outcomes:
    - fix: {sysctl: {net.ipv4.tcp_rmem: {at_least: 4096 131072 16777216}}}
    - {host: {flows: ["received=180000000 sent=0 rcvbuf=6291456 queued=3000000 rtt_us=50000 name=a to b"]}}
    - {host: {flows: ["received=180000000 sent=0 rcvbuf=6291456 queued=0 rtt_us=200 name=a to b"]}}
peer-receive-window:
  host: {Tcp.OutSegs: 30000, flows: ["sent=30000000 rwnd_limited_ms=2400 sndbuf_limited_ms=0 name=a to b"]}
  evidence: rwnd_limited 80% of the time
  outcomes:
    - advice: Audit the peer
    - {host: {flows: ["sent=30000000 rwnd_limited_ms=500 sndbuf_limited_ms=0 name=a to b"]}}
send-buffer:
  host: {Tcp.OutSegs: 30000, flows: ["sent=30000000 rwnd_limited_ms=0 sndbuf_limited_ms=2400 sndbuf=4194304 name=a to b"]}
  evidence: sndbuf_limited 80% of the time
  outcomes:
    - fix: {sysctl: {net.ipv4.tcp_wmem: {at_least: 4096 16384 8388608}}}
    - {host: {net.ipv4.tcp_wmem: 4096 16384 16777216}, advice: SO_SNDBUF}
    - {host: {flows: ["sent=30000000 rwnd_limited_ms=0 sndbuf_limited_ms=500 sndbuf=4194304 name=a to b"]}}
fragment-reassembly:
  host: {Ip.ReasmFails: 300, Ip.ReasmReqds: 3000}
  evidence: ReasmFails 100/s
  outcomes:
    - fix: {sysctl: {net.ipv4.ipfrag_high_thresh: {at_least: 8388608}}}
    - {host: {Ip.ReasmTimeout: 300}, advice: lost on their way}
    - {host: {Ip.ReasmReqds: 40000}}
tcp-memory-pressure:
  host: {TcpExt.TCPMemoryPressures: 3}
  evidence: TCPMemoryPressures 1/s
  outcomes:
    - fix: {sysctl: {net.ipv4.tcp_mem: {at_least: 524288 699050 1048576}}}
    - {host: {net.ipv4.tcp_mem: 1000000 1500000 2000000}, advice: a quarter of memory}
    - {host: {TcpExt.TCPMemoryPressures: 0}}
tcp-receive-drops:
  host: {TcpExt.TCPRcvQDrop: 60, flows: ["received=9000 sent=0 rcvbuf=6291456 name=a to b"]}
  evidence: TCPRcvQDrop 20/s
  outcomes:
    - fix: {sysctl: {net.ipv4.tcp_rmem: {at_least: 4096 131072 16777216}}}
    - {host: {flows: []}, advice: own SO_RCVBUF}
    - {host: {Tcp.InSegs: 70000}}
conntrack-full:
  host: {conntrack.entries: 65536, conntrack.drop: 300}
  evidence: 65536 entries, where net.netfilter.nf_conntrack_max is 65536
  outcomes:
    - fix: {sysctl: {net.netfilter.nf_conntrack_max: {at_least: 262144}, net.netfilter.nf_conntrack_buckets: {at_least: 262144}}}
    - {host: {conntrack.entries: 4000000, net.netfilter.nf_conntrack_max: 4000000}, advice: as large as}
    - {host: {conntrack.entries: 49000}}
qdisc-drops:
  host: {qdiscs: ["dropped=300 sent=2700 kind=pfifo_fast limit=1000 shaper= name=eth0"]}
  evidence: eth0 drops 100/s, 10% of its packets, under pfifo_fast with a limit of 1000
  outcomes:
    - fix: {link: [{match: {name: eth0}, txqueuelen: 2048}]}
    - host: {qdiscs: ["dropped=300 sent=0 kind=pfifo limit=10 shaper= name=a", "dropped=200 sent=0 kind=pfifo limit=10 shaper= name=b"]}
      fix: {link: [{match: {name: a}, qdisc: {kind: pfifo, limit: 1024}}, {match: {name: b}, qdisc: {kind: pfifo, limit: 1024}}]}
    - {host: {qdiscs: ["dropped=300 sent=2700 kind=tbf limit=0 shaper=tbf@1Mbit name=eth0"]}, advice: set a shaper}
    - {host: {qdiscs: ["dropped=300 sent=2700 kind=fq_codel limit=10240 shaper= name=eth0"]}, advice: keep the delay short}
    - {host: {qdiscs: ["dropped=300 sent=2700 kind=pfifo limit=10 shaper= name={{7*7}}"]}, advice: cannot name}
    - {host: {qdiscs: ["dropped=300 sent=400000 kind=pfifo_fast limit=1000 shaper= name=eth0"]}}
backlog-drops:
  host: {softnet.dropped: 300}
  evidence: softnet_stat dropped 100/s
  outcomes:
    - fix: {sysctl: {net.core.netdev_max_backlog: {at_least: 2048}}}
    - {host: {cpu0.softirq: 290}, advice: nothing but handle packets}
    - {host: {softnet.dropped: 9}}
softirq-budget:
  host: {softnet.time_squeeze: 600}
  evidence: time_squeeze 200/s
  outcomes:
    - fix: {sysctl: {net.core.netdev_budget: {at_least: 600}, net.core.netdev_budget_usecs: {at_least: 4000}}}
    - {host: {net.core.netdev_budget: 2000}, advice: as large as}
    - {host: {softnet.time_squeeze: 299}}
nic-ring-drops:
  host: {nics: ["rx_packets=30000 rx_missed_errors=30 out_of_buffer=0 ring=256 ring_max=4096 name=eth0"]}
  evidence: "eth0: rx_missed_errors 10/s"
  outcomes:
    - fix: {ethtool: [{match: {name: eth0}, rings: {rx: 1024}}]}
    - {host: {nics: ["rx_packets=30000 rx_missed_errors=30 out_of_buffer=0 ring=4096 ring_max=4096 name=eth0"]}, advice: cannot usefully grow}
    - {host: {nics: ["rx_packets=30000 rx_missed_errors=30 name=eth0"]}, advice: ethtool is not installed}
    - {host: {nics: ["rx_packets=30000 rx_missed_errors=2 out_of_buffer=0 name=eth0"]}}
nic-crc-errors:
  host: {nics: ["rx_packets=30000 rx_crc_errors=30 name=eth0"]}
  evidence: rx_crc_errors 10/s
  outcomes:
    - advice: No kernel setting helps
    - {host: {nics: ["rx_packets=30000 rx_crc_errors=9 name=eth0"]}}
pause-frames:
  host: {nics: ["rx_packets=0 pauses_received=300 pauses_sent=0 name=eth0"]}
  evidence: receives 100/s
  outcomes:
    - advice: The other end
    - {host: {nics: ["rx_packets=0 pauses_received=0 pauses_sent=300 name=eth0"]}, advice: This host}
    - {host: {nics: ["rx_packets=0 pauses_received=20 pauses_sent=0 name=eth0"]}}
ena-allowance:
  host: {nics: ["rx_packets=0 bw_in=0 bw_out=0 pps=300 conntrack=0 linklocal=0 name=ens5"]}
  evidence: "ens5: pps_allowance_exceeded 100/s"
  outcomes:
    - advice: No kernel setting helps
    - {host: {nics: ["rx_packets=90000 bw_in=0 bw_out=0 pps=9 conntrack=0 linklocal=0 name=ens5"]}}
one-cpu-takes-the-packets:
  host: {cpu0.softirq: 270, softnet.processed: 900000, nics: ["rx_packets=900000 rx_queues=8 name=eth0"]}
  evidence: CPU 0 handles 300000/s, 100% of all packets, and spends 90%
  outcomes:
    - fix: {ethtool: [{match: {name: eth0}, steering: {irqs: numa-local}}]}
    - {host: {nics: ["rx_packets=900000 rx_queues=1 name=eth0"]}, fix: {ethtool: [{match: {name: eth0}, steering: {rps: numa-local}}]}}
    - {host: {Tcp.CurrEstab: 2}, advice: too few connections}
    - {host: {cpu0.softirq: 120}}
neighbour-table-full:
  host: {arp.entries: 1024, arp.table_fulls: 30}
  evidence: "ipv4: table_fulls 10/s, with 1024 entries"
  outcomes:
    - fix:
        sysctl:
          net.ipv4.neigh.default.gc_thresh3: {at_least: 2048}
          net.ipv4.neigh.default.gc_thresh2: {at_least: 1024}
          net.ipv4.neigh.default.gc_thresh1: {at_least: 256}
    - {host: {net.ipv4.neigh.default.gc_thresh3: 200000}, advice: as large as}
    - {host: {arp.table_fulls: 0}}
direct-reclaim:
  host: {vm.allocstall_normal: 150, vm.allocstall_movable: 150}
  evidence: allocstall 100/s
  outcomes:
    - fix: {sysctl: {vm.watermark_scale_factor: {at_least: 100}}}
    - {host: {memory.MemAvailable: 500000}, advice: Memory is short}
    - {host: {vm.watermark_scale_factor: 1000}, advice: as early as}
    - {host: {vm.allocstall_normal: 10, vm.allocstall_movable: 10}}
compaction-stalls:
  host: {vm.compact_stall: 30, vm.thp_fault_fallback: 30}
  evidence: compact_stall 10/s; transparent_hugepage/defrag is madvise
  outcomes:
    - fix: {memory: {thp_defrag: defer}}
    - {host: {vm.thp_fault_fallback: 0}, advice: Page faults do not}
    - {host: {vm.compact_stall: 9}}
swapping:
  host: {vm.pswpin: 3000}
  evidence: pswpin 1000/s
  outcomes:
    - fix: {sysctl: {vm.swappiness: {at_most: 10}}}
    - {host: {memory.Inactive(file): 1000}, advice: Memory is short}
    - {host: {vm.pswpin: 1400}}
numa-migration:
  host: {vm.numa_hint_faults: 30000, vm.numa_pages_migrated: 9000}
  evidence: numa_hint_faults 10000/s
  outcomes:
    - fix: {sysctl: {kernel.numa_balancing: 0}}
    - {host: {kernel.numa_balancing: 2}}
idle-state-too-deep:
  host: {idle_states: ["above=1500 usage=3000 latency_us=170 cpus=2 name=C6", "above=1200 usage=3000 latency_us=50 cpus=2 name=C3"]}
  evidence: C6 is entered 1000/s, takes 170 us to leave, and is too deep 50%
  outcomes:
    - fix: {idle: {max_latency_us: 49}}
    - {host: {idle_states: ["above=800 usage=3000 latency_us=170 cpus=2 name=C6"]}}
cpu-steal:
  host: {cpu0.steal: 60}
  evidence: steal is 10% of all CPU time
  outcomes:
    - advice: No setting of this guest helps
    - {host: {cpu0.steal: 24}}
cpu-throttling:
  host: {cgroups: ["throttled=15 periods=30 name=/system.slice/a b.service"]}
  evidence: "/system.slice/a b.service: nr_throttled 5/s, 50% of its periods"
  outcomes:
    - advice: Raise the quota
    - {host: {cgroups: ["throttled=6 periods=30 name=/system.slice/a.service"]}}
s390x-iommu-flushes:
  host: {zpci: ["sync_rpcits=3000 global_rpcits=0 unmapped_pages=3000 mode=DMA name=0001:00:00.0"]}
  evidence: Sync RPCITs 1000/s
  outcomes:
    - fix: {kconfig: {IOMMU_DEFAULT_DMA_LAZY: y}}
    - {host: {zpci: ["sync_rpcits=0 global_rpcits=1 unmapped_pages=3000 mode=DMA-FQ name=0001:00:00.0"]}}
