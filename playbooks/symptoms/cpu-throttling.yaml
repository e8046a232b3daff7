name: cpu-throttling
title: A CPU quota stops a cgroup
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/scheduler/sched-bwc.rst
harm: medium
each: cgroups
where:
  - it.throttled >= 5
  - it.throttled > 0.25 * it.periods
evidence:
  - "{{ it.name }}: nr_throttled {{ it.throttled | rate(it.seconds) }}, {{ it.throttled | percent(it.periods) }} of its periods"
remedies:
  - advice: No kernel setting helps. Raise the quota where it is set, as in a unit's CPUQuota or a container's CPU limit.
