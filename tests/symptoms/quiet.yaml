# A model-written host on which nothing happens, which the cases change. It has two CPUs and 16 GiB.
settings:
  kernel.numa_balancing: 1
  net.core.netdev_budget: 300
  net.core.netdev_budget_usecs: 2000
  net.core.netdev_max_backlog: 1000
  net.core.rmem_default: 212992
  net.core.rmem_max: 212992
  net.core.somaxconn: 4096
  net.core.wmem_default: 212992
  net.core.wmem_max: 212992
  net.ipv4.ip_local_port_range: 32768 60999
  net.ipv4.ipfrag_high_thresh: 4194304
  net.ipv4.neigh.default.gc_thresh3: 1024
  net.ipv4.tcp_congestion_control: cubic
  net.ipv4.tcp_max_tw_buckets: 65536
  net.ipv4.tcp_mem: 190000 250000 380000
  net.ipv4.tcp_rmem: 4096 131072 6291456
  net.ipv4.tcp_syncookies: 1
  net.ipv4.tcp_tw_reuse: 2
  net.ipv4.tcp_wmem: 4096 16384 4194304
  net.netfilter.nf_conntrack_max: 65536
  vm.swappiness: 60
  vm.watermark_scale_factor: 10
# Each is the same at both ends of the sample.
levels:
  Tcp.CurrEstab: 200
  arp.entries: 10
  conntrack.entries: 10
  memory.MemTotal: 16777216
  memory.MemAvailable: 8388608
  memory.Mapped: 4000
  memory.Active(file): 1000000
  memory.Inactive(file): 6000000
  vm.nr_mapped: 1000
# In the order of their files' columns.
counters:
  Ip: InReceives OutDiscards ReasmTimeout ReasmReqds ReasmFails
  Tcp: ActiveOpens CurrEstab InSegs OutSegs RetransSegs
  Udp: InDatagrams OutDatagrams RcvbufErrors SndbufErrors
  TcpExt: >-
    PruneCalled RcvPruned OfoPruned ListenOverflows TCPMemoryPressures TCPTimeWaitOverflow TCPReqQFullDoCookies
    TCPReqQFullDrop TCPToZeroWindowAdv TCPSynRetrans TCPRcvQDrop
  vm: >-
    nr_mapped pswpin pswpout allocstall_normal allocstall_movable numa_hint_faults numa_pages_migrated compact_stall
    thp_fault_alloc thp_fault_fallback
  memory: MemTotal MemAvailable Active(file) Inactive(file) Mapped
  softnet: processed dropped time_squeeze a b c d e f received_rps
  conntrack: entries drop early_drop
  arp: entries table_fulls
  cpu0: user nice system idle iowait irq softirq steal
lists: listeners udp_sockets flows ports qdiscs nics idle_states cgroups zpci
