name: cpu-steal
title: The hypervisor withholds CPU time
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/filesystems/proc.rst
harm: high
when: cpu.steal > 0.05
evidence:
  - "steal is {{ cpu.steal | percent }} of all CPU time, and work is {{ cpu.busy | percent }}"
remedies:
  - advice: >-
      No setting of this guest helps. Its machine is overcommitted, or its share is capped. Until that ends, other
      symptoms and measurements here may mislead.
