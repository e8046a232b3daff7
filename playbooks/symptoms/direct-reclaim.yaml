name: direct-reclaim
title: Programs stall to reclaim memory
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/Documentation/admin-guide/sysctl/vm.rst
harm: medium
settings: {scale: vm.watermark_scale_factor}
when: vm.allocstall >= 10 * seconds
evidence:
  - "allocstall {{ vm.allocstall | rate(seconds) }}; vm.watermark_scale_factor is {{ scale }}"
  - "{{ memory.MemAvailable | bytes }} of {{ memory.MemTotal | bytes }} is available"
remedies:
  - when: memory.MemAvailable < 0.1 * memory.MemTotal
    advice: Memory is short, and no setting makes more. Run less here, or add some.
  - when: scale < 300
    fix:
      sysctl: {vm.watermark_scale_factor: {at_least: "{{ [300, [100, 2 * scale] | max] | min }}"}}
    tradeoff: More memory is kept free, and so less is left for the page cache.
  - advice: kswapd starts as early as is useful. Memory is taken faster than it can free it.
