name: pause-frames
title: Pause frames stop a link
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/networking/device_drivers/ethernet/mellanox/mlx5/counters.rst
harm: low
each: nics
where: it.pauses_received + it.pauses_sent >= 10 * it.seconds
evidence:
  - "{{ it.name }} receives {{ it.pauses_received | rate(it.seconds) }} and sends {{ it.pauses_sent | rate(it.seconds) }}"
remedies:
  - when: it.pauses_received > it.pauses_sent
    advice: >-
      The other end cannot keep up, and stops every flow on the link. `pause` with `rx: off` would turn the waits into
      drops there, which a lossless network such as RoCE's cannot take.
  - advice: This host does not empty the NIC in time. Look at `rings`, `channels` and `steering` before turning `pause` off.
