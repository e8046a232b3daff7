name: tcp-receive-drops
title: TCP drops segments at a full receive buffer
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/networking/snmp_counter.rst
harm: medium
settings: {tcp_rmem: net.ipv4.tcp_rmem}
when:
  - tcp.TCPRcvQDrop + tcp.OfoPruned + tcp.RcvPruned >= 10
  - tcp.TCPRcvQDrop + tcp.OfoPruned + tcp.RcvPruned > 0.001 * tcp.InSegs
  - tcp.TCPMemoryPressures == 0
each: flows
where: [it.received > 0, "it.rcvbuf == tcp_rmem[2]"]
evidence:
  - >-
    TCPRcvQDrop {{ tcp.TCPRcvQDrop | rate(seconds) }}, OfoPruned {{ tcp.OfoPruned | rate(seconds) }}, PruneCalled
    {{ tcp.PruneCalled | rate(seconds) }}; net.ipv4.tcp_rmem is {{ tcp_rmem | join(" ") }}
  - "{{ it.name }} has its buffer at the ceiling"
remedies:
  - when: tcp_rmem[2] < 67108864
    fix:
      sysctl:
        net.ipv4.tcp_rmem: {at_least: "{{ tcp_rmem[0] }} {{ tcp_rmem[1] }} {{ grow(tcp_rmem[2], 4194304, 67108864) }}"}
    tradeoff: A busy connection may hold more memory.
  - advice: The ceiling is as high as is useful. The program reads too slowly.
otherwise: >-
  No busy connection is at the kernel's ceiling. The limit may be a program's own SO_RCVBUF, a cgroup's memory, or
  net.ipv4.tcp_mem.
