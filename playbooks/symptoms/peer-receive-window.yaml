name: peer-receive-window
title: A TCP connection waits for its peer's receive window
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/net/ipv4/tcp_output.c
harm: low
when: tcp.OutSegs >= 100
each: flows
# A server always has some slow clients, so the connection must carry much of what the host sends.
where:
  - it.sent >= 1048576
  - it.rwnd_limited_ms > 200 * it.seconds
  - it.sent * 4 >= flows | map(attribute="sent") | sum
evidence:
  - >-
    {{ it.name }} sends {{ (it.sent / it.seconds) | bytes }}/s, and is rwnd_limited
    {{ [1, it.rwnd_limited_ms / 1000 / it.seconds] | min | percent }} of the time
remedies:
  - advice: No setting of the sender helps. The peer reads slowly, or its net.ipv4.tcp_rmem or SO_RCVBUF is small. Audit the peer.
