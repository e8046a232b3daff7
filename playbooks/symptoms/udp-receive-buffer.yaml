name: udp-receive-buffer
title: UDP datagrams are dropped at a full receive buffer
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/admin-guide/sysctl/net.rst
harm: high
settings: {rmem_default: net.core.rmem_default, rmem_max: net.core.rmem_max}
when: udp.RcvbufErrors >= [10, 0.001 * (udp.InDatagrams + udp.RcvbufErrors)] | max
each: udp_sockets
where: it.drops > 0
evidence:
  - >-
    RcvbufErrors {{ udp.RcvbufErrors | rate(seconds) }},
    {{ udp.RcvbufErrors | percent(udp.InDatagrams + udp.RcvbufErrors) }} of datagrams
  - "net.core.rmem_default is {{ rmem_default }}, and net.core.rmem_max is {{ rmem_max }}"
  - "{{ it.name }} drops {{ it.drops | rate(it.seconds) }}, with a buffer of {{ it.rcvbuf }} bytes"
# The sizes hold a second's drops, at about 2 KiB for a datagram with its overhead.
remedies:
  - when: [it.rcvbuf == rmem_default, rmem_default < 8388608]
    fix:
      sysctl: {net.core.rmem_default: {at_least: "{{ grow(rmem_default, it.rcvbuf + 2048 * it.drops / it.seconds, 8388608) }}"}}
    tradeoff: &cost A socket that is not read holds more memory. A buffer absorbs bursts, and does not help a reader that is always too slow.
    advice: &restart Restart the program afterwards, since a socket keeps the size that it was given.
  # The kernel doubles what SO_RCVBUF asks for, after capping it.
  - when: [it.rcvbuf == 2 * rmem_max, rmem_max < 67108864]
    fix:
      sysctl: {net.core.rmem_max: {at_least: "{{ grow(rmem_max, rmem_max + 1024 * it.drops / it.seconds, 67108864) }}"}}
    tradeoff: *cost
    advice: *restart
  - when: it.rcvbuf in [rmem_default, 2 * rmem_max]
    advice: The buffer is as large as is useful. The program reads too slowly.
  - advice: >-
      The size is the program's own SO_RCVBUF, not the kernel's limit. Raise it in the program's configuration. A program
      that opened its socket before the settings were changed needs a restart.
otherwise: No open socket shows these drops. Watch for it with `ss -uanm`, where `d` counts a socket's drops.
