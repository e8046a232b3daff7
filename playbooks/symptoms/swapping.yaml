name: swapping
title: Programs wait for pages from swap
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/admin-guide/sysctl/vm.rst
harm: high
settings: {swappiness: vm.swappiness}
when:
  - vm.pswpin > 500 * seconds
  - not memory.swaps_to_zram
evidence:
  - "pswpin {{ vm.pswpin | rate(seconds) }}, pswpout {{ vm.pswpout | rate(seconds) }}; vm.swappiness is {{ swappiness }}"
  - "The page cache has {{ (memory['Active(file)'] + memory['Inactive(file)']) | bytes }} of {{ memory.MemTotal | bytes }}"
remedies:
  - when: memory["Active(file)"] + memory["Inactive(file)"] < 0.2 * memory.MemTotal
    advice: Memory is short, and no setting makes more. Run less here, or add some.
  - when: swappiness > 10
    fix:
      sysctl: {vm.swappiness: {at_most: 10}}
    tradeoff: The page cache shrinks sooner, so files are read from disk more often.
  - advice: The kernel prefers to drop the page cache already. A cgroup's memory limit may force the swapping.
