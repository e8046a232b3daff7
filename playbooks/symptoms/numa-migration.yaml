name: numa-migration
title: NUMA balancing moves many pages
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/admin-guide/sysctl/kernel.rst
harm: low
settings: {balancing: kernel.numa_balancing}
# Any mode but 1 serves tiered memory, where moving pages is the purpose.
when:
  - balancing == 1
  - vm.numa_hint_faults > 1000 * seconds
  - vm.numa_pages_migrated > 1000 * seconds
evidence:
  - >-
    numa_hint_faults {{ vm.numa_hint_faults | rate(seconds) }}, numa_pages_migrated
    {{ vm.numa_pages_migrated | rate(seconds) }}; kernel.numa_balancing is 1
remedies:
  - fix:
      sysctl: {kernel.numa_balancing: 0}
    tradeoff: A program that is not bound to a node may be left with remote memory. Measure it.
