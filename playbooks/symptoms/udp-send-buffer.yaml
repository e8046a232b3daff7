name: udp-send-buffer
title: UDP senders meet a full send buffer
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/net/ipv4/udp.c
harm: medium
settings: {wmem_default: net.core.wmem_default, wmem_max: net.core.wmem_max}
# A datagram that a qdisc drops counts here too. OutDiscards cannot tell the two apart, since it counts both.
when:
  - udp.SndbufErrors >= [10, 0.001 * udp.OutDatagrams] | max
  - udp.SndbufErrors > 2 * (qdiscs | map(attribute="dropped") | sum)
each: udp_sockets
where: it.unsent * 2 >= it.sndbuf
evidence:
  - "SndbufErrors {{ udp.SndbufErrors | rate(seconds) }}, against OutDatagrams {{ udp.OutDatagrams | rate(seconds) }}"
  - "net.core.wmem_default is {{ wmem_default }}, and net.core.wmem_max is {{ wmem_max }}"
  - "{{ it.name }} holds {{ it.unsent }} unsent bytes, in a buffer of {{ it.sndbuf }}"
remedies:
  - when: [it.sndbuf == wmem_default, wmem_default < 4194304]
    fix:
      sysctl: {net.core.wmem_default: {at_least: "{{ grow(wmem_default, it.sndbuf + 2048 * udp.SndbufErrors / seconds, 4194304) }}"}}
    tradeoff: &cost More datagrams wait in the qdisc, which may then drop them. It does not help a sender that is faster than the link.
    advice: &restart Restart the program afterwards, since a socket keeps the size that it was given.
  - when: [it.sndbuf == 2 * wmem_max, wmem_max < 16777216]
    fix:
      sysctl: {net.core.wmem_max: {at_least: "{{ grow(wmem_max, wmem_max + 1024 * udp.SndbufErrors / seconds, 16777216) }}"}}
    tradeoff: *cost
    advice: *restart
  - when: it.sndbuf in [wmem_default, 2 * wmem_max]
    advice: The buffer is as large as is useful. The program sends faster than the link takes it.
  - advice: >-
      The size is the program's own SO_SNDBUF, not the kernel's limit. Raise it in the program's configuration. A program
      that opened its socket before the settings were changed needs a restart.
otherwise: >-
  No buffer was full at the end of the sample, and a device's own drops count here too. Watch `ss -uanm` for a socket
  whose `t` reaches its `tb`. That size is net.core.wmem_default, or the program's own SO_SNDBUF.
