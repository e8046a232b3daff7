name: compaction-stalls
title: Programs stall while huge pages are made
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/admin-guide/mm/transhuge.rst
harm: medium
settings: {defrag: /sys/kernel/mm/transparent_hugepage/defrag}
when:
  - defrag != ""
  - vm.compact_stall >= [10, seconds] | max
evidence:
  - "compact_stall {{ vm.compact_stall | rate(seconds) }}; transparent_hugepage/defrag is {{ defrag }}"
remedies:
  - when: defrag not in ["defer", "never"] and vm.thp_fault_alloc + vm.thp_fault_fallback > 0
    fix:
      memory: {thp_defrag: defer}
    tradeoff: A program gets small pages when no huge one is free. Stalls that come only as a program starts may be worth their cost.
  - advice: Page faults do not cause these stalls. A driver or a network buffer asks for contiguous memory.
