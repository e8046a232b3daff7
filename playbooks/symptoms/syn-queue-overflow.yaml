name: syn-queue-overflow
title: Half-open connections fill a listen queue
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/networking/ip-sysctl.rst
harm: medium
# With cookies on, the backlog limits this queue, and tcp_max_syn_backlog does not. net/ipv4/tcp_input.c
settings: {somaxconn: net.core.somaxconn, syncookies: net.ipv4.tcp_syncookies}
when:
  - tcp.TCPReqQFullDoCookies + tcp.TCPReqQFullDrop > 0
  - syncookies != 2
each: syn_queues
where: it.half_open * 2 >= it.backlog
evidence:
  - >-
    TCPReqQFullDoCookies {{ tcp.TCPReqQFullDoCookies | rate(seconds) }}, TCPReqQFullDrop
    {{ tcp.TCPReqQFullDrop | rate(seconds) }}; net.core.somaxconn is {{ somaxconn }}
  - "port {{ it.name }} has {{ it.half_open }} half-open connections, and a backlog of {{ it.backlog }}"
remedies:
  - when: it.backlog != somaxconn
    advice: >-
      The limit is the program's own backlog, not the kernel's. Raise it in the program's configuration. A program that
      began to listen before net.core.somaxconn was changed needs a restart.
  - when: somaxconn < 65535
    fix:
      sysctl: {net.core.somaxconn: {at_least: "{{ grow(somaxconn, 4096, 65535) }}"}}
    tradeoff: Each half-open connection takes memory. Against a SYN flood a longer queue does not help.
    advice: Restart the program afterwards, since the limit is taken when it begins to listen.
  - advice: The queue is as long as is useful. This may be a SYN flood.
otherwise: >-
  The queue had drained by the end of the sample. The kernel's log names the port. If its Send-Q in `ss -ltn` is below
  net.core.somaxconn, the limit is the program's own backlog.
