name: nic-crc-errors
title: A NIC receives damaged frames
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/include/uapi/linux/if_link.h
harm: high
each: nics
where: it.rx_crc_errors >= 10
evidence:
  - "{{ it.name }}: rx_crc_errors {{ it.rx_crc_errors | rate(it.seconds) }}, of {{ it.rx_packets | rate(it.seconds) }} received"
remedies:
  - advice: No kernel setting helps. Check the cable, the transceivers, and that both ends use the same FEC.
