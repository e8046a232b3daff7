name: one-cpu-takes-the-packets
title: One CPU handles nearly all received packets
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/networking/scaling.rst
harm: high
when:
  - cpu.count > 1
  - cpus[0].softirq > 0.5
  - cpus[0].processed > 0.8 * softnet.processed
each: nics
where:
  - it.rx_packets >= 1000 * it.seconds
  - it.rx_packets * 2 >= cpus[0].processed
evidence:
  - >-
    CPU {{ cpus[0].name }} handles {{ cpus[0].processed | rate(seconds) }},
    {{ cpus[0].processed | percent(softnet.processed) }} of all packets, and spends {{ cpus[0].softirq | percent }} of its
    time in softirqs
  - "{{ it.name }} receives {{ it.rx_packets | rate(it.seconds) }} on {{ it.rx_queues }} queue{{ 's' if it.rx_queues > 1 else '' }}"
remedies:
  # kerntune's own connection is one of these.
  - when: [tcp.CurrEstab <= 4, tcp.InSegs * 2 >= ip.InReceives]
    advice: There are too few connections to spread, since each stays on one CPU. Use more of them.
  - when: it.rx_queues > 1
    fix:
      ethtool:
        - {match: {name: "{{ it.name }}"}, steering: {irqs: numa-local}}
    tradeoff: Interrupts reach more CPUs, and irqbalance no longer moves them.
    advice: If they are spread already, see with `ethtool -x` whether RSS uses every queue. A single flow cannot be spread.
  - when: softnet.received_rps == 0
    fix:
      ethtool:
        - {match: {name: "{{ it.name }}"}, steering: {rps: numa-local}}
    tradeoff: Handing packets to other CPUs costs interrupts between them. A single flow cannot be spread.
    advice: If the NIC offers more `channels`, prefer those.
  - advice: RPS is in use already, so the traffic is probably one flow, which cannot be spread.
