name: idle-state-too-deep
title: CPUs are woken too soon from a deep idle state
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/admin-guide/pm/cpuidle.rst
harm: low
each: idle_states
# The early wake-ups must cost at least 10 ms a second, and 0.1% of the CPUs' time.
where:
  - it.latency_us >= 20
  - it.above > 0.3 * it.usage
  - it.above * it.latency_us > [10000, 1000 * it.cpus] | max * it.seconds
evidence:
  - >-
    {{ it.name }} is entered {{ it.usage | rate(it.seconds) }}, takes {{ it.latency_us }} us to leave, and is too deep
    {{ it.above | percent(it.usage) }} of the time
remedies:
  - fix:
      idle: {max_latency_us: "{{ it.latency_us - 1 }}"}
    tradeoff: Idle CPUs draw more power, which may leave less for boosting the busy ones.
