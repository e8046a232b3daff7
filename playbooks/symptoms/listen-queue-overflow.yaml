name: listen-queue-overflow
title: A listen queue overflows
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/networking/snmp_counter.rst
harm: high
settings: {somaxconn: net.core.somaxconn}
when: tcp.ListenOverflows > 0
each: listeners
where: it.drops > 0
evidence:
  - "ListenOverflows {{ tcp.ListenOverflows | rate(seconds) }}; net.core.somaxconn is {{ somaxconn }}"
  - "{{ it.name }} drops {{ it.drops | rate(it.seconds) }}, with {{ it.queued }} waiting in a backlog of {{ it.backlog }}"
remedies:
  - when: it.backlog != somaxconn
    advice: >-
      The limit is the program's own backlog, not the kernel's. Raise it in the program's configuration. A program that
      began to listen before net.core.somaxconn was changed needs a restart.
  - when: somaxconn < 65535
    fix:
      sysctl: {net.core.somaxconn: {at_least: "{{ grow(somaxconn, [4096, it.backlog + it.drops / it.seconds] | max, 65535) }}"}}
    tradeoff: If the program never catches up, clients wait in a longer queue.
    advice: Restart the program afterwards, since the limit is taken when it begins to listen.
  - advice: The queue is as long as is useful. The program accepts connections too slowly.
otherwise: Find the listener with `ss -ltn`. If its Send-Q is below net.core.somaxconn, the limit is the program's own backlog.
