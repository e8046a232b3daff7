name: softirq-budget
title: Packet polling runs out of its budget
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/admin-guide/sysctl/net.rst
harm: low
settings: {budget: net.core.netdev_budget, usecs: net.core.netdev_budget_usecs}
when:
  - budget >= 0
  - softnet.time_squeeze >= [300, 5 * seconds] | max
  - softnet.time_squeeze > 0.0005 * softnet.processed
evidence:
  - >-
    softnet_stat time_squeeze {{ softnet.time_squeeze | rate(seconds) }}; net.core.netdev_budget is {{ budget }}, and
    net.core.netdev_budget_usecs is {{ usecs }}
# The counter does not say which of the two ran out.
remedies:
  - when: budget < 1200
    fix:
      sysctl:
        net.core.netdev_budget: {at_least: "{{ [1200, [300, 2 * budget] | max] | min }}"}
        net.core.netdev_budget_usecs: {at_least: "{{ [usecs, [8000, 2 * usecs] | min] | max }}"}
    tradeoff: Programs on a CPU that handles packets wait longer for it. If nothing is dropped, the gain may be small.
  - advice: The budget is as large as is useful. Spread the work with `channels` and `steering`.
