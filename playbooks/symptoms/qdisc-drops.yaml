name: qdisc-drops
title: A transmit queue drops packets
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/net/sched/Kconfig
harm: medium
each: qdiscs
where:
  - it.dropped >= 10
  - it.dropped > 0.001 * (it.sent + it.dropped)
evidence:
  - >-
    {{ it.name }} drops {{ it.dropped | rate(it.seconds) }}, {{ it.dropped | percent(it.sent + it.dropped) }} of its
    packets, under {% if it.shaper %}{{ it.shaper | replace("@", " at ") }}{% else %}{{ it.kind }}
    with a limit of {{ it.limit }}{% endif %}
remedies:
  - when: it.shaper
    advice: Someone has set a shaper here, and a longer queue would only add delay. If it is not wanted, raise its rate or remove it.
  - when: [it.kind == "pfifo_fast", it.limit < 16384]
    fix:
      link:
        - {match: {name: "{{ it.name }}"}, txqueuelen: "{{ grow(it.limit, [1000, it.limit + it.dropped / it.seconds / 10] | max, 16384) }}"}
    tradeoff: &delay A longer queue absorbs bursts, and adds delay where the link is full.
  - when: [it.kind == "pfifo", it.limit < 16384]
    fix:
      link:
        - match: {name: "{{ it.name }}"}
          qdisc: {kind: pfifo, limit: "{{ grow(it.limit, [1000, it.limit + it.dropped / it.seconds / 10] | max, 16384) }}"}
    tradeoff: *delay
  - when: [it.kind == "bfifo", it.limit < 16777216]
    fix:
      link:
        - match: {name: "{{ it.name }}"}
          qdisc: {kind: bfifo, limit: "{{ grow(it.limit, [1048576, it.limit + 150 * it.dropped / it.seconds] | max, 16777216) }}"}
    tradeoff: *delay
  - when: it.kind == "fq"
    advice: If `tc -s qdisc` shows `flows_plimit` rising, one flow is over fq's `flow_limit`. Pace that sender, or raise the limit under `qdisc`.
  - advice: The host sends more than the link takes. This qdisc drops to keep the delay short, or is as long as is useful.
