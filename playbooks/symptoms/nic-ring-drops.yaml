name: nic-ring-drops
title: A NIC drops packets for lack of receive buffers
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/include/uapi/linux/if_link.h
harm: high
each: nics
where: it.rx_missed_errors > 0.0001 * it.rx_packets or it.out_of_buffer > 0.0001 * it.rx_packets
evidence:
  - "{{ it.name }}: rx_missed_errors {{ it.rx_missed_errors | rate(it.seconds) }}, of {{ it.rx_packets | rate(it.seconds) }} received"
  - "{% if it.out_of_buffer %}{{ it.name }}: rx_out_of_buffer {{ it.out_of_buffer | rate(it.seconds) }}{% endif %}"
  - "{% if it.ring %}{{ it.name }} has a receive ring of {{ it.ring }}, and allows {{ it.ring_max }}{% endif %}"
remedies:
  - when: 0 < it.ring and it.ring < [it.ring_max, 8192] | min
    fix:
      ethtool:
        - {match: {name: "{{ it.name }}"}, rings: {rx: "{{ grow(it.ring, 1024, [it.ring_max, 8192] | min) }}"}}
    tradeoff: The change resets the link. A larger ring absorbs bursts, and does not help if a CPU or the PCIe link is the limit.
  - advice: The ring cannot usefully grow. Spread the work with `channels` and `steering`, and check the PCIe link's width.
