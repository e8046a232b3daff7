name: receive-window
title: The receive buffer's ceiling holds a TCP connection back
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/networking/ip-sysctl.rst
harm: medium
settings: {tcp_rmem: net.ipv4.tcp_rmem}
when: tcp.InSegs >= 100
each: flows
# A round trip's data must fill a good part of the buffer. On a short path only the kernel's own measure, rcv_space, shows
# that, and it overshoots for a large buffer. A full queue is a slow reader.
where:
  - it.rcvbuf == tcp_rmem[2]
  - it.received >= 20 * it.rcvbuf
  - it.queued * 8 < it.rcvbuf
  - >-
    (it.rtt_us >= 1000 and it.received / it.seconds * it.rtt_us / 1000000 > it.rcvbuf / 4)
    or (it.rcvbuf < 1048576 and it.rcv_space * 2 >= it.rcvbuf)
evidence:
  - "TCPToZeroWindowAdv {{ tcp.TCPToZeroWindowAdv | rate(seconds) }}; net.ipv4.tcp_rmem is {{ tcp_rmem | join(' ') }}"
  - >-
    {{ it.name }} receives {{ (it.received / it.seconds) | bytes }}/s over a round trip of {{ it.rtt_us / 1000 }} ms, and
    its buffer is at the ceiling
remedies:
  - when: tcp_rmem[2] < 67108864
    fix:
      sysctl:
        net.ipv4.tcp_rmem: {at_least: "{{ tcp_rmem[0] }} {{ tcp_rmem[1] }} {{ grow(tcp_rmem[2], 4194304, 67108864) }}"}
    tradeoff: A busy connection may hold more memory.
  - advice: The ceiling is as high as is useful. Use more connections.
