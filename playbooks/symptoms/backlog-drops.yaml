name: backlog-drops
title: A CPU's queue of received packets overflows
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/admin-guide/sysctl/net.rst
harm: high
settings: {backlog: net.core.netdev_max_backlog}
# The setting comes first: a container has none, and sees the counters of its whole machine.
when:
  - backlog >= 0
  - softnet.dropped >= 10
evidence:
  - >-
    softnet_stat dropped {{ softnet.dropped | rate(seconds) }}, of {{ softnet.processed | rate(seconds) }} processed;
    net.core.netdev_max_backlog is {{ backlog }}
remedies:
  - when: cpus | selectattr("dropped") | selectattr("softirq", ">", 0.9) | list
    advice: A CPU that drops does nothing but handle packets, so a longer queue would fill too. Spread the work with `steering`.
  - when: backlog < 65536
    fix:
      sysctl:
        net.core.netdev_max_backlog: {at_least: "{{ grow(backlog, [1000, backlog + softnet.dropped / seconds / 10] | max, 65536) }}"}
    tradeoff: A longer queue absorbs bursts, and adds delay where a CPU cannot keep up.
  - advice: The queue is as long as is useful. Spread the work with `steering`.
