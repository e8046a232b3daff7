name: send-buffer
title: The send buffer holds a TCP connection back
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/networking/ip-sysctl.rst
harm: medium
settings: {tcp_wmem: net.ipv4.tcp_wmem}
when: tcp.OutSegs >= 100
each: flows
where:
  - it.sent >= 1048576
  - it.sndbuf_limited_ms > 200 * it.seconds
evidence:
  - "net.ipv4.tcp_wmem is {{ tcp_wmem | join(' ') }}"
  - >-
    {{ it.name }} sends {{ (it.sent / it.seconds) | bytes }}/s from a buffer of {{ it.sndbuf }} bytes, and is
    sndbuf_limited {{ [1, it.sndbuf_limited_ms / 1000 / it.seconds] | min | percent }} of the time
remedies:
  - when: it.sndbuf != tcp_wmem[2]
    advice: The buffer is not at the kernel's ceiling. If the program sets SO_SNDBUF, have it leave the size to the kernel.
  - when: tcp_wmem[2] < 67108864
    fix:
      sysctl:
        net.ipv4.tcp_wmem: {at_least: "{{ tcp_wmem[0] }} {{ tcp_wmem[1] }} {{ grow(tcp_wmem[2], 4194304, 67108864) }}"}
    tradeoff: A busy connection may hold more memory.
  - advice: The ceiling is as high as is useful. Use more connections.
