name: site
tunings:
  - name: Refused
    hosts: refused
    sysctl: {net.core.rps_sock_flow_entries: 30000}
    disk: {match: {name: vda}, max_sectors_kb: 4096, read_ahead_kb: 250, rq_affinity: 3, nr_requests: 1024}
  - name: Taken
    hosts: taken
    sysctl: {net.core.rps_sock_flow_entries: {at_least: 30000}}
    disk: {match: {name: vda}, max_sectors_kb: 2048, scheduler: deadline, nr_requests: 1024}
  - name: Beyond a scheduler's queue, and beyond another file
    hosts: deep
    sysctl: {kernel.sched_rt_runtime_us: 2000000}
    disk: {match: {name: vda}, scheduler: mq-deadline, nr_requests: 4096}
